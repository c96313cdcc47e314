"""UDFs in SQL text, under guards, and in each clause of a query."""

from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyspark.errors import AnalysisException, PySparkTypeError
from pyspark.sql import functions as F
from pyspark.sql.functions import arrow_udf, pandas_udf


def column(df):
    return [row[0] for row in df.collect()]


@pytest.fixture(params=["row", "series", "iterator", "arrow"])
def half(spark, request):
    """Rounds down, and fails on a null."""

    def row(x):
        return x // 2

    def series(s: pd.Series) -> pd.Series:
        return s.astype("int64") // 2

    def iterator(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        return map(series, batches)

    def arrow(a: pa.Array) -> pa.Array:
        assert a.null_count == 0
        return pc.divide(a, 2)

    wrap = {"row": F.udf, "arrow": arrow_udf}.get(request.param, pandas_udf)
    return wrap({f.__name__: f for f in (row, series, iterator, arrow)}[request.param], "long")


def test_nested_and_mixed_with_other_forms(spark, half):
    plus_one = F.udf(lambda x: x + 1, "long")
    tenfold = pandas_udf(lambda s: s * 10, "long")
    df = spark.range(4).select(half(half(tenfold(plus_one("id")))), tenfold(half("id") + 1) - plus_one("id"))
    assert df.collect() == [(2, 9), (5, 8), (7, 17), (10, 16)]


def test_in_filters_keys_and_aggregates(spark, half):
    df = (
        spark.range(8)
        .filter(half("id") != 1)
        .groupBy(half("id").alias("k"))
        .agg(F.sum(half(F.col("id") * 4)))
    )
    assert df.orderBy(half(F.col("k") * 2).desc()).collect() == [(3, 26), (2, 18), (0, 2)]


def test_in_join_conditions(spark, half):
    left, right = spark.range(4).toDF("a"), spark.range(1, 3).toDF("b")
    assert sorted(left.join(right, half("a") == F.col("b")).collect()) == [(2, 1), (3, 1)]
    across = left.join(right, half(F.col("a") + F.col("b")) == 2)
    assert sorted(across.collect()) == [(2, 2), (3, 1), (3, 2)]


def test_registered_for_sql(spark, half):
    spark.udf.register("halved", half)
    spark.range(5).createOrReplaceTempView("udf_numbers")
    df = spark.sql("SELECT id, halved(id) FROM udf_numbers WHERE halved(id) > 0 ORDER BY id")
    assert df.collect() == [(2, 1), (3, 1), (4, 2)]
    assert column(spark.table("udf_numbers").selectExpr("HALVED(id + 1)")) == [0, 1, 1, 2, 2]


def test_a_plain_function_registered_for_sql(spark):
    def calc(a, b):
        return a + 10 * b

    registered = spark.udf.register("calc", calc, "long")
    spark.udf.register("strlen", lambda s: len(s))
    df = spark.sql("SELECT calc(b => id * 10, a => id), strlen('four') FROM range(2)")
    assert df.dtypes == [("calc(b => (id * 10), a => id)", "bigint"), ("strlen(four)", "string")]
    assert df.collect() == [(0, "4"), (101, "4")]
    assert column(spark.range(2).select(registered("id", "id"))) == [0, 11]


def test_an_aggregate_registered_for_sql(spark):
    @pandas_udf("long")
    def total(v: pd.Series) -> int:
        return v.sum()

    spark.udf.register("total", total)
    df = spark.sql("SELECT id % 2 AS k, total(id) FROM range(6) GROUP BY id % 2 HAVING total(id) > 6")
    assert df.columns == ["k", "total(id)"]
    assert df.collect() == [(1, 9)]
    running = spark.sql("SELECT total(id) OVER (ORDER BY id ROWS 1 PRECEDING) FROM range(4) ORDER BY id")
    assert column(running) == [0, 1, 3, 5]


def test_a_udf_cannot_be_registered_with_another_type(spark):
    with pytest.raises(PySparkTypeError, match="CANNOT_SPECIFY_RETURN_TYPE_FOR_UDF"):
        spark.udf.register("twice", F.udf(lambda x: x, "long"), "string")


def test_an_unknown_function_is_refused(spark):
    with pytest.raises(AnalysisException, match="never_registered"):
        spark.sql("SELECT never_registered(1)").collect()


@pytest.mark.departure("Spark calls a UDF on every row, whatever guards it")
def test_a_guard_keeps_rows_from_the_function(spark, half):
    spark.udf.register("halved", half)
    df = spark.createDataFrame([(4,), (None,), (7,)], "x long")
    guarded = df.select(
        F.expr("IF(x IS NOT NULL, halved(x), NULL)"),
        F.expr("CASE WHEN x IS NULL THEN -1 WHEN x > 5 THEN halved(halved(x)) ELSE halved(x) END"),
        F.when(F.col("x") > 99, half("x")),
    )
    assert guarded.collect() == [(2, 2, None), (None, -1, None), (3, 1, None)]


@pytest.mark.departure("Spark calls the UDF again for the filter")
def test_a_filter_on_a_result_is_one_call_per_row(spark, tmp_path):
    @F.udf("long")
    def noted(x):
        with (tmp_path / "calls").open("a") as calls:
            print(x, file=calls)
        return x

    assert column(spark.range(4).select(noted("id").alias("y")).filter("y > 1")) == [2, 3]
    assert sorted((tmp_path / "calls").read_text().split()) == ["0", "1", "2", "3"]
