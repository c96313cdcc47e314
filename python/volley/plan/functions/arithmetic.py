"""Arithmetic operators, with Spark's promotion of numbers and decimals."""

import dataclasses

from pyspark.sql import types as T

from volley.plan.errors import invalid
from volley.plan.expressions import Expr, Literal
from volley.plan.functions.casts import INTERVALS, TEMPORAL, cast
from volley.plan.functions.coercion import common_type, expect_number, unify
from volley.plan.functions.kernels import kernel
from volley.plan.functions.numbers import (
    FLOATING,
    MAX_PRECISION,
    adjusted,
    as_decimal,
    whole_digits,
)
from volley.plan.functions.table import Invocation, call_label, function, limit, sql, text
from volley.plan.functions.templates import raising
from volley.plan.types import DOUBLE, INT, LONG, NULL, SHORT, quoted, to_duckdb

INFIX = "({0} {name} {1})"
TRY_FORMS = {"try_add": "+", "try_subtract": "-", "try_multiply": "*", "try_divide": "/", "try_mod": "%"}
_OPERATORS = TRY_FORMS | {"mod": "%"}


def _temporal(call: Invocation) -> Expr | None:
    if not any(isinstance(arg.type, TEMPORAL) for arg in call.args):
        return None
    from volley.plan.functions.datetime_arithmetic import temporal_arithmetic  # which is built on this

    return temporal_arithmetic(call)


def wrong_operands(call: Invocation, expected: str) -> Exception:
    found = " and ".join(quoted(arg.type) for arg in call.args)
    return invalid(
        "DATATYPE_MISMATCH.BINARY_OP_WRONG_TYPE", f"`{call.name}` takes {expected}, but got {found}."
    )


def exact_type(operand: Expr) -> T.DecimalType:
    """The decimal type of an exact operand that meets a decimal. A literal has just the digits it needs."""
    if isinstance(operand, Literal) and operand.value is not None and operand.type in (SHORT, INT, LONG):
        return T.DecimalType(len(str(abs(operand.value))), 0)
    return as_decimal(operand.type)


def has_decimal_operands(call: Invocation) -> bool:
    types = [arg.type for arg in call.args]
    exact = all(isinstance(type_, T.IntegralType | T.DecimalType) for type_ in types)
    return exact and any(isinstance(type_, T.DecimalType) for type_ in types)


def _operands(call: Invocation) -> list[Expr]:
    """Two numbers of one type, or two decimals of any."""
    if has_decimal_operands(call):
        return [cast(call.context, arg, exact_type(arg)) for arg in call.args]
    if call.name in TRY_FORMS and (common := common_type(arg.type for arg in call.args)) is not None:
        call = dataclasses.replace(
            call, args=tuple(cast(call.context, arg, common, trying=True) for arg in call.args)
        )
    operands = unify(call.context, call.args, condition="BINARY_OP_DIFF_TYPES")
    if operands[0].type == NULL:
        return [cast(call.context, operand, DOUBLE) for operand in operands]
    if not isinstance(operands[0].type, T.NumericType):
        raise wrong_operands(call, "numbers")
    return operands


def _decimal_result(operator: str, left: T.DecimalType, right: T.DecimalType) -> tuple[int, int]:
    """The precision and scale that the result needs."""
    scale = max(left.scale, right.scale)
    match operator:
        case "+" | "-":
            return max(whole_digits(left), whole_digits(right)) + scale + 1, scale
        case "*":
            return left.precision + right.precision + 1, left.scale + right.scale
        case "/":
            scale = max(6, left.scale + right.precision + 1)
            return whole_digits(left) + right.scale + scale, scale
    return min(whole_digits(left), whole_digits(right)) + scale, scale


def _decimal(operator: str, left: Expr, right: Expr, trying: bool) -> Expr:
    precision, scale = _decimal_result(operator, as_decimal(left.type), as_decimal(right.type))
    type_ = adjusted(precision, scale)
    if operator in "+-*" and precision <= MAX_PRECISION:
        # DuckDB computes in the width of the operands, so one of them gets that of the result.
        wide = f"DECIMAL({precision},{as_decimal(left.type).scale if operator == '*' else scale})"
        return sql(f"CAST(CAST({{0}} AS {wide}) {operator} {{1}} AS {to_duckdb(type_)})", type_, left, right)
    return kernel("decimal_arithmetic", type_, left, right, text(operator), trying=trying)


def _by_nonzero(template: str, condition: str, left: Expr, right: Expr, trying: bool) -> str:
    if isinstance(right, Literal) and right.value:
        return template
    if trying:
        return f"CASE WHEN {{1}} <> 0 THEN {template} END"
    error = raising(condition, "Division by zero. Use try_divide or try_mod to get NULL instead.")
    failing = "{1} = 0 AND {0} IS NOT NULL" if left.nullable else "{1} = 0"
    return f"CASE WHEN {failing} THEN {error} ELSE {template} END"


