"""mapInPandas, applyInPandas and cogroups, with their Arrow twins."""

from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyspark.errors import PythonException
from pyspark.sql import functions as F
from pyspark.sql.functions import PandasUDFType, pandas_udf

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

BATCH_ROWS = "spark.sql.execution.arrow.maxRecordsPerBatch"
NAN = float("nan")


@pytest.fixture
def readings(spark):
    return spark.createDataFrame([(1, 1.0), (1, 2.0), (2, 3.0), (2, 5.0), (2, 10.0)], "id long, v double")


def test_a_map_may_return_any_number_of_rows(spark, conf):
    conf(BATCH_ROWS, "4")

    def odd_rows_twice(frames):
        for frame in frames:
            assert len(frame) <= 4
            yield frame[frame.id % 2 == 1]
            yield pd.DataFrame()
            yield frame[frame.id % 2 == 1]

    rows = spark.range(10).mapInPandas(odd_rows_twice, "id long").collect()
    assert sorted(row.id for row in rows) == [1, 1, 3, 3, 5, 5, 7, 7, 9, 9]


def test_a_map_is_one_call_for_each_partition_asked_for(spark, conf):
    conf(BATCH_ROWS, "7")

    def count(frames):
        yield pd.DataFrame({"n": [sum(map(len, frames))]})

    assert spark.range(100).coalesce(1).mapInPandas(count, "n long").collect() == [(100,)]
    assert [row.n for row in spark.range(99).repartition(3).mapInPandas(count, "n long").collect()] == [
        33
    ] * 3


def test_stacked_maps(spark):
    def plus_one(frames):
        return (frame + 1 for frame in frames)

    df = spark.range(3)
    for _ in range(3):
        df = df.mapInPandas(plus_one, "id long")
    assert sorted(df.collect()) == [(3,), (4,), (5,)]


def test_labelled_columns_match_by_name_and_others_by_position(spark):
    df = spark.range(1)
    schema = "a long, b string"
    labelled, unlabelled = pd.DataFrame({"b": ["x"], "a": [1]}), pd.DataFrame([(1, "x")])
    assert df.groupBy("id").applyInPandas(lambda _: labelled, schema).collect() == [(1, "x")]
    assert df.groupBy("id").applyInPandas(lambda _: unlabelled, schema).collect() == [(1, "x")]
    spare = labelled.assign(spare=0)
    assert df.mapInPandas(lambda frames: (spare for _ in frames), schema).collect() == [(1, "x")]
    table = pa.table({"b": ["x"], "a": [1]})
    assert df.groupBy("id").applyInArrow(lambda _: table, schema).collect() == [(1, "x")]


@pytest.mark.departure("Spark takes mapInArrow's columns by position")
def test_an_arrow_maps_columns_match_by_name(spark):
    batch = pa.record_batch({"b": [2], "a": [1]})
    df = spark.range(1).mapInArrow(lambda batches: (batch for _ in batches), "a long, b long")
    assert df.collect() == [(1, 2)]


@pytest.mark.parametrize(
    ("returned", "words"),
    [
        (pd.DataFrame({"id": [1], "w": [2.0]}), r"Missing: v\. Unexpected: w"),
        (pd.DataFrame([(1, 2.0, 3)]), r"(?s)3.*2|2.*3"),
        (pd.Series([1]), r"pandas\.DataFrame"),
    ],
    ids=["names", "count", "kind"],
)
def test_a_groups_result_must_match_the_schema(readings, returned, words):
    with pytest.raises(PythonException, match=words):
        readings.groupBy("id").applyInPandas(lambda _: returned, readings.schema).collect()


def test_a_group_arrives_whole(readings, conf):
    conf(BATCH_ROWS, "2")

    def subtract_mean(frame):
        return frame.assign(v=frame.v - frame.v.mean())

    expected = [(1, -0.5), (1, 0.5), (2, -3.0), (2, -1.0), (2, 4.0)]
    assert sorted(readings.groupBy("id").applyInPandas(subtract_mean, readings.schema).collect()) == expected
    older = pandas_udf(subtract_mean, readings.schema, PandasUDFType.GROUPED_MAP)
    assert sorted(readings.groupBy("id").apply(older).collect()) == expected


def test_the_key_may_be_an_expression(readings):
    def total(key, frame):
        return pd.DataFrame([(*key, type(key[0]).__name__, ",".join(frame.columns), frame.v.sum())])

    grouped = readings.groupBy("id", F.col("v") > 4)
    assert sorted(
        grouped.applyInPandas(total, "id long, big boolean, t string, c string, v double").collect()
    ) == [
        (1, False, "int64", "id,v", 3.0),
        (2, False, "int64", "id,v", 3.0),
        (2, True, "int64", "id,v", 15.0),
    ]


def test_each_of_many_groups_is_a_frame_of_its_own(spark):
    def describe(frame):
        import warnings

        with warnings.catch_warnings(action="error"):
            frame["twice"] = frame.id * 2
        assert frame.index.equals(pd.RangeIndex(3))
        return pd.DataFrame([(frame.k[0], frame.twice.sum(), str(frame.gappy.dtype))])

    df = spark.range(300).withColumn("k", F.col("id") % 100)
    for gap in (-1, 7):
        gappy = df.withColumn("gappy", F.when(F.col("id") != gap, F.col("id")))
        rows = gappy.groupBy("k").applyInPandas(describe, "k long, total long, dtype string").collect()
        assert sorted(rows) == [(k, 6 * k + 600, "float64" if k == gap else "int64") for k in range(100)]


