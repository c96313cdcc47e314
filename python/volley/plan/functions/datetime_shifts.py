"""Moving dates and timestamps, rounding them down, and measuring between them."""

from pyspark.sql import types as T

from volley.plan.errors import invalid
from volley.plan.expressions import Expr, Literal
from volley.plan.functions.coercion import define, expect, with_defaults
from volley.plan.functions.datetime_arithmetic import plus_micros, plus_months
from volley.plan.functions.datetime_casts import converted
from volley.plan.functions.datetime_conversions import fixed_text
from volley.plan.functions.datetime_zones import (
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    instant,
    on_the_clock,
    session_zone,
    wall_time,
)
from volley.plan.functions.literals import TRUE
from volley.plan.functions.table import Invocation, function, limit, sql
from volley.plan.functions.templates import raising
from volley.plan.types import BOOLEAN, DATE, DOUBLE, INT, LONG, NULL, STRING, TIMESTAMP, TIMESTAMP_NTZ, quoted

_MICROS = {"microsecond": 1, "millisecond": 1000, "second": SECOND, "minute": MINUTE, "hour": HOUR}
_MICROS |= {"day": DAY, "dayofyear": DAY, "week": 7 * DAY}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_ABBREVIATED = {"yyyy": "year", "yy": "year", "mon": "month", "mm": "month", "dd": "day"}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


@function("date_add dateadd", 2, label="date_add({0}, {1})")
@function("date_sub", 2)
def _add_days(call: Invocation) -> Expr:
    days = call.args[1]
    is_text = isinstance(days, Literal) and days.type == STRING
    if not (is_text or days.type == NULL or (isinstance(days.type, T.IntegralType) and days.type != LONG)):
        raise call.mismatch(1, quoted(INT))
    sign = "-" if call.name == "date_sub" else "+"
    return sql(f"{{0}} {sign} {{1}}", DATE, expect(call, 0, DATE), expect(call, 1, INT))


define("datediff date_diff", [DATE, DATE], INT, "CAST({0} - {1} AS INTEGER)")
define("last_day", [DATE], DATE, "last_day({0})")


@function("add_months", 2)
def _add_months(call: Invocation) -> Expr:
    return plus_months(call.context, expect(call, 0, DATE), expect(call, 1, INT))


@function("next_day", 2)
def _next_day(call: Invocation) -> Expr:
    cases = " ".join(
        f"WHEN lower({{1}}) IN ('{name}', '{name[:3]}', '{name[:2]}') THEN {number}"
        for number, name in enumerate(_WEEKDAYS, 1)
    )
    error = raising("ILLEGAL_DAY_OF_WEEK", "There is no day of the week called ", "{1}", ".")
    wanted = f"CASE {cases} WHEN {{0}} IS NOT NULL AND {{1}} IS NOT NULL THEN {error} END"
    template = f"{{0}} + CAST(({wanted} - isodow({{0}}) + 6) % 7 + 1 AS INTEGER)"
    return sql(template, DATE, expect(call, 0, DATE), expect(call, 1, STRING), nullable=True)


@with_defaults("months_between", 2, TRUE)
def _months_between(call: Invocation) -> Expr:
    context = call.context
    times = [expect(call, index, TIMESTAMP) for index in (0, 1)]
    dates = [converted(context, time, DATE) for time in times]
    seconds = [
        sql(
            f"(epoch_us({{0}}) - epoch_us({{1}})) // {SECOND}",
            LONG,
            time,
            converted(context, date, TIMESTAMP),
        )
        for time, date in zip(times, dates, strict=True)
    ]
    # What is left over after whole months counts in months of 31 days.
    aligned = "day({0}) = day({1}) OR {0} = last_day({0}) AND {1} = last_day({1})"
    rest = f"CASE WHEN {aligned} THEN 0 ELSE (day({{0}}) - day({{1}})) * 86400 + {{2}} - {{3}} END"
    months = sql(
        f"date_diff('month', {{1}}, {{0}}) + {rest} / {31 * 86400}::DOUBLE", DOUBLE, *dates, *seconds
    )
    rounds = expect(call, 2, BOOLEAN)
    return sql(
        "CASE WHEN {1} THEN floor({0} * 1e8 + 0.5) / 1e8 WHEN NOT {1} THEN {0} END", DOUBLE, months, rounds
    )