def _remainder(right: Expr) -> str:
    """DuckDB overflows on the least integer over -1."""
    if isinstance(right.type, FLOATING) or (isinstance(right, Literal) and right.value != -1):
        return "{0} % {1}"
    return f"{{0}} % CAST(CASE WHEN {{1}} = -1 THEN 1 ELSE {{1}} END AS {to_duckdb(right.type)})"


def _binary(call: Invocation) -> Expr:
    operator, trying = _OPERATORS.get(call.name, call.name), call.name in TRY_FORMS
    if operator == "/" and not any(isinstance(arg.type, T.DecimalType) for arg in call.args):
        call = _as_doubles(call)
    left, right = _operands(call)
    type_ = left.type
    if isinstance(type_, T.DecimalType):
        result = _decimal(operator, left, right, trying)
    elif operator == "/":
        left, right = (cast(call.context, operand, DOUBLE) for operand in (left, right))
        result = sql(_by_nonzero("{0} / {1}", "DIVIDE_BY_ZERO", left, right, trying), DOUBLE, left, right)
    elif operator in ("%", "pmod"):
        template = _remainder(right)
        if operator == "pmod":
            template = (
                f"CASE WHEN {template} < 0 THEN {_wrapped_sum(template, type_)} % {{1}} ELSE {template} END"
            )
        result = sql(_by_nonzero(template, "REMAINDER_BY_ZERO", left, right, trying), type_, left, right)
    elif trying and isinstance(type_, T.IntegralType):
        result = sql(
            f"TRY_CAST(CAST({{0}} AS HUGEINT) {operator} {{1}} AS {to_duckdb(type_)})", type_, left, right
        )
    else:
        result = sql(f"{{0}} {operator} {{1}}", type_, left, right)
    return dataclasses.replace(result, nullable=result.nullable or trying or operator not in "+-*")


def _wrapped_sum(remainder: str, type_: T.DataType) -> str:
    """Adding a negative divisor changes no remainder, and could overflow."""
    if isinstance(type_, FLOATING):
        return f"({remainder} + {{1}})"
    return f"({remainder} + greatest({{1}}, 0::{to_duckdb(type_)}))"


def _as_doubles(call: Invocation) -> Invocation:
    if not all(isinstance(arg.type, T.NumericType | T.NullType) for arg in call.args):
        return call
    return dataclasses.replace(call, args=tuple(cast(call.context, arg, DOUBLE) for arg in call.args))


@function("+ -", 1, 2, label=None)
@function(f"* / % pmod {' '.join(_OPERATORS)}", 2, label=None)
def _arithmetic(call: Invocation) -> Expr:
    names = [arg.name for arg in call.args]
    if len(names) == 1:
        return (_negative if call.name == "-" else _positive)(call).named(f"({call.name} {names[0]})")
    if call.name[0].isalpha():
        return (_temporal(call) or _binary(call)).named(call_label(call))
    name = INFIX.format(*names, name=call.name)
    result = _temporal(call) or _binary(call).named(name)
    return result.named(result.name or name)


@function("div", 2, label=INFIX)
def _integral_divide(call: Invocation) -> Expr:
    if temporal := _temporal(call):
        return temporal
    left, right = _operands(call)
    if isinstance(left.type, T.DecimalType):
        return kernel("decimal_arithmetic", LONG, left, right, text("div"), nullable=True)
    if not isinstance(left.type, T.IntegralType):
        raise wrong_operands(call, "integers or decimals")
    left, right = (cast(call.context, operand, LONG) for operand in (left, right))
    return sql(
        _by_nonzero("{0} // {1}", "DIVIDE_BY_ZERO", left, right, False), LONG, left, right, nullable=True
    )


def _signed(call: Invocation) -> Expr:
    return call.args[0] if isinstance(call.args[0].type, INTERVALS) else expect_number(call, 0)


@function("negative", 1)
def _negative(call: Invocation) -> Expr:
    value = _signed(call)
    return sql("-{0}", value.type, value)


@function("positive", 1, label="(+ {0})")
def _positive(call: Invocation) -> Expr:
    value = _signed(call)
    return sql("{0}", value.type, value)


@function("abs", 1)
def _abs(call: Invocation) -> Expr:
    value = _signed(call)
    return sql("abs({0})", value.type, value)


limit(
    "abs div",
    "`abs` keeps all 38 digits of a decimal, where Spark keeps 34. A quotient of decimals that does not "
    "fit a `bigint` is an error, where Spark's wraps around.",
)
