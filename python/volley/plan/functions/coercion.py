"""The casts that Spark adds by itself in ANSI mode, and plain functions declared by their types."""

import dataclasses
import sys
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from functools import wraps
from typing import Any

from pyspark.sql import types as T
from pyspark.sql.types import DataType

from volley.plan.context import Context
from volley.plan.errors import invalid
from volley.plan.expressions import Expr
from volley.plan.functions.casts import INSTANTS, INTERVALS, NESTED, cast
from volley.plan.functions.kernels import kernel
from volley.plan.functions.literals import literal
from volley.plan.functions.numbers import BY_WIDTH, FLOATING, as_decimal, holds, wider_decimal
from volley.plan.functions.table import Invocation, Label, Rule, as_label, call_label, function, sql
from volley.plan.types import DOUBLE, FLOAT, LONG, NULL, TIMESTAMP, TIMESTAMP_NTZ, inner_types, quoted


class Widening(IntEnum):
    """How far Spark goes to find a common type. Each goes further than the one before."""

    TIGHTEST = 0  # a decimal meets only the integers that it holds; a float meets an integer as a float
    DECIMALS = 1  # a decimal meets any number
    ANSI = 2  # a float meets an integer as a double
    STRINGS = 3  # text gives way to the other type


def common_type(types: Iterable[DataType], widening: Widening = Widening.STRINGS) -> DataType | None:
    """The type that all of `types` widen to."""
    common: DataType = NULL
    for type_ in types:
        wider = _wider(common, type_, widening)
        if wider is None:
            return None
        common = wider
    return common


def _wider(left: DataType, right: DataType, widening: Widening) -> DataType | None:
    if left == right or right == NULL:
        return left
    if left == NULL:
        return right
    if isinstance(left, T.NumericType) and isinstance(right, T.NumericType):
        if left in BY_WIDTH and right in BY_WIDTH:
            widest = max(left, right, key=BY_WIDTH.index)
            return DOUBLE if widest == FLOAT and widening >= Widening.ANSI else widest
        if widening == Widening.TIGHTEST:
            pairs = (left, right), (right, left)
            fitting = (
                a
                for a, b in pairs
                if isinstance(a, T.DecimalType) and isinstance(b, T.IntegralType) and holds(a, b)
            )
            return next(fitting, None)
        if isinstance(left, FLOATING) or isinstance(right, FLOATING):
            return DOUBLE
        return wider_decimal(as_decimal(left), as_decimal(right))
    if isinstance(left, INSTANTS) and isinstance(right, INSTANTS):
        return TIMESTAMP if TIMESTAMP in (left, right) else TIMESTAMP_NTZ
    if isinstance(left, INTERVALS) and isinstance(right, INTERVALS) and type(left) is type(right):
        return type(left)(min(left.startField, right.startField), max(left.endField, right.endField))
    if isinstance(left, NESTED) or isinstance(right, NESTED):
        return _wider_nested(left, right, widening)
    if widening == Widening.STRINGS and (isinstance(left, T.StringType) or isinstance(right, T.StringType)):
        other = right if isinstance(left, T.StringType) else left
        if isinstance(other, T.NumericType):
            return LONG if isinstance(other, T.IntegralType) else DOUBLE
        return None if isinstance(other, (*INTERVALS, T.CalendarIntervalType)) else other
    return None


def _wider_nested(left: DataType, right: DataType, widening: Widening) -> DataType | None:
    lefts, rights = inner_types(left), inner_types(right)
    if type(left) is not type(right) or len(lefts) != len(rights):
        return None
    parts = [part for a, b in zip(lefts, rights, strict=True) if (part := _wider(a, b, widening)) is not None]
    if len(parts) != len(lefts):
        return None
    # A part that is parsed from text counts as nullable.
    parsed = [
        a != b and T.StringType() in (a, b) and NULL not in (a, b) for a, b in zip(lefts, rights, strict=True)
    ]
    match left, right:
        case T.ArrayType() as a, T.ArrayType() as b:
            return T.ArrayType(parts[0], a.containsNull or b.containsNull or parsed[0])
        case T.MapType() as a, T.MapType() as b if not parsed[0]:
            return T.MapType(parts[0], parts[1], a.valueContainsNull or b.valueContainsNull or parsed[1])
        case T.StructType() as a, T.StructType() as b if [n.lower() for n in a.names] == [
            n.lower() for n in b.names
        ]:
            fields = zip(a.fields, b.fields, parts, parsed, strict=True)
            return T.StructType(
                [T.StructField(x.name, t, x.nullable or y.nullable or p) for x, y, t, p in fields]
            )
    return None


