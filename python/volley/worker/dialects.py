"""How each family of function sees single values."""

from __future__ import annotations

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from volley._native import values
from volley.worker.job import Job
from volley.zones import zone_named

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_FIRST_SECOND = datetime(1, 1, 3, tzinfo=UTC).timestamp()
_LAST_SECOND = datetime(9999, 12, 29, tzinfo=UTC).timestamp()


def _offsets_in(time_zone: str) -> Callable[[int], int] | None:
    zone = zone_named(time_zone)

    def offset_at(second: int) -> int:
        instant = _EPOCH + timedelta(seconds=min(max(second, _FIRST_SECOND), _LAST_SECOND))
        return (instant.astimezone(zone).utcoffset() or timedelta()) // timedelta(seconds=1)

    return None if zone is UTC else offset_at


def row_dialect(job: Job, *, use_arrow: bool = False) -> values.Dialect:
    bytearrays = not job.flag("spark.sql.execution.pyspark.binaryAsBytes", default=True)
    return _row_dialect(values.ARROW_ROWS if use_arrow else values.PICKLED_ROWS, job.time_zone, bytearrays)


# A dialect remembers its zone's offsets, so it is worth keeping between jobs.
@lru_cache(maxsize=8)
def _row_dialect(style: int, time_zone: str, bytearrays: bool) -> values.Dialect:
    from pyspark.sql.types import Row

    return values.Dialect(style, _offsets_in(time_zone), row=Row, bytearrays=bytearrays)


@lru_cache(maxsize=8)
def pandas_dialect(time_zone: str) -> values.Dialect:
    from pandas import Timedelta, Timestamp

    return values.Dialect(values.PANDAS, _offsets_in(time_zone), timestamp=Timestamp, timedelta=Timedelta)
