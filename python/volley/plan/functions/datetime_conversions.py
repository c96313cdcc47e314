"""Dates and timestamps from and to text, numbers and other zones, and the present moment."""

import dataclasses

from pyspark.sql import types as T
from pyspark.sql.types import DataType

from volley.plan.errors import refused
from volley.plan.expressions import Expr, columns_in
from volley.plan.functions.casts import INSTANTS, cast
from volley.plan.functions.coercion import define, expect, expect_number, with_defaults
from volley.plan.functions.datetime_casts import converted, current
from volley.plan.functions.datetime_patterns import formatted, parsed
from volley.plan.functions.datetime_zones import SECOND, floor_of, instant, session_zone, wall_time
from volley.plan.functions.literals import null
from volley.plan.functions.table import Invocation, call_label, function, invoke, limit, sql, text
from volley.plan.functions.templates import raising
from volley.plan.types import DATE, INT, LONG, STRING, TIMESTAMP, TIMESTAMP_NTZ, quoted

_USUAL_PATTERN = text("yyyy-MM-dd HH:mm:ss")
_MICROS_IN = {"seconds": SECOND, "millis": 1000, "micros": 1}


def fixed_text(call: Invocation, index: int) -> str | None:
    """A pattern or a unit."""
    if columns_in([call.args[index]]):
        raise refused(f"{call.name} with a pattern or unit that varies by row")
    value: str | None = call.context.constant(expect(call, index, STRING))
    return value


@function("current_date curdate", 0, label="current_date()")
def _today(call: Invocation) -> Expr:
    return current(call.context, DATE)


@function("current_timestamp now localtimestamp", 0)
def _now(call: Invocation) -> Expr:
    return current(call.context, TIMESTAMP_NTZ if call.name == "localtimestamp" else TIMESTAMP)


@function("current_timezone", 0)
def _zone(call: Invocation) -> Expr:
    return session_zone(call.context)


def _read(call: Invocation, type_: DataType, trying: bool) -> Expr:
    """The first argument as a timestamp, by the pattern in the second."""
    value, pattern = expect(call, 0, STRING, DATE, TIMESTAMP, TIMESTAMP_NTZ), fixed_text(call, 1)
    if value.type != STRING:
        return converted(call.context, value, type_)
    return null(type_) if pattern is None else parsed(call.context, value, pattern, type_, trying=trying)


@function("to_date try_to_date", 1, 2)
def _to_date(call: Invocation) -> Expr:
    trying = call.name.startswith("try_")
    if len(call.args) == 1:
        return cast(
            call.context, expect(call, 0, STRING, DATE, TIMESTAMP, TIMESTAMP_NTZ), DATE, trying=trying
        )
    return converted(call.context, _read(call, TIMESTAMP, trying), DATE)


@function("to_timestamp try_to_timestamp to_timestamp_ltz to_timestamp_ntz", 1, 2)
def _to_timestamp(call: Invocation) -> Expr:
    type_, trying = TIMESTAMP_NTZ if call.name.endswith("_ntz") else TIMESTAMP, call.name.startswith("try_")
    if len(call.args) == 2:
        return _read(call, type_, trying)
    value = call.args[0]
    if not isinstance(value.type, INSTANTS) and not (
        type_ == TIMESTAMP and isinstance(value.type, T.NumericType)
    ):
        value = expect(call, 0, STRING)
    return cast(call.context, value, type_, trying=trying)


def _completed(call: Invocation) -> Invocation:
    time = call.args[:1] or (invoke(call.context, "current_timestamp"),)
    return dataclasses.replace(call, args=(*time, *(call.args[1:] or (_USUAL_PATTERN,))))


def _completed_label(call: Invocation) -> str:
    return call_label(_completed(call))


@function("unix_timestamp", 0, 2, label=_completed_label)
@function("to_unix_timestamp", 1, 2, label=_completed_label)
def _to_seconds(call: Invocation) -> Expr:
    call = _completed(call)
    time = _read(call, TIMESTAMP_NTZ if call.args[0].type == TIMESTAMP_NTZ else TIMESTAMP, False)
    return sql(f"epoch_us({{0}}) // {SECOND}", LONG, time)


