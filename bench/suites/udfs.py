"""Python UDFs of every shape, from Parquet to one number."""

import math
import os
import subprocess
import sys
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench.race import BATCH_SIZES, Race, close_enough, made_once
from bench.udf_shapes import (
    Aggregate,
    Arrays,
    Cogroup,
    GroupedMap,
    InC,
    Map,
    Rows,
    Series,
    SeriesIterator,
    Sliding,
)

MILLION = 1_000_000


def source(make, *counts):
    def write(path):
        pq.write_table(pa.table(make(np.random.default_rng(3), *counts)), path, row_group_size=250_000)

    return partial(made_once, f"udfs-{make.__name__}-{'-'.join(map(str, counts))}.parquet", write)


def numbers(rng, rows):
    return {"s": rng.integers(0, 100_000, rows)} | {name: rng.random(rows) for name in "abc"}


def words(rng, rows):
    return {
        "word": pc.binary_join_element_wise("user", pa.array(rng.integers(0, 10**9, rows)).cast("str"), "_")
    }


def assorted(rng, rows):
    values = rng.random(rows)
    return {
        "gappy": pa.array(rng.integers(0, 1000, rows), mask=values < 0.1),
        "moment": pa.array(rng.integers(1.5e15, 1.7e15, rows), pa.timestamp("us", "UTC")),
        "price": pa.array(values * 1000).cast(pa.decimal128(10, 2)),
        "vector": pa.ListArray.from_arrays(np.arange(rows + 1, dtype=np.int32) * 16, rng.random(rows * 16)),
        "point": pa.StructArray.from_arrays([values, rng.random(rows)], ["x", "y"]),
    }


def groups(rng, count, size):
    return {"k": rng.permutation(count * size) % count, "v": rng.random(count * size)}


def same_answer(ours, theirs):
    return ours == theirs if isinstance(ours, str) else close_enough(ours, theirs)


def race(title, shape, *, without=(), batch_sizes=BATCH_SIZES, **goals):
    contenders = {name: way for name, way in shape.contenders(batch_sizes).items() if name not in without}
    return Race(title, contenders, goals | {"fastest": 2.0}, shape.source, same_answer)


def centred(frame):
    return frame.assign(v=frame.v - frame.v.mean())


FIRST_RESULT = """
from bench.race import {engine}_session
spark = {engine}_session()
from pyspark.sql.functions import pandas_udf
print(spark.range(7, 8).select(pandas_udf(lambda s: s * s, "long")("id")).collect()[0][0])
"""
ONLY_THE_IMPORTS = """
import pandas, pyspark.sql.connect.session
s = pandas.Series([7])
print((s * s)[0])
"""


def first_result(script):
    """The clock stops at the result, and not when the process has shut down. Bytecode is cached."""

    def job():
        command = [sys.executable, "-u", "-c", script]
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
        )
        line = process.stdout.readline()

        def answer():
            process.communicate()
            return int(line)

        return answer

    return lambda: job


def product(rows, shape=Series):
    return shape(lambda a, b: a * b, source(numbers, rows), ("a", "b"))


def distance(rows):
    return InC(lambda a, b: np.sqrt(a * a + b * b), source(numbers, rows), ("a", "b"))


def square(rows):
    return Rows(lambda s: s * s, source(numbers, rows), ("s",), "long")


def bits(rows):
    """Not arithmetic, so Volley too must call it for each row."""
    return Rows(lambda s: s.bit_length(), source(numbers, rows), ("s",), "long")


def logistic(point):
    return 1 / (1 + math.exp(0.3 - 1.7 * point["x"] + 0.4 * max(point["y"], 0.5)))


def over_half(rows):
    return Map(lambda frame: frame[frame.a > 0.5], source(numbers, rows), ("s", "a", "b", "c"))


def centring(count, size):
    return GroupedMap(centred, source(groups, count, size), ("k", "v"), reduce="max")


def mean(count, size, shape=Aggregate):
    return shape(lambda v: v.mean(), source(groups, count, size), ("k", "v"))


def sizes(count, size):
    return Aggregate(lambda v: len(v), source(groups, count, size), ("k", "v"), "long")


def of_column(shape, name, function, result="double"):
    return shape(function, source(assorted, MILLION), (name,), result)


