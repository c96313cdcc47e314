import importlib.util
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyspark.sql import functions as F

import volley
from tests.cluster import deployments
from tests.files.support import load, save, tree
from volley.errors import DataError


@pytest.fixture(scope="module")
def customers(churn, tmp_path_factory):
    path = tmp_path_factory.mktemp("customers") / "rows"
    save(pa.Table.from_pandas(churn.rows, preserve_index=False), path, by=["region"], maxRecordsPerFile="50")
    return str(path)


def test_executors_have_no_training_library(spark):
    def installed(batches):
        names = ("volley", "xgboost", "sklearn", "mlflow", "duckdb")
        yield pa.RecordBatch.from_pydict({"name": list(filter(importlib.util.find_spec, names))})

    assert spark.range(0, 1, 1, 1).mapInArrow(installed, "name string").collect() == [("volley",)]


def test_spark_udf_gives_the_librarys_scores(spark, churn, customers):
    label = volley.spark_udf(spark, churn.path)
    both = volley.spark_udf(spark, churn.path, output="proba")
    positive = volley.spark_udf(spark, churn.path, "double", output="proba")
    scored = spark.read.parquet(customers).select(
        "id",
        label(F.struct("region", "id", "spend", "age")).alias("label"),
        both("age", "spend", "region")[1].alias("of_array"),
        positive().alias("by_own_names"),
    )
    scored = pd.DataFrame(sorted(scored.collect()), columns=scored.columns)
    assert list(scored.label) == list(churn.labels)
    np.testing.assert_allclose(scored[["of_array", "by_own_names"]].T, [churn.proba] * 2, rtol=1e-6)


def test_spark_udf_names_an_absent_feature(spark, churn, customers):
    with pytest.raises(Exception, match="lacks these features: 'age'"):
        spark.read.parquet(customers).select(volley.spark_udf(spark, churn.path)("spend", "region")).collect()


def test_a_large_model_reaches_the_executors(spark, large):
    assert volley.load_model(large.model).describe().size > 1 << 20
    rows = spark.read.parquet(large.rows).filter("id % 100 = 0")
    scored = sorted(rows.select("id", volley.spark_udf(spark, large.model, "float")()).collect())
    assert [score for _, score in scored] == list(large.scores[::100])


def test_score_files_keeps_partitions(spark, churn, customers, tmp_path):
    options = {"keep": ["id"], "kind": "proba", "result_type": "double", "column": "p"}
    assert volley.score_files(churn.path, customers, tmp_path / "out", spark, **options).rows == 400
    scored = pd.DataFrame(
        sorted(spark.read.parquet(str(tmp_path / "out")).collect()), columns=["id", "p", "region"]
    )
    assert list(scored.region) == list(churn.rows.region)
    np.testing.assert_allclose(scored.p, churn.proba, rtol=1e-6)


def test_a_failed_task_leaves_the_old_output(spark, churn, customers, tmp_path):
    volley.score_files(churn.path, customers, tmp_path / "out")
    (tmp_path / "more" / "region=EU").mkdir(parents=True)
    (tmp_path / "more" / "region=EU" / "cut.parquet").write_bytes(b"PAR1")
    before = tree(tmp_path)
    with pytest.raises(DataError, match=r"cannot read .*cut\.parquet"):
        volley.score_files(
            churn.path, [customers, tmp_path / "more"], tmp_path / "out", spark, mode="overwrite"
        )
    assert tree(tmp_path) == before


@pytest.mark.deployment("local")
@pytest.mark.parametrize(
    ("version", "message"), [(None, "is not installed"), ("0.0.1", "this executor has 0.0.1")]
)
def test_an_executor_without_this_volley_says_what_to_install(
    spark, churn, customers, tmp_path, monkeypatch, version, message
):
    python = deployments.python_with(tmp_path / "python", ["numpy*", "pyarrow*", *deployments.SPARKS_NEEDS])
    if version:
        (next(tmp_path.glob("python/lib/*/site-packages")) / "volley.py").write_text(
            f"__version__ = {version!r}"
        )
    monkeypatch.setattr(spark.sparkContext, "pythonExec", python)
    expected = f'{message}.*install "volley-udf=={volley.__version__}"'
    with pytest.raises(Exception, match=expected):
        spark.read.parquet(customers).select(volley.spark_udf(spark, churn.path)()).collect()
    with pytest.raises(Exception, match=expected):
        volley.score_files(churn.path, customers, tmp_path / "out", spark)


@pytest.mark.deployment("connect")
def test_the_command_runs_on_spark(cluster, large, tmp_path):
    command = [
        Path(sys.executable).with_name("volley"),
        "score",
        large.model,
        large.rows,
        "-o",
        tmp_path / "out",
    ]
    assert "Scored 400,000 rows" in subprocess.check_output([*command, "--spark", cluster.url], text=True)
    assert np.array_equal(load(tmp_path / "out")["prediction"], large.scores)


@pytest.mark.deployment("standalone")
def test_a_worker_killed_in_the_middle_costs_no_row_and_adds_none(cluster, large, tmp_path):
    """It comes last, since the cluster is smaller afterwards."""
    context = cluster.spark.sparkContext
    deployments.wait_for(lambda: context._jsc.sc().getExecutorMemoryStatus().size() == 3, "both executors")
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(
            volley.score_files, large.model, large.rows, tmp_path / "out", cluster.spark, keep=["id"]
        )
        deployments.wait_for(lambda: any(tmp_path.glob(".*/attempts/*")) or job.done(), "a task")
        cluster.daemons[-1].kill()
        assert not (tmp_path / "out").exists()
        job.result()
    tracker = context.statusTracker()
    [stage] = tracker.getJobInfo(max(tracker.getJobIdsForGroup())).stageIds
    assert tracker.getStageInfo(stage).numFailedTasks > 0
    scored = load(tmp_path / "out")
    assert np.array_equal(scored["id"], np.arange(400_000)) and np.array_equal(
        scored["prediction"], large.scores
    )
