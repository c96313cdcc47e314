"""Every Spark type, into each family of function and back."""

import datetime as dt
from collections.abc import Iterator
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyspark.errors import PythonException
from pyspark.sql import Row
from pyspark.sql import functions as F
from pyspark.sql.functions import PandasUDFType, arrow_udf, pandas_udf

pytestmark = pytest.mark.filterwarnings("ignore:.*type hints:UserWarning")

NOON = dt.datetime(2024, 7, 1, 12, 0, 0, 5)
AT_NOON = NOON.replace(tzinfo=dt.UTC)
ATOMS = {
    "tinyint": -128,
    "smallint": 32767,
    "int": -(2**31),
    "bigint": 2**53,
    "float": 0.5,
    "double": 0.1,
    "boolean": True,
    "string": "naïve 🏐",
    "binary": b"\x00\xff",
    "decimal(38,10)": Decimal("-1234567890123456.0123456789"),
    "date": dt.date(1600, 2, 29),
    "timestamp": AT_NOON,
    "timestamp_ntz": NOON,
    "interval day to second": dt.timedelta(days=-1, microseconds=7),
}
NESTED = {
    "array<int>": [1, None],
    "array<string>": ["a", None],
    "array<timestamp>": [AT_NOON],
    "array<array<double>>": [[1.5], [], None],
    "array<struct<d:date,n:decimal(5,2)>>": [(dt.date(2024, 1, 2), Decimal("1.50")), None],
    "map<string,array<boolean>>": {"a": [True, None], "b": None},
    "map<int,timestamp_ntz>": {1: NOON},
}
STRUCTS = {"struct<t:timestamp,inner:struct<s:string>>": (AT_NOON, ("a",))}


@pytest.fixture
def new_york(conf):
    conf("spark.sql.session.timeZone", "America/New_York")


def table_of(spark, values):
    """A row of these values, then a row of nulls."""
    schema = ", ".join(f"c{i} {kind}" for i, kind in enumerate(values))
    return spark.createDataFrame([tuple(values.values()), (None,) * len(values)], schema).coalesce(1)


def through(df, wrap):
    return df.select(*(wrap(field.dataType)(field.name).alias(field.name) for field in df.schema))


SCALAR_FORMS = {
    "pickled rows": lambda kind: F.udf(lambda x: x, kind, useArrow=False),
    "arrow rows": lambda kind: F.udf(lambda x: x, kind, useArrow=True),
    "pandas": lambda kind: pandas_udf(lambda x: x, kind),
    "arrow": lambda kind: arrow_udf(lambda x: x, kind),
}


@pytest.mark.parametrize("form", SCALAR_FORMS)
def test_scalar_functions_pass_every_type_through(spark, new_york, form):
    # A frame has no way to say that a whole struct is null.
    df = table_of(spark, ATOMS | NESTED | ({} if form == "pandas" else STRUCTS))
    result = through(df, SCALAR_FORMS[form])
    assert result.schema == df.schema
    assert result.collect() == df.collect()


FRAME_FORMS = {
    "mapInPandas": lambda df: df.mapInPandas(lambda frames: frames, df.schema),
    "mapInArrow": lambda df: df.mapInArrow(lambda batches: batches, df.schema),
    "applyInPandas": lambda df: df.groupBy().applyInPandas(lambda frame: frame, df.schema),
    "applyInPandas on each row": lambda df: df.groupBy("c0").applyInPandas(lambda frame: frame, df.schema),
}


@pytest.mark.parametrize("form", FRAME_FORMS)
def test_frame_functions_pass_every_type_through(spark, new_york, form):
    df = table_of(spark, ATOMS | NESTED | STRUCTS)
    assert sorted(FRAME_FORMS[form](df).collect(), key=lambda row: row.c0 is None) == df.collect()


def test_aggregates_return_every_type(spark, new_york):
    df = table_of(spark, ATOMS | {"array<int>": [1, 2], "map<string,int>": {"a": 1}})
    first = through(df, lambda kind: pandas_udf(lambda s: s.iloc[0], kind, PandasUDFType.GROUPED_AGG))
    assert first.collect() == df.collect()[:1]