def _written(call: Invocation, time: Expr) -> Expr:
    pattern = fixed_text(call, 1)
    return null(STRING) if pattern is None else formatted(call.context, time, pattern)


@function("date_format", 2)
def _date_format(call: Invocation) -> Expr:
    return _written(call, expect(call, 0, TIMESTAMP))


@with_defaults("from_unixtime", 1, _USUAL_PATTERN)
def _from_unixtime(call: Invocation) -> Expr:
    time = sql(f"make_timestamp({{0}} * {SECOND})", TIMESTAMP, expect(call, 0, LONG), nullable=True)
    return _written(call, time)


@function("timestamp_seconds timestamp_millis timestamp_micros", 1)
def _from_count(call: Invocation) -> Expr:
    count, unit = call.args[0], _MICROS_IN[call.name.removeprefix("timestamp_")]
    if isinstance(count.type, T.IntegralType | T.NullType):
        return sql(f"make_timestamp(CAST({{0}} AS BIGINT) * {unit})", TIMESTAMP, count)
    if unit != SECOND:
        raise call.mismatch(0, "an integer")
    if isinstance(count.type, T.DecimalType):
        error = raising(
            "ARITHMETIC_OVERFLOW", "The seconds ", "{0}", " are not a whole number of microseconds."
        )
        count = sql(f"CASE WHEN {{0}} <> trunc({{0}}, 6) THEN {error} ELSE {{0}} END", count.type, count)
    else:
        count = expect_number(call, 0)
        count = sql("CASE WHEN isfinite({0}) THEN {0} END", count.type, count, nullable=True)
    return cast(call.context, count, TIMESTAMP)


@function("unix_seconds unix_millis unix_micros", 1)
def _to_count(call: Invocation) -> Expr:
    if call.args[0].type != TIMESTAMP:
        raise call.mismatch(0, quoted(TIMESTAMP))
    return sql(floor_of("epoch_us({0})", _MICROS_IN[call.name.removeprefix("unix_")]), LONG, *call.args)


@function("unix_date", 1)
def _to_days(call: Invocation) -> Expr:
    if call.args[0].type != DATE:
        raise call.mismatch(0, quoted(DATE))
    return sql("CAST({0} - DATE '1970-01-01' AS INTEGER)", INT, *call.args)


define("date_from_unix_date", [INT], DATE, "DATE '1970-01-01' + {0}")


@function("from_utc_timestamp", 2)
def _from_utc(call: Invocation) -> Expr:
    return sql("{0}", TIMESTAMP, wall_time(expect(call, 1, STRING), expect(call, 0, TIMESTAMP)))


@function("to_utc_timestamp", 2)
def _to_utc(call: Invocation) -> Expr:
    return instant(expect(call, 1, STRING), sql("{0}", TIMESTAMP_NTZ, expect(call, 0, TIMESTAMP)))


def _with_source_zone(call: Invocation) -> Invocation:
    source = () if len(call.args) == 3 else (invoke(call.context, "current_timezone"),)
    return dataclasses.replace(call, args=(*source, *call.args))


@function("convert_timezone", 2, 3, label=lambda call: call_label(_with_source_zone(call)))
def _convert_zone(call: Invocation) -> Expr:
    call = _with_source_zone(call)
    return wall_time(
        expect(call, 1, STRING), instant(expect(call, 0, STRING), expect(call, 2, TIMESTAMP_NTZ))
    )


limit(
    "date_format to_date to_timestamp unix_timestamp from_unixtime",
    "A pattern must be a constant, and an invalid one fails before the query runs. The letters `G`, `F`, "
    "`V`, `z`, `O` and `ZZZZ` are refused.",
)
limit(
    "from_utc_timestamp to_utc_timestamp convert_timezone",
    "Zones come from the machine's time zone database, as the session's does. It may be newer or older "
    "than a cluster's.",
)
