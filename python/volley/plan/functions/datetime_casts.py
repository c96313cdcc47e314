"""Every cast from or to a date, a timestamp or an interval."""

from pyspark.sql import types as T
from pyspark.sql.types import DataType

from volley.plan.context import Context
from volley.plan.errors import refused
from volley.plan.expressions import Expr, Literal
from volley.plan.functions.casts import INSTANTS, INTERVALS, cast, checked
from volley.plan.functions.datetime_patterns import plain_text
from volley.plan.functions.datetime_zones import (
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    floor_of,
    instant,
    session_zone,
    wall_time,
    zone_folder,
)
from volley.plan.functions.kernels import kernel
from volley.plan.functions.literals import literal
from volley.plan.functions.numbers import FLOATING
from volley.plan.functions.table import sql
from volley.plan.functions.templates import raising
from volley.plan.types import DATE, DOUBLE, LONG, STRING, TIMESTAMP, TIMESTAMP_NTZ, quoted, to_duckdb

Interval = T.DayTimeIntervalType | T.YearMonthIntervalType
_DAYS_FROM_TODAY = {"yesterday": -1, "today": 0, "tomorrow": 1}


def temporal_cast(context: Context, expr: Expr, to: DataType, trying: bool) -> Expr:
    source = expr.type
    if isinstance(source, INSTANTS) and isinstance(to, INSTANTS):
        return converted(context, expr, to)
    if isinstance(source, INSTANTS):
        return plain_text(context, expr) if to == STRING else _to_seconds(context, expr, to, trying)
    if isinstance(to, INSTANTS):
        return _from_text(context, expr, to, trying) if source == STRING else _from_seconds(expr, trying)
    if isinstance(source, INTERVALS):
        return _from_interval(context, expr, source, to, trying)
    if isinstance(to, INTERVALS) and source != STRING:
        return _to_interval(expr, to, trying)
    raise refused(f"a cast from {quoted(source)} to {quoted(to)}")


def converted(context: Context, time: Expr, to: DataType) -> Expr:
    """From one of date, timestamp and wall time to another."""
    if time.type == to:
        return time
    if to == TIMESTAMP:
        return instant(session_zone(context), time)
    wall = wall_time(session_zone(context), time)
    return sql("CAST({0} AS DATE)", DATE, wall) if to == DATE else wall


def current(context: Context, type_: DataType) -> Expr:
    return converted(context, literal(context.now, TIMESTAMP), type_)


def _from_text(context: Context, words: Expr, to: DataType, trying: bool) -> Expr:
    if not isinstance(words, Literal):
        return _parsed(context, words, to, trying)
    word = words.value.strip().lower()
    if word == "epoch":
        return sql("{0}", to, literal(0, to))
    if word == "now":
        return sql("{0}", to, current(context, to))
    if word in _DAYS_FROM_TODAY:
        return converted(context, sql(f"{{0}} + {_DAYS_FROM_TODAY[word]}", DATE, current(context, DATE)), to)
    # A literal lets a filter skip files. Text that is malformed raises only if a row reaches it.
    value = context.constant(_parsed(context, words, to, True))
    return _parsed(context, words, to, trying) if value is None else sql("{0}", to, literal(value, to))


def _parsed(context: Context, words: Expr, to: DataType, trying: bool) -> Expr:
    if to == DATE:
        return kernel("cast_to_date", to, words, trying=trying)
    if to == TIMESTAMP_NTZ:
        return kernel("cast_to_wall_time", to, words, zone_folder(), trying=trying)
    return kernel("cast_to_timestamp", to, words, session_zone(context), zone_folder(), trying=trying)


def _to_seconds(context: Context, time: Expr, to: DataType, trying: bool) -> Expr:
    if isinstance(to, T.IntegralType):
        seconds = sql(floor_of("epoch_us({0})", SECOND), LONG, time)
    else:
        seconds = sql("CAST(epoch_us({0}) AS DOUBLE) / 1e6", DOUBLE, time)
    return cast(context, seconds, to, trying=trying)


