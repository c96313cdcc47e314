"""Row UDFs."""

import datetime as dt
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pytest
from pyspark import TaskContext
from pyspark.errors import PythonException
from pyspark.sql import Row
from pyspark.sql import functions as F
from pyspark.sql.types import LongType

both_ways = pytest.mark.parametrize("arrow", [False, True], ids=["pickled", "arrow"])


def column(df):
    return [row[0] for row in df.collect()]


@both_ways
def test_wrapper_and_decorator(spark, arrow):
    def squared(s):
        return s * s

    @F.udf("long", useArrow=arrow)
    def cubed(s):
        return s**3

    df = spark.range(1, 4).select(F.udf(squared, LongType(), useArrow=arrow)("id"), cubed("id"))
    assert df.dtypes == [("squared(id)", "bigint"), ("cubed(id)", "bigint")]
    assert df.collect() == [(1, 1), (4, 8), (9, 27)]


@pytest.mark.parametrize(
    ("arrow", "expected"),
    [
        (
            False,
            ["7", "true", "1.0", "1.0E20", "-1.25E-5", "1.2345678E7", "NaN", "1.50", "[1, null, a]", "{a=1}"],
        ),
        (
            True,
            [
                "7",
                "true",
                "1.0",
                "1e+20",
                "-1.25e-05",
                "12345678.0",
                "nan",
                "1.50",
                "[1, None, 'a']",
                "{'a': 1}",
            ],
        ),
    ],
)
def test_without_a_return_type_the_result_is_a_string(spark, arrow, expected):
    values = [
        7,
        True,
        1.0,
        1e20,
        -1.25e-5,
        12345678.0,
        float("nan"),
        Decimal("1.50"),
        [1, None, "a"],
        {"a": 1},
    ]
    df = spark.range(len(values)).select(F.udf(lambda i: values[i], useArrow=arrow)("id"))
    assert df.dtypes == [("<lambda>(id)", "string")]
    assert column(df) == expected


@pytest.mark.departure("Spark prints a Java calendar object")
def test_a_date_as_a_string_is_its_iso_text(spark):
    assert column(spark.range(1).select(F.udf(lambda: dt.date(2020, 1, 2))())) == ["2020-01-02"]


@both_ways
def test_keyword_arguments(spark, arrow):
    @F.udf("long", useArrow=arrow)
    def calc(a, b):
        return a + 10 * b

    df = spark.range(2).select(calc(b=F.col("id") * 10, a=F.col("id")), calc("id", b=F.lit(1)))
    assert df.columns == ["calc(b => (id * 10), a => id)", "calc(id, b => 1)"]
    assert df.collect() == [(0, 10), (101, 11)]


@both_ways
def test_no_arguments_or_only_literals_is_one_call_per_row(spark, arrow):
    first, second = iter(range(99)), iter(range(99))
    bare = F.udf(lambda: next(first), "int", useArrow=arrow)
    literal = F.udf(lambda step: next(second) * step, "int", useArrow=arrow)
    assert spark.range(3).coalesce(1).select(bare(), literal(F.lit(2))).collect() == [(0, 0), (1, 2), (2, 4)]


def test_an_unguarded_function_receives_none(spark):
    df = spark.createDataFrame([("a",), (None,)], "s string")
    assert column(df.select(F.udf(lambda s: s is None, "boolean")("s"))) == [False, True]


@both_ways
def test_an_array_with_a_null_arrives_as_integers_and_none(spark, arrow):
    df = spark.createDataFrame([([4, None, 6],)], "a array<int>")
    assert column(df.select(F.udf(lambda a: repr(a), useArrow=arrow)("a"))) == ["[4, None, 6]"]


@both_ways
def test_a_struct_may_be_a_tuple_a_row_a_dict_or_an_object(spark, arrow):
    @dataclass
    class Pair:
        b: str
        a: int

    values = [(1, "x"), Row(a=2, b="y"), {"b": "z", "a": 3}, {"a": 4}, Pair("w", 5), None]
    pick = F.udf(lambda i: values[i], "a int, b string", useArrow=arrow)
    assert column(spark.range(6).select(pick("id"))) == [
        (1, "x"),
        (2, "y"),
        (3, "z"),
        (4, None),
        (5, "w"),
        None,
    ]


def test_nan_stays_nan(spark):
    (value,) = column(spark.range(1).select(F.udf(lambda: float("nan"), "double")()))
    assert np.isnan(value)


def test_binary_can_arrive_as_bytearray(spark, conf):
    conf("spark.sql.execution.pyspark.binaryAsBytes", "false")
    df = spark.createDataFrame([(b"a",)], "b binary")
    assert column(df.select(F.udf(lambda b: type(b).__name__)("b"))) == ["bytearray"]


def test_there_is_a_task_context(spark):
    partition = F.udf(lambda: TaskContext.get().partitionId(), "int")
    assert column(spark.range(1).coalesce(1).select(partition()))[0] >= 0


@pytest.mark.departure("Spark cannot unpickle a NumPy scalar")
def test_numpy_scalars_give_their_values(spark):
    df = spark.range(1).select(
        F.udf(lambda: np.float32(0.5), "double")(),
        F.udf(lambda: np.int64(7), "int")(),
        F.udf(lambda: np.bool_(True), "boolean")(),
        F.udf(lambda: np.arange(2), "array<long>")(),
    )
    assert df.collect() == [(0.5, 7, True, [0, 1])]


@pytest.mark.departure("Spark gives null")
def test_three_as_a_double_is_three(spark):
    assert column(spark.range(1).select(F.udf(lambda: 3, "double")())) == [3.0]


@pytest.mark.departure("Spark hands a chained function the first one's Python object")
def test_a_chained_function_receives_the_declared_type(spark):
    as_text, doubled = F.udf(lambda x: x + 1), F.udf(lambda x: x * 2)
    assert column(spark.range(1).select(doubled(as_text("id")))) == ["11"]


@both_ways
def test_an_exception_brings_the_users_traceback(spark, arrow):
    def explode_on(value):
        raise KeyError(f"no such {value}")

    with pytest.raises(PythonException, match=r"(?s)in explode_on.*KeyError: 'no such 0'"):
        spark.range(1).select(F.udf(explode_on, useArrow=arrow)("id")).collect()
    assert column(spark.range(1).select(F.udf(lambda x: x, "long")("id"))) == [0]


@pytest.mark.departure("Spark does not say which row failed")
def test_an_exception_names_the_function_and_the_row(spark):
    @F.udf("double")
    def inverse(x, note):
        return 1 / (x - 2)

    with pytest.raises(
        PythonException, match=r"UDF 'inverse' failed on the arguments \(2, note='n+\.\.\.n+'\)"
    ):
        spark.range(4).select(inverse("id", note=F.lit("n" * 5000))).collect()


def test_stop_iteration_does_not_end_the_rows_quietly(spark):
    with pytest.raises(PythonException, match="StopIteration"):
        spark.range(3).select(F.udf(lambda x: next(iter(())), "long")("id")).collect()
