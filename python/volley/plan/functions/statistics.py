"""Aggregates that describe a distribution."""

import dataclasses

from pyspark.sql import types as T

from volley.plan.errors import invalid, refused
from volley.plan.expressions import Expr, columns_in
from volley.plan.functions.aggregates import aggregate, collected, flag
from volley.plan.functions.casts import INSTANTS, INTERVALS, NESTED, cast
from volley.plan.functions.coercion import expect, expect_number, with_defaults
from volley.plan.functions.literals import integer, literal
from volley.plan.functions.nested import make_array, once
from volley.plan.functions.table import Invocation, function, limit, sql
from volley.plan.functions.templates import raising, unless_null
from volley.plan.types import DOUBLE, LONG


@function("var_samp variance var_pop stddev_samp stddev std stddev_pop", 1)
def _spread(call: Invocation) -> Expr:
    """DuckDB's variance raises on NaN and infinity. Its covariance does not."""
    value = expect(call, 0, DOUBLE)
    variance = aggregate(
        call, "covar_pop" if call.name.endswith("_pop") else "covar_samp", DOUBLE, value, value
    )
    return sql("sqrt({0})", DOUBLE, variance) if call.name.startswith("std") else variance


@function("covar_samp covar_pop", 2)
def _covariance(call: Invocation) -> Expr:
    return aggregate(call, call.name, DOUBLE, expect(call, 0, DOUBLE), expect(call, 1, DOUBLE))


@function("corr", 2)
def _correlation(call: Invocation) -> Expr:
    if call.distinct:
        raise refused("corr(DISTINCT ...)")
    x, y = expect(call, 0, DOUBLE), expect(call, 1, DOUBLE)
    pairs = ((x, y), (x, unless_null(y, x)), (y, unless_null(x, y)))
    error = raising("DIVIDE_BY_ZERO", "A column that never varies has no correlation.")
    template = f"CASE WHEN {{1}} * {{2}} = 0 THEN {error} ELSE {{0}} / sqrt({{1}} * {{2}}) END"
    return sql(template, DOUBLE, *(aggregate(call, "covar_samp", DOUBLE, *pair) for pair in pairs))


@function("skewness kurtosis", 1)
def _shape(call: Invocation) -> Expr:
    """In two passes. DuckDB's own add up raw powers, which loses every digit when the mean is large."""

    def moment(power: int) -> str:
        return f"list_avg(list_transform({{0}}, lambda x: {' * '.join(['x'] * power)}))"

    def centered(values: Expr) -> Expr:
        mean = sql(
            "CASE WHEN list_min({0}) = list_max({0}) THEN {0}[1] ELSE list_avg({0}) END", DOUBLE, values
        )
        return once(
            mean, lambda center: sql("list_transform({0}, lambda x: x - {1})", values.type, values, center)
        )

    variance = f"nullif({moment(2)}, 0)"
    template = (
        f"{moment(3)} / pow({variance}, 1.5)"
        if call.name == "skewness"
        else f"{moment(4)} / pow({variance}, 2) - 3"
    )
    deviations = once(collected(call, expect(call, 0, DOUBLE), takes_window=False), centered)
    return once(deviations, lambda values: sql(template, DOUBLE, values, nullable=True))


def _fractions(call: Invocation) -> tuple[list[float], bool]:
    """The second argument, and whether it is an array."""
    several = isinstance(call.args[1].type, T.ArrayType)
    given = expect(call, 1, T.ArrayType(DOUBLE) if several else DOUBLE)
    value = dataclasses.replace(call, args=(call.args[0], given)).constant(1)
    fractions = value if several and value is not None else [value]
    if None in fractions:
        raise invalid("DATATYPE_MISMATCH.UNEXPECTED_NULL", f"The percentage of `{call.name}` is NULL.")
    if not all(0 <= fraction <= 1 for fraction in fractions):
        message = f"The percentage of `{call.name}` must be from 0 to 1, but is {value}."
        raise invalid("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", message)
    return fractions, several


