"""The rows of a large partitioned window leave DuckDB on all its threads, by another way than other rows."""

import pytest
from pyspark.errors import ArithmeticException
from pyspark.sql import Window
from pyspark.sql import functions as F

import volley
from tests.session.test_faults import still_works

ROWS = 130_000
PLAIN = {
    "text": "if(id % 3 = 0, null, repeat(string(id), id % 5))",
    "bytes": "binary(string(id))",
    "small": "nullif(tinyint(id % 100), 7)",
    "share": "float(id / 7)",
    "constant": "'the same in every row'",
    "day": "date_add(date'2020-01-01', int(id % 999))",
    "moment": "timestamp_seconds(id)",
    "span": "timestamp_seconds(id) - timestamp_seconds(0)",
}
OTHERS = {
    "flag": "id % 2 = 0",
    "price": "cast(id / 7 as decimal(9, 2))",
    "nested": "array(named_struct('m', map(id, string(id)), 'n', 1))",
}


def ranked(df):
    return df.withColumn("rank", F.row_number().over(Window.partitionBy(F.col("id") % 100).orderBy("id")))


@pytest.mark.parametrize(
    "values", [PLAIN, PLAIN | OTHERS, {"void": "array(null)"}], ids=["plain", "all", "void"]
)
def test_every_type_arrives_whole(spark, values):
    df = spark.range(ROWS).selectExpr("id", *(f"{value} AS {name}" for name, value in values.items()))
    expected = df.withColumn("rank", F.expr("int(id div 100 + 1)")).toArrow()
    found = ranked(df).toArrow().sort_by("id")
    assert found.columns == expected.columns


def test_rows_wait_on_disk_for_a_slow_reader():
    spark = volley.session({"volley.memory.limit": "256m"})
    rows = ranked(spark.range(ROWS)).withColumn("wide", F.repeat(F.col("rank").cast("string"), 400))
    sizes = rows.mapInArrow(lambda batches: batches, rows.schema).agg(F.sum(F.length("wide")))
    assert sizes.first()[0] == 100 * 400 * sum(len(str(rank + 1)) for rank in range(ROWS // 100))
    spark.stop()


def test_an_error_keeps_its_class(spark):
    with pytest.raises(ArithmeticException, match="DIVIDE_BY_ZERO"):
        ranked(spark.range(ROWS)).select(1 / (F.col("rank") - 1000)).toArrow()
    assert still_works(spark)


def test_a_reader_may_stop_early(spark):
    df = ranked(spark.range(ROWS))
    assert df.mapInArrow(lambda batches: [next(batches).slice(0, 1)], df.schema).limit(1).count() == 1
    assert next(df.toLocalIterator()).rank >= 1
    assert still_works(spark)


def test_rows_that_have_an_order_keep_it(spark):
    unused = ranked(spark.range(ROWS).orderBy(F.desc("id"))).drop("rank")
    whole = spark.range(ROWS).withColumn("rank", F.rank().over(Window.orderBy(F.desc("id"))))
    for df in unused, whole:
        assert df.toArrow()["id"].to_pylist() == list(reversed(range(ROWS)))
