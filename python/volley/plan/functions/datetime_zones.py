"""Between instants, which DuckDB holds in UTC, and the wall times and dates of a zone."""

import functools
import importlib.resources
import zoneinfo
from datetime import timedelta
from pathlib import Path

from volley.plan.context import Context
from volley.plan.expressions import Expr, Literal
from volley.plan.functions.kernels import kernel
from volley.plan.functions.table import sql, text
from volley.plan.types import DATE, TIMESTAMP, TIMESTAMP_NTZ
from volley.zones import zone_named

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR


@functools.cache
def zone_database() -> str:
    """The time zone database that Python uses, so that a UDF and a function agree."""
    found = next((path for path in zoneinfo.TZPATH if Path(path, "UTC").exists()), None)
    return found or str(importlib.resources.files("tzdata") / "zoneinfo")


def zone_folder() -> Expr:
    return text(zone_database())


def session_zone(context: Context) -> Expr:
    return text(context.time_zone)


def fixed_offset(zone: Expr) -> int | None:
    """Microseconds ahead of UTC, for a zone that is known to have one offset for all time."""
    if not isinstance(zone, Literal) or zone.value is None:
        return None
    try:
        offset = zone_named(zone.value).utcoffset(None)
    except (KeyError, ValueError, OSError):
        return None
    return None if offset is None else offset // timedelta(microseconds=1)


def _shift(micros: int) -> str:
    return f"{{0}} + to_microseconds({micros})" if micros else "{0}"


def wall_time(zone: Expr, value: Expr) -> Expr:
    """What a clock in `zone` shows at a timestamp. A date or a wall time is taken as it is."""
    if value.type == TIMESTAMP_NTZ:
        return value
    if value.type == DATE:
        return sql("CAST({0} AS TIMESTAMP)", TIMESTAMP_NTZ, value)
    if (offset := fixed_offset(zone)) is not None:
        return sql(_shift(offset), TIMESTAMP_NTZ, value)
    return kernel("wall_time", TIMESTAMP_NTZ, value, zone, zone_folder())


def instant(zone: Expr, value: Expr, *near: Expr) -> Expr:
    """When a clock in `zone` shows a wall time, or a date begins.

    A time that is skipped moves later. One that occurs twice is the first, or the one on the side of `near`.
    """
    if value.type == TIMESTAMP:
        return value
    wall = wall_time(zone, value)
    if (offset := fixed_offset(zone)) is not None:
        return sql(_shift(-offset), TIMESTAMP, wall)
    return kernel("instant", TIMESTAMP, wall, zone, zone_folder(), *near)


def on_the_clock(context: Context, time: Expr, template: str, *args: Expr) -> Expr:
    """Changes a timestamp's wall time, which is {0} in `template`."""
    zone = session_zone(context)
    changed = sql(template, TIMESTAMP_NTZ, wall_time(zone, time), *args)
    return instant(zone, changed, time) if time.type == TIMESTAMP else changed


def floor_of(micros: str, unit: int) -> str:
    """DuckDB's division rounds towards zero."""
    return f"({micros} // {unit} - CAST({micros} % {unit} < 0 AS BIGINT))"
