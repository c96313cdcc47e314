"""Operators over dates, timestamps and intervals."""

from pyspark.sql import types as T

from volley.plan.context import Context
from volley.plan.errors import invalid, refused
from volley.plan.expressions import Expr
from volley.plan.functions.arithmetic import TRY_FORMS
from volley.plan.functions.casts import INSTANTS, INTERVALS, TEMPORAL, cast
from volley.plan.functions.coercion import common_type, expect, expect_number
from volley.plan.functions.datetime_zones import (
    DAY,
    HOUR,
    fixed_offset,
    on_the_clock,
    session_zone,
    wall_time,
)
from volley.plan.functions.kernels import kernel
from volley.plan.functions.numbers import FLOATING, as_decimal
from volley.plan.functions.table import Invocation, invoke, limit, sql, text
from volley.plan.functions.templates import or_raising, raising
from volley.plan.types import (
    DATE,
    DAY_TIME,
    DOUBLE,
    LONG,
    NULL,
    STRING,
    TIMESTAMP,
    TIMESTAMP_NTZ,
    quoted,
    to_duckdb,
)

WHOLE_DAYS = T.DayTimeIntervalType(0, 0)
CALENDAR = T.CalendarIntervalType()
_SPANS = (*INTERVALS, T.CalendarIntervalType)
_MONTHS_PART = "to_months(CAST(year({1}) * 12 + month({1}) AS INTEGER))"
_HAS_TIME = "hour({1}) <> 0 OR minute({1}) <> 0 OR microsecond({1}) <> 0"
_DAYS_PART = "to_days(CAST(day({1}) AS INTEGER))"


def temporal_arithmetic(call: Invocation) -> Expr:
    operator, trying = TRY_FORMS.get(call.name, call.name), call.name in TRY_FORMS
    left, right = call.args
    if (operator == "+" and _goes_second(left, right)) or (
        operator == "*" and isinstance(right.type, INTERVALS)
    ):
        call = Invocation(call.name, (right, left), call.context)
    if operator in ("+", "-"):
        result = _add(_null_if_failing(call, operator) if trying else call, operator, trying)
    elif operator in ("*", "/") and isinstance(call.args[0].type, INTERVALS):
        result = _scale(call, operator, trying)
    elif operator == "div" and isinstance(left.type, INTERVALS) and type(left.type) is type(right.type):
        error = raising("DIVIDE_BY_ZERO", "Division by zero.")
        template = (
            f"CASE WHEN {{1}} = 0 AND {{0}} IS NOT NULL THEN {error} ELSE CAST({{0}} AS BIGINT) // {{1}} END"
        )
        result = sql(template, LONG, left, right, nullable=True)
    elif CALENDAR in (left.type, right.type):
        raise refused(f"`{operator}` on an interval of both months and days")
    else:
        raise _mismatch(call)
    return sql("{0}", result.type, result, nullable=True) if trying else result


def _rough_micros(value: Expr) -> Expr | None:
    """Since the epoch, or of a length of time. An integer counts days."""
    month = DAY * 365.2425 / 12
    templates: dict[type | tuple[type, ...], str] = {
        T.DateType: f"({{0}} - DATE '1970-01-01') * {DAY}e0",
        (T.TimestampType, T.TimestampNTZType): "epoch_us({0}) * 1e0",
        T.DayTimeIntervalType: "{0} * 1e0",
        T.YearMonthIntervalType: f"{{0}} * {month}e0",
        T.CalendarIntervalType: f"(year({{0}}) * 12 + month({{0}})) * {month}e0 "
        f"+ (day({{0}}) * 24 + hour({{0}})) * {HOUR}e0",
        T.IntegralType: f"{{0}} * {DAY}e0",
    }
    return next(
        (sql(t, DOUBLE, value) for kind, t in templates.items() if isinstance(value.type, kind)), None
    )


