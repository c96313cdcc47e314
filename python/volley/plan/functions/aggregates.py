"""Aggregates that count, add up, pick or collect."""

import dataclasses

from pyspark.sql import types as T
from pyspark.sql.types import DataType

from volley.plan.errors import invalid, refused
from volley.plan.expressions import AggregateCall, Expr
from volley.plan.functions.arrays import ASCENDING, in_order
from volley.plan.functions.casts import INTERVALS, NESTED, cast
from volley.plan.functions.coercion import expect, expect_number, with_defaults
from volley.plan.functions.kernels import kernel
from volley.plan.functions.literals import null
from volley.plan.functions.nested import make_struct, require_order, sortable
from volley.plan.functions.numbers import FLOATING, MAX_PRECISION, whole_digits
from volley.plan.functions.table import Invocation, call_label, function, limit, sql, text
from volley.plan.functions.templates import or_raising, unless_null
from volley.plan.types import BOOLEAN, DOUBLE, LONG, NULL, STRING, contains, quoted, to_duckdb

_WIDE_INTEGER = T.DecimalType(MAX_PRECISION, 0)


def aggregate(call: Invocation, name: str, type_: DataType, *args: Expr, **options: bool) -> Expr:
    """One aggregate of DuckDB. `options` are fields of AggregateCall."""
    plain = AggregateCall(function=name, type=type_, args=args, distinct=call.distinct, name=call_label(call))
    return dataclasses.replace(plain, **options)  # type: ignore[arg-type]


def count_of(call: Invocation, value: Expr) -> Expr:
    return aggregate(call, "count", LONG, value, nullable=False)


@function("count", 1, None)
def _count(call: Invocation) -> Expr:
    if len(call.args) == 1:
        return count_of(call, call.args[0])
    row = make_struct([arg.name for arg in call.args], call.args)
    for arg in call.args:
        row = unless_null(arg, row)
    return count_of(call, row)


@function("count_if", 1)
def _count_if(call: Invocation) -> Expr:
    return count_of(call, sql("CASE WHEN {0} THEN true END", BOOLEAN, expect(call, 0, BOOLEAN)))


def _summand(call: Invocation) -> Expr:
    if isinstance(call.args[0].type, T.TimestampType):
        return cast(call.context, call.args[0], DOUBLE)
    return call.args[0] if isinstance(call.args[0].type, INTERVALS) else expect_number(call, 0)


def _narrowed(call: Invocation, total: Expr, type_: DataType) -> Expr:
    """DuckDB adds in 128 bits, and does not check the precision of a decimal."""
    fitted = f"TRY_CAST({{0}} AS {to_duckdb(type_)})"
    if isinstance(type_, T.DecimalType):
        largest = f"'{'9' * whole_digits(type_)}.{'9' * type_.scale}'::DECIMAL({MAX_PRECISION},{type_.scale})"
        fitted = f"CASE WHEN abs({{0}}) <= {largest} THEN {fitted} END"
    if call.name.startswith("try_"):
        return sql(fitted, type_, total)
    kind = (
        "INTERVAL_ARITHMETIC_OVERFLOW.WITHOUT_SUGGESTION"
        if isinstance(type_, INTERVALS)
        else "ARITHMETIC_OVERFLOW"
    )
    message = f"A sum does not fit {quoted(type_)}. Use try_sum to get NULL instead."
    return sql(or_raising(fitted, kind, message), type_, total)


@function("sum try_sum", 1)
def _sum(call: Invocation) -> Expr:
    value = _summand(call)
    if isinstance(value.type, FLOATING):
        return aggregate(call, "sum", DOUBLE, cast(call.context, value, DOUBLE))
    if isinstance(value.type, T.DecimalType):
        total = aggregate(call, "sum", T.DecimalType(MAX_PRECISION, value.type.scale), value)
        return _narrowed(
            call, total, T.DecimalType(min(value.type.precision + 10, MAX_PRECISION), value.type.scale)
        )
    total = aggregate(call, "sum", _WIDE_INTEGER, value)
    return _narrowed(call, total, value.type if isinstance(value.type, INTERVALS) else LONG)


def _exact_mean(call: Invocation, value: Expr, type_: T.DecimalType) -> Expr:
    count = sql("CAST(nullif({0}, 0) AS DECIMAL(20,0))", T.DecimalType(20, 0), count_of(call, value))
    total = _sum(dataclasses.replace(call, args=(value,)))
    trying = call.name.startswith("try_")
    return kernel("decimal_arithmetic", type_, total, count, text("/"), trying=trying, nullable=True)