def test_no_keys_is_one_group_and_no_rows_is_none(readings):
    def size(frame):
        return pd.DataFrame({"n": [len(frame)]})

    assert readings.groupBy().applyInPandas(size, "n int").collect() == [(5,)]
    assert readings.filter("v < 0").groupBy("id").applyInPandas(size, "n int").collect() == []


def test_a_sort_before_grouping_holds_within_groups(spark):
    def order(frame):
        return pd.DataFrame({"ids": [frame.id.tolist()]})

    df = spark.range(6).coalesce(1).orderBy(F.desc("id")).groupBy(F.col("id") % 2)
    assert sorted(row.ids for row in df.applyInPandas(order, "ids array<long>").collect()) == [
        [4, 2, 0],
        [5, 3, 1],
    ]


def test_a_streamed_group_comes_in_batches(readings, conf):
    conf(BATCH_ROWS, "2")

    def sizes(key: tuple[int], frames: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        yield pd.DataFrame({"id": [key[0]], "sizes": [[len(frame) for frame in frames]]})

    def totals(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        yield pa.record_batch({"v": [sum(pc.sum(batch["v"]).as_py() for batch in batches)]})

    grouped = readings.groupBy("id")
    assert sorted(grouped.applyInPandas(sizes, "id long, sizes array<int>").collect()) == [
        (1, [2]),
        (2, [2, 1]),
    ]
    assert sorted(grouped.applyInArrow(totals, "v double").collect()) == [(3.0,), (18.0,)]


def test_a_cogroup_pairs_groups_and_fills_in_empty_sides(spark):
    left = spark.createDataFrame([(1, 10, 1.0), (1, 20, 2.0), (2, 10, 3.0)], "id int, time int, v double")
    right = spark.createDataFrame([(1, 15, "x"), (3, 5, "y")], "id int, time int, note string")

    def as_of(left, right):
        return pd.merge_asof(left.sort_values("time"), right.sort_values("time"), on="time", by="id")

    def shapes(key, left, right):
        return pd.DataFrame([(key[0], *left.shape, *right.shape)])

    both = left.groupBy("id").cogroup(right.groupBy("id"))
    merged = both.applyInPandas(as_of, "id int, time int, v double, note string")
    assert sorted(merged.collect()) == [(1, 10, 1.0, None), (1, 20, 2.0, "x"), (2, 10, 3.0, None)]
    assert sorted(both.applyInPandas(shapes, "id int, a int, b int, c int, d int").collect()) == [
        (1, 2, 3, 1, 3),
        (2, 1, 3, 0, 3),
        (3, 0, 3, 1, 3),
    ]


def test_null_keys_and_nan_keys_are_one_group_each(spark):
    keys = [(None, "null"), (NAN, "nan"), (1.0, "one"), (NAN, "nan"), (None, "null")]
    left = spark.createDataFrame(keys, "k double, name string")
    right = spark.createDataFrame(keys[:2], "k double, name string")

    def names(*frames):
        return pd.DataFrame({"names": [" | ".join(" ".join(frame["name"]) for frame in frames)]})

    alone = left.groupBy("k").applyInPandas(lambda a: names(a), "names string")
    assert sorted(row.names for row in alone.collect()) == ["nan nan", "null null", "one"]
    paired = (
        left.groupBy("k").cogroup(right.groupBy("k")).applyInPandas(lambda a, b: names(a, b), "names string")
    )
    assert sorted(row.names for row in paired.collect()) == ["nan nan | nan", "null null | null", "one | "]


def test_the_arrow_twins(spark, readings):
    def above_two(batches):
        return (batch.filter(pc.greater(batch["v"], 2)) for batch in batches)

    def total(key, table):
        return pa.table({"id": [key[0].as_py()], "v": [pc.sum(table["v"]).as_py()]})

    def sizes(key, left, right):
        return pa.table({"id": [key[0].as_py()], "left": [left.num_rows], "right": [right.num_rows]})

    assert sorted(readings.mapInArrow(above_two, readings.schema).collect()) == [
        (2, 3.0),
        (2, 5.0),
        (2, 10.0),
    ]
    grouped = readings.groupBy("id")
    assert sorted(grouped.applyInArrow(total, readings.schema).collect()) == [(1, 3.0), (2, 18.0)]
    both = grouped.cogroup(spark.range(2).groupBy("id")).applyInArrow(sizes, "id long, left long, right long")
    assert sorted(both.collect()) == [(0, 0, 1), (1, 2, 1), (2, 3, 0)]


@pytest.mark.departure("Spark does not say which group failed")
def test_an_exception_names_the_group(readings):
    def fit(frame):
        if len(frame) > 2:
            raise ValueError("did not converge")
        return frame

    with pytest.raises(
        PythonException, match=r"(?s)UDF 'fit' failed on the group \(id=2\).*did not converge"
    ):
        readings.groupBy("id").applyInPandas(fit, readings.schema).collect()
