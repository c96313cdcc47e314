"""What one expression over a few rows cannot show: order of evaluation, errors' classes, randomness, size."""

import functools

import pytest
from pyspark import errors
from pyspark.sql import functions as F

N_ROWS = 30_000  # enough chunks for DuckDB to start reordering conditions


@pytest.fixture(scope="module")
def numbers(spark):
    return spark.range(N_ROWS).selectExpr("id", "id % 3 AS b", "if(id % 3 = 0, 'x', string(id)) AS s")


@pytest.mark.parametrize(
    ("guard", "risky"),
    [("b > 0", "id / b"), ("s RLIKE '^[0-9]+$'", "int(s)"), ("upper(s) <> 'X'", "CAST(s AS decimal(9,1))")],
)
def test_a_guard_spares_the_rows_that_would_fail(numbers, guard, risky):
    kept = N_ROWS * 2 // 3
    # One query each: Spark would compute what two columns share ahead of their guards.
    assert sum(row[0] for row in numbers.selectExpr(f"{guard} AND {risky} > 0").collect()) == kept
    assert all(row[0] for row in numbers.selectExpr(f"NOT ({guard}) OR {risky} > 0").collect())
    assert numbers.filter(f"{guard} AND {risky} > 0").count() == kept
    assert numbers.filter(guard).withColumn("v", F.expr(risky)).filter("v > 0").count() == kept


@pytest.mark.parametrize(
    ("expression", "kind", "words"),
    [
        ("id / b", errors.ArithmeticException, "DIVIDE_BY_ZERO"),
        ("id * 9223372036854775807", errors.ArithmeticException, "ARITHMETIC_OVERFLOW"),
        ("tinyint(id)", errors.ArithmeticException, "CAST_OVERFLOW.*128"),
        ("CAST(id AS decimal(2,0))", errors.ArithmeticException, "NUMERIC_VALUE_OUT_OF_RANGE.*100"),
        ("int(s)", errors.NumberFormatException, "CAST_INVALID_INPUT.*'x'"),
        ("boolean(s)", errors.SparkRuntimeException, "CAST_INVALID_INPUT.*'x'"),
        ("elt(int(b), s, s)", errors.ArrayIndexOutOfBoundsException, "INVALID_ARRAY_INDEX"),
        ("assert_true(id < 5, 'id ' || id)", errors.SparkRuntimeException, "USER_RAISED_EXCEPTION.*id 5"),
        ("sqrt(array(id))", errors.AnalysisException, "DATATYPE_MISMATCH"),
        ("no_such_function(id)", errors.AnalysisException, "UNRESOLVED_ROUTINE.*no_such_function"),
    ],
)
def test_an_error_has_sparks_class_and_names_the_cause(numbers, expression, kind, words):
    with pytest.raises(kind, match=words):
        numbers.filter("id < 200").selectExpr(expression).collect()


def test_long_results_of_kernels_survive_coalesce(numbers):
    rows = numbers.select("s", F.coalesce(F.reverse(F.repeat("s", 9)), F.lit(""))).collect()
    assert all(reversed_ == (s * 9)[::-1] for s, reversed_ in rows)


def test_random_numbers_have_their_distributions(numbers):
    drawn = numbers.select(
        F.rand(1).alias("u"), F.rand(2).alias("v"), F.randn(1).alias("n"), F.expr("rand() w")
    )
    facts = "min(u) >= 0 AND max(u) < 1", "avg(u)", "stddev(u)", "corr(u, v)", "avg(n)", "stddev(n)", "avg(w)"
    in_range, *moments = drawn.selectExpr(*facts).first()
    assert in_range
    assert moments == pytest.approx([0.5, 12**-0.5, 0, 0, 1, 0.5], abs=0.02)


def test_a_seed_gives_the_same_rows_again(numbers):
    drawn = numbers.select("id", F.rand(7).alias("u"))
    rows = drawn.collect()
    assert drawn.filter("u < 0.25").collect() == [row for row in rows if row.u < 0.25]


def test_between_draws_a_random_number_once(numbers):
    assert numbers.filter("rand() BETWEEN 0.4 AND 0.6").count() / N_ROWS == pytest.approx(0.2, abs=0.02)


def test_row_ids_and_uuids_are_distinct(numbers):
    made = numbers.select(F.monotonically_increasing_id().alias("n"), F.uuid().alias("u"))
    made = made.filter(
        F.col("u").rlike("^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$")
    )
    assert made.select(F.count_distinct("n"), F.count_distinct("u")).first() == (N_ROWS, N_ROWS)


@pytest.mark.parametrize(
    ("start", "step", "expected"),
    [
        ("id + 0.5D", lambda value: F.round(value / (F.col("id") + 1), 3), 0.5),
        ("' a '", lambda value: F.regexp_replace(F.lower(value), r"\s$", ""), " a"),
        ("id", lambda value: value.cast("string").cast("double").cast("int"), 0),
        ("id + 1", lambda value: F.nullif(F.pmod(value, F.col("id") + 2), F.lit(7)), 1),
    ],
)
def test_deep_nesting_stays_small(numbers, start, step, expected):
    nested = functools.reduce(lambda value, _: step(value), range(14), F.expr(start))
    assert numbers.limit(1).select(nested.alias("v")).first().v == expected


@pytest.mark.parametrize("spell", [int, str, float])
def test_a_long_list_of_values(numbers, spell):
    wanted = [spell(number) for number in range(-7, N_ROWS, 29)]
    column = F.col("id").cast({int: "bigint", str: "string", float: "double"}[spell])
    found = numbers.filter(column.isin(wanted)).select("id").collect()
    assert [row.id for row in found] == list(range(22, N_ROWS, 29))
    assert numbers.filter(column.isin([*wanted, None]).isNull()).count() == N_ROWS - len(found)
