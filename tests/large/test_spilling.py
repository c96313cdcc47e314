"""Jobs that are larger than the memory limit."""

import pandas as pd
import pytest
from pyspark.sql import functions as F

import volley

ROWS = 2_000_000  # of about 340 bytes: ten times the limit


@pytest.fixture(scope="module")
def small(spark):
    session = volley.session({"volley.memory.limit": "64m"})
    yield session
    session.stop()


def test_grouping_and_scoring_ten_times_the_limit_spills(small):
    def summarise(frame):
        return pd.DataFrame(
            {"k": frame.k[:1], "n": frame.text.str.len().sum(), "sorted": frame.id.is_monotonic_increasing}
        )

    rows = small.range(ROWS).select(
        "id", (F.col("id") % 500).alias("k"), F.repeat(F.md5(F.col("id").cast("string")), 10).alias("text")
    )
    groups = rows.groupBy("k").applyInPandas(summarise, "k long, n long, sorted boolean")
    assert sorted(groups.collect()) == [(k, 320 * ROWS // 500, True) for k in range(500)]


def test_chained_sorts_each_get_the_memory(small):
    df = small.range(ROWS // 4).select("id", F.repeat(F.md5(F.col("id").cast("string")), 10).alias("text"))
    for key in ("text", F.col("id") % 1000, F.desc("id")):
        df = df.orderBy(key).mapInArrow(lambda batches: batches, df.schema)
    assert df.select("id").tail(2) == [(1,), (0,)]


def test_long_strings_pass_through_a_udf(spark):
    df = spark.range(10_000).select(
        F.repeat(F.lpad(F.col("id").cast("string"), 10, "x"), 30_000).alias("text")
    )
    same = F.pandas_udf(lambda text: text, "string")
    assert df.select(F.sum(F.length(same("text")))).collect() == [(3_000_000_000,)]