def _quantiles(call: Invocation, name: str, value: Expr, fractions: list[float]) -> Expr:
    wanted = make_array([literal(fraction, DOUBLE) for fraction in fractions], DOUBLE)
    return aggregate(call, name, T.ArrayType(value.type, False), value, wanted)


def _one_or_all(quantiles: Expr, several: bool) -> Expr:
    assert isinstance(quantiles.type, T.ArrayType)
    return quantiles if several else sql("list_extract({0}, 1)", quantiles.type.elementType, quantiles)


def _number(call: Invocation) -> Expr:
    if isinstance(call.args[0].type, INTERVALS):
        raise refused(f"{call.name} of intervals")
    return cast(call.context, expect_number(call, 0), DOUBLE)


@function("median", 1)
def _median(call: Invocation) -> Expr:
    return aggregate(call, "quantile_cont", DOUBLE, _number(call), literal(0.5, DOUBLE))


@with_defaults("percentile", 2, integer(1))
def _percentile(call: Invocation) -> Expr:
    if columns_in(call.args[2:]) or call.constant(2) != 1:
        raise refused("percentile with frequencies")
    fractions, several = _fractions(call)
    between, nearest = (
        _quantiles(call, name, _number(call), fractions) for name in ("quantile_cont", "quantile_disc")
    )
    # Between two equal values DuckDB's weighted sum may be off in the last place.
    exact = "CASE WHEN abs(q[1] - q[2]) < abs(q[2]) * 3e-16 THEN q[2] ELSE q[1] END"
    template = (
        f"CASE WHEN {{0}} IS NOT NULL THEN list_transform(list_zip({{0}}, {{1}}), lambda q: {exact}) END"
    )
    return _one_or_all(sql(template, between.type, between, nearest), several)


@with_defaults("percentile_approx approx_percentile", 2, integer(10_000))
def _approximate_percentile(call: Invocation) -> Expr:
    """Exact, which Spark's is too up to a few thousand rows."""
    if not isinstance(call.args[2].type, T.IntegralType):
        raise call.mismatch(2, "an integer")
    if not 0 < (call.constant(2) or 0) < 2**31:
        raise invalid("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "The accuracy must be a positive integer.")
    value = call.args[0] if isinstance(call.args[0].type, (*INSTANTS, *INTERVALS)) else expect_number(call, 0)
    fractions, several = _fractions(call)
    return _one_or_all(_quantiles(call, "quantile_disc", value, fractions), several)


def _mode_label(call: Invocation) -> str:
    name = call.args[0].name
    return f"mode() WITHIN GROUP (ORDER BY {name} DESC)" if flag(call, 1) else f"mode({name})"


@function("mode", 1, 2, label=_mode_label)
def _mode(call: Invocation) -> Expr:
    """If asked, the least of those that tie."""
    value = call.args[0]
    if isinstance(value.type, NESTED):
        raise refused("the mode of arrays, maps or structs")
    if not flag(call, 1):
        return aggregate(call, "mode", value.type, value)
    counts = aggregate(call, "histogram", T.MapType(value.type, LONG), value, takes_window=False)
    most = sql("list_max(map_values({0}))", LONG, counts)
    template = "list_min(list_where(map_keys({0}), list_transform(map_values({0}), lambda n: n = {1})))"
    return once(most, lambda top: sql(template, value.type, counts, top))


limit(
    "percentile_approx approx_percentile",
    "The result is exact, whatever the accuracy. Up to a few thousand rows Spark's is the same or the next "
    "value, and beyond that it is near.",
)
limit("percentile median", "Frequencies and intervals are refused.")
limit("mode", "Arrays, maps and structs are refused, and so is the deterministic form over a window.")
limit(
    "stddev variance corr covar_samp skewness kurtosis",
    "These and their variants may differ from Spark's in the last digits, as Spark's own do between runs.",
)
limit("skewness kurtosis", "They are refused over a window.")