def _null_if_failing(call: Invocation, sign: str) -> Invocation:
    """The first argument becomes null where the sum or the difference would raise."""
    context, (time, other) = call.context, call.args
    start = cast(context, time, TIMESTAMP, trying=True) if time.type == STRING else time
    ends = _rough_micros(start), _rough_micros(other)
    if not isinstance(start.type, INSTANTS) or not ends[0] or not ends[1]:
        return call
    by_days = time.type == DATE and (other.type == WHOLE_DAYS or isinstance(other.type, T.IntegralType))
    bound = (2**31 - 2) * DAY if by_days else 2**63 - 10 * DAY  # months and zones blur the sum by less
    fits = f"abs({{1}} {sign} {{2}}) < {bound}e0"
    if time.type == DATE and other.type == CALENDAR:
        fits += f" AND NOT ({_HAS_TIME.replace('{1}', '{3}')})"
    checked = sql(f"CASE WHEN {fits} THEN {{0}} END", time.type, time, ends[0], ends[1], other, nullable=True)
    return Invocation(call.name, (checked, other), context)


def _goes_second(left: Expr, right: Expr) -> bool:
    if isinstance(left.type, _SPANS):
        return not isinstance(right.type, (*_SPANS, T.NullType))
    return right.type == DATE and not isinstance(left.type, TEMPORAL)


def _mismatch(call: Invocation) -> Exception:
    left, right = (quoted(arg.type) for arg in call.args)
    return invalid("DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES", f"`{call.name}` cannot take {left} and {right}.")


def _add(call: Invocation, sign: str, trying: bool) -> Expr:
    left, right = call.args
    if isinstance(left.type, _SPANS) or (left.type == NULL and isinstance(right.type, INTERVALS)):
        return _add_intervals(call, sign, trying).named(f"({left.name} {sign} {right.name})")
    if isinstance(right.type, _SPANS):
        return _move(call, sign)
    if sign == "-" and (isinstance(right.type, (*INSTANTS, T.StringType, T.NullType)) or left.type != DATE):
        return _difference(call).named(f"({left.name} - {right.name})")
    if left.type == DATE and right.type != STRING:
        return invoke(call.context, "date_add" if sign == "+" else "date_sub", left, right)
    raise _mismatch(call)


def _add_intervals(call: Invocation, sign: str, trying: bool) -> Expr:
    type_ = common_type(arg.type for arg in call.args)
    if type_ is None:
        raise _mismatch(call)
    args = [cast(call.context, arg, type_) for arg in call.args]
    if type_ == CALENDAR:
        return sql(f"{{0}} {sign} {{1}}", type_, *args)
    return interval_from(f"CAST({{0}} AS HUGEINT) {sign} {{1}}", type_, *args, trying=trying)


def interval_from(exact: str, type_: T.DataType, *args: Expr, trying: bool = False) -> Expr:
    """From a count of months or microseconds that may be too large."""
    count = sql(exact, LONG, *args)
    template = f"TRY_CAST({{0}} AS {to_duckdb(type_)})"
    if not trying:
        template = or_raising(
            template, "INTERVAL_ARITHMETIC_OVERFLOW.WITHOUT_SUGGESTION", "An interval is out of range."
        )
    return sql(template, type_, count)


def plus_months(context: Context, time: Expr, months: Expr) -> Expr:
    """A day that the month lacks becomes its last."""
    if time.type == DATE:
        return sql("CAST({0} + to_months({1}) AS DATE)", DATE, time, months)
    return on_the_clock(context, time, "{0} + to_months({1})", months)


def plus_micros(context: Context, time: Expr, micros: Expr) -> Expr:
    """Whole days go by the calendar, so that noon plus 24 hours is noon even when the clocks change."""
    if time.type == TIMESTAMP_NTZ or fixed_offset(session_zone(context)) is not None:
        return sql("{0} + to_microseconds({1})", time.type, time, micros)
    moved = on_the_clock(context, time, f"{{0}} + to_microseconds({{1}} - {{1}} % {DAY})", micros)
    return sql(f"{{0}} + to_microseconds({{1}} % {DAY})", time.type, moved, micros)