@pytest.mark.parametrize("arrow", [False, True])
def test_what_a_row_function_sees(spark, arrow):
    values = {kind: value for kind, value in ATOMS.items() if kind != "timestamp"}
    df = table_of(spark, values | {"map<string,array<int>>": {"a": [1]}, "struct<a:int,b:string>": (1, "x")})
    seen = df.select(F.udf(lambda *row: repr(row), useArrow=arrow)(*df.columns)).first()[0]
    assert seen == repr((*values.values(), {"a": [1]}, Row(a=1, b="x")))


def test_the_dtypes_that_a_pandas_function_sees(spark):
    @pandas_udf("array<string>")
    def dtypes(*columns: pd.Series) -> pd.Series:
        return pd.Series([[str(s.dtype) for s in columns]] * len(columns[0]))

    text = str(pd.Series(["a"]).dtype)
    others = [text, "object", "object", "object", "datetime64[ns]", "datetime64[ns]", "timedelta64[ns]"]
    df = table_of(spark, ATOMS)
    whole = spark.createDataFrame([tuple(ATOMS.values())], df.schema).select(dtypes(*df.columns))
    assert whole.first()[0] == ["int8", "int16", "int32", "int64", "float32", "float64", "bool", *others]
    gappy = df.select(dtypes(*df.columns))
    assert gappy.collect()[0][0] == ["float64"] * 4 + ["float32", "float64", "object", *others]


def test_the_cells_that_a_pandas_function_sees(spark, new_york):
    values = {
        "array<int>": [1, 2],
        "array<bigint>": [1, None],
        "array<string>": ["a", None],
        "array<timestamp>": [AT_NOON],
        "map<string,int>": {"a": 1},
        "array<struct<a:int>>": [(1,)],
    }
    df = table_of(spark, values)
    cells = pandas_udf(lambda *columns: pd.Series(repr([s[0] for s in columns]), columns[0].index), "string")
    assert df.select(cells(*df.columns)).collect()[0][0] == repr(
        [
            np.array([1, 2], np.int32),
            np.array([1, np.nan]),
            np.array(["a", None]),
            np.array([pd.Timestamp("2024-07-01 08:00:00.000005")]),
            {"a": 1},
            np.array([{"a": 1}]),
        ]
    )


@pytest.mark.parametrize("large", ["", "large_"])
def test_the_layouts_that_an_arrow_function_sees(spark, conf, new_york, large):
    conf("spark.sql.execution.arrow.useLargeVarTypes", "true" if large else "false")
    df = table_of(spark, {"string": "a", "array<binary>": [b"a"], "struct<t:timestamp>": (AT_NOON,)})
    types = arrow_udf(lambda *arrays: pa.array([[str(a.type) for a in arrays]] * 2), "array<string>")
    assert df.select(types(*df.columns)).collect()[0][0] == [
        f"{large}string",
        f"list<element: {large}binary>",
        "struct<t: timestamp[us, tz=America/New_York]>",
    ]


def test_nan_from_pandas_is_null_at_any_depth(spark):
    df = spark.range(1).select(
        pandas_udf(lambda s: s * np.nan, "double")("id"),
        pandas_udf(lambda s: pd.Series([np.array([np.nan, 1])]), "array<double>")("id"),
        pandas_udf(lambda s: pd.Series([np.nan], dtype=object), "string")("id"),
    )
    assert df.collect() == [(None, [None, 1.0], None)]


def test_results_of_other_pandas_dtypes_convert(spark):
    def returning(series, kind):
        return pandas_udf(lambda _: series, kind)("id")

    df = spark.range(1).select(
        returning(pd.Series([2.0]), "int"),
        returning(pd.Series([2], dtype="uint8"), "double"),
        returning(pd.Series([True]), "int"),
        returning(pd.Series(["12"]), "long"),
        returning(pd.Series([None], dtype="Int32"), "long"),
        returning(pd.Series(["a"], dtype="category"), "string"),
        returning(pd.Series([pd.Timestamp("2024-07-01 21:00:00.000005", tz="Asia/Tokyo")]), "timestamp")
        == AT_NOON,
        returning(pd.Series([pd.Timestamp("2024-07-01 21:00")]), "date"),
    )
    assert df.collect() == [(2, 2.0, 1, 12, None, "a", True, dt.date(2024, 7, 1))]


