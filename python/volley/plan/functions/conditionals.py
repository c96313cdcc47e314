"""Choosing between values."""

from volley.plan.expressions import Case, Coalesce, Expr
from volley.plan.functions.casts import NESTED, cast
from volley.plan.functions.coercion import Widening, expect, unify
from volley.plan.functions.literals import TRUE, integer, null
from volley.plan.functions.nested import require_order
from volley.plan.functions.table import Invocation, function, invoke, sql
from volley.plan.functions.templates import slots
from volley.plan.types import BOOLEAN, DOUBLE, FLOAT, NULL


def _case(call: Invocation, conditions: list[Expr], values: list[Expr]) -> Expr:
    """There is one more value than conditions."""
    values = unify(call.context, values)
    args = [part for pair in zip(conditions, values, strict=False) for part in pair]
    reached = values[: conditions.index(TRUE) + 1] if call.name == "when" and TRUE in conditions else values
    return Case(type=values[0].type, args=(*args, values[-1]), nullable=any(v.nullable for v in reached))


def _condition(call: Invocation, index: int) -> Expr:
    if call.args[index].type not in (BOOLEAN, NULL) or (call.name, call.args[index].type) == ("when", NULL):
        raise call.mismatch(index, '"BOOLEAN"')
    return cast(call.context, call.args[index], BOOLEAN)


def _when_label(call: Invocation) -> str:
    names = [arg.name for arg in call.args]
    branches = "".join(f" WHEN {c} THEN {v}" for c, v in zip(names[::2], names[1::2], strict=False))
    return f"CASE{branches}{f' ELSE {names[-1]}' if len(names) % 2 else ''} END"


@function("when", 2, None, label=_when_label)
def _when(call: Invocation) -> Expr:
    count = len(call.args)
    otherwise = call.args[-1] if count % 2 else null()
    return _case(call, [_condition(call, i) for i in range(0, count - 1, 2)], [*call.args[1::2], otherwise])


@function("if", 3, label="(IF({0}, {1}, {2}))")
def _if(call: Invocation) -> Expr:
    return _case(call, [_condition(call, 0)], list(call.args[1:]))


@function("nvl ifnull", 2)
@function("coalesce", 1, None)
def _coalesce(call: Invocation) -> Expr:
    args = unify(call.context, call.args)
    return Coalesce(type=args[0].type, args=tuple(args), nullable=all(arg.nullable for arg in args))


@function("nvl2", 3)
def _nvl2(call: Invocation) -> Expr:
    return _case(call, [invoke(call.context, "isnotnull", call.args[0])], list(call.args[1:]))


@function("nullif", 2)
def _nullif(call: Invocation) -> Expr:
    value, equal = call.args[0], invoke(call.context, "=", *call.args)
    if equal.args[0] != value:
        return _case(call, [equal], [null(), value])
    return sql("CASE WHEN {0} = {1} THEN NULL ELSE {0} END", value.type, *equal.args, nullable=True)


@function("nullifzero", 1)
def _nullifzero(call: Invocation) -> Expr:
    return invoke(call.context, "nullif", call.args[0], integer(0))


@function("zeroifnull", 1)
def _zeroifnull(call: Invocation) -> Expr:
    return invoke(call.context, "coalesce", call.args[0], integer(0))


@function("nanvl", 2)
def _nanvl(call: Invocation) -> Expr:
    args = unify(call.context, [expect(call, 0, DOUBLE, FLOAT), expect(call, 1, DOUBLE, FLOAT, NULL)])
    return sql("CASE WHEN isnan({0}) THEN {1} ELSE {0} END", args[0].type, *args)


@function("greatest least", 2, None)
def _extreme(call: Invocation) -> Expr:
    args = unify(call.context, call.args, Widening.ANSI)
    require_order(args[0])
    type_, nullable = args[0].type, all(arg.nullable for arg in args)
    if not isinstance(type_, NESTED):
        return sql(f"{call.name}({slots(len(args))})", type_, *args, nullable=nullable)
    best = args[0]
    for arg in args[1:]:
        better = invoke(call.context, ">" if call.name == "greatest" else "<", arg, best)
        best = sql(
            "CASE WHEN {0} THEN {1} ELSE coalesce({2}, {1}) END", type_, better, arg, best, nullable=nullable
        )
    return best
