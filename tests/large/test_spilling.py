"""Jobs that are larger than the memory limit."""

import pandas as pd
import pytest
from pyspark.sql import functions as F

import volley


@pytest.fixture
def limited(spark):
    session = volley.session()
    yield session
    session.stop()


def rows_of_text(spark, count, size):
    return spark.range(count).select(
        "id", F.repeat(F.md5(F.col("id").cast("string")), size // 32).alias("text")
    )


def test_grouping_and_scoring_ten_times_the_limit_spills(limited):
    def summarise(key, frame):
        return pd.DataFrame([(*key, frame.text.str.len().sum(), frame.id.is_monotonic_increasing)])

    limited.conf.set("volley.memory.limit", "64m")
    groups = rows_of_text(limited, 700_000, 1024).groupBy(F.col("id") % 500)
    found = groups.applyInPandas(summarise, "k long, bytes long, in_order boolean").collect()
    assert found == [(k, 1024 * 1400, True) for k in range(500)]


def test_chained_sorts_each_get_the_memory(limited):
    limited.conf.set("volley.memory.limit", "256m")
    df = rows_of_text(limited, 2_000_000, 128)
    for key in (F.substring("text", 1, 4), F.col("id") % 1000, F.desc("id")):
        df = df.orderBy(key).mapInArrow(lambda batches: batches, df.schema)
    assert df.select("id").tail(2) == [(1,), (0,)]


def test_long_strings_pass_through_a_udf(spark):
    text = F.repeat(F.lpad(F.col("id").cast("string"), 10, "x"), 30_000)
    same = F.pandas_udf(lambda text: text, "string")
    assert spark.range(10_000).select(F.sum(F.octet_length(same(text)))).collect() == [(3_000_000_000,)]