def unify(
    context: Context,
    exprs: Sequence[Expr],
    widening: Widening = Widening.STRINGS,
    *,
    condition: str = "DATA_DIFF_TYPES",
) -> list[Expr]:
    """Casts all to their common type. Without one it raises that subclass of DATATYPE_MISMATCH."""
    common = common_type((expr.type for expr in exprs), widening)
    if common is None:
        found = ", ".join(f'"{expr.name}" is {quoted(expr.type)}' for expr in exprs)
        raise invalid(f"DATATYPE_MISMATCH.{condition}", f"These must have a type in common, but {found}.")
    return [cast(context, expr, common) for expr in exprs]


def can_assign(source: DataType, to: DataType) -> bool:
    """Whether Spark stores a value of one type in a column of another without being asked to cast it."""
    if source in (to, NULL):
        return True
    if isinstance(source, NESTED):
        sources, targets = inner_types(source), inner_types(to)
        return (
            type(source) is type(to)
            and len(sources) == len(targets)
            and all(map(can_assign, sources, targets))
        )
    kinds = (T.NumericType, INSTANTS, *INTERVALS)
    return isinstance(to, T.StringType) or any(
        isinstance(source, kind) and isinstance(to, kind) for kind in kinds
    )


def expect(call: Invocation, index: int, *types: DataType) -> Expr:
    """An argument that has one of `types`, or else its cast to the first that Spark would cast it to."""
    arg = call.args[index]
    if arg.type in types:
        return arg
    for type_ in types:
        if can_assign(arg.type, type_) or (
            isinstance(arg.type, T.StringType) and not isinstance(type_, NESTED)
        ):
            return cast(call.context, arg, type_)
    raise call.mismatch(index, " or ".join(map(quoted, types)))


def expect_number(call: Invocation, index: int) -> Expr:
    """An argument of any numeric type. Text and null become doubles."""
    arg = call.args[index]
    return arg if isinstance(arg.type, T.NumericType) else expect(call, index, DOUBLE)


def with_defaults(
    names: str, least: int, *defaults: Expr, label: str | Label = call_label
) -> Callable[[Rule], Rule]:
    """Like `function`, for last arguments that may be left out. They still appear in the column's name."""

    def completed(call: Invocation) -> Invocation:
        return dataclasses.replace(call, args=call.args + defaults[len(call.args) - least :])

    def name(call: Invocation) -> str:
        return as_label(label)(completed(call))

    def register(rule: Rule) -> Rule:
        function(names, least, least + len(defaults), label=name)(
            wraps(rule)(lambda call: rule(completed(call)))
        )
        return rule

    return register


def define(
    names: str,
    parameters: Sequence[DataType],
    result: DataType,
    template: str,
    *,
    defaults: Sequence[Any] = (),
    nullable: bool | None = None,
    label: str | Label = call_label,
) -> None:
    """Adds a function that casts its arguments to `parameters` and fills in `template`.

    A template that is one bare word names a C kernel. `defaults` are values for the last parameters.
    """

    def rule(call: Invocation) -> Expr:
        args = [expect(call, index, type_) for index, type_ in enumerate(parameters)]
        if template.isidentifier():
            return kernel(template, result, *args, nullable=nullable)
        return sql(template, result, *args, nullable=nullable)

    rule.__module__ = sys._getframe(1).f_globals["__name__"]  # its family is that of the caller
    least = len(parameters) - len(defaults)
    with_defaults(names, least, *map(literal, defaults, parameters[least:]), label=label)(rule)
