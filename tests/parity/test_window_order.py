"""What follows a window sees each partition in the window's order, however many rows there are."""

import pandas as pd
import pytest
from pyspark.sql import Window
from pyspark.sql import functions as F

ROWS = 600_000


def by_key():
    return Window.partitionBy("k")


def falling():
    return by_key().orderBy(F.desc("id"))


def size(values: pd.Series) -> int:
    return len(values)


WINDOWS = {
    "ranked": lambda df: df.withColumn("w", F.rank().over(falling())),
    "filtered and renamed": lambda df: (
        df.withColumn("w", F.lead("id", 0).over(falling()))
        .filter("w >= 0")
        .alias("other")
        .toDF("id", "k", "w")
    ),
    "stacked": lambda df: df.withColumn("w", F.rank().over(falling())).withColumn(
        "w", F.max("w").over(by_key())
    ),
    "sorted before": lambda df: (
        df.orderBy(F.desc("id")).coalesce(1).withColumn("w", F.count("*").over(by_key()))
    ),
    "a UDF": lambda df: df.withColumn(
        "w",
        F.pandas_udf(size, "long")("id").over(
            falling().rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing)
        ),
    ),
}


@pytest.fixture(params=WINDOWS)
def windowed(request, spark):
    return WINDOWS[request.param](spark.range(ROWS).withColumn("k", F.col("id") % 3))


def test_first_and_last(windowed):
    rows = windowed.groupBy("k").agg(F.first("id"), F.last("id"), F.max("w") > 0).collect()
    assert sorted(rows) == [(k, ROWS - 3 + k, k, True) for k in range(3)]


def test_the_first_row_of_a_key_is_kept(windowed):
    assert sorted(row.id for row in windowed.dropDuplicates(["k"]).collect()) == [
        ROWS - 3,
        ROWS - 2,
        ROWS - 1,
    ]


def test_a_function_gets_its_group_in_order(windowed):
    def falls(group):
        return pd.DataFrame({"falls": [group.id.is_monotonic_decreasing]})

    assert windowed.groupBy("k").applyInPandas(falls, "falls boolean").collect() == [(True,)] * 3


def test_a_window_that_nobody_reads_orders_nothing(spark):
    df = WINDOWS["ranked"](spark.range(ROWS).withColumn("k", F.col("id") % 3))
    assert sorted(df.groupBy("k").agg(F.first("id")).collect()) == [(0, 0), (1, 1), (2, 2)]


def test_a_window_after_a_grouping(spark):
    df = WINDOWS["ranked"](spark.range(ROWS).distinct().withColumn("k", F.col("id") % 3))
    assert df.groupBy("k").agg(F.last("w").alias("w")).drop("k").collect() == [(ROWS // 3,)] * 3
    assert df.groupBy("k").agg(F.size(F.collect_list("id"))).drop("k").collect() == [(ROWS // 3,)] * 3


def test_the_elements_of_an_array_stay_in_order(spark):
    df = WINDOWS["ranked"](spark.range(20_000).withColumn("k", F.col("id") % 120))
    rising = df.select("k", F.explode(F.sequence(F.col("w") * 10, F.col("w") * 10 + 9)).alias("n"))
    lists = rising.groupBy("k").agg(F.collect_list("n").alias("all"))
    assert lists.select(F.col("all") == F.sort_array("all")).collect() == [(True,)] * 120
