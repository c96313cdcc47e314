"""A formula must give what its function gives. Python itself is the judge."""

import math
import random
from operator import attrgetter

import pyarrow as pa
import pytest
from pyspark.sql import Row

from volley._native.values import ARROW_ROWS, Builder, Column, Dialect, call_each
from volley.worker.formulas import formula_of

DIALECT = Dialect(ARROW_ROWS, row=Row)
WHOLES = [0, 1, -1, 2, 3, -7, 63, 1000, 2**31, 2**53 + 1, -(2**53) - 1, 2**63 - 1, -(2**63)]
REALS = [0.0, -0.0, 0.1, 0.5, -2.5, 3.0, -7.0, 2.0**53, 2.0**63, 1e308, 5e-324, math.inf, -math.inf, math.nan]
MATH = ["ceil", "floor", "isnan", "exp", "log", "log1p", "log2", "log10", "sqrt", "sin", "cos", "tanh"]
UNARY = ["abs", "bool", "float", "int", "round", "-", "not", *(f"math.{name}" for name in MATH)]
BINARY = [*"+-*+-*/%&|^<>", "//", "<=", "==", "!=", ">=", "and", "or"]
WEIGHTS = {"bias": -1.5, "slopes": [0.25, 2]}


def worked_out(function, *arrays):
    """The text of each result, which tells 1 from 1.0 and True; and the rows that needed a real call."""
    formula = formula_of(function, arrays, DIALECT)
    assert formula is not None
    called = []

    def spy(*arguments):
        called.append(arguments)
        return outcome(function, arguments)

    results = Builder(pa.field("", pa.large_string()), DIALECT)
    call_each(spy, tuple(Column(array, DIALECT) for array in arrays), (), len(arrays[0]), results, formula)
    return pa.array(results).to_pylist(), called


def outcome(function, arguments):
    try:
        result = function(*arguments)
    except (ArithmeticError, TypeError, ValueError) as error:
        return type(error).__name__
    return None if result is None else str(result).lower() if isinstance(result, bool) else str(result)


def expression(rng, names, depth):
    def part():
        return expression(rng, names, depth - 1)

    if depth == 0:
        return rng.choice([*names * 4, "2", "-3", "0", "0.5", "True"])
    return rng.choice(
        [
            *[lambda: f"({part()} {rng.choice(BINARY)} {part()})"] * 5,
            *[lambda: f"({rng.choice(UNARY)}({part()}))"] * 2,
            lambda: f"(({part()}) ** max(min({rng.choice(names)}, 70), -70))",
            lambda: f"({part()} if {part()} else {part()})",
            lambda: f"({part()} if {rng.choice(names)} is {rng.choice(['', 'not '])}None else None)",
            lambda: f"({part()} < {part()} <= {part()})",
            lambda: f"({rng.choice(names)} := {part()})",
            lambda: f"{rng.choice(['min', 'max'])}({part()}, {part()}, {part()})",
        ]
    )()


def random_source(rng):
    def part():
        return expression(rng, ["i", "j", "x", "y", "b"], rng.choice([1, 1, 2]))

    statements = [
        lambda: f"{rng.choice('ijxy')} {rng.choice(['=', '+=', '*='])} {part()}",
        lambda: f"i, x = x, {part()}",
        lambda: f"if {part()}:\n        y = {part()}\n    else:\n        j = {part()}",
        lambda: f"if {part()}:\n        return {part()}",
    ]
    body = [rng.choice(statements)() for _ in range(rng.choice([0, 0, 1, 2]))] + [f"return {part()}"]
    return "def f(i, j, x, y, b):\n    " + "\n    ".join(body)


@pytest.mark.parametrize("seed", range(4))
def test_random_formulas_give_what_python_gives(seed):
    rng = random.Random(seed)
    wholes = WHOLES + [rng.randint(-50, 50) for _ in range(20)]
    reals = REALS + [rng.uniform(-50, 50) for _ in range(20)]
    pools = [wholes, wholes, reals, reals, [True, False] * 10]
    columns = [[rng.choice([*pool, None]) for _ in range(200)] for pool in pools]
    arrays = [pa.array(column) for column in columns]
    calls = 0
    for _ in range(250):
        source, names = random_source(rng), {"math": math}
        exec(source, names)
        results, called = worked_out(names["f"], *arrays)
        assert results == [outcome(names["f"], row) for row in zip(*columns, strict=True)], source
        calls += len(called)
    assert calls < 250 * 200 / 3


def test_only_rows_that_c_cannot_settle_are_called():
    results, called = worked_out(lambda s: s * s, pa.array([3, 2**40, None, -4]))
    assert results == ["9", str(2**80), "TypeError", "16"]
    assert called == [(2**40,), (None,)]


def test_constants_come_from_globals_closures_and_containers():
    scale = 3

    def score(a):
        return 1 / (1 + math.exp(WEIGHTS["bias"] + WEIGHTS["slopes"][-1] * a * scale + math.pi))

    values = pa.array([0.1, -2.0], pa.float32())
    assert worked_out(score, values) == ([str(score(a)) for a in values.to_pylist()], [])


def test_struct_fields_are_read_by_name_attribute_and_position():
    points = pa.array([{"x": 9, "in": {"y": 9.0}}, {"x": 2, "in": {"y": 0.5}}])[1:]
    assert worked_out(lambda p: p.x * p["in"].y + p[0], points) == (["3.0"], [])


def counts(a):
    WEIGHTS["calls"] = a
    return a


def catches(a):
    try:
        return 1 / a
    except ZeroDivisionError:
        return print(a)


def loops(a):
    while a:
        a -= 1
    return a


def may_be_unbound(a):
    if a:
        b = 1
    return b


def with_own(abs):
    return lambda a: abs(a)


@pytest.mark.parametrize(
    "function",
    [
        *(counts, catches, loops, may_be_unbound, with_own(print), attrgetter("real")),
        lambda a: random.random() + a,
        lambda a: a + 10_000_000_000_000_000_000,
        lambda a: a + WEIGHTS["absent"],
        lambda a: a is True,
        lambda a: round(a, 2),
        lambda a, b=1: a + b,
        lambda *a: 1,
        lambda a: (yield a),
    ],
)
def test_other_functions_have_no_formula(function):
    assert formula_of(function, [pa.array([1])], DIALECT) is None


@pytest.mark.parametrize(
    ("function", "values"),
    [(lambda s: s * 2, ["a"]), (lambda p: p.x, [{"x": 1}, None]), (lambda p: p.count, [{"count": 1}])],
)
def test_other_arguments_have_no_formula(function, values):
    assert formula_of(function, [pa.array(values)], DIALECT) is None
