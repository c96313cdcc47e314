"""Constants, under the names that Spark gives their columns."""

import datetime
from typing import Any

import numpy as np
from pyspark.sql import types as T
from pyspark.sql.types import DataType

from volley._native.files import java_text
from volley.plan.expressions import Literal
from volley.plan.types import BOOLEAN, INT, LONG, NULL
from volley.zones import zone_named

_MICROS_IN = (86_400_000_000, 3_600_000_000, 60_000_000, 1_000_000)  # a day, an hour, a minute, a second


def literal(value: Any, type_: DataType, time_zone: str = "UTC") -> Literal:
    """The zone matters only to the name of a timestamp."""
    if value is not None and isinstance(type_, T.FloatType):
        with np.errstate(over="ignore"):
            value = float(np.float32(value))
    return Literal(value=value, type=type_, name="NULL" if value is None else _name(value, type_, time_zone))


def integer(value: int) -> Literal:
    return literal(value, INT if -(2**31) <= value < 2**31 else LONG)


def null(type_: DataType = NULL) -> Literal:
    return literal(None, type_)


def _name(value: Any, type_: DataType, time_zone: str) -> str:
    match type_:
        case T.BooleanType():
            return "true" if value else "false"
        case T.FloatType() | T.DoubleType():
            return java_text(value, isinstance(type_, T.FloatType))
        case T.BinaryType():
            return f"X'{value.hex().upper()}'"
        case T.DateType():
            return f"DATE '{np.datetime64(value, 'D')}'"
        case T.TimestampType():
            return f"TIMESTAMP '{_clock_text(value + _offset(value, time_zone))}'"
        case T.TimestampNTZType():
            return f"TIMESTAMP_NTZ '{_clock_text(value)}'"
        case T.DayTimeIntervalType() | T.YearMonthIntervalType():
            fields = type_.simpleString().upper().removeprefix("INTERVAL ")
            return f"INTERVAL '{'-' if value < 0 else ''}{_interval_text(abs(value), type_)}' {fields}"
    return str(value)


def _offset(micros: int, time_zone: str) -> int:
    try:
        offset = datetime.datetime.fromtimestamp(micros // 1_000_000, zone_named(time_zone)).utcoffset()
    except (ValueError, OverflowError):
        return 0
    return offset // datetime.timedelta(microseconds=1) if offset else 0


def _clock_text(micros: int) -> str:
    return str(np.datetime64(micros, "us")).replace("T", " ").rstrip("0").rstrip(".")


def _interval_text(size: int, type_: T.DayTimeIntervalType | T.YearMonthIntervalType) -> str:
    start, end = type_.startField, type_.endField
    if isinstance(type_, T.YearMonthIntervalType):
        return f"{size // 12}-{size % 12}" if start != end else str(size if start else size // 12)
    text = ""
    for unit in range(start, end + 1):
        count, size = divmod(size, _MICROS_IN[unit])
        text += ("" if unit == start else " " if unit == 1 else ":") + (f"{count:02}" if unit else str(count))
    return text + (f".{size:06}".rstrip("0") if size and end == type_.SECOND else "")


TRUE = literal(True, BOOLEAN)
FALSE = literal(False, BOOLEAN)
