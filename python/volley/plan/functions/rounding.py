"""Rounding. Spark rounds a double's shortest decimal digits, so that 1.005 becomes 1.01."""

import dataclasses

from pyspark.sql import types as T

from volley.plan.expressions import Expr
from volley.plan.functions.casts import cast
from volley.plan.functions.coercion import expect, expect_number, with_defaults
from volley.plan.functions.kernels import kernel_name
from volley.plan.functions.literals import integer, null
from volley.plan.functions.numbers import (
    CEILING,
    FLOATING,
    FLOOR,
    HALF_EVEN,
    HALF_UP,
    MAX_PRECISION,
    as_decimal,
    quickly_rounded,
    whole_digits,
)
from volley.plan.functions.table import Invocation, call_label, function, sql
from volley.plan.types import INT, LONG, to_duckdb

_MODES = {"round": HALF_UP, "bround": HALF_EVEN, "ceil": CEILING, "ceiling": CEILING, "floor": FLOOR}


def _by_digits(number: str, type_: T.DataType, scale: int, name: str) -> str:
    return f"{kernel_name('round', type_)}(CAST({number} AS VARCHAR), {scale}, {_MODES[name]})"


def _floating(type_: T.DataType, scale: int, name: str) -> str:
    wide = "CAST({0} AS DOUBLE)"
    rounded, holds = quickly_rounded(wide, scale, _MODES[name])
    quick = f"WHEN {holds} THEN CAST({rounded} AS {to_duckdb(type_)})"
    return f"CASE {quick} WHEN isfinite({{0}}) THEN {_by_digits(wide, type_, scale, name)} ELSE {{0}} END"


def _rounded(call: Invocation, value: Expr) -> Expr:
    scale = dataclasses.replace(call, args=(value, expect(call, 1, INT))).constant(1)
    type_ = value.type
    if isinstance(type_, T.DecimalType):
        kept = min(max(scale or 0, 0), type_.scale)
        whole = max(whole_digits(type_), -(scale or 0)) + 1
        type_ = T.DecimalType(min(whole + kept, MAX_PRECISION), kept)
    if scale is None:
        return null(type_)
    if isinstance(type_, FLOATING):
        template = _floating(type_, scale, call.name)
    elif scale >= as_decimal(value.type).scale:
        template = f"CAST({{0}} AS {to_duckdb(type_)})"
    elif call.name == "round" and scale >= 0:
        return dataclasses.replace(cast(call.context, value, type_), nullable=True)
    else:
        template = _by_digits("{0}", type_, scale, call.name)
    return sql(template, type_, value, nullable=True)


@with_defaults("round bround", 1, integer(0))
def _round(call: Invocation) -> Expr:
    return _rounded(call, expect_number(call, 0))


def _whole_label(call: Invocation) -> str:
    shouted = len(call.args) == 1 and call.name != "ceiling"
    return f"{call.name.upper()}({call.args[0].name})" if shouted else call_label(call)


@function("ceil ceiling floor", 1, 2, label=_whole_label)
def _whole(call: Invocation) -> Expr:
    value = expect_number(call, 0)
    if len(call.args) == 2:
        if not isinstance(call.args[0].type, T.NumericType):
            value = expect(call, 0, T.DecimalType(MAX_PRECISION, 18))
        return _rounded(call, cast(call.context, value, as_decimal(value.type)))
    whole = f"{call.name}({{0}})"
    if isinstance(value.type, T.DecimalType):
        type_ = T.DecimalType(whole_digits(value.type) + 1, 0) if value.type.scale else value.type
        return sql(f"CAST({whole} AS {to_duckdb(type_)})", type_, value, nullable=True)
    if isinstance(value.type, T.IntegralType):
        return sql("CAST({0} AS BIGINT)", LONG, value, nullable=True)
    # As Java narrows a double to a long.
    beyond = (
        f"CASE WHEN isnan({{0}}) THEN 0 WHEN {{0}} > 0 THEN {2**63 - 1} WHEN {{0}} < 0 THEN {-(2**63)} END"
    )
    return sql(f"coalesce(TRY_CAST({whole} AS BIGINT), CAST({beyond} AS BIGINT))", LONG, value, nullable=True)
