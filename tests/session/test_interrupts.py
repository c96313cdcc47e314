"""Ctrl-C and interruptAll() end any query, and the session goes on. Left alone, these would take years."""

import os
import signal
import threading
from contextlib import contextmanager

import pytest
from pyspark.errors import PySparkException
from pyspark.sql import functions as F

import volley
from tests.session.test_faults import still_works, wait_until

either_way = pytest.mark.parametrize("how", ["interruptAll", "Ctrl-C"])


def running_queries():
    return [thread for thread in threading.enumerate() if thread.name.startswith("volley-query")]


@contextmanager
def interrupted(spark, how, has_begun=running_queries):
    def interrupt():
        wait_until(has_begun)
        threading.Event().wait(0.2)
        spark.interruptAll() if how == "interruptAll" else os.kill(os.getpid(), signal.SIGINT)

    assert still_works(spark)
    thread = threading.Thread(target=interrupt)
    thread.start()
    with (
        pytest.raises(KeyboardInterrupt)
        if how == "Ctrl-C"
        else pytest.raises(PySparkException, match="CANCELED")
    ):
        yield
    thread.join()
    assert still_works(spark)


STUCK = {
    "sleeping": "import time; time.sleep(1e6)",
    "spinning in Python": "while True: pass",
    "spinning in C": "sum(range(10**15))",
    "deaf": "import signal; signal.signal(2, signal.SIG_IGN); signal.pause()",
}


@either_way
@pytest.mark.parametrize("stuck", STUCK)
def test_a_udf_that_never_returns(spark, tmp_path, how, stuck):
    entered, code = tmp_path / "entered", STUCK[stuck]
    df = spark.range(1).select(F.udf(lambda: (entered.touch(), exec(code)))().alias("x")).orderBy("x")
    with interrupted(spark, how, entered.exists):
        df.collect()


@either_way
@pytest.mark.parametrize(
    "endless",
    [
        r"repeat('a', 60 + id) || 'b' RLIKE r'^(a+)+\1$'",
        r"repeat('a', 60) || 'b' RLIKE r'^(a+)+\1$'",  # DuckDB computes this while it plans
        r"regexp_count(repeat(if(id < 99, 'c', 'a'), 60) || 'b', r'^(a+)+\1$')",  # by then it is machine code
        "regexp_count(repeat('a', 9999999 + id), '(?=a*b)')",
        "levenshtein(repeat('a', 3000000 + id), repeat('b', 3000000))",
        "repeat('a', 3000000 + id) LIKE '%' || repeat('_', 1000000) || 'b'",
    ],
)
def test_a_function_that_is_stuck_in_one_row(spark, how, endless):
    df = spark.range(100 if "id < 99" in endless else 1).selectExpr(endless)
    with interrupted(spark, how):
        df.collect()
    wait_until(lambda: not running_queries())


@either_way
def test_a_query_ends_before_duckdb_lets_go(spark, monkeypatch, how):
    """DuckDB is held inside a function of Volley's that does not look for the signal."""
    from volley.plan.functions import hashes, kernels

    entered, released = threading.Event(), threading.Event()

    def held(_):
        entered.set()
        released.wait()
        return ""

    monkeypatch.setitem(hashes._SHA2, 224, kernels.kernel_name("apply", F.StringType(), helper=held))
    try:
        with interrupted(spark, how, entered.is_set):
            spark.range(1).selectExpr("sha2(string(id), 224)").collect()
        assert running_queries()
    finally:
        released.set()
    wait_until(lambda: not running_queries())


@either_way
@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.parametrize("feeds_a_udf", [False, True])
def test_a_step_that_waits_for_duckdb(spark, how, workers, feeds_a_udf):
    session = volley.session({"volley.workers": workers})
    df = session.range(10**15).filter("id < 300000 OR hash(id) + 0.5 = 0")
    df = df.select(F.pandas_udf(lambda x: x, "long")("id")) if feeds_a_udf else df.agg(F.max("id"))
    with interrupted(session, how):
        df.toArrow()
    wait_until(lambda: not running_queries())
    session.stop()


@either_way
def test_planning_that_doubles_at_each_step(spark, how):
    steps = ", ".join(f"t{i + 1} AS (SELECT * FROM t{i} UNION ALL SELECT * FROM t{i})" for i in range(60))
    df = spark.sql(f"WITH t0 AS (SELECT 1 x), {steps} SELECT * FROM t60")
    begun = threading.Event()
    with interrupted(spark, how, begun.is_set):
        begun.set()
        df.collect()


@either_way
def test_an_interrupted_overwrite_keeps_the_old_output(spark, tmp_path, how):
    out = tmp_path / "out"
    spark.range(3).write.parquet(str(out))
    before = sorted(tmp_path.rglob("*"))
    endless = spark.range(10**15).filter("id < 300000 OR hash(id) + 0.5 = 0")
    with interrupted(spark, how):
        endless.write.parquet(str(out), mode="overwrite")
    assert sorted(tmp_path.rglob("*")) == before
    assert spark.read.parquet(str(out)).collect() == [(0,), (1,), (2,)]
