"""Scalar pandas and Arrow UDFs, on batches and on iterators of them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyspark.errors import PythonException
from pyspark.sql import functions as F
from pyspark.sql.functions import PandasUDFType, arrow_udf, pandas_udf
from pyspark.sql.types import LongType

pytestmark = pytest.mark.filterwarnings("ignore:.*type hints:UserWarning")

BATCH_ROWS = "spark.sql.execution.arrow.maxRecordsPerBatch"


def column(df):
    return [row[0] for row in df.collect()]


def test_series_to_series_shows_as_in_spark(spark, capsys):
    def multiply_func(a: pd.Series, b: pd.Series) -> pd.Series:
        return a * b

    multiply = pandas_udf(multiply_func, returnType=LongType())
    spark.createDataFrame(pd.DataFrame({"x": [1, 2, 3]})).select(multiply(F.col("x"), F.col("x"))).show()
    assert capsys.readouterr().out.splitlines() == [
        "+-------------------+",
        "|multiply_func(x, x)|",
        "+-------------------+",
        "|                  1|",
        "|                  4|",
        "|                  9|",
        "+-------------------+",
        "",
    ]


def test_star_and_keyword_arguments(spark):
    @pandas_udf("long")
    def total(*columns: pd.Series) -> pd.Series:
        return sum(columns)

    @pandas_udf("long")
    def calc(a: pd.Series, b: pd.Series) -> pd.Series:
        return a + 10 * b

    df = spark.range(2).select(total("id", "id", F.lit(5)), calc(b=F.col("id") * 10, a=F.col("id")))
    assert df.columns == ["total(id, id, 5)", "calc(b => (id * 10), a => id)"]
    assert df.collect() == [(5, 0), (7, 101)]


def test_the_older_function_types(spark):
    plus = pandas_udf(lambda s: s + 1, "long", PandasUDFType.SCALAR)
    minus = pandas_udf(lambda batches: (s - 1 for s in batches), "long", PandasUDFType.SCALAR_ITER)
    assert spark.range(2).select(plus("id"), minus("id")).collect() == [(1, -1), (2, 0)]


def test_a_struct_is_a_frame_both_ways_and_matched_by_name(spark):
    @pandas_udf("first string, n long")
    def split(people: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({"n": people.age + 1, "first": people["name"].str.split().str[0]})

    df = spark.createDataFrame([("Ada Lovelace", 36)], "name string, age long")
    assert column(df.select(split(F.struct("name", "age")))) == [("Ada", 37)]


def test_batches_obey_the_configured_size(spark, conf):
    assert spark.conf.get(BATCH_ROWS) == "10000"
    conf(BATCH_ROWS, "4")

    @pandas_udf("array<long>")
    def size_and_label(s: pd.Series) -> pd.Series:
        return pd.Series([[len(s), label] for label in s.index])

    seen = column(spark.range(10).coalesce(1).select(size_and_label("id")))
    assert seen == [[size, label] for size in (4, 4, 2) for label in range(size)]


def test_results_go_by_position_whatever_their_index(spark):
    backwards = pandas_udf(lambda s: s.set_axis(s.index[::-1]), "long")
    as_array = pandas_udf(lambda s: pd.Series(np.asarray(s) * 2), "long")
    assert spark.range(3).select(backwards("id"), as_array("id")).collect() == [(0, 0), (1, 2), (2, 4)]


@pytest.mark.parametrize("wrap", [pandas_udf, arrow_udf])
def test_the_wrong_length_is_an_error(spark, wrap):
    with pytest.raises(PythonException, match="expected 3, got 2"):
        spark.range(3).coalesce(1).select(wrap(lambda s: s[1:], "long")("id")).collect()


def test_a_lone_value_is_an_error(spark):
    with pytest.raises(PythonException, match=r"pandas\.Series"):
        spark.range(3).select(pandas_udf(lambda s: 1, "long")("id")).collect()


def test_a_function_may_keep_its_batches(spark, conf):
    conf(BATCH_ROWS, "10")

    @pandas_udf("long")
    def late(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        yield from list(batches)

    assert column(spark.range(500).select(late("id"))) == list(range(500))


@pytest.mark.departure("Spark's Series are read-only")
def test_a_function_may_change_its_series(spark):
    @pandas_udf("long")
    def zeroed(s: pd.Series) -> pd.Series:
        s.iloc[0] = -1
        return s

    same = pandas_udf(lambda s: s, "long")
    assert spark.range(1).select(zeroed("id"), same("id"), "id").collect() == [(-1, 0, 0)]


def test_an_iterator_sets_up_once(spark, conf):
    conf(BATCH_ROWS, "2")

    @pandas_udf("long")
    def running_total(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        total = 0
        for s in batches:
            yield s.cumsum() + total
            total += s.sum()

    assert column(spark.range(5).coalesce(1).select(running_total("id"))) == [0, 1, 3, 6, 10]


def test_an_iterator_of_tuples_with_a_frame(spark):
    @pandas_udf("long")
    def product(batches: Iterator[tuple[pd.Series, pd.DataFrame]]) -> Iterator[pd.Series]:
        for s, frame in batches:
            yield s * frame.v

    assert column(spark.range(4).select(product("id", F.struct((F.col("id") + 1).alias("v"))))) == [
        0,
        2,
        6,
        12,
    ]


def test_an_iterator_may_yield_other_sizes_than_it_read(spark, conf):
    conf(BATCH_ROWS, "5")

    @pandas_udf("long")
    def recut(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        held = pd.Series([], dtype="int64")
        for s in batches:
            held = pd.concat([held, s * 10])
            while len(held) >= 7:
                yield held.iloc[:7]
                held = held.iloc[7:]
        if len(held):
            yield held

    assert spark.range(53).select("id", recut("id")).collect() == [(i, i * 10) for i in range(53)]


@pytest.mark.parametrize(
    "body",
    [
        lambda batches: (s.iloc[1:] for s in batches),
        lambda batches: (pd.concat([s, s]) for s in batches),
        lambda batches: [next(batches)],
    ],
    ids=["fewer", "more", "stops early"],
)
def test_an_iterators_total_must_match(spark, conf, body):
    conf(BATCH_ROWS, "2")
    broken = pandas_udf(body, "long", PandasUDFType.SCALAR_ITER)
    with pytest.raises(PythonException, match=r"(?i)rows|length|input"):
        spark.range(6).coalesce(1).select(broken("id")).collect()


def tidy_udf(note, fail=False):
    @pandas_udf("long")
    def tidy(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        try:
            for s in batches:
                if fail:
                    raise ValueError("on purpose")
                yield s
        finally:
            note.touch()

    return tidy


def test_finally_runs_at_the_end_and_after_an_error(spark, tmp_path):
    assert column(spark.range(2).select(tidy_udf(tmp_path / "end")("id"))) == [0, 1]
    with pytest.raises(PythonException, match="on purpose"):
        spark.range(2).select(tidy_udf(tmp_path / "error", fail=True)("id")).collect()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["end", "error"]


def test_a_limit_stops_an_iterator_early_and_its_finally_runs(spark, tmp_path):
    df = spark.range(10**12).select(tidy_udf(tmp_path / "note")("id"))
    assert column(df.limit(5)) == [0, 1, 2, 3, 4]
    assert (tmp_path / "note").exists()


@pytest.mark.departure("Spark takes only a Series from an iterator")
def test_an_iterator_may_yield_numpy_arrays(spark):
    halves = pandas_udf(
        lambda batches: (s.to_numpy() / 2 for s in batches), "double", PandasUDFType.SCALAR_ITER
    )
    assert column(spark.range(3).select(halves("id"))) == [0, 0.5, 1]


def test_concatenated_strings(spark):
    rejoined = pandas_udf(lambda s: pd.concat([s.iloc[:1], s.iloc[1:].str.upper()]), "string")
    df = spark.createDataFrame([("a",), ("b",), (None,)], "s string").coalesce(1)
    assert column(df.select(rejoined("s"))) == ["a", "B", None]


def test_all_null_results_have_the_declared_type(spark):
    nothing = pandas_udf(lambda s: pd.Series([None] * len(s)), "array<string>")
    df = spark.range(2).select(nothing("id").alias("words"))
    assert df.dtypes == [("words", "array<string>")]
    assert column(df) == [None, None]


def test_no_rows_means_no_call(spark):
    def refuse(*batch):
        raise AssertionError("called")

    each = pandas_udf(lambda batches: map(refuse, batches), "long", PandasUDFType.SCALAR_ITER)
    empty = spark.range(5).filter("id > 5")
    df = empty.select(pandas_udf(refuse, "string")("id").alias("a"), each("id").alias("b"))
    assert df.dtypes == [("a", "string"), ("b", "bigint")]
    assert df.collect() == []


def test_a_function_stays_on_one_thread(spark, conf):
    conf(BATCH_ROWS, "3")

    @pandas_udf("boolean")
    def on_main_thread(s: pd.Series) -> pd.Series:
        import threading

        return pd.Series(threading.current_thread() is threading.main_thread(), s.index)

    assert set(column(spark.range(60).select(on_main_thread("id")))) == {True}


def test_openmp_after_the_driver_has_used_it(spark):
    from sklearn.ensemble import HistGradientBoostingRegressor

    x = np.arange(100.0).reshape(-1, 1)
    model = HistGradientBoostingRegressor(max_iter=2).fit(x, x.ravel())

    @pandas_udf("score double, threads int")
    def score(s: pd.Series) -> pd.DataFrame:
        from threadpoolctl import threadpool_info

        scores = model.predict(s.to_numpy().reshape(-1, 1))
        pools = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "openmp"]
        return pd.DataFrame({"score": scores, "threads": max(pools)})

    assert column(spark.range(100).select(score("id"))) == [(value, 1) for value in model.predict(x)]


def test_arrow_udfs(spark):
    @arrow_udf("long")
    def calc(a: pa.Array, b: pa.Array) -> pa.Array:
        return pc.subtract(a, b)

    @arrow_udf("string")
    def label(batches: Iterator[pa.Array]) -> Iterator[pa.Array]:
        return (ids.cast(pa.string()) for ids in batches)

    @arrow_udf("sum double, same boolean")
    def compare(batches: Iterator[tuple[pa.Array, pa.Array]]) -> Iterator[pa.Array]:
        for a, b in batches:
            yield pa.StructArray.from_arrays([pc.add(a, b), pc.equal(a, b)], ["sum", "same"])

    df = spark.range(2).select(calc(b=F.col("id"), a=F.lit(5)), label("id"), compare("id", F.lit(1)))
    assert df.collect() == [(5, "0", (1.0, False)), (4, "1", (2.0, True))]
