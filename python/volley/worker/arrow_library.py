"""Arrow functions: the layouts that Spark shows them, and what they may return."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timezone
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

from volley._native import values
from volley.worker.job import Job
from volley.worker.library import Library, wrong_kind
from volley.worker.results import ColumnResults, FrameResults
from volley.zones import zone_named

_MOST_BYTES = 2**31 - 1  # under 32-bit offsets


@lru_cache(maxsize=1024)
def _spark_layout(kind: pa.DataType, zone: str, large_strings: bool) -> pa.DataType:
    def of(field: pa.Field) -> pa.Field:
        return pa.field(field.name, _spark_layout(field.type, zone, large_strings), field.nullable)

    if types.is_large_string(kind) and not large_strings:
        return pa.string()
    if types.is_large_binary(kind) and not large_strings:
        return pa.binary()
    if types.is_timestamp(kind) and kind.tz:
        return pa.timestamp("us", zone)
    if types.is_large_list(kind):
        return pa.list_(of(kind.value_field).with_name("element"))
    if types.is_map(kind):
        return pa.map_(of(kind.key_field), of(kind.item_field))
    if types.is_struct(kind):
        return pa.struct(map(of, kind))
    return kind


def _has_void_field(kind: pa.DataType) -> bool:
    fields = (kind.field(position).type for position in range(kind.num_fields))
    return any(types.is_null(field) or _has_void_field(field) for field in fields)


def _arrow_zone(name: str) -> str:
    zone = zone_named(name)
    if isinstance(zone, timezone) and zone is not UTC:
        return datetime(2000, 1, 1, tzinfo=zone).isoformat()[19:25]
    return str(zone)


class ArrowLibrary(Library):
    def __init__(self, job: Job) -> None:
        self.dialect = values.Dialect(values.ARROW)
        self._zone = _arrow_zone(job.time_zone)
        self._large_strings = job.flag("spark.sql.execution.arrow.useLargeVarTypes", default=False)

    def _shown(self, array: pa.Array) -> pa.Array:
        layout = _spark_layout(array.type, self._zone, self._large_strings)
        if layout == array.type:
            return array
        if _has_void_field(layout):  # pyarrow's cast gives such a field the wrong length
            return pa.array(array.to_pylist(), layout)
        if array.get_total_buffer_size() <= _MOST_BYTES:
            return array.cast(layout)
        if array.nbytes <= _MOST_BYTES:
            return pa.concat_arrays([array]).cast(layout)  # the copy's offsets start from zero
        return array.cast(_spark_layout(array.type, self._zone, True))

    def argument(self, array: pa.Array, position: int) -> pa.Array:
        return self._shown(array)

    def let_go(self, argument: pa.Array) -> None:
        """An array is in no cycle."""

    def frame(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        arrays = [self._shown(array) for array in batch.columns]
        fields = [field.with_type(array.type) for field, array in zip(batch.schema, arrays, strict=True)]
        return pa.RecordBatch.from_arrays(arrays, schema=pa.schema(fields)) if arrays else batch

    def column_groups(self, array: pa.Array, position: int, starts: Sequence[int]) -> Iterator[pa.Array]:
        return _cut(self._shown(array), starts)

    def frame_groups(self, batch: pa.RecordBatch, starts: Sequence[int]) -> Iterator[pa.Table]:
        return _cut(pa.Table.from_batches([self.frame(batch)]), starts)

    def windows(self, group: pa.Array, position: int, frames: Iterator[slice]) -> Iterator[pa.Array]:
        return map(self._shown(group).__getitem__, frames)

    def key_reader(self, array: pa.Array) -> Callable[[int], Any]:
        reader: Callable[[int], Any] = self._shown(array).__getitem__
        return reader

    def add_column(self, results: ColumnResults, returned: Any) -> None:
        if isinstance(returned, pa.Array | pa.ChunkedArray):
            results.add_arrow(returned)
        elif isinstance(returned, np.ndarray) and returned.ndim:
            results.add_values(returned)
        else:
            raise wrong_kind(returned, "a pyarrow.Array")

    def add_frame(self, results: FrameResults, returned: Any, *, grouped: bool) -> None:
        if not isinstance(returned, pa.Table | pa.RecordBatch):
            raise wrong_kind(returned, "a pyarrow.Table or RecordBatch")
        labels = returned.schema.names
        if not labels and not len(returned):
            return
        if grouped or sorted(labels) == sorted(results.names):
            positions = results.positions_by_name(labels)
        else:
            positions = results.positions_in_order(len(labels))
        arrays = returned.columns
        for column, position in zip(results.columns, positions, strict=True):
            column.add_arrow(arrays[position])


def _cut(whole: pa.Array | pa.Table, starts: Sequence[int]) -> Iterator[Any]:
    return (whole.slice(start, end - start) for start, end in pairwise(starts))