def _level(call: Invocation, index: int) -> str:
    word = (fixed_text(call, index) or "").lower()
    return _ABBREVIATED.get(word, word)


@function("trunc", 2)
def _truncate_date(call: Invocation) -> Expr:
    level = _level(call, 1)
    value = f"date_trunc('{level}', {{0}})" if level in (*_MONTHS, "week") else "NULL"
    return sql(f"CAST({value} AS DATE)", DATE, expect(call, 0, DATE), nullable=True)


@function("date_trunc", 2)
def _truncate_timestamp(call: Invocation) -> Expr:
    level, time, zone = _level(call, 0), expect(call, 1, TIMESTAMP), session_zone(call.context)
    if level in (*_MONTHS, "week"):
        time = instant(zone, sql(f"date_trunc('{level}', {{0}})", TIMESTAMP_NTZ, wall_time(zone, time)))
    elif level in _MICROS and level != "dayofyear":
        unit = _MICROS[level]
        rounded = f"make_timestamp(epoch_us({{0}}) - (epoch_us({{0}}) % {unit} + {unit}) % {unit})"
        time = sql(rounded, TIMESTAMP, time) if unit <= SECOND else on_the_clock(call.context, time, rounded)
    else:
        time = sql("CAST(NULL AS TIMESTAMP)", TIMESTAMP, time)
    return sql("{0}", TIMESTAMP, time, nullable=True)


def _unit(call: Invocation) -> str:
    unit = (fixed_text(call, 0) or "").lower()
    if unit not in _MICROS | _MONTHS or (unit, call.name) == ("dayofyear", "timestampdiff"):
        raise invalid("INVALID_PARAMETER_VALUE.DATETIME_UNIT", f"`{call.name}` has no unit '{unit}'.")
    return unit


@function("timestampadd", 3)
def _add_units(call: Invocation) -> Expr:
    unit, count, time = _unit(call), expect(call, 1, LONG), expect(call, 2, TIMESTAMP, TIMESTAMP_NTZ)
    if unit in _MONTHS:
        return plus_months(call.context, time, sql(f"CAST({{0}} * {_MONTHS[unit]} AS INTEGER)", INT, count))
    micros = sql(f"{{0}} * {_MICROS[unit]}", LONG, count)
    if _MICROS[unit] < DAY:  # unlike an interval's, these hours are elapsed time however many they are
        return sql("{0} + to_microseconds({1})", time.type, time, micros)
    return plus_micros(call.context, time, micros)


@function("timestampdiff", 3)
def _count_units(call: Invocation) -> Expr:
    """Whole units that have passed on the wall clock."""
    unit, zone = _unit(call), session_zone(call.context)
    ends = [wall_time(zone, expect(call, index, TIMESTAMP)) for index in (1, 2)]
    if unit in _MICROS:
        return sql(f"(epoch_us({{1}}) - epoch_us({{0}})) // {_MICROS[unit]}", LONG, *ends)
    # The last day counts only once it reaches the starting time of day.
    last = sql(
        "CASE WHEN {1}::DATE > {0}::DATE AND {1}::TIME < {0}::TIME THEN {1}::DATE - 1 "
        "WHEN {1}::DATE < {0}::DATE AND {1}::TIME > {0}::TIME THEN {1}::DATE + 1 ELSE {1}::DATE END",
        DATE,
        *ends,
    )
    months = "(date_diff('month', {0}::DATE, {1}) * 32 + day({1}) - day({0})) // 32"
    return sql(f"{months} // {_MONTHS[unit]}", LONG, ends[0], last)


limit("trunc date_trunc", "The unit must be a constant.")
