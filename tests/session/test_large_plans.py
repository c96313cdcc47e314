"""Plans that are too much for Spark with its default memory and stack."""

from functools import reduce

import pytest
from pyspark.sql import functions as F


def test_a_thousand_columns(spark):
    wide = spark.range(2).select([(F.col("id") + n).alias(f"c{n}") for n in range(1000)])
    cleaned = wide.fillna(0).dropna().unionByName(wide).distinct().join(wide.select("c0"), "c0")
    assert sorted(cleaned.collect()) == [tuple(range(1000)), tuple(range(1, 1001))]


def test_three_hundred_chained_columns(spark):
    chain = reduce(
        lambda df, n: df.withColumn(f"c{n + 1}", F.col(f"c{n}") + 1), range(300), spark.range(1).toDF("c0")
    )
    assert chain.collect() == [tuple(range(301))]


def test_a_hundred_chained_unions(spark):
    chain = reduce(lambda df, n: df.union(spark.range(n, n + 1)), range(1, 100), spark.range(1))
    assert [row.id for row in chain.collect()] == list(range(100))


def test_long_sql(spark):
    terms = " + ".join(["id"] * 300)
    tests = " OR ".join(f"id = {n}" for n in range(300))
    tables = ", ".join(f"t{n + 1} AS (SELECT id + 1 AS id FROM t{n})" for n in range(100))
    query = f"WITH t0 AS (SELECT * FROM range(1)), {tables} SELECT {terms} FROM t100 WHERE {tests}"
    assert spark.sql(query).collect() == [(30_000,)]


def test_a_join_streams_its_large_side_whichever_comes_first(spark):
    small, endless = spark.range(3), spark.range(10**14).selectExpr("id % 3 AS id")
    for joined in small.join(endless, "id"), endless.join(small, "id"), small.join(endless, "id", "right"):
        assert len(joined.limit(2).collect()) == 2


def test_tables_listed_with_commas_are_not_crossed(spark):
    query = """SELECT count(*) FROM range(300000) a, range(300000) b, range(300000) c
               WHERE a.id = c.id % 1000 AND b.id = c.id div 1000"""
    assert spark.sql(query).collect() == [(300_000,)]


def test_a_correlated_subquery_does_not_try_every_pair(spark):
    query = """SELECT count(*) FROM (SELECT string(id) AS s FROM range(300000))
               WHERE EXISTS (SELECT 1 FROM range(300000) WHERE s = bigint(string(id)) + 1)"""
    assert spark.sql(query).collect() == [(299_999,)]


@pytest.mark.parametrize(
    ("how", "count"),
    [("left", 300_000), ("right", 300_000), ("full", 500_000), ("semi", 100_000), ("anti", 200_000)],
)
def test_an_outer_join_with_a_further_condition_does_not_try_every_pair(spark, how, count):
    left, right = spark.range(300_000), spark.range(300_000)
    assert left.join(right, (left.id == right.id) & ((left.id + right.id) % 3 == 0), how).count() == count
