"""Windows of time, to group by."""

from pyspark.errors import ParseException
from pyspark.sql import types as T

from volley.plan.errors import invalid
from volley.plan.expressions import Expr
from volley.plan.functions.coercion import expect
from volley.plan.functions.datetime_conversions import fixed_text
from volley.plan.functions.generators import rows_of
from volley.plan.functions.nested import make_struct
from volley.plan.functions.table import Invocation, function, sql
from volley.plan.functions.templates import fields_of, transformed
from volley.plan.types import LONG, STRING, TIMESTAMP, TIMESTAMP_NTZ


def _duration(call: Invocation, index: int) -> int:
    """Microseconds."""
    from volley.plan.sql.literals import interval  # it brings the SQL parser with it

    if call.args[index].type != STRING:
        raise call.mismatch(index, "text such as '10 minutes'")
    words = fixed_text(call, index) or ""
    try:
        span = interval(words.lower().strip().removeprefix("interval").split())
    except ParseException:
        raise invalid("CANNOT_PARSE_INTERVAL", f"'{words}' is no length of time.") from None
    if not isinstance(span.type, T.DayTimeIntervalType):
        raise invalid("CANNOT_PARSE_INTERVAL", f"A window is measured in weeks or less, not as '{words}'.")
    return int(span.value)


@function("window", 2, 4, label="window")
def _window(call: Invocation) -> Expr:
    time, length = expect(call, 0, TIMESTAMP, TIMESTAMP_NTZ), _duration(call, 1)
    slide = _duration(call, 2) if len(call.args) > 2 else length
    origin = _duration(call, 3) if len(call.args) > 3 else 0
    if not abs(origin) < slide <= length:
        raise invalid(
            "DATATYPE_MISMATCH.PARAMETER_CONSTRAINT_VIOLATION",
            "A window's slide must be longer than its start time, and no longer than its duration.",
        )

    def window_from(start: Expr) -> Expr:
        ends = [sql(f"make_timestamp({{0}} + {n})", time.type, start, nullable=True) for n in (0, length)]
        return make_struct(("start", "end"), ends)

    micros = sql("epoch_us({0})", LONG, time)
    latest = sql(f"{{0}} - (({{0}} - ({origin})) % {slide} + {slide}) % {slide}", LONG, micros)
    if slide == length and not time.nullable:
        return window_from(latest)
    # A row goes to each window that holds it, and so a row with no time goes to none.
    starts = sql(f"range({{0}}, {{1}} - {length}, -{slide})", T.ArrayType(LONG, False), latest, micros)
    rows = rows_of(transformed(starts, lambda start: make_struct(["window"], [window_from(start)]))).named(
        "window"
    )
    return sql("{0}", window_from(latest).type, rows, nullable=slide < length)


@function("window_time", 1)
def _window_time(call: Invocation) -> Expr:
    window = call.args[0]
    if not isinstance(window.type, T.StructType) or window.type.names != ["start", "end"]:
        raise call.mismatch(0, "the result of window()")
    end = fields_of(window)[1]
    return sql("{0} - to_microseconds(1)", end.type, end, nullable=True)
