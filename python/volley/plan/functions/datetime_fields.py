"""The fields of dates, timestamps and intervals, and making those from fields."""

from decimal import Decimal

from pyspark.sql import types as T

from volley.plan.errors import invalid, refused
from volley.plan.expressions import Expr
from volley.plan.functions.casts import INTERVALS
from volley.plan.functions.coercion import define, expect, with_defaults
from volley.plan.functions.datetime_arithmetic import CALENDAR, interval_from
from volley.plan.functions.datetime_casts import as_seconds, converted, unit_of
from volley.plan.functions.datetime_zones import (
    DAY,
    HOUR,
    MINUTE,
    instant,
    session_zone,
    wall_time,
)
from volley.plan.functions.kernels import kernel
from volley.plan.functions.literals import integer, literal, null
from volley.plan.functions.table import Invocation, function, limit, sql
from volley.plan.types import (
    BYTE,
    DATE,
    DAY_TIME,
    DOUBLE,
    INT,
    LONG,
    STRING,
    TIMESTAMP,
    TIMESTAMP_NTZ,
    quoted,
    to_duckdb,
)

_OF_DATE = {
    "year": "year({0})",
    "quarter": "quarter({0})",
    "month": "month({0})",
    "weekofyear": "weekofyear({0})",
    "dayofyear": "dayofyear({0})",
    "day": "day({0})",
    "dayofmonth": "day({0})",
    "dayofweek": "dayofweek({0}) + 1",
    "weekday": "isodow({0}) - 1",
}
# What extract() calls each field.
_SPELLINGS = {
    spelling: spellings[0]
    for spellings in map(
        str.split,
        (
            "year y years yr yrs",
            "yearofweek",
            "quarter qtr",
            "month mon mons months",
            "weekofyear week w weeks",
            "day d days",
            "dayofweek dow",
            "dayofweek_iso dow_iso",
            "dayofyear doy",
            "hour h hours hr hrs",
            "minute m min mins minutes",
            "second s sec seconds secs",
        ),
    )
    for spelling in spellings
    if spelling not in ("weekofyear", "dayofyear")
}
_EXTRACTED = _OF_DATE | {"yearofweek": "isoyear({0})", "dayofweek_iso": "isodow({0})"}
_SECONDS = T.DecimalType(8, 6)

for _name, _template in _OF_DATE.items():
    define(_name, [DATE], INT, f"CAST({_template} AS INTEGER)")
define("dayname", [DATE], STRING, "left(dayname({0}), 3)")
define("monthname", [DATE], STRING, "left(monthname({0}), 3)")


def _wall(call: Invocation, index: int) -> Expr:
    return wall_time(session_zone(call.context), expect(call, index, TIMESTAMP, TIMESTAMP_NTZ))


@function("hour minute second", 1)
def _clock_field(call: Invocation) -> Expr:
    return sql(f"CAST({call.name}({{0}}) AS INTEGER)", INT, _wall(call, 0))


@function("extract datepart", 2, label="{name}({0} FROM {1})")
@function("date_part", 2)
def _extract(call: Invocation) -> Expr:
    word, source = call.constant(0), call.args[1]
    if word is None:
        return null(DOUBLE)
    if source.type == CALENDAR:
        raise refused(f"{call.name} from an interval of both months and days")
    field = _SPELLINGS.get(str(word).lower())
    if isinstance(source.type, INTERVALS):
        by_months = isinstance(source.type, T.YearMonthIntervalType)
        fields = ("year", "month") if by_months else ("day", "hour", "minute", "second")
        if field in fields[source.type.startField : source.type.endField + 1]:
            return _interval_field(source, fields.index(field))
    elif field in _EXTRACTED:
        return sql(f"CAST({_EXTRACTED[field]} AS INTEGER)", INT, expect(call, 1, DATE))
    elif field == "second":
        return as_seconds(sql("microsecond({0})", LONG, _wall(call, 1)), _SECONDS)
    elif field:
        return sql(f"CAST({field}({{0}}) AS INTEGER)", INT, _wall(call, 1))
    raise invalid("INVALID_EXTRACT_FIELD", f"Cannot extract `{word}` from {quoted(source.type)}.")


def _interval_field(span: Expr, field: int) -> Expr:
    assert isinstance(span.type, INTERVALS)
    rest = f"{{0}} % {unit_of(span.type, field - 1)}" if field else "{0}"
    if field == T.DayTimeIntervalType.SECOND:
        return as_seconds(sql(rest, LONG, span), _SECONDS)
    type_ = BYTE if field else INT
    return sql(f"CAST({rest} // {unit_of(span.type, field)} AS {to_duckdb(type_)})", type_, span)


@function("make_date", 3)
def _make_date(call: Invocation) -> Expr:
    return kernel("make_date", DATE, *(expect(call, index, INT) for index in range(3)))


@function("make_timestamp_ntz try_make_timestamp_ntz", 6)
@function("make_timestamp make_timestamp_ltz try_make_timestamp_ltz", 6, 7)
@function("try_make_timestamp", 6, 7, label="{name}({0}, {1}, {2}, {3}, {4}, {5})")
def _make_timestamp(call: Invocation) -> Expr:
    trying = call.name.startswith("try_")
    fields = [*(expect(call, index, INT) for index in range(5)), expect(call, 5, T.DecimalType(16, 6))]
    wall = kernel("make_wall_time", TIMESTAMP_NTZ, *fields, trying=trying)
    if call.name.endswith("_ntz"):
        return wall
    if len(call.args) == 6:
        return converted(call.context, wall, TIMESTAMP)
    return instant(expect(call, 6, STRING), wall)


_ZERO = integer(0)
_NO_SECONDS = literal(Decimal("0.000000"), T.DecimalType(18, 6))


def _amounts(call: Invocation) -> list[Expr]:
    """Integers, and last the seconds as microseconds."""
    last = len(call.args) - 1
    micros = sql("CAST({0} * 1000000::HUGEINT AS BIGINT)", LONG, expect(call, last, _NO_SECONDS.type))
    return [*(expect(call, index, INT) for index in range(last)), micros]


@with_defaults("make_ym_interval", 0, _ZERO, _ZERO)
def _make_months(call: Invocation) -> Expr:
    return interval_from(
        "CAST({0} AS BIGINT) * 12 + {1}",
        T.YearMonthIntervalType(),
        expect(call, 0, INT),
        expect(call, 1, INT),
    )


@with_defaults("make_dt_interval", 0, *[_ZERO] * 3, _NO_SECONDS)
def _make_duration(call: Invocation) -> Expr:
    template = f"CAST({{0}} AS HUGEINT) * {DAY} + {{1}} * {HOUR} + CAST({{2}} AS BIGINT) * {MINUTE} + {{3}}"
    return interval_from(template, DAY_TIME, *_amounts(call))


@with_defaults("make_interval", 0, *[_ZERO] * 6, _NO_SECONDS)
def _make_calendar_interval(call: Invocation) -> Expr:
    micros = f"{{4}} * {HOUR} + CAST({{5}} AS BIGINT) * {MINUTE} + {{6}}"
    template = f"to_months({{0}} * 12 + {{1}}) + to_days({{2}} * 7 + {{3}}) + to_microseconds({micros})"
    return sql(template, CALENDAR, *_amounts(call))


limit("make_interval", "The result can be added to a date or a timestamp. It cannot be a column of its own.")
