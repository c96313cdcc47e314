"""Scripts and notebooks that were written for Spark."""

import subprocess
import sys

import pytest
from pyspark.errors import AnalysisException, UnsupportedOperationException

JOB = """
import sys
from pyspark.sql import SparkSession, functions as F
import weights

assert spark.range(1).count() == 1
spark.stop()
builder = SparkSession.builder.master("yarn").appName("nightly")
spark = builder.config("spark.executor.memory", "4g").getOrCreate()
spark.sparkContext.setLogLevel("WARN")
model = spark.sparkContext.broadcast({"slope": int(sys.argv[1])})

@F.udf("long")
def score(x):
    return model.value["slope"] * x + weights.BIAS

if __name__ == "__main__":
    display(spark.range(2).repartition(spark.sparkContext.defaultParallelism).select(score("id")).sort("id"))
    print(spark.sparkContext.appName, sys.argv[2:])
    sys.exit(3)
"""

NOTEBOOK = """
from IPython import InteractiveShell
shell = InteractiveShell.instance()
for cell in ["%load_ext volley", "spark.range(3).createTempView('t')", "%%sql\\nSELECT sum(id) total FROM t"]:
    shell.run_cell(cell).raise_error()
"""


def test_volley_run_runs_a_spark_submit_script(tmp_path):
    (tmp_path / "job.py").write_text(JOB)
    (tmp_path / "weights.py").write_text("BIAS = 100")
    command = [
        sys.executable,
        "-c",
        "from volley.cli import main; main()",
        "run",
        tmp_path / "job.py",
        "7",
        "--day",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 3, done.stderr
    assert "|score(id)|\n+---------+\n|      100|\n|      107|" in done.stdout
    assert done.stdout.endswith("nightly ['--day']\n")


def test_the_ipython_extension_gives_spark_and_sql_cells(tmp_path):
    output = subprocess.check_output(
        [sys.executable, "-c", NOTEBOOK], text=True, env={"IPYTHONDIR": str(tmp_path)}
    )
    assert "|total|\n+-----+\n|    3|" in output


def test_a_plain_builder_gives_the_embedded_session(spark):
    from pyspark.sql import SparkSession

    assert SparkSession.builder.getOrCreate() is spark


def test_rdds_are_refused_by_name(spark):
    with pytest.raises(UnsupportedOperationException, match=r"parallelize.*no RDDs"):
        spark.sparkContext.parallelize([1])
    with pytest.raises(Exception, match="rdd"):
        _ = spark.range(1).rdd


def test_classic_names_for_the_default_save_mode_work(spark, tmp_path):
    spark.range(1).write.mode("errorifexists").parquet(str(tmp_path / "out"))
    with pytest.raises(AnalysisException, match="PATH_ALREADY_EXISTS"):
        spark.range(1).write.parquet(str(tmp_path / "out"), mode="default")
