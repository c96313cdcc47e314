"""Small tables with nulls, duplicates and NaN, for the tests of DataFrames and of SQL."""

from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from pyspark.sql import Window, functions, types

TABLES = {
    "emp": (
        "id int, name string, dept int, pay double",
        [
            (1, "ann", 10, 100.0),
            (2, "bob", 10, 80.0),
            (3, "cy", 20, 80.0),
            (4, "di", None, None),
            (5, None, 30, 50.5),
            (6, "ann", 20, 120.0),
        ],
    ),
    "dept": ("dept int, name string", [(10, "ops"), (20, "lab"), (40, "hr"), (None, "none")]),
    "a": ("k int, v string", [(1, "x"), (1, "x"), (1, "x"), (2, "y"), (None, "z"), (None, "z"), (3, None)]),
    "b": ("k long, v string", [(1, "x"), (1, "x"), (None, "z"), (4, "w"), (3, None)]),
    "odd": (
        "i int, d double, f float, s string, t boolean",
        [
            (1, 1.5, 0.5, "a", True),
            (None, float("nan"), None, None, None),
            (3, None, float("nan"), "b", False),
            (None, None, None, None, None),
            (5, -0.0, 2.0, "7", True),
            (5, 0.0, 2.0, "a", None),
        ],
    ),
    "nest": (
        "id int, xs array<int>, m map<string,int>, st struct<p:int,q:string>",
        [
            (1, [1, 2], {"a": 1}, (1, "u")),
            (2, [], {}, (None, "v")),
            (3, None, None, None),
            (4, [3, None], {"b": None}, (4, None)),
        ],
    ),
    "ev": (
        "id int, ts timestamp, day date, amt decimal(10,2), u string",
        [
            (1, datetime(2024, 1, 31, 23, 59, 59), date(2024, 1, 31), Decimal("1.50"), "a"),
            (2, datetime(2024, 3, 10, 9, 30), date(2024, 2, 29), Decimal("-20.25"), "a"),
            (3, None, None, None, "b"),
            (4, datetime(1969, 12, 31, 23, 0, 0, 500), date(1969, 12, 31), Decimal("99999999.99"), None),
        ],
    ),
    "sales": (
        "year int, item string, n int, price double",
        [
            (2023, "tea", 1, 2.5),
            (2023, "tea", 2, 3.5),
            (2023, "jam", 3, 4.0),
            (2024, "tea", 4, 3.0),
            (2024, None, 5, None),
            (None, "jam", None, 1.0),
        ],
    ),
}


def local_table(spark, ddl, rows):
    """From Arrow, since real Spark reads a Python list through a Python worker at each query."""
    schema = types.StructType.fromDDL(ddl)
    columns = [list(column) for column in zip(*rows, strict=True)]
    in_arrow = spark.createDataFrame([], schema).toArrow().schema
    return spark.createDataFrame(pa.table(columns, schema=in_arrow), schema)


@pytest.fixture(scope="module")
def names(spark):
    """What a case may refer to. Each table is a view too, and `twice` and `big` are registered functions."""
    frames = {name: local_table(spark, *table) for name, table in TABLES.items()}
    for name, frame in frames.items():
        frame.createOrReplaceTempView(name)
    twice = spark.udf.register("twice", lambda x: None if x is None else x * 2, "int")
    big = spark.udf.register("big", lambda x, y: x is not None and y is not None and x * 5 >= y, "boolean")
    yield frames | {
        "spark": spark,
        "F": functions,
        "T": types,
        "W": Window,
        "col": functions.col,
        "lit": functions.lit,
        "twice": twice,
        "big": big,
    }
    for name in frames:
        spark.catalog.dropTempView(name)
