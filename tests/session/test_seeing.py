"""explain(), last_profile and the progress bar."""

import json
import os
import pickle
import pty
import subprocess
import sys

import pytest
from jupyter_client import KernelManager
from pyspark.sql import functions as F

import volley


def test_explain_shows_the_steps_and_where_each_udf_runs(spark, capsys):
    df = spark.range(9).select(F.udf(lambda x: x, "long")("id").alias("x"))
    df.groupBy("x").applyInPandas(lambda frame: frame, "x long").explain()
    steps = [line.strip("+- ") for line in capsys.readouterr().out.strip().splitlines()[1:]]
    assert [step.split()[0] for step in steps] == ["Grouped", "Gather", "UDF", "DuckDB"]
    assert "in workers (a Python function)" in steps[2]


def test_the_profile_tells_the_function_from_its_set_up(spark):
    def slow(batches):
        import time

        time.sleep(0.2)
        for batch in batches:
            time.sleep(0.05)
            yield batch

    spark.range(30_000).coalesce(1).mapInPandas(slow, "id long").toArrow()
    profile = volley.last_profile(spark)
    (step,) = profile.steps
    assert (profile.rows, step.name, step.rows_in, step.rows_out, step.batches) == (
        30_000,
        "UDF 'slow'",
        30_000,
        30_000,
        3,
    )
    assert step.setup_seconds >= 0.2
    assert step.function_seconds >= 0.15
    assert step.peak_bytes > 1 << 20
    assert "30,000 rows" in str(profile)
    assert profile.advice == []


def test_the_profile_points_out_a_model_that_is_loaded_for_every_batch(spark, tmp_path):
    path = tmp_path / "model.pkl"
    path.write_bytes(pickle.dumps([0.5] * 10_000))

    @F.pandas_udf("double")
    def score(x):
        return x * pickle.loads(path.read_bytes())[0]

    spark.range(200_000).select(score("id")).toArrow()
    (advice,) = volley.last_profile(spark).advice
    assert advice.startswith("UDF 'score' reads about")


def test_the_profile_points_out_a_skewed_group_and_its_chart_escapes_the_key(spark):
    key = F.when(F.col("id") < 900, "<b>").otherwise(F.col("id").cast("string")).alias("k")
    spark.range(1000).select(key).groupBy("k").applyInPandas(lambda frame: frame, "k string").collect()
    profile = volley.last_profile(spark)
    assert "k='<b>' has 900 of 1,000 rows" in profile.advice[0]
    assert "<b>" not in profile._repr_html_()
    assert profile._repr_html_().count("<div title=") == 3


SLOW_QUERY = """
import time, volley
from pyspark.sql import functions as F
spark = volley.session({"volley.workers": 1})
spark.range(1).select(F.udf(lambda: time.sleep(1.5))()).collect()
"""


@pytest.mark.parametrize("on_terminal", [True, False])
def test_a_slow_query_draws_a_bar_only_on_a_terminal(on_terminal):
    ours, theirs = pty.openpty() if on_terminal else os.pipe()
    subprocess.run([sys.executable, "-Wignore", "-c", SLOW_QUERY], stderr=theirs, check=True)
    os.write(theirs, b"end")
    seen = b""
    while not seen.endswith(b"end"):
        seen += os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    assert "█" in seen.decode() and seen.endswith(b"\x1b[Kend") if on_terminal else seen == b"end"


def test_a_notebook_draws_the_bar_and_the_chart(tmp_path):
    manager = KernelManager(transport="ipc", ip=str(tmp_path / "kernel"))
    manager.start_kernel(env=os.environ | {"IPYTHONDIR": str(tmp_path)})
    client, messages = manager.blocking_client(), []
    try:
        client.wait_for_ready()
        cell = SLOW_QUERY + "volley.last_profile(spark)"
        reply = client.execute_interactive(cell, output_hook=messages.append)
    finally:
        client.stop_channels()
        manager.shutdown_kernel()
    assert reply["content"]["status"] == "ok"
    shown = [(m["msg_type"], m["content"]["data"]) for m in messages if "data" in m["content"]]
    *bars, wiped = [data["text/plain"] for kind, data in shown if kind == "update_display_data"]
    assert bars and all("█" in bar for bar in bars) and wiped == ""
    assert dict(shown)["execute_result"]["text/html"].count("<div title=") == 3


COVERED = """import volley
from pyspark.sql import functions as F
spark = volley.session({"volley.workers": 0})
@F.udf("string")
def sign(x):
    if x < 0:
        return "never"
    return "always"

spark.range(3).select(sign("id")).collect()
"""


def test_coverage_sees_inside_a_udf_with_no_workers(tmp_path):
    (tmp_path / "job.py").write_text(COVERED)
    command = [sys.executable, "-m", "coverage"]
    subprocess.run([*command, "run", "--include=job.py", "job.py"], cwd=tmp_path, check=True)
    subprocess.run([*command, "json", "-q"], cwd=tmp_path, check=True)
    report = json.loads((tmp_path / "coverage.json").read_text())
    assert report["files"]["job.py"]["missing_lines"] == [7]
