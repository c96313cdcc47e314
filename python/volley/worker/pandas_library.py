"""pandas functions: the Series and frames that Spark gives them, and what they may return."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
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
from volley.worker.results import ColumnResults, FrameResults

try:
    from pandas.api.internals import create_dataframe_from_blocks
except ImportError:  # before pandas 3
    create_dataframe_from_blocks = None

# groupby cuts a group in 7 to 12 µs; the constructors take 12 to 16 µs for a Series, and up to 110 µs for a
# frame. It earns back its set-up from this many groups, if they are small enough to copy twice.
_MANY_SERIES, _MANY_FRAMES, _SMALL_GROUP = 100, 10, 1000

# Up to this many rows, boxing a whole frame (9 µs, and 40 ns a value) beats taking its Series (18 µs each).
_FEW_ROWS = 400


def _range_index(length: int) -> pd.RangeIndex:
    return pd.RangeIndex.from_range(range(length))


def _is_time(kind: pa.DataType) -> bool:
    return bool(types.is_timestamp(kind) or types.is_duration(kind))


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

    def series(self, name: str, start: int, count: int) -> pd.Series:
        values = self.values(self.dtype(start, count), start, count)
        dtype = object if values.dtype == object else None  # or pandas would look for a better one
        return pd.Series(values, _range_index(count), dtype, name, copy=False)

    def key(self, row: int) -> Any:
        dtype = self.column.dtype(row, 1)
        if dtype.kind in "ifb":
            return self.values(dtype, row, 1)[0]
        value = self.column[row]
        return pd.NaT if value is None and dtype.kind in "mM" else value


def _frame(sources: Sequence[_Source], labels: pd.Index, start: int, count: int) -> pd.DataFrame:
    positions_of = defaultdict(list)
    for position, source in enumerate(sources):
        positions_of[source.dtype(start, count)].append(position)
    blocks = []
    for dtype, positions in positions_of.items():
        if isinstance(dtype, np.dtype):
            matrix = np.empty((len(positions), count), dtype)
            for line, position in enumerate(positions):
                sources[position].column.fill(matrix[line], start)
            blocks.append((matrix, np.array(positions)))
        else:
            blocks += [(sources[at].values(dtype, start, count), np.array([at])) for at in positions]
    build = create_dataframe_from_blocks or _frame_from_blocks
    return build(blocks, _range_index(count), labels.view())


def _frame_from_blocks(blocks: list[tuple[Any, Any]], index: pd.Index, labels: pd.Index) -> pd.DataFrame:
    if len(blocks) == 1 and blocks[0][0].ndim == 2:
        return pd.DataFrame(blocks[0][0].T, index, labels, copy=False)
    columns = dict.fromkeys(range(len(labels)))
    for values, positions in blocks:
        columns.update(zip(positions.tolist(), values if values.ndim == 2 else [values], strict=True))
    # The copy joins columns into blocks. Past 100 blocks, pandas would warn of each column added.
    frame = pd.DataFrame(columns, index, copy=len(columns) > 50)
    frame.columns = labels
    return frame


def _cut(
    build: Callable[[int, int], Any], sources: Sequence[_Source], starts: Sequence[int], many: int
) -> Iterator[Any]:
    count, rows = len(starts) - 1, starts[-1] - starts[0]
    if count < many or not 0 < rows <= count * _SMALL_GROUP or any(source.varies() for source in sources):
        yield from (build(start, end - start) for start, end in pairwise(starts))
        return
    lengths = np.diff(starts)
    whole = build(starts[0], rows)
    groups = iter(whole.groupby(np.repeat(np.arange(count), lengths), sort=False))
    for length in lengths.tolist():
        if length:
            _, group = next(groups)
            group.index = _range_index(length)
            yield group
        else:
            yield whole[:0].copy()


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
        self._boxes_cheaply = False

    def _source(self, array: pa.Array) -> _Source:
        return _Source(array, self.dialect, self._text_dtype)

    def argument(self, array: pa.Array, position: int) -> pd.Series | pd.DataFrame:
        if types.is_struct(array.type):
            sources = [self._source(field) for field in array.flatten()]
            return _frame(sources, self._labels(tuple(array.type.names)), 0, len(array))
        return self._source(array).series(f"_{position}", 0, len(array))

    def frame(self, batch: pa.RecordBatch) -> pd.DataFrame:
        return next(self.frame_groups(batch, (0, len(batch))))

    def column_groups(self, array: pa.Array, position: int, starts: Sequence[int]) -> Iterator[pd.Series]:
        source = self._source(array)
        return _cut(
            lambda start, count: source.series(f"_{position}", start, count), [source], starts, _MANY_SERIES
        )

    def frame_groups(self, batch: pa.RecordBatch, starts: Sequence[int]) -> Iterator[pd.DataFrame]:
        sources = [self._source(array) for array in batch.columns]
        labels = self._labels(tuple(batch.schema.names))
        return _cut(lambda start, count: _frame(sources, labels, start, count), sources, starts, _MANY_FRAMES)

    def key_reader(self, array: pa.Array) -> Callable[[int], Any]:
        return self._source(array).key

    def add_column(self, results: ColumnResults, returned: Any) -> None:
        if isinstance(returned, pd.Series):
            _add_series(results, returned)
        elif isinstance(returned, pd.DataFrame) and types.is_struct(results.declared.type):
            results.add_arrow(self._struct_of(returned, results.declared.type))
        elif isinstance(returned, list | tuple) or (isinstance(returned, np.ndarray) and returned.ndim):
            results.add_values(returned)
        elif isinstance(returned, pd.Index | pd.api.extensions.ExtensionArray):
            _add_series(results, pd.Series(returned))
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
            self._boxes_cheaply = not any(_is_time(column.declared.type) for column in results.columns)
            self._known_labels = labels
        if self._boxes_cheaply and len(returned.index) <= _FEW_ROWS:
            matrix = returned.to_numpy(object).T
            for column, position in zip(results.columns, self._positions, strict=True):
                column.add_values(matrix[position])
        else:
            columns = [series for _, series in returned.items()]
            for column, position in zip(results.columns, self._positions, strict=True):
                _add_series(column, columns[position])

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


def _add_series(results: ColumnResults, series: pd.Series) -> None:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        results.add_values(series.to_numpy())
    elif isinstance(dtype, pd.CategoricalDtype | pd.SparseDtype | pd.PeriodDtype | pd.IntervalDtype):
        results.add_values(series.to_numpy(object))
    else:
        results.add_arrow(pa.array(series))
