import pytest

from tests.parity.recorded import cases


@cases("""
a.union(b)
a.union(a).union(a).groupBy("k").count()
a.unionAll(a).filter(a.k > 1)
a.union(b).select(F.count("*"))
a.union(emp)
a.select("k").union(nest.select("xs"))
a.select("k").union(odd.select("d"))
a.select("k").union(odd.select("s").filter("s = '7'"))
a.select(F.lit(None).alias("n"), "k").union(a.select("v", "k"))
a.select("k", "k").union(emp.select("id", "dept"))
(s := emp.select(twice("id").alias("t"))).union(s)
spark.range(2).union(spark.range(1))
a.unionByName(b.select("v", col("k").alias("K")))
a.unionByName(dept)
a.unionByName(b.select("k"))
a.unionByName(dept, allowMissingColumns=True)
a.select("k", "k").unionByName(b)
nest.select("st").unionByName(nest.select(F.struct("st.q", "st.p").alias("st")))
nest.select("st").unionByName(nest.select(F.struct("id", "st.p").alias("st")), True)
nest.select(F.array("st").alias("x")).unionByName(nest.select(F.array(F.struct("st.q", "st.p")).alias("x")))
a.intersect(b)
a.intersectAll(b)
a.subtract(b)
a.exceptAll(b)
a.exceptAll(a)
a.intersect(b).select("v")
a.exceptAll(b).select(F.count("*"))
a.select("k").intersect(spark.range(3))
odd.select("d").intersect(odd.select("f"))
nest.select("xs", "st").subtract(nest.filter("id = 4").select("xs", "st"))
nest.intersect(nest)
a.distinct()
a.distinct().select("v")
a.distinct().count()
a.select("k", "k").distinct()
a.select().distinct().count()
a.limit(0).distinct()
odd.select("d").distinct().count()
nest.select("xs", "st").union(nest.select("xs", "st")).distinct()
a.dropDuplicates()
a.dropDuplicates(["K"])
a.dropDuplicates(["nothing"])
emp.orderBy("pay").dropDuplicates(["dept"])
emp.orderBy(F.desc("id")).dropDuplicates(["name"])
emp.orderBy(F.desc("id")).dropDuplicates(["name"]).filter("id < 5")
nest.dropDuplicates(["id"])
spark.range(50000).withColumn("k", col("id") % 3).orderBy(F.desc("id")).dropDuplicates(["k"])
""")
def test_sets(as_on_spark, names, case):
    as_on_spark(case, lambda: eval(case, dict(names)))


def test_a_union_keeps_its_inputs_in_order(spark):
    both = spark.range(150_000, 300_000).union(spark.range(150_000))
    assert both.toArrow()["id"].to_pylist() == [*range(150_000, 300_000), *range(150_000)]


def test_a_sample_is_the_same_each_time_and_of_about_the_right_size(spark):
    sample = spark.range(20_000).sample(0.25, seed=3)
    ids = sample.toArrow()["id"].to_pylist()
    assert 4700 < len(ids) < 5300
    assert sample.toArrow()["id"].to_pylist() == ids
    assert sample.filter("id >= 10000").count() == sum(id >= 10_000 for id in ids)
    assert spark.range(20_000).sample(0.25, seed=4).toArrow()["id"].to_pylist() != ids


@pytest.mark.parametrize(("fraction", "count"), [(0.0, 0), (1.0, 100)])
def test_a_sample_of_none_or_all(spark, fraction, count):
    assert spark.range(100).sample(fraction).count() == count


def test_a_sample_with_replacement_repeats_rows(spark):
    sample = spark.range(10_000).sample(True, 2.0, seed=1)
    assert 19_400 < sample.count() < 20_600
    assert 8450 < sample.distinct().count() < 8850  # 1 - exp(-2) of them


def test_a_stratified_sample(spark):
    rows = spark.range(9000).selectExpr("id % 3 AS k")
    counts = dict(rows.sampleBy("k", {0: 0.1, 1: 1.0}, seed=1).groupBy("k").count().collect())
    assert counts == {0: pytest.approx(300, abs=70), 1: 3000}


@pytest.mark.parametrize("shuffled", [False, True])
def test_random_splits_are_disjoint_and_complete(spark, shuffled):
    rows = spark.range(150_000).selectExpr("id % 140000 AS k")
    if shuffled:
        rows = rows.groupBy("k").count().join(rows, "k").select("k")
    parts = [part.toArrow()["k"].to_pylist() for part in rows.randomSplit([3.0, 1.0, 1.0], seed=7)]
    assert sorted(k for part in parts for k in part) == sorted(n % 140_000 for n in range(150_000))
    assert [len(part) for part in parts] == pytest.approx([90_000, 30_000, 30_000], rel=0.03)
