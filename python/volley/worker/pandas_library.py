"""pandas functions: the Series and frames that Spark gives them, and what they may return."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import types

from volley._native.values import Column, Dialect
from volley.worker.dialects import pandas_dialect
from volley.worker.job import Job
from volley.worker.library import Library, wrong_kind
from volley.worker.pandas_objects import (
    Block,
    array_of_column,
    array_of_series,
    block_of,
    forget_accessors,
    frame_of,
    rows_of,
    series_of,
    series_of_groups,
    slice_of,
)
from volley.worker.results import ColumnResults, FrameResults


class _Source:
    """One column of a task."""

    def __init__(self, array: pa.Array, dialect: Dialect, text_dtype: Any) -> None:
        self._array = array
        self._type = array.type
        self._text_dtype = text_dtype if types.is_large_string(self._type) else None
        self.column = Column(array, dialect)

    def varies(self) -> bool:
        """Whether some groups may have another dtype than the whole."""
        return bool(self._array.null_count and (types.is_integer(self._type) or types.is_boolean(self._type)))

    def dtype(self, start: int, count: int) -> Any:
        dtype = self._text_dtype or self.column.dtype(start, count)
        return pd.Int64Dtype() if dtype.kind == "O" and types.is_int64(self._type) else dtype

    def values(self, dtype: Any, start: int, count: int) -> Any:
        if isinstance(dtype, np.dtype):
            return self.column.fill(np.empty(count, dtype), start)
        return dtype.__from_arrow__(self._array.slice(start, count))

    def rows(self, start: int, count: int) -> Any:
        return self.values(self.dtype(start, count), start, count)

    def key(self, row: int) -> Any:
        dtype = self.column.dtype(row, 1)
        if dtype.kind in "ifb":
            return self.values(dtype, row, 1)[0]
        value = self.column[row]
        return pd.NaT if value is None and dtype.kind in "mM" else value


def _blocks(sources: Sequence[_Source], start: int, count: int) -> list[Block]:
    positions_of = defaultdict(list)
    for position, source in enumerate(sources):
        positions_of[source.dtype(start, count)].append(position)
    blocks = []
    for dtype, positions in positions_of.items():
        if isinstance(dtype, np.dtype):
            matrix = np.empty((len(positions), count), dtype)
            for line, position in enumerate(positions):
                sources[position].column.fill(matrix[line], start)
            blocks.append(block_of(matrix, positions))
        else:
            blocks += [block_of(sources[at].values(dtype, start, count), [at]) for at in positions]
    return blocks


def _frames(sources: Sequence[_Source], labels: pd.Index, starts: Sequence[int]) -> Iterator[pd.DataFrame]:
    """Groups are converted all at once, unless their dtypes may differ."""
    whole = None if any(source.varies() for source in sources) else _blocks(sources, 0, starts[-1])
    for start, end in pairwise(starts):
        blocks = (
            [rows_of(block, start, end) for block in whole] if whole else _blocks(sources, start, end - start)
        )
        yield frame_of(blocks, labels, end - start)


def _series(source: _Source, name: str, starts: Sequence[int]) -> Iterator[pd.Series]:
    if source.varies():
        return (series_of(source.rows(start, end - start), name) for start, end in pairwise(starts))
    return series_of_groups(source.rows(0, starts[-1]), name, starts)


class PandasLibrary(Library):
    def __init__(self, job: Job) -> None:
        self.dialect = pandas_dialect(job.time_zone)
        self._labels = cache(pd.Index)
        text_dtype = pd.Index([""]).dtype
        self._text_dtype = None if isinstance(text_dtype, np.dtype) else text_dtype
        self._by_name = job.flag(
            "spark.sql.legacy.execution.pandas.groupedMap.assignColumnsByName", default=True
        )
        # What the last frame's labels came to, since nearly every frame has the same ones.
        self._known_labels: pd.Index | None = None
        self._positions: Sequence[int] = ()

    def _source(self, array: pa.Array) -> _Source:
        return _Source(array, self.dialect, self._text_dtype)

    def argument(self, array: pa.Array, position: int) -> pd.Series | pd.DataFrame:
        if types.is_struct(array.type):
            sources = [self._source(field) for field in array.flatten()]
            return frame_of(
                _blocks(sources, 0, len(array)), self._labels(tuple(array.type.names)), len(array)
            )
        return series_of(self._source(array).rows(0, len(array)), f"_{position}")

    def let_go(self, argument: pd.Series | pd.DataFrame) -> None:
        forget_accessors(argument)

    def frame(self, batch: pa.RecordBatch) -> pd.DataFrame:
        return next(self.frame_groups(batch, (0, len(batch))))

    def column_groups(self, array: pa.Array, position: int, starts: Sequence[int]) -> Iterator[pd.Series]:
        return _series(self._source(array), f"_{position}", starts)

    def frame_groups(self, batch: pa.RecordBatch, starts: Sequence[int]) -> Iterator[pd.DataFrame]:
        sources = [self._source(array) for array in batch.columns]
        return _frames(sources, self._labels(tuple(batch.schema.names)), starts)

    def windows(self, group: pa.Array, position: int, frames: Iterator[slice]) -> Iterator[pd.Series]:
        source, name = self._source(group), f"_{position}"
        if not types.is_nested(group.type):
            return map(partial(slice_of, series_of(source.rows(0, len(group)), name)), frames)
        # These cells can be changed too, so each window gets its own.
        places = (range(len(group))[rows] for rows in frames)
        return (series_of(source.rows(rows.start, len(rows)), name, rows.start) for rows in places)

    def key_reader(self, array: pa.Array) -> Callable[[int], Any]:
        return self._source(array).key

    def add_column(self, results: ColumnResults, returned: Any) -> None:
        if isinstance(returned, pd.Series):
            _add_array(results, array_of_series(returned))
        elif isinstance(returned, pd.DataFrame) and types.is_struct(results.declared.type):
            results.add_arrow(self._struct_of(returned, results.declared.type))
        elif isinstance(returned, list | tuple) or (isinstance(returned, np.ndarray) and returned.ndim):
            results.add_values(returned)
        elif isinstance(returned, pd.Index | pd.api.extensions.ExtensionArray):
            _add_array(results, array_of_series(pd.Series(returned)))
        elif isinstance(returned, pa.Array | pa.ChunkedArray):
            results.add_arrow(returned)
        else:
            struct = types.is_struct(results.declared.type)
            raise wrong_kind(returned, "a pandas.DataFrame" if struct else "a pandas.Series")

    def _struct_of(self, frame: pd.DataFrame, declared: pa.StructType) -> pa.StructArray:
        if not declared.num_fields:
            return pa.repeat(pa.scalar({}, declared), len(frame))
        fields = FrameResults(declared, self.dialect)
        self.add_frame(fields, frame, grouped=False)
        return fields.finish().to_struct_array()

    def add_frame(self, results: FrameResults, returned: Any, *, grouped: bool) -> None:
        if not isinstance(returned, pd.DataFrame):
            raise wrong_kind(returned, "a pandas.DataFrame")
        labels = returned.columns
        if not labels.is_(self._known_labels):
            if not len(labels) and not len(returned):
                return
            self._positions = self._find_columns(results, list(labels), grouped)
            self._known_labels = labels
        for column, position in zip(results.columns, self._positions, strict=True):
            _add_array(column, array_of_column(returned, position))

    def _find_columns(self, results: FrameResults, labels: list[Any], grouped: bool) -> Sequence[int]:
        """Outside a group, Spark lets a frame have columns to spare."""
        if not (self._by_name and any(isinstance(label, str) for label in labels)):
            return results.positions_in_order(
                len(labels) if grouped else min(len(labels), len(results.names))
            )
        if grouped:
            return results.positions_by_name(labels)
        declared = set(results.names)
        wanted = [position for position, label in enumerate(labels) if label in declared]
        if len(wanted) < len(declared):
            return results.positions_by_name(labels)  # which says what is amiss
        return [wanted[at] for at in results.positions_by_name([labels[position] for position in wanted])]


def _add_array(results: ColumnResults, array: Any) -> None:
    if isinstance(array.dtype, np.dtype):
        results.add_values(np.asarray(array))
    elif isinstance(array.dtype, pd.CategoricalDtype | pd.SparseDtype | pd.PeriodDtype | pd.IntervalDtype):
        results.add_values(np.asarray(array, dtype=object))
    else:
        results.add_arrow(pa.array(series_of(array, "")))
