"""An aggregate or a window function over a window, as an expression."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pyspark.sql import types as T

from volley.plan import expressions as E
from volley.plan import syntax as S
from volley.plan.errors import invalid, refused
from volley.plan.functions.casts import INSTANTS, cast
from volley.plan.types import contains, quoted

if TYPE_CHECKING:
    from volley.plan.resolve import Resolver


def over(resolver: Resolver, node: S.Over) -> E.Expr:
    function = resolver(node.function)
    partition = resolver.arguments(node.partition)
    for key in partition:
        if contains(key.type, T.MapType):
            raise invalid(
                "EXPRESSION_TYPE_IS_NOT_ORDERABLE", f'"{key.name}" holds a map, so it cannot be a key.'
            )
    order = [resolver.sort_key(key) for key in node.order]
    frame = _frame(resolver, node.frame, order)
    calls: list[E.Expr] = []

    def put_over_window(part: E.Expr) -> E.Expr | None:
        if not isinstance(part, E.AggregateCall | E.UdfCall) or not E.is_aggregate(part):
            return None
        _check(part, node, frame, function.name)
        calls.append(part)
        return E.WindowCall(
            type=part.type,
            nullable=part.nullable,
            name=function.name,
            args=(*part.args, *partition, *order),
            call=part,
            n_partition_keys=len(partition),
            frame=frame,
        )

    windowed = E.rewrite(function, put_over_window)
    if not calls:
        raise invalid("UNSUPPORTED_EXPR_FOR_WINDOW", f'"{function.name}" cannot be used over a window.')
    clauses = [
        f"{words} {', '.join(key.name for key in keys)}"
        for words, keys in (("PARTITION BY", partition), ("ORDER BY", order))
        if keys
    ]
    return windowed.named(
        f"{function.name} OVER ({' '.join([*clauses, _label(calls[0], frame, node.frame, order)])})"
    )


def _check(call: E.Expr, node: S.Over, frame: E.WindowFrame, name: str) -> None:
    if isinstance(node.function, S.Call) and node.function.distinct:
        raise invalid("DISTINCT_WINDOW_FUNCTION_UNSUPPORTED", f'"{name}" cannot be DISTINCT over a window.')
    if isinstance(node.function, S.Call) and node.function.where:
        raise invalid("UNSUPPORTED_EXPR_FOR_WINDOW", f'"{name}" cannot have a FILTER over a window.')
    if (
        isinstance(node.function, S.Call)
        and node.function.name.lower() == "median"
        and (node.order or (frame.lower, frame.upper) != (None, None))
    ):
        raise invalid("INVALID_WINDOW_SPEC_FOR_AGGREGATION_FUNC", f'"{name}" takes no order and no frame.')
    if isinstance(call, E.AggregateCall) and not call.takes_window:
        raise refused(f"{name} over a window")
    if isinstance(call, E.AggregateCall) and call.needs_window:
        if not node.order:
            raise invalid("WINDOW_FUNCTION_FRAME_NOT_ORDERED", f"{name} requires its window to be ordered.")
        if not call.framed and node.frame and frame != _own_frame(call):
            raise invalid("WINDOW_FUNCTION_AND_FRAME_MISMATCH", f"{name} takes no window frame.")


def _own_frame(call: E.AggregateCall) -> E.WindowFrame:
    """Of a function that takes no other."""
    if call.function not in ("lag", "lead"):
        return E.WindowFrame(call.function != "cume_dist", None, 0)
    offset = call.args[1]
    assert isinstance(offset, E.Literal)
    bound = -offset.value if call.function == "lag" else offset.value
    return E.WindowFrame(True, bound, bound)


def _frame(resolver: Resolver, frame: S.Frame | None, order: Sequence[E.SortKey]) -> E.WindowFrame:
    if frame is None:
        return E.WindowFrame(False, None, 0) if order else E.WindowFrame(True, None, None)
    lower, upper = (_bound(resolver, bound, frame.rows, order) for bound in (frame.lower, frame.upper))
    if lower is None and upper is None:
        return E.WindowFrame(True, None, None)
    if lower and upper and lower > upper:
        raise invalid(
            "DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_WRONG_COMPARISON", "A frame ends before it starts."
        )
    if lower is not None and upper is not None and lower > upper:
        raise refused("a frame that ends before it starts, and so is always empty")
    if not frame.rows and not order:
        raise invalid("DATATYPE_MISMATCH.RANGE_FRAME_WITHOUT_ORDER", "A range frame needs an ordered window.")
    return E.WindowFrame(frame.rows, lower, upper)


def _bound(resolver: Resolver, bound: S.Syntax | int | None, rows: bool, order: Sequence[E.SortKey]) -> Any:
    if bound is None or bound == 0:
        return bound
    offset = E.Literal(value=bound, type=T.LongType()) if isinstance(bound, int) else resolver(bound)
    if not rows and len(order) > 1:
        raise invalid(
            "DATATYPE_MISMATCH.RANGE_FRAME_MULTI_ORDER", "A range frame with offsets takes one sort key."
        )
    key = T.LongType() if rows or not order else order[0].type
    if isinstance(key, INSTANTS) and isinstance(offset.type, T.YearMonthIntervalType):
        raise refused("a range frame of months or years")
    if not rows and isinstance(key, T.IntegralType) and isinstance(offset.type, T.FractionalType):
        offset = cast(resolver.context, offset, key)
    if isinstance(key, T.TimestampType | T.TimestampNTZType):
        fits = isinstance(offset.type, T.DayTimeIntervalType)
        if fits and isinstance(key, T.TimestampType) and resolver.context.time_zone not in ("UTC", "Etc/UTC"):
            raise refused("a range frame over timestamps in a session zone other than UTC; order by seconds")
    elif isinstance(key, T.DateType) and offset.type == T.DayTimeIntervalType(0, 0):
        offset, fits = cast(resolver.context, offset, T.IntegerType()), True  # whole days
    elif isinstance(key, T.DateType | T.IntegralType):
        fits = isinstance(offset.type, T.IntegralType)
    else:
        fits = isinstance(key, T.NumericType) and isinstance(offset.type, T.NumericType)
    value = resolver.context.constant(offset) if fits else None
    if value is None:
        raise invalid(
            "DATATYPE_MISMATCH.RANGE_FRAME_INVALID_TYPE",
            f"A frame over {quoted(key)} cannot have the bound {offset.name} of type {quoted(offset.type)}.",
        )
    return value


def _bound_label(bound: Any, written: S.Syntax | int | None, side: str, key: T.DataType | None) -> str:
    """`key` is the type to which Spark casts an offset."""
    if isinstance(written, S.Call) and written.name == "-" and isinstance(size := written.args[0], E.Literal):
        return f"{size.name} PRECEDING" if key in (None, size.type) else f"(- {size.name}) FOLLOWING"
    return f"UNBOUNDED {side}" if bound is None else "CURRENT ROW" if bound == 0 else f"{bound} FOLLOWING"


def _label(call: E.Expr, frame: E.WindowFrame, written: S.Frame | None, order: Sequence[E.SortKey]) -> str:
    if isinstance(call, E.AggregateCall) and not call.framed:
        frame, written = _own_frame(call), None
        if call.function in ("lag", "lead"):
            return f"ROWS BETWEEN {frame.lower} FOLLOWING AND {frame.lower} FOLLOWING"
    key = order[0].type if not frame.rows and order and isinstance(order[0].type, T.NumericType) else None
    lower = _bound_label(frame.lower, written.lower if written else None, "PRECEDING", key)
    upper = _bound_label(frame.upper, written.upper if written else None, "FOLLOWING", key)
    return f"{'ROWS' if frame.rows else 'RANGE'} BETWEEN {lower} AND {upper}"
