"""Arrays of evenly spaced numbers, dates and timestamps."""

from pyspark.sql import types as T

from volley.plan.errors import invalid, refused
from volley.plan.expressions import Expr
from volley.plan.functions.casts import INSTANTS, INTERVALS
from volley.plan.functions.coercion import unify
from volley.plan.functions.datetime_arithmetic import CALENDAR, plus_micros, plus_months
from volley.plan.functions.datetime_zones import DAY, session_zone, wall_time
from volley.plan.functions.table import Invocation, function, sql
from volley.plan.functions.templates import raising, transformed
from volley.plan.types import DATE, INT, LONG, to_duckdb

_NUMBERS = T.ArrayType(LONG, False)


def _step(start: Expr, stop: Expr, given: Expr | None, usual: int) -> Expr:
    """Raises unless it leads from `start` towards `stop`."""
    if given is None:
        return sql(
            f"CASE WHEN {{0}} <= {{1}} THEN {usual} WHEN {{0}} > {{1}} THEN -{usual} END::BIGINT",
            LONG,
            start,
            stop,
        )
    error = raising(
        "ILLEGAL_SEQUENCE_BOUNDARIES", "A sequence's step does not lead from ", "{0}", " to ", "{1}", "."
    )
    template = (
        "CASE WHEN {0} IS NULL OR {1} IS NULL OR {2} IS NULL THEN NULL WHEN {0} = {1} THEN 1 "
        f"WHEN {{2}} > 0 AND {{0}} < {{1}} OR {{2}} < 0 AND {{0}} > {{1}} THEN {{2}} ELSE {error} END::BIGINT"
    )
    return sql(template, LONG, start, stop, given)


@function("sequence", 2, 3)
def _sequence(call: Invocation) -> Expr:
    wrong = "SEQUENCE_WRONG_INPUT_TYPES"
    span = call.args[2] if len(call.args) == 3 and isinstance(call.args[2].type, INTERVALS) else None
    if call.args[-1].type == CALENDAR:
        raise refused("a sequence whose step has both months and days")
    start, stop, *step = unify(call.context, call.args[:2] if span else call.args, condition=wrong)
    type_ = T.ArrayType(start.type, False)
    if isinstance(start.type, INSTANTS) and not step:
        return _times(call, start, stop, span)
    if not isinstance(start.type, T.IntegralType) or span:
        message = "`sequence` takes integers, or else dates or timestamps and an interval."
        raise invalid(f"DATATYPE_MISMATCH.{wrong}", message)
    template = f"CAST(generate_series({{0}}, {{1}}, {{2}}) AS {to_duckdb(type_)})"
    return sql(template, type_, start, stop, _step(start, stop, step[0] if step else None, 1))


def _times(call: Invocation, start: Expr, stop: Expr, span: Expr | None) -> Expr:
    """Makes a few too many, each counted from the start, and keeps those that do not pass the stop."""
    context, step = call.context, _step(start, stop, span, DAY)
    walls = [wall_time(session_zone(context), end) for end in (start, stop)]
    first = walls[0] if start.type == DATE else start
    if span and isinstance(span.type, T.YearMonthIntervalType):
        most = "date_diff('month', {0}, {1}) // {2}"
        offsets = sql(
            f"list_transform(generate_series({most}), lambda i: (i * {{2}})::INTEGER)",
            T.ArrayType(INT, False),
            *walls,
            step,
        )
        times = transformed(offsets, lambda months: plus_months(context, first, months))
    else:
        most = "abs(epoch_us({1}) - epoch_us({0})) // abs({2}) + 1"
        offsets = sql(
            f"list_transform(generate_series({most}), lambda i: i * {{2}})", _NUMBERS, start, stop, step
        )
        times = transformed(offsets, lambda micros: _later(call, first, micros, step))
    template = "list_filter({0}, lambda time: CASE WHEN {2} > 0 THEN time <= {1} ELSE time >= {1} END)"
    return sql(
        f"CAST({template} AS {to_duckdb(start.type)}[])", T.ArrayType(start.type, False), times, stop, step
    )


def _later(call: Invocation, first: Expr, micros: Expr, step: Expr) -> Expr:
    """Only the whole days within one step go by the calendar."""
    rest = sql(f"{{0}} // {{1}} * ({{1}} % {DAY})", LONG, micros, step)
    moved = plus_micros(call.context, first, sql("{0} - {1}", LONG, micros, rest))
    return sql("{0} + to_microseconds({1})", first.type, moved, rest)