def _move(call: Invocation, sign: str) -> Expr:
    context, (time, span) = call.context, call.args
    name = f"{time.name} {sign} {span.name}"
    if sign == "-":
        span = sql("-{0}", span.type, span).named(span.name)
    if time.type == DATE and span.type == WHOLE_DAYS:
        days = f"extractansiintervaldays({span.name})"
        moved = sql(f"{{0}} + CAST({{1}} // {DAY} AS INTEGER)", DATE, time, span)
        return moved.named(f"date_add({time.name}, {days if sign == '+' else f'(- {days})'})")
    if isinstance(span.type, T.YearMonthIntervalType):
        if not isinstance(time.type, INSTANTS):
            raise _mismatch(call)
        return plus_months(context, time, span).named(name)
    if time.type == DATE and span.type == CALENDAR:
        error = raising("INVALID_INTERVAL_WITH_MICROSECONDS_ADDITION", "Cannot add a time of day to a date.")
        template = (
            f"CASE WHEN {{0}} IS NOT NULL AND ({_HAS_TIME}) THEN {error} ELSE CAST({{0}} + {{1}} AS DATE) END"
        )
        return sql(template, DATE, time, span).named(name)
    start = expect(call, 0, TIMESTAMP, TIMESTAMP_NTZ)
    if span.type == CALENDAR:
        moved = on_the_clock(context, start, f"{{0}} + {_MONTHS_PART}", span)
        moved = on_the_clock(context, moved, f"{{0}} + {_DAYS_PART}", span)
        moved = sql(f"{{0}} + ({{1}} - {_MONTHS_PART} - {_DAYS_PART})", start.type, moved, span)
    else:
        moved = plus_micros(context, start, span)
    return (cast(context, moved, STRING) if time.type == STRING else moved).named(name)


def _difference(call: Invocation) -> Expr:
    """Between wall times, so a day is 24 hours even when the clocks change."""
    type_ = common_type(arg.type for arg in call.args)
    if not isinstance(type_, INSTANTS):
        raise _mismatch(call)
    ends = [cast(call.context, arg, type_) for arg in call.args]
    if type_ == DATE:
        return sql(f"({{0}} - {{1}}) * {DAY}", WHOLE_DAYS, *ends)
    walls = (wall_time(session_zone(call.context), end) for end in ends)
    return sql("epoch_us({0}) - epoch_us({1})", DAY_TIME, *walls)


def _scale(call: Invocation, operator: str, trying: bool) -> Expr:
    """The result is rounded half away from zero."""
    span, number = call.args[0], expect_number(call, 1)
    type_ = type(span.type)()
    if operator == "/":
        error = "NULL" if trying else raising("INTERVAL_DIVIDED_BY_ZERO", "Division by zero.")
        template = f"CASE WHEN {{0}} = 0 AND {{1}} IS NOT NULL THEN {error} ELSE {{0}} END"
        number = sql(template, number.type, number, span)
    if isinstance(number.type, FLOATING):
        exact = sql(
            f"round(CAST({{0}} AS DOUBLE) {operator} CAST({{1}} AS DOUBLE))", number.type, span, number
        )
    else:
        count = sql("CAST({0} AS DECIMAL(19,0))", T.DecimalType(19, 0), span)
        factor = cast(call.context, number, as_decimal(number.type))
        exact = kernel(
            "decimal_arithmetic", T.DecimalType(38, 0), count, factor, text(operator), trying=trying
        )
    return interval_from("{0}", type_, exact, trying=trying).named(
        f"({span.name} {operator} {call.args[1].name})"
    )


limit(
    "try_add try_subtract date_add add_months",
    "A date past the year 5,881,580 is null from the `try_` forms and an error from the others, where "
    "Spark's wraps around. Adding months stops at the year 294,247, as timestamps do, and the `try_` forms "
    "give null from ten days before that.",
)
