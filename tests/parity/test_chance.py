"""A DataFrame keeps its random numbers and its row ids, however often it is read."""

import pytest
from pyspark.sql import functions as F


@pytest.mark.parametrize("draw", ["rand()", "randn()", "uuid()"])
def test_a_draw_with_no_seed_belongs_to_its_dataframe(spark, draw):
    rows = spark.range(50).withColumn("a", F.expr(draw)).withColumn("b", F.expr(draw))
    for df in rows, spark.sql(f"SELECT {draw} a, {draw} b FROM range(50)"):
        assert df.collect() == df.collect()
        assert df.filter("a = b").count() == 0
        assert df.join(df.select("a"), "a").count() == 50
    assert rows.collect() != spark.range(50).selectExpr("id", f"{draw} a", f"{draw} b").collect()


def test_a_common_table_draws_once(spark):
    query = "WITH t AS (SELECT rand() r FROM range(9)) SELECT * FROM t JOIN t u USING (r)"
    assert spark.sql(query).count() == 9


@pytest.mark.parametrize("draw", ["rand()", "rand(1)"])
def test_a_lambda_draws_for_each_element(spark, draw):
    assert len(set(spark.sql(f"SELECT transform(array_repeat(0, 9), x -> {draw})").first()[0])) == 9


@pytest.mark.parametrize("place", [F.rand, F.monotonically_increasing_id])
@pytest.mark.parametrize(
    "shuffle",
    [
        lambda df: df.distinct(),
        lambda df: df.groupBy("k").count(),
        lambda df: df.groupBy("k").count().orderBy("count"),
        lambda df: df.distinct().coalesce(1),
        lambda df: df.distinct().repartition(3),
        lambda df: df.distinct().repartition(3, "k").sortWithinPartitions(F.col("k") % 2),
        lambda df: df.distinct().mapInArrow(lambda batches: batches, df.schema),
        lambda df: df.distinct().groupBy(F.col("k") % 5).applyInArrow(lambda table: table, df.schema),
    ],
)
def test_rows_keep_their_values_after_a_grouping(spark, tmp_path, place, shuffle):
    """There are enough rows for several threads to race."""
    spark.range(600_000).select((F.col("id") % 200_000).alias("k")).write.parquet(str(tmp_path / "keys"))
    df = shuffle(spark.read.parquet(str(tmp_path / "keys"))).withColumn("place", place())
    assert len({df.agg(F.bit_xor(F.xxhash64("k", "place"))).first() for _ in range(3)}) == 1


@pytest.mark.parametrize("keys", [(), ("id",)])
def test_a_draw_is_the_same_whether_or_not_the_partition_is_read(spark, keys):
    df = spark.range(20).repartition(3, *keys).withColumn("draw", F.rand(1))
    with_partitions = df.select("id", "draw", F.spark_partition_id()).collect()
    assert sorted(df.collect()) == sorted(row[:2] for row in with_partitions)


def test_ids_follow_the_order_that_a_function_or_a_coalesced_sort_gave(spark):
    keys = spark.range(6).distinct()
    turned = keys.groupBy(F.lit(1).alias("all")).applyInArrow(
        lambda t: t.sort_by([("id", "descending")]), keys.schema
    )
    for df in turned, keys.orderBy(F.desc("id")).coalesce(1):
        rows = df.withColumn("place", F.monotonically_increasing_id()).orderBy("place")
        assert [row.id for row in rows.collect()] == [5, 4, 3, 2, 1, 0]


def test_ids_follow_a_sort_and_the_elements_of_an_array(spark):
    groups = spark.range(4).groupBy((F.col("id") % 2).alias("k")).agg(F.max("id").alias("top"))
    rows = groups.orderBy(F.desc("k")).select("k", F.explode(F.array("top", "k")).alias("x"))
    numbered = rows.withColumn("place", F.monotonically_increasing_id()).orderBy("place")
    assert [row.x for row in numbered.collect()] == [3, 1, 2, 0]


def test_ids_follow_the_sort_of_a_view(spark):
    groups = spark.range(6).groupBy((F.col("id") % 3).alias("k")).count()
    groups.orderBy(F.desc("k")).select((F.col("k") * 2).alias("x")).createOrReplaceTempView("sorted_keys")
    rows = spark.table("sorted_keys").withColumn("place", F.monotonically_increasing_id()).orderBy("place")
    assert [row.x for row in rows.collect()] == [4, 2, 0]
    spark.catalog.dropTempView("sorted_keys")