def scaled(type_: DataType, unit: int, rounding: str) -> str:
    """An exact number times `unit`, as a BIGINT or else null. `rounding` is DuckDB's trunc or round."""
    if not isinstance(type_, T.DecimalType):
        return f"TRY_CAST(CAST({{0}} AS HUGEINT) * {unit} AS BIGINT)"
    scale = min(type_.scale, 18)
    return f"TRY_CAST({rounding}(TRY_CAST(trunc({{0}}, {scale}) AS DECIMAL(38,{scale})) * {unit}) AS BIGINT)"


def _from_seconds(seconds: Expr, trying: bool) -> Expr:
    if isinstance(seconds.type, FLOATING):
        attempt = "TRY_CAST(trunc(CAST({0} AS DOUBLE) * 1e6) AS BIGINT)"
        if not trying:
            error = raising("CAST_INVALID_INPUT", "The value ", "{0}", ' cannot be cast to "TIMESTAMP".')
            attempt = f"CASE WHEN NOT isfinite({{0}}) THEN {error} ELSE {attempt} END"
    else:
        attempt = scaled(seconds.type, SECOND, "trunc")
    return checked(f"make_timestamp({attempt})", seconds, TIMESTAMP, trying)


def unit_of(type_: Interval, field: int) -> int:
    """Months or microseconds."""
    return (
        (12, 1)[field] if isinstance(type_, T.YearMonthIntervalType) else (DAY, HOUR, MINUTE, SECOND)[field]
    )


def _has_fraction(type_: Interval) -> bool:
    return unit_of(type_, type_.endField) == SECOND


def _from_interval(context: Context, expr: Expr, source: Interval, to: DataType, trying: bool) -> Expr:
    if to == STRING:
        return sql(_interval_text(source), to, expr)
    if isinstance(to, INTERVALS):
        return sql("{0}" if _has_fraction(to) else f"{{0}} - {{0}} % {unit_of(to, to.endField)}", to, expr)
    if isinstance(to, T.DecimalType) and _has_fraction(source):
        return cast(context, as_seconds(sql("{0}", LONG, expr), T.DecimalType(19, 6)), to, trying=trying)
    count = sql(f"CAST({{0}} AS BIGINT) // {unit_of(source, source.endField)}", LONG, expr)
    return cast(context, count, to, trying=trying)


def as_seconds(micros: Expr, type_: T.DecimalType) -> Expr:
    return sql(f"CAST(CAST({{0}} AS DECIMAL(19,0)) * 0.000001 AS {to_duckdb(type_)})", type_, micros)


def _to_interval(number: Expr, to: Interval, trying: bool) -> Expr:
    attempt = f"TRY_CAST({scaled(number.type, unit_of(to, to.endField), 'round')} AS {to_duckdb(to)})"
    return checked(attempt, number, to, trying)


def _interval_text(type_: Interval) -> str:
    """Such as INTERVAL '-1 02:03:04.5' DAY TO SECOND."""
    by_months = isinstance(type_, T.YearMonthIntervalType)
    parts = ["'INTERVAL '''", "CASE WHEN {0} < 0 THEN '-' ELSE '' END"]
    for field in range(type_.startField, type_.endField + 1):
        rest = "{0}"
        if field > type_.startField:
            rest = f"{{0}} % {unit_of(type_, field - 1)}"
            parts.append("'-'" if by_months else "' '" if field == 1 else "':'")
        width = "" if by_months or field == 0 else "02"
        parts.append(f"printf('%{width}d', abs(CAST({rest} AS BIGINT) // {unit_of(type_, field)}))")
    if _has_fraction(type_):
        parts.append(f"rtrim(rtrim(printf('.%06d', abs({{0}} % {SECOND})), '0'), '.')")
    return " || ".join([*parts, f"''' {type_.simpleString().upper().removeprefix('INTERVAL ')}'"])