WORDS = {"source": source(words, 5 * MILLION), "columns": ("word",), "result": "string", "reduce": "max"}
# Left out of the race on a million groups, to keep the suite to minutes.
TOO_SLOW = ("spark", "sail", "daft", "polars")

RACES = [
    race("Series UDF a * b, 20 M rows", product(20 * MILLION), spark=8),
    race("Series UDF a * b, 1 M rows", product(MILLION)),
    race("Series UDF a * b, 1,000 rows", product(1000), batch_sizes=[1000]),
    race("Iterator UDF a * b, 1 M rows", product(MILLION, SeriesIterator)),
    race("C UDF sqrt(a * a + b * b), 20 M rows", distance(20 * MILLION), batch_sizes=BATCH_SIZES[:1]),
    race(
        "Row UDF s * s, 20 M rows",
        square(20 * MILLION),
        without=("daft", "pandas"),
        spark=8,
        duckdb=2,
        polars=2,
    ),
    race("Row UDF s * s, 1 M rows", square(MILLION)),
    race("Row UDF s * s, 1,000 rows", square(1000), batch_sizes=[1000]),
    race("Row UDF s.bit_length(), 20 M rows", bits(20 * MILLION), without=("daft", "pandas")),
    race("Row UDF s.bit_length(), 1 M rows", bits(MILLION)),
    race("Series UDF str.upper, 5 M strings", Series(lambda s: s.str.upper(), **WORDS), spark=4),
    race(
        "Row UDF str.upper, 5 M strings",
        Rows(lambda s: s.upper(), **WORDS),
        without=("duckdb", "daft"),
        spark=4,
    ),
    race("Arrow UDF utf8_upper, 5 M strings", Arrays(lambda s: pc.utf8_upper(s), **WORDS)),
    race("Series UDF, 1 M integers with nulls", of_column(Series, "gappy", lambda s: s + 1, "long")),
    race("Series UDF, 1 M timestamps", of_column(Series, "moment", lambda s: s.dt.hour, "long")),
    race("Row UDF, 1 M timestamps", of_column(Rows, "moment", lambda t: t.hour, "long")),
    race("Row UDF, 1 M decimals", of_column(Rows, "price", lambda price: float(price * 2))),
    race("Series UDF, 1 M arrays of 16", of_column(Series, "vector", lambda s: s.map(len), "long")),
    race("Row UDF, 1 M arrays of 16", of_column(Rows, "vector", lambda vector: float(max(vector)))),
    race("Series UDF, 1 M structs", of_column(Series, "point", lambda p: p.x * p.y)),
    race("Row UDF, 1 M structs: a logistic formula", of_column(Rows, "point", logistic)),
    race("Row UDF, 1 M structs: their text", of_column(Rows, "point", lambda p: len(f"{p['x']:.3}"), "long")),
    race("mapInPandas filter, 20 M rows of 4 columns", over_half(20 * MILLION), spark=10),
    race("mapInPandas filter, 1 M rows of 4 columns", over_half(MILLION)),
    race("applyInPandas, 20,000 groups of 50", centring(20_000, 50), spark=5, pandas=2),
    race("applyInPandas, 10 groups of 200,000", centring(10, 200_000)),
    race("applyInPandas, 10 groups of 100", centring(10, 100)),
    race("Aggregate UDF, 20,000 groups of 50", mean(20_000, 50), spark=10),
    race("Aggregate UDF, 10 groups of 200,000", mean(10, 200_000)),
    race("Aggregate UDF, 10 groups of 2 M", mean(10, 2 * MILLION)),
    race("Aggregate UDF, 1 M groups of 2", sizes(MILLION, 2), without=TOO_SLOW),
    race("Window UDF over 10 rows, 20,000 rows", mean(20, 1000, Sliding)),
    race(
        "Cogroup, 2,000 pairs of 50",
        Cogroup(
            lambda a, b: a.assign(v=a.v - b.v.mean()), source(groups, 2000, 50), ("k", "v"), reduce="max"
        ),
    ),
    Race(
        "From starting Python to a first UDF result",
        {name: first_result(FIRST_RESULT.format(engine=name)) for name in ("volley", "spark", "sail")}
        | {"floor": first_result(ONLY_THE_IMPORTS)},
        {"spark": 6, "fastest": 2},
    ),
]
