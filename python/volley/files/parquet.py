"""Parquet, through pyarrow's reader of single files."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from volley.files import layout
from volley.files.formats import BATCH_BYTES, FormatReader
from volley.files.hints import Comparison, Range, excludes
from volley.files.listing import DataFile
from volley.files.locations import Location, reading
from volley.files.parquet_writer import SPARK_SCHEMA
from volley.files.parquet_writer import Writer as Writer
from volley.files.settings import FileSettings, Options

_MOST_ROWS = 1 << 17
_TRIAL_ROWS = 128  # the footer does not tell how far a dictionary of long strings expands
_THREADS_FROM_BYTES = 1 << 20
_SMALL_FILE_BYTES = 1 << 18


class ParquetFile:
    """One open file. Its columns go by their position at the top level."""

    def __init__(self, source: pa.NativeFile, is_near: bool) -> None:
        self._reader = pq.ParquetReader()
        # Page by page is as fast as a memory map, holds no row group whole, and survives a truncation.
        self._reader.open(
            source,
            buffer_size=1 << 16 if is_near and not isinstance(source, pa.BufferReader) else 0,
            pre_buffer=not is_near,
            coerce_int96_timestamp_unit="us",
            binary_type=pa.large_binary(),
            list_type=pa.LargeListType,
            page_checksum_verification=True,
        )
        self._is_near = is_near
        self.metadata: pq.FileMetaData = self._reader.metadata
        self.schema: pa.Schema = self._reader.schema_arrow

    def session_schema(self) -> pa.Schema:
        leaves = self.metadata.schema
        instants = (leaves.column(leaf).physical_type == "INT96" for leaf in range(len(leaves)))
        spark = json.loads((self.metadata.metadata or {}).get(SPARK_SCHEMA, '{"fields": []}'))
        intervals = {each["name"] for each in spark["fields"] if str(each["type"]).startswith("interval")}
        fields = [(field.name, layout.session_type(field.type, instants)) for field in self.schema]
        return pa.schema(
            (name, pa.duration("us") if name in intervals and kind == pa.int64() else kind)
            for name, kind in fields
        )

    def own_schema(self) -> pa.Schema:
        """The types that pyarrow gives, except where only Spark's tell what a column means."""
        return pa.schema(
            (own.name, own.type if layout.session_type(own.type) == spark.type else spark.type)
            for own, spark in zip(self.schema, self.session_schema(), strict=True)
        )

    def leaves(self, columns: Sequence[int]) -> list[int]:
        if (
            not any(map(pa.types.is_nested, self.schema.types))
            and len(self.schema) == self.metadata.num_columns
        ):
            return list(columns)
        by_name: dict[str, list[int]] = {}
        for leaf, path in enumerate(self._reader.column_paths):
            by_name.setdefault(path[0], []).append(leaf)
        return [leaf for column in columns for leaf in by_name[self.schema.field(column).name]]

    def row_groups(self, hints: Sequence[tuple[int, Comparison]]) -> list[int]:
        """Those that may hold a match. Each hint comes with the position of its column in this file."""
        groups = list(range(self.metadata.num_row_groups))
        for column, hint in hints:
            kind = self.schema.field(column).type
            if not pa.types.is_nested(kind):
                leaf = self.leaves([column])[0]
                groups = [group for group in groups if not excludes(hint, self._range(group, leaf, kind))]
        return groups

    def _range(self, group: int, leaf: int, kind: pa.DataType) -> Range:
        chunk = self.metadata.row_group(group).column(leaf)
        stats = chunk.statistics
        if stats is None or chunk.physical_type in ("INT96", "FIXED_LEN_BYTE_ARRAY"):
            return Range(kind, None, None, True, True)
        nulls = stats.null_count if stats.has_null_count else None
        low, high = (stats.min_raw, stats.max_raw) if stats.has_min_max else (None, None)
        # Only these change their layout and keep their raw values.
        if pa.types.is_string(kind) or (pa.types.is_timestamp(kind) and kind.unit == "us"):
            kind = layout.session_type(kind)
        return Range(kind, low, high, nulls != 0, nulls != chunk.num_values)

    def batches(
        self, groups: Sequence[int], leaves: Sequence[int], *, is_fixed: bool, threads: bool
    ) -> Iterator[pa.RecordBatch]:
        rows = _batch_rows(8 * len(leaves)) if is_fixed else _TRIAL_ROWS
        # A remote reader buffers all the groups that it is asked for.
        for some in [groups] if self._is_near and groups else [[group] for group in groups]:
            for batch in self._reader.iter_batches(rows, some, leaves, use_threads=threads):
                if not is_fixed:
                    rows = _batch_rows(batch.get_total_buffer_size() // batch.num_rows)
                    self._reader.set_batch_size(rows)
                yield batch


def _batch_rows(row_bytes: int) -> int:
    rows = min(_MOST_ROWS, BATCH_BYTES // max(row_bytes, 1))
    return rows - rows % 1024 or max(rows, 1)


@contextmanager
def open_parquet(location: Location) -> Iterator[ParquetFile]:
    with reading(location), location.filesystem.open_input_file(location.path) as source:
        if source.size() < _SMALL_FILE_BYTES:  # one read, instead of one for each column
            yield ParquetFile(pa.BufferReader(source.read_buffer()), is_near=True)
        else:
            yield ParquetFile(source, is_near=location.is_local)


class Reader(FormatReader):
    _last: _Projection | None = None

    def __init__(self, options: Options, settings: FileSettings) -> None:
        self._merge = options.flag("mergeSchema", settings.flag("spark.sql.parquet.mergeSchema", False))
        options.get("header", "inferSchema", "compression")  # often passed by habit; they mean nothing here

    def infer_schema(self, files: Sequence[DataFile]) -> pa.Schema:
        merged = pa.schema([])
        for file in files if self._merge else files[:1]:
            with open_parquet(file.location) as parquet:
                self.check(file, parquet)
                merged = pa.unify_schemas([merged, parquet.session_schema()])
        return merged

    def row_count(self, file: DataFile) -> int:
        with open_parquet(file.location) as parquet:
            return int(parquet.metadata.num_rows)

    def read(
        self, file: DataFile, schema: pa.Schema, columns: Sequence[int], hints: Sequence[Comparison]
    ) -> Iterator[pa.RecordBatch]:
        with open_parquet(file.location) as parquet:
            projection = self._last
            if projection is None or not projection.serves(parquet, schema, columns):
                self.check(file, parquet)
                projection = self._last = _Projection(parquet, schema, columns, file.location)
            groups = file.row_groups
            if groups is None:
                located = [(projection.position_of(hint.column), hint) for hint in hints]
                groups = parquet.row_groups(
                    [(column, hint) for column, hint in located if column is not None]
                )
            yield from projection.read(parquet, groups, threads=file.size >= _THREADS_FROM_BYTES)

    def check(self, file: DataFile, parquet: ParquetFile) -> None:
        layout.check_distinct(parquet.schema.names, file.location)


class _Projection:
    """From the columns of a file to those wanted. Working it out costs as much as reading a small file."""

    def __init__(
        self, parquet: ParquetFile, schema: pa.Schema, columns: Sequence[int], place: Location
    ) -> None:
        self._found, self._schema, self._columns = parquet.schema, schema, columns
        self._wanted = pa.schema([schema.field(column) for column in columns])
        positions = layout.positions_in(self._found, self._wanted, place)
        present = sorted({position for position in positions if position is not None})
        places = {position: place for place, position in enumerate(present)}
        fields = pa.schema([self._found.field(position) for position in present])
        self._picks = [None if position is None else places[position] for position in positions]
        self._leaves = parquet.leaves(present)
        self._is_fixed = all(map(pa.types.is_primitive, fields.types))
        self._is_exact = fields == self._wanted

    def serves(self, parquet: ParquetFile, schema: pa.Schema, columns: Sequence[int]) -> bool:
        return schema is self._schema and columns == self._columns and parquet.schema == self._found

    def position_of(self, column: int) -> int | None:
        return layout.position_of(self._schema.field(column).name, self._found.names)

    def read(self, parquet: ParquetFile, groups: Sequence[int], *, threads: bool) -> Iterator[pa.RecordBatch]:
        batches = parquet.batches(groups, self._leaves, is_fixed=self._is_fixed, threads=threads)
        return batches if self._is_exact else map(self._conformed, batches)

    def _conformed(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        arrays = [
            pa.nulls(batch.num_rows, kind) if pick is None else layout.conform(batch.column(pick), kind)
            for pick, kind in zip(self._picks, self._wanted.types, strict=True)
        ]
        return layout.batch_of(arrays, self._wanted, batch.num_rows)
