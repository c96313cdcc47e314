"""One Parquet file, as pyarrow reads it: its schema, its statistics and its batches."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from volley._native.files import expand_dictionary
from volley.files import layout
from volley.files.arrays import TEXT
from volley.files.hints import Comparison, Range, excludes
from volley.files.locations import Location, reading
from volley.files.parquet_writer import SPARK_SCHEMA

_MOST_ROWS = 1 << 17
_TRIAL_ROWS = 128  # the footer does not tell how far a dictionary of long strings expands
_SMALL_FILE_BYTES = 1 << 19
_FOOTER_READ_BYTES = 1 << 16  # pyarrow reads as much in any case
_EXPANDED_FROM_ROWS = 1 << 14
_ARROW_SCHEMA = b"ARROW:schema"
_LARGE_BINARY = pa.large_binary()


class ParquetFile:
    """One open file, which closes with its last reference. Its columns go by their place at the top level."""

    def __init__(
        self, location: Location, known: ParquetFile | None = None, *, sparsely: bool = False
    ) -> None:
        """`known` lends its parsed footer, if this file has the very same bytes.

        A small file is read at once instead of column by column, unless it is to be read `sparsely`.
        """
        source = location.filesystem.open_input_file(location.path)
        size = source.size()
        is_whole = size < (_FOOTER_READ_BYTES if sparsely and location.is_local else _SMALL_FILE_BYTES)
        self.content: pa.Buffer | None = source.read_buffer(size) if is_whole else None
        self.is_near = self.content is not None or location.is_local
        if not (known and self.content is not None and self.content == known.content):
            known = None
        self._source = source if self.content is None else pa.BufferReader(self.content)
        self._is_paged = self.is_near and size >= _SMALL_FILE_BYTES
        self._reader = self._open(known and known.metadata, None)
        self.metadata: pq.FileMetaData = self._reader.metadata
        self._schema: pa.Schema | None = known and known.schema
        self._notes: dict[bytes, bytes] = self.metadata.metadata or {}
        self._batch_rows = _TRIAL_ROWS
        self._encoded: list[int] = []

    def _open(self, metadata: pq.FileMetaData | None, as_dictionaries: list[int] | None) -> pq.ParquetReader:
        reader = pq.ParquetReader()
        # Page by page is as fast as a memory map, holds no row group whole, and survives a truncation.
        reader.open(
            self._source,
            metadata=metadata,
            read_dictionary=as_dictionaries,
            buffer_size=1 << 14 if self._is_paged else 0,
            pre_buffer=not self.is_near,
            coerce_int96_timestamp_unit="us",
            binary_type=None if as_dictionaries else _LARGE_BINARY,  # pyarrow does not do both
            list_type=pa.LargeListType,
            page_checksum_verification=True,
        )
        return reader

    def prepare_strings(self, leaves: Mapping[int, int]) -> bool:
        """Arranges that C expands the repetitive ones among these columns of strings, by place in a batch.

        Says whether there are any. Then other strings may come with smaller offsets than `schema` has.
        """
        group = self.metadata.row_group(0) if leaves and self.metadata.num_row_groups else None
        if group is None or group.num_rows < _EXPANDED_FROM_ROWS:
            return False
        chunks = {place: group.column(leaf) for place, leaf in leaves.items()}
        # Indices take less than this, and strings that are written out take more.
        encoded = [
            place
            for place, chunk in chunks.items()
            if chunk.has_dictionary_page and chunk.total_uncompressed_size < 3 * chunk.num_values
        ]
        if not encoded:
            return False
        reader = self._open(self.metadata, [leaves[place] for place in encoded])
        # It would keep categoricals as dictionaries too, which it cannot nest and which may be huge.
        if layout.count_dictionaries(pa.struct(reader.schema_arrow)) > len(encoded):
            return False
        self._schema = self.schema
        self._reader, self._encoded = reader, encoded
        return True

    def _expanded(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        arrays = batch.columns
        for place in self._encoded:
            if pa.types.is_dictionary(arrays[place].type):
                arrays[place] = _strings(arrays[place])
        return pa.RecordBatch.from_arrays(arrays, names=batch.schema.names)

    @property
    def schema(self) -> pa.Schema:
        if self._schema is None:
            self._schema = self._reader.schema_arrow
        return self._schema

    def shape(self) -> tuple[object, ...]:
        """Files of equal shape have equal schemas. It is quicker to get, where the writer left its own."""
        own = self._notes.get(_ARROW_SCHEMA) or self._notes.get(SPARK_SCHEMA)
        return (own, pq.ParquetSchema(self.metadata)) if own else (None, self.schema)

    def session_schema(self) -> pa.Schema:
        names, kinds = self.schema.names, self.schema.types
        if not layout.are_plain(kinds):
            leaves = pq.ParquetSchema(self.metadata)
            instants = (leaves.column(leaf).physical_type == "INT96" for leaf in range(len(leaves)))
            kinds = [layout.session_type(kind, instants) for kind in kinds]
        if b"interval" in (spark := self._notes.get(SPARK_SCHEMA, b"")):
            fields = json.loads(spark)["fields"]
            intervals = {each["name"] for each in fields if str(each["type"]).startswith("interval")}
            kinds = [
                pa.duration("us") if name in intervals and kind == pa.int64() else kind
                for name, kind in zip(names, kinds, strict=True)
            ]
        return pa.schema(map(pa.field, names, kinds))

    def own_schema(self) -> pa.Schema:
        """The types that pyarrow gives, except where only Spark's tell what a column means."""
        return pa.schema(
            (own.name, own.type if layout.session_type(own.type) == spark.type else spark.type)
            for own, spark in zip(self.schema, self.session_schema(), strict=True)
        )

    def _is_flat(self) -> bool:
        kinds = self.schema.types
        return len(kinds) == self.metadata.num_columns and (
            layout.are_plain(kinds) or not any(map(pa.types.is_nested, kinds))
        )

    def leaves(self, columns: Sequence[int]) -> list[int]:
        if self._is_flat():
            return list(columns)
        by_name: dict[str, list[int]] = {}
        for leaf, path in enumerate(self._reader.column_paths):
            by_name.setdefault(path[0], []).append(leaf)
        return [leaf for column in columns for leaf in by_name[self.schema.field(column).name]]

    def possible_groups(self, groups: Sequence[int], column: int, hint: Comparison) -> Sequence[int]:
        """Those that may hold a match. `column` is the hint's position in this file."""
        kind = self.schema.field(column).type
        if pa.types.is_nested(kind):
            return groups
        leaf = self.leaves([column])[0]
        return [group for group in groups if not excludes(hint, self._range(group, leaf, kind))]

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

    def rows_in(self, group: int) -> int:
        return int(self.metadata.row_group(group).num_rows)

    def batches(
        self, groups: Sequence[int], leaves: Sequence[int], size: int, *, is_fixed: bool, threads: bool
    ) -> Iterator[pa.RecordBatch]:
        """Of about `size` bytes. Several threads may read the same leaves of different groups."""
        if is_fixed:
            self._batch_rows = _batch_rows(size, 8 * len(leaves))
        # A remote reader buffers all the groups that it is asked for.
        for some in [groups] if self.is_near and groups else [[group] for group in groups]:
            batches = self._reader.iter_batches(self._batch_rows, some, leaves, threads)
            for batch in map(self._expanded, batches) if self._encoded else batches:
                if not is_fixed:
                    self._batch_rows = _batch_rows(size, batch.get_total_buffer_size() // batch.num_rows)
                    self._reader.set_batch_size(self._batch_rows)
                yield batch


def _strings(encoded: pa.DictionaryArray) -> pa.Array:
    encoded = pa.concat_arrays([encoded]) if encoded.offset else encoded
    buffers = [encoded.buffers()[0], *expand_dictionary(encoded, pa.allocate_buffer)]
    return pa.Array.from_buffers(TEXT, len(encoded), buffers, encoded.null_count)


def _batch_rows(size: int, row_bytes: int) -> int:
    rows = min(_MOST_ROWS, size // max(row_bytes, 1))
    return rows - rows % 1024 or max(rows, 1)


@contextmanager
def open_parquet(location: Location) -> Iterator[ParquetFile]:
    with reading(location):
        yield ParquetFile(location)