@pytest.mark.departure("Spark passes a long column with nulls as float64")
@pytest.mark.parametrize("batch_rows", ["2", "3"])
def test_a_big_integer_beside_a_null_stays_exact(spark, conf, batch_rows):
    conf("spark.sql.execution.arrow.maxRecordsPerBatch", batch_rows)
    rows = [(2**53 + 1,), (None,), (1,), (2**53 + 1,)]
    df = spark.createDataFrame(rows, "x long").coalesce(1)
    assert df.select(pandas_udf(lambda s: s, "long")("x")).collect() == rows


@pytest.mark.departure("Spark fails on a timestamp that datetime64[ns] cannot hold")
def test_the_year_9999_passes_through_pandas(spark):
    rows = [(dt.datetime(9999, 12, 31),)]
    df = spark.createDataFrame(rows, "t timestamp_ntz")
    assert df.select(pandas_udf(lambda s: s, "timestamp_ntz")("t")).collect() == rows


@pytest.fixture
def both_half_past_ones(spark, new_york):
    instants = [(dt.datetime(2024, 11, 3, hour, 30, tzinfo=dt.UTC),) for hour in (5, 6)]
    return spark.createDataFrame(instants, "t timestamp")


def test_pandas_sees_the_sessions_hour_when_clocks_go_back(both_half_past_ones):
    hour, same = pandas_udf(lambda s: s.dt.hour, "int"), pandas_udf(lambda s: s, "timestamp")
    first, second = both_half_past_ones.select(hour("t"), same("t"), "t").collect()
    assert (first[0], second[0]) == (1, 1)
    assert first[1] == second[1] == second.t  # pandas cannot tell the two apart


@pytest.mark.departure("Spark shows row functions the machine's zone")
def test_rows_see_the_sessions_hour_when_clocks_go_back(both_half_past_ones):
    hour, same = F.udf(lambda t: t.hour, "int"), F.udf(lambda t: t, "timestamp")
    assert both_half_past_ones.select(hour("t"), same("t") == F.col("t")).collect() == [(1, True)] * 2


def from_a_row(df, value, kind):
    def gives(_):
        return value

    return df.select(F.udf(gives, kind, useArrow=False)("id"))


def from_a_series(df, value, kind):
    def gives(s: pd.Series) -> pd.Series:
        return pd.Series([value])

    return df.select(pandas_udf(gives, kind)("id"))


def from_an_iterator(df, value, kind):
    def gives(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        return (pd.Series([value]) for _ in batches)

    return df.select(pandas_udf(gives, kind)("id"))


def from_an_array(df, value, kind):
    def gives(a: pa.Array) -> pa.Array:
        return pa.array([value])

    return df.select(arrow_udf(gives, kind)("id"))


def from_an_aggregate(df, value, kind):
    def gives(s: pd.Series) -> float:
        return value

    return df.select(pandas_udf(gives, kind)("id"))


def from_a_group(df, value, kind):
    def gives(frame):
        return pd.DataFrame({"x": [value]})

    return df.groupBy("id").applyInPandas(gives, f"x {kind}")


BATCH_SOURCES = [from_a_series, from_an_iterator, from_an_array, from_an_aggregate, from_a_group]


@pytest.mark.parametrize(
    "source",
    [from_a_row]
    + [pytest.param(s, marks=pytest.mark.departure("Spark refuses to round here")) for s in BATCH_SOURCES],
)
def test_decimals_round_half_up(spark, source):
    assert source(spark.range(1), Decimal("2.345"), "decimal(5,2)").collect() == [(Decimal("2.35"),)]


@pytest.mark.departure("Spark gives null or another number, or an error that does not name the UDF")
@pytest.mark.parametrize("source", [from_a_row, *BATCH_SOURCES])
@pytest.mark.parametrize(("value", "kind"), [(5_000_000_000, "int"), (0.7, "int"), ("word", "bigint")])
def test_a_value_that_would_be_lost_is_an_error(spark, source, value, kind):
    with pytest.raises(
        PythonException, match=rf"UDF 'gives' returned {value!r}, which does not fit .* {kind}"
    ):
        source(spark.range(1), value, kind).collect()
