"""Functions that need a window: ranks, and values from other rows."""

from pyspark.sql import types as T
from pyspark.sql.types import DataType

from volley.plan.errors import invalid
from volley.plan.expressions import Expr
from volley.plan.functions.aggregates import aggregate, flag
from volley.plan.functions.coercion import expect
from volley.plan.functions.literals import integer, null
from volley.plan.functions.table import Invocation, function
from volley.plan.types import DOUBLE, INT, quoted


def _unframed(call: Invocation, type_: DataType, *args: Expr, **options: bool) -> Expr:
    return aggregate(call, call.name, type_, *args, needs_window=True, framed=False, **options)


@function("row_number cume_dist", 0)
@function("rank dense_rank percent_rank", 0, label=lambda call: f"{call.name.upper()}()")
def _rank(call: Invocation) -> Expr:
    return _unframed(call, DOUBLE if call.name in ("cume_dist", "percent_rank") else INT, nullable=False)


def _constant_integer(call: Invocation, index: int) -> int:
    value = call.constant(index)
    if value is None or not isinstance(
        call.args[index].type, T.IntegerType if call.name == "ntile" else T.IntegralType
    ):
        raise call.mismatch(index, quoted(INT))
    return int(value)


def _positive(call: Invocation, index: int) -> Expr:
    value = _constant_integer(call, index)
    if value < 1:
        message = f"Argument {index + 1} of {call.name} must be positive, but is {value}."
        raise invalid("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", message)
    return integer(value)


@function("ntile", 1)
def _ntile(call: Invocation) -> Expr:
    return _unframed(call, INT, _positive(call, 0), nullable=False)


def _offset_label(call: Invocation) -> str:
    names = [arg.name for arg in call.args[:3]] + ["1", "NULL"][len(call.args) - 1 :]
    return f"{call.name}({', '.join(names)})"


@function("lag lead", 1, 4, label=_offset_label)
def _offset(call: Invocation) -> Expr:
    value = call.args[0]
    offset = _constant_integer(call, 1) if len(call.args) > 1 else 1
    default = expect(call, 2, value.type) if len(call.args) > 2 else null(value.type)
    return _unframed(
        call,
        value.type,
        value,
        integer(offset),
        default,
        ignore_nulls=flag(call, 3) and offset != 0,
        nullable=value.nullable or default.nullable,
    )


def _nth_label(call: Invocation) -> str:
    return f"nth_value({call.args[0].name}, {call.args[1].name}){' ignore nulls' if flag(call, 2) else ''}"


@function("nth_value", 2, 3, label=_nth_label)
def _nth_value(call: Invocation) -> Expr:
    value = call.args[0]
    return aggregate(
        call,
        "nth_value",
        value.type,
        value,
        _positive(call, 1),
        needs_window=True,
        ignore_nulls=flag(call, 2),
    )