@function("avg mean try_avg", 1)
def _average(call: Invocation) -> Expr:
    value, context = _summand(call), call.context
    if isinstance(value.type, INTERVALS):
        units = sql("CAST({0} AS DECIMAL(19,0))", T.DecimalType(19, 0), value)
        mean = _exact_mean(call, units, T.DecimalType(19, 0))
        return sql(f"CAST({{0}} AS {to_duckdb(value.type)})", type(value.type)(), mean)
    if not isinstance(value.type, T.DecimalType):
        # Distinct integers may be one double.
        return aggregate(call, "avg", DOUBLE, value if call.distinct else cast(context, value, DOUBLE))
    type_ = T.DecimalType(*(min(n + 4, MAX_PRECISION) for n in (value.type.precision, value.type.scale)))
    if type_.precision > 15:
        return _exact_mean(call, value, type_)
    # Spark averages the digits of a short decimal as doubles, which decides how a tie rounds.
    unit = f"1e{value.type.scale}::DOUBLE"
    digits = sql(f"round(CAST({{0}} AS DOUBLE) * {unit})", DOUBLE, value)
    return cast(context, sql(f"{{0}} / {unit}", DOUBLE, aggregate(call, "avg", DOUBLE, digits)), type_)


@function("product", 1)
def _product(call: Invocation) -> Expr:
    return aggregate(call, "product", DOUBLE, expect(call, 0, DOUBLE))


@function("min max", 1)
def _extreme(call: Invocation) -> Expr:
    value = call.args[0]
    require_order(value)
    if isinstance(value.type, NESTED):
        return aggregate(call, f"arg_{call.name}", value.type, value, sortable(value), distinct=False)
    return aggregate(call, call.name, value.type, value, distinct=False)


@function("min_by max_by", 2)
def _extreme_by(call: Invocation) -> Expr:
    value, key = call.args
    return aggregate(call, f"arg_{call.name[:3]}_null", value.type, value, sortable(key), distinct=False)


def flag(call: Invocation, index: int) -> bool:
    """An optional argument that is true or false for the whole query."""
    if index >= len(call.args):
        return False
    if call.args[index].type != BOOLEAN:
        raise call.mismatch(index, quoted(BOOLEAN))
    return bool(call.constant(index))


def _first_argument_label(call: Invocation) -> str:
    return call_label(dataclasses.replace(call, args=call.args[:1]))


@function("first first_value any_value last last_value", 1, 2, label=_first_argument_label)
def _end(call: Invocation) -> Expr:
    name, value = "last" if call.name.startswith("last") else "first", call.args[0]
    return aggregate(call, name, value.type, value, ordered=True, ignore_nulls=flag(call, 1), distinct=False)


@function("bool_and every bool_or any some", 1)
def _logic(call: Invocation) -> Expr:
    name = "bool_and" if call.name in ("bool_and", "every") else "bool_or"
    return aggregate(call, name, BOOLEAN, expect(call, 0, BOOLEAN))


@function("bit_and bit_or bit_xor", 1)
def _bits(call: Invocation) -> Expr:
    if not isinstance(call.args[0].type, T.IntegralType):
        raise call.mismatch(0, "an integer")
    return aggregate(call, call.name, call.args[0].type, *call.args)


def collected(call: Invocation, value: Expr, **options: bool) -> Expr:
    """An array of the values that are not null."""
    type_ = T.ArrayType(value.type, False)
    present = sql("{0} IS NOT NULL", BOOLEAN, value, nullable=False)
    values = aggregate(call, "list", type_, value, present, filtered=True, **options)
    return sql("coalesce({0}, [])", type_, values, nullable=False)


@function(
    "collect_list array_agg", 1, label=lambda call: call_label(dataclasses.replace(call, name="collect_list"))
)
def _collect_list(call: Invocation) -> Expr:
    return _collect_set(call) if call.distinct else collected(call, call.args[0], ordered=True)


@function("collect_set", 1)
def _collect_set(call: Invocation) -> Expr:
    if contains(call.args[0].type, T.MapType):
        raise invalid("DATATYPE_MISMATCH.UNSUPPORTED_INPUT_TYPE", f"`{call.name}` cannot compare maps.")
    # Spark promises no order. This one is the same on every run.
    return in_order(collected(call, call.args[0], distinct=True), ASCENDING)


@with_defaults("listagg string_agg", 1, null())
def _listagg(call: Invocation) -> Expr:
    if any(isinstance(arg.type, T.BinaryType) for arg in call.args):
        raise refused(f"{call.name} of binary values")
    if call.args[1].type not in (STRING, NULL):
        raise call.mismatch(1, quoted(STRING))
    separator = text(call.constant(1) or "")
    return aggregate(call, "string_agg", STRING, expect(call, 0, STRING), separator, ordered=True)


limit(
    "count",
    "`approx_count_distinct` is refused, since its estimate would not be Spark's. `count_distinct` is exact.",
)
limit(
    "min_by max_by collect_set",
    "Where Spark promises no order or no winner among ties, Volley's may be another. A set comes sorted.",
)
limit("listagg string_agg", "Binary values are refused.")
