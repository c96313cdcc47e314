"""Comparisons, logic and tests for null."""

import dataclasses
import math
from decimal import Decimal

from pyspark.sql import types as T

from volley.plan.expressions import And, Apply, Draw, Expr, Literal, may_fail, walk
from volley.plan.functions.arithmetic import INFIX, exact_type, has_decimal_operands, wrong_operands
from volley.plan.functions.casts import NESTED, cast
from volley.plan.functions.coercion import expect, unify
from volley.plan.functions.kernels import kernel
from volley.plan.functions.literals import integer
from volley.plan.functions.nested import require_order
from volley.plan.functions.numbers import wider_decimal
from volley.plan.functions.table import Invocation, function, invoke, sql
from volley.plan.functions.templates import slots
from volley.plan.types import BOOLEAN, DOUBLE, FLOAT, INT, same_shape

_LONGEST_SCAN = 32  # DuckDB compares each row with every value of an IN list
_MIRRORED = {"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


def _comparable(call: Invocation, condition: str = "BINARY_OP_DIFF_TYPES") -> list[Expr]:
    first = call.args[0]
    if all(same_shape(first.type, arg.type) for arg in call.args):
        operands = list(call.args)
    elif len(call.args) == 2 and has_decimal_operands(call):
        common = wider_decimal(*map(exact_type, call.args))
        operands = [cast(call.context, arg, common) for arg in call.args]
    else:
        operands = unify(call.context, call.args, condition=condition)
    require_order(operands[0])
    return operands


def _unwrapped(operand: Expr) -> Expr:
    """A literal that a cast wrapped only to call it nullable."""
    wrapped = isinstance(operand, Apply) and operand.template == "{0}"
    return operand.args[0] if wrapped and operand.args[0].type == operand.type else operand


def _test(template: str, comparison: str | None, *args: Expr, nullable: bool | None = None) -> Expr:
    if nullable is None:
        nullable = any(arg.nullable for arg in args)
    args = tuple(map(_unwrapped, args))
    return Apply(template=template, type=BOOLEAN, args=args, nullable=nullable, comparison=comparison)


@function("= == < <= > >=", 2, label=None)
def _compare(call: Invocation) -> Expr:
    sign = "=" if call.name == "==" else call.name
    left, right = call.args
    bounds = _whole_bound(left, right, _MIRRORED[sign]), _whole_bound(right, left, sign)
    call = dataclasses.replace(call, args=bounds)
    name = INFIX.format(*(arg.name for arg in call.args), name=sign)
    left, right = _comparable(call)
    if isinstance(left.type, NESTED) and sign != "=":
        # DuckDB puts a null element last, and Spark first.
        return sql(f"{{0}} {sign} 0", BOOLEAN, kernel("compare", INT, left, right)).named(name)
    if isinstance(left, Literal):
        left, right, sign = right, left, _MIRRORED[sign]
    return _test(f"{{0}} {sign} {{1}}", sign, left, right).named(name)


def _whole_bound(bound: Expr, other: Expr, sign: str) -> Expr:
    """In `other sign bound`, a decimal literal that bounds an integer gives way to a whole number."""
    if sign == "=" or not isinstance(other.type, T.IntegralType) or not isinstance(bound, Literal):
        return bound
    if not isinstance(bound.value, Decimal) or abs(bound.value) >= 2**63 - 1:
        return bound
    return integer(math.floor(bound.value) if sign in (">", "<=") else math.ceil(bound.value))


@function("!= <>", 2, label="(NOT ({0} = {1}))")
def _differs(call: Invocation) -> Expr:
    return sql("{0} <> {1}", BOOLEAN, *_comparable(call))


@function("equal_null", 2)
@function("<=>", 2, label=INFIX)
def _null_safe_equal(call: Invocation) -> Expr:
    return sql("{0} IS NOT DISTINCT FROM {1}", BOOLEAN, *_comparable(call), nullable=False)


@function(
    "in", 1, None, label=lambda call: f"({call.args[0].name} IN ({', '.join(a.name for a in call.args[1:])}))"
)
def _in(call: Invocation) -> Expr:
    if len(call.args) == 1:
        return sql("false", BOOLEAN, nullable=call.args[0].nullable)
    same = all(same_shape(call.args[0].type, arg.type) for arg in call.args)
    args = list(call.args) if same else unify(call.context, call.args)
    require_order(args[0])
    value, *choices = map(_unwrapped, args)
    nullable = any(arg.nullable for arg in args)
    constants = {choice for choice in choices if isinstance(choice, Literal)}
    if len(choices) <= _LONGEST_SCAN or not constants.issuperset(choices):
        return _test(f"{{0}} IN ({slots(len(args), 1)})", "in", *args)
    known = sorted(
        (c for c in constants if not c.nullable), key=lambda c: (c.value != c.value, c.value)
    )  # NaN last
    template = _search(1, len(known) + 1) if known else "NULL::BOOLEAN"
    if len(known) < len(constants):
        template = f"({template}) OR NULL"
    return _test(template, "in", value, *known, nullable=nullable)


def _search(start: int, end: int) -> str:
    """Whether the first argument is among these, which are sorted."""
    if end - start <= _LONGEST_SCAN:
        return f"{{0}} IN ({slots(end, start)})"
    middle = (start + end) // 2
    return f"CASE WHEN {{0}} < {{{middle}}} THEN {_search(start, middle)} ELSE {_search(middle, end)} END"


@function("between", 3)
def _between(call: Invocation) -> Expr:
    value, low, high = call.args
    context = call.context
    if any(isinstance(part, Draw) for part in walk([value])):  # in a lambda, each use would draw anew
        return sql("{0} >= {1} AND {0} <= {2}", BOOLEAN, *unify(context, call.args))
    return invoke(context, "and", invoke(context, ">=", value, low), invoke(context, "<=", value, high))


def _truths(call: Invocation) -> list[Expr]:
    operands = unify(call.context, call.args, condition="BINARY_OP_DIFF_TYPES")
    if not isinstance(operands[0].type, T.BooleanType | T.NullType):
        raise wrong_operands(call, "booleans")
    return [cast(call.context, operand, BOOLEAN) for operand in operands]


@function("and", 2, label="({0} AND {1})")
def _and(call: Invocation) -> Expr:
    args = _truths(call)
    return And(type=BOOLEAN, args=tuple(args), nullable=any(arg.nullable for arg in args))


@function("or", 2, label="({0} OR {1})")
def _or(call: Invocation) -> Expr:
    args = _truths(call)
    if not any(map(may_fail, args)):
        return sql("{0} OR {1}", BOOLEAN, *args)
    # An And spares a row its later parts.
    return _negated(
        And(type=BOOLEAN, args=tuple(map(_negated, args)), nullable=any(arg.nullable for arg in args))
    )


def _negated(truth: Expr) -> Expr:
    if isinstance(truth, Apply) and truth.template == "NOT {0}":
        return truth.args[0]
    return sql("NOT {0}", BOOLEAN, truth)


@function("not !", 1, label="(NOT {0})")
def _not(call: Invocation) -> Expr:
    return sql("NOT {0}", BOOLEAN, expect(call, 0, BOOLEAN))


@function("isnull", 1, label="({0} IS NULL)")
def _is_null(call: Invocation) -> Expr:
    return _test("{0} IS NULL", "is_null", *call.args, nullable=False)


@function("isnotnull", 1, label="({0} IS NOT NULL)")
def _is_not_null(call: Invocation) -> Expr:
    return _test("{0} IS NOT NULL", "is_not_null", *call.args, nullable=False)


@function("isnan", 1)
def _is_nan(call: Invocation) -> Expr:
    return sql("coalesce(isnan({0}), false)", BOOLEAN, expect(call, 0, DOUBLE, FLOAT), nullable=False)
