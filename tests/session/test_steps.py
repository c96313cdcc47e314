"""Which rows and columns reach a UDF, and how a plan is cut into steps."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions as F


def steps(df, extended=False):
    return df._explain_string(extended)


@pytest.fixture
def traced(tmp_path):
    """A UDF that doubles, and a function that gives all that it was called with."""
    log = tmp_path / "calls"
    log.touch()

    @F.udf("long")
    def twice(x):
        with log.open("a") as file:
            print(x, file=file)
        return 2 * x

    return twice, lambda: sorted(map(int, log.read_text().split()))


def test_a_filter_that_does_not_read_the_udf_goes_beneath_it(spark, traced):
    twice, calls = traced
    df = spark.range(10).withColumn("y", twice("id")).filter((F.col("id") % 2 == 0) & (F.col("y") > 14))
    assert df.collect() == [(8, 16)]
    assert calls() == [0, 2, 4, 6, 8]


def test_a_filter_goes_beneath_the_udf_of_a_view(spark, traced):
    twice, calls = traced
    spark.range(10).withColumn("y", twice("id")).createOrReplaceTempView("doubled")
    assert spark.table("doubled").filter(F.col("id") == 3).collect() == [(3, 6)]
    assert calls() == [3]


def test_a_limit_goes_beneath_the_udf(spark, traced):
    twice, calls = traced
    assert spark.range(10**12).select(twice("id")).limit(2).collect() == [(0,), (2,)]
    assert calls() == [0, 1]


def test_a_filter_never_overtakes_the_one_that_protects_it(spark):
    is_number = F.udf(lambda s: s.isdigit(), "boolean")
    df = spark.createDataFrame([("7",), ("x",)], "s string")
    assert df.filter(is_number("s")).filter(F.col("s").cast("int") > 1).collect() == [("7",)]


def test_duckdb_does_not_reorder_a_filter_and_the_one_that_protects_it(spark):
    s = F.when(F.col("id") % 100 == 0, "x").otherwise(F.col("id").cast("string")).alias("s")
    df = spark.createDataFrame(spark.range(200_000).select(s, (F.col("id") % 100).alias("n")).toArrow())
    assert df.filter(F.col("s").rlike("^[0-9]+$")).filter(F.col("s").cast("int") < 3).count() == 2
    assert df.filter(F.sqrt("n") != 0).filter(100 / F.col("n") == 100).count() == 2000
    assert df.filter(F.sqrt("n") != 0).filter(F.col("n") - 2**62 - 2**62 - 1 == -(2**63)).count() == 2000


def test_an_unused_udf_is_never_called(spark, traced):
    twice, calls = traced
    df = spark.range(3).withColumn("y", twice("id"))
    assert (df.count(), df.drop("y").collect(), calls()) == (3, [(0,), (1,), (2,)], [])


def test_a_udf_runs_once_however_often_it_is_used(spark, traced):
    twice, calls = traced
    df = spark.range(3).select((twice("id") + twice("id")).alias("a"), F.when(F.col("id") > 1, twice("id")))
    assert df.collect() == [(0, None), (4, None), (8, 4)]
    assert calls() == [0, 1, 2]


def test_a_udf_that_is_guarded_first_and_unguarded_later_runs_once(spark, traced):
    twice, calls = traced
    df = spark.range(3).select(F.when(F.col("id") > 1, twice("id")), twice("id"))
    assert df.collect() == [(None, 0), (None, 2), (4, 4)]
    assert calls() == [0, 1, 2]


def test_a_scored_frame_that_is_read_twice_is_scored_once(spark, traced):
    twice, calls = traced
    scored = spark.range(3).withColumn("y", twice("id"))
    assert sorted(scored.select("y").union(scored.select(F.col("y") + F.col("id"))).collect()) == [
        (0,), (0,), (2,), (3,), (4,), (6,)
    ]  # fmt: skip
    assert calls() == [0, 1, 2]


def test_a_cached_score_is_computed_once(spark, traced):
    twice, calls = traced
    scored = spark.range(3).withColumn("y", twice("id")).cache()
    assert scored.collect() == [(0, 0), (1, 2), (2, 4)]
    assert scored.filter(F.col("id") > 0).agg(F.sum("y")).collect() == [(6,)]
    assert calls() == [0, 1, 2]
    scored.unpersist().collect()
    assert calls() == [0, 0, 1, 1, 2, 2]


def test_a_guard_also_protects_the_arguments_of_the_udf(spark, traced):
    twice, calls = traced
    x = F.col("id")
    value = F.when(x == 0, -1).when(x == 1, F.coalesce(x, twice(x))).otherwise(twice((12 / x).cast("long")))
    assert spark.range(4).select(value).collect() == [(-1,), (1,), (12,), (8,)]
    assert calls() == [4, 6]


def test_independent_and_chained_udfs_share_one_step(spark):
    add_one = F.udf(lambda x: x + 1, "long")
    negate = F.pandas_udf(lambda x: -x, "long")
    df = spark.range(2).withColumn("a", add_one(F.col("id") * 10)).withColumn("b", negate("a"))
    df = df.withColumn("c", add_one(negate(F.col("id") + 5)))
    assert df.collect() == [(0, 1, -1, -4), (1, 11, -11, -5)]
    assert steps(df).count("UDF ") == 1


def test_a_scan_reads_only_what_is_used_and_needs_no_duckdb(spark, tmp_path):
    pq.write_table(pa.table({"a": [1], "b": [2], "c": [3]}), tmp_path / "t.parquet")
    total = F.pandas_udf(lambda frame: frame.a + frame.c, "long")
    df = spark.read.parquet(str(tmp_path / "t.parquet")).select(total(F.struct("a", "c")))
    assert df.collect() == [(4,)]
    assert "2 of 3 columns" in steps(df)
    assert "DuckDB" not in steps(df)


def test_a_filter_keeps_nan_above_every_number(spark, tmp_path):
    pq.write_table(pa.table({"x": [1.0, float("nan")]}), tmp_path / "t.parquet")
    for df in (
        spark.read.parquet(str(tmp_path)),
        spark.createDataFrame([(1.0,), (float("nan"),)], "x double"),
    ):
        assert df.filter(F.col("x") > 5.0).count() == 1


def test_rows_keep_their_order_through_many_batches(spark):
    same = F.pandas_udf(lambda x: x, "long")
    df = (
        spark.range(500_000).select(same("id").alias("id")).filter(F.col("id").isin(*range(0, 500_000, 5000)))
    )
    assert df.toArrow()["id"].to_pylist() == list(range(0, 500_000, 5000))


def test_a_name_is_bound_when_the_frame_is_made(spark):
    spark.range(1).createOrReplaceTempView("changing")
    first = spark.table("changing")
    spark.range(2).createOrReplaceTempView("changing")
    assert (first.count(), spark.table("changing").count()) == (1, 2)


def test_a_struct_may_repeat_a_field_name(spark):
    (row,) = spark.range(1).select(F.struct(F.lit(1).alias("x"), F.lit(2).alias("x"))).collect()
    assert (tuple(row[0]), row[0].__fields__) == ((1, 2), ["x", "x"])
