"""Parquet, through pyarrow's reader and writer of single files."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

import pyarrow as pa
import pyarrow.parquet as pq

from volley.files import layout
from volley.files.formats import BATCH_BYTES, Encoder, FormatReader, FormatWriter
from volley.files.hints import Comparison, Range, excludes
from volley.files.listing import DataFile
from volley.files.locations import Location, reading
from volley.files.settings import FileSettings, Options

_SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"
_SPARK_NAMES = {
    pa.null(): "void",
    pa.bool_(): "boolean",
    pa.int8(): "byte",
    pa.int16(): "short",
    pa.int32(): "integer",
    pa.int64(): "long",
    pa.large_string(): "string",
    pa.large_binary(): "binary",
    pa.date32(): "date",
    pa.timestamp("us", "UTC"): "timestamp",
    pa.timestamp("us"): "timestamp_ntz",
    pa.duration("us"): "interval day to second",
}
_MOST_ROWS = 1 << 17
_TRIAL_ROWS = 128  # the footer does not tell how far a dictionary of long strings expands
_SAMPLE_ROWS = 4096
_THREADS_FROM_BYTES = 1 << 20


class ParquetFile:
    """One open file. Its columns go by their position at the top level."""

    def __init__(self, source: pa.NativeFile, is_local: bool) -> None:
        self._reader = pq.ParquetReader()
        # Page by page is as fast as a memory map, holds no row group whole, and survives a truncation.
        self._reader.open(
            source,
            buffer_size=1 << 16 if is_local else 0,
            pre_buffer=not is_local,
            coerce_int96_timestamp_unit="us",
            binary_type=pa.large_binary(),
            list_type=pa.LargeListType,
            page_checksum_verification=True,
        )
        self._is_local = is_local
        self.metadata: pq.FileMetaData = self._reader.metadata
        self.schema: pa.Schema = self._reader.schema_arrow

    def session_schema(self) -> pa.Schema:
        leaves = self.metadata.schema
        instants = (leaves.column(leaf).physical_type == "INT96" for leaf in range(len(leaves)))
        spark = json.loads((self.metadata.metadata or {}).get(_SPARK_SCHEMA, '{"fields": []}'))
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
        self, groups: Sequence[int], columns: Sequence[int], threads: bool
    ) -> Iterator[pa.RecordBatch]:
        leaves = self.leaves(columns)
        kinds = self.schema.types
        is_fixed = all(pa.types.is_primitive(kinds[column]) for column in columns)
        rows = _batch_rows(8 * len(columns)) if is_fixed else _TRIAL_ROWS
        # A remote reader buffers all the groups that it is asked for.
        for some in [groups] if self._is_local and groups else [[group] for group in groups]:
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
        yield ParquetFile(source, location.is_local)


def row_count(file: DataFile) -> int:
    with open_parquet(file.location) as parquet:
        return int(parquet.metadata.num_rows)


class Reader(FormatReader):
    def __init__(self, options: Options, settings: FileSettings) -> None:
        self._merge = options.flag("mergeSchema", settings.flag("spark.sql.parquet.mergeSchema", False))
        options.get("header", "inferSchema", "compression")  # often passed by habit; they mean nothing here

    def infer_schema(self, files: Sequence[DataFile]) -> pa.Schema:
        merged = pa.schema([])
        for file in files if self._merge else files[:1]:
            with open_parquet(file.location) as parquet:
                layout.check_distinct(parquet.schema.names, file.location)
                merged = pa.unify_schemas([merged, parquet.session_schema()])
        return merged

    def row_count(self, file: DataFile) -> int:
        return row_count(file)

    def read(
        self, file: DataFile, schema: pa.Schema, columns: Sequence[int], hints: Sequence[Comparison]
    ) -> Iterator[pa.RecordBatch]:
        wanted = pa.schema([schema.field(column) for column in columns])
        with open_parquet(file.location) as parquet:
            names = parquet.schema.names
            located = [(layout.position_of(schema.field(hint.column).name, names), hint) for hint in hints]
            groups = parquet.row_groups([(column, hint) for column, hint in located if column is not None])
            yield from read_as(parquet, groups, wanted, file)


def read_as(
    parquet: ParquetFile, groups: Sequence[int], wanted: pa.Schema, file: DataFile
) -> Iterator[pa.RecordBatch]:
    threads = file.size >= _THREADS_FROM_BYTES
    if parquet.schema == wanted:
        yield from parquet.batches(groups, range(len(wanted)), threads)
        return
    positions, kinds = layout.positions_in(parquet.schema, wanted, file.location), wanted.types
    present = sorted({position for position in positions if position is not None})
    for batch in parquet.batches(groups, present, threads):
        arrays = dict(zip(present, batch.columns, strict=True))
        conformed = [
            pa.nulls(batch.num_rows, kind) if position is None else layout.conform(arrays[position], kind)
            for position, kind in zip(positions, kinds, strict=True)
        ]
        yield layout.batch_of(conformed, wanted, batch.num_rows)


class Writer(FormatWriter):
    def __init__(self, schema: pa.Schema, options: Options, settings: FileSettings) -> None:
        infixes = {"none": "", "uncompressed": "", "snappy": ".snappy", "gzip": ".gz", "zstd": ".zstd"}
        infixes |= {"lz4": ".lz4raw", "lz4_raw": ".lz4raw"}
        default = settings.conf.get("spark.sql.parquet.compression.codec", "snappy")
        codec = options.choice("compression", infixes, default)
        options.get(
            "header", "mergeSchema", "overwriteSchema"
        )  # often passed by habit; they mean nothing here
        self.suffix = f"{infixes[codec]}.parquet"
        self._codec = {"uncompressed": "none", "lz4_raw": "lz4"}.get(codec, codec)
        self._schema = schema
        self._needs_arrow_types = any(
            "duration" in str(kind) or kind != layout.session_type(kind) for kind in schema.types
        )

    def start(self, sink: pa.NativeFile, first: pa.Table) -> Encoder:
        encoder = pq.ParquetWriter(
            sink,
            self._schema,
            compression=self._codec,
            use_dictionary=_repetitive_columns(first),
            store_schema=self._needs_arrow_types,
        )
        if any("duration" in str(kind) for kind in self._schema.types):
            encoder.add_key_value_metadata({_SPARK_SCHEMA: json.dumps(_spark_json(pa.struct(self._schema)))})
        return cast(Encoder, encoder)


def _spark_json(kind: pa.DataType) -> Any:
    """Parquet has no day-time interval, so Spark tells one from a long by its own copy of the schema."""
    kind = layout.session_type(kind)
    if pa.types.is_struct(kind):
        fields = [
            {"name": each.name, "type": _spark_json(each.type), "nullable": True, "metadata": {}}
            for each in kind
        ]
        return {"type": "struct", "fields": fields}
    if pa.types.is_map(kind):
        parts = {"keyType": _spark_json(kind.key_type), "valueType": _spark_json(kind.item_type)}
        return {"type": "map", **parts, "valueContainsNull": True}
    if pa.types.is_large_list(kind):
        return {"type": "array", "elementType": _spark_json(kind.value_type), "containsNull": True}
    if pa.types.is_decimal(kind):
        return f"decimal({kind.precision},{kind.scale})"
    return _SPARK_NAMES.get(kind, str(kind))


def _repetitive_columns(table: pa.Table) -> list[str] | bool:
    """Trying a dictionary on distinct doubles, as pyarrow would, makes a write four times slower."""
    if table.num_rows <= _SAMPLE_ROWS:
        return True
    sample = table.slice(0, _SAMPLE_ROWS)
    return [
        name
        for name, column in zip(sample.column_names, sample.columns, strict=True)
        if not (column.type.num_fields or isinstance(column.type, pa.BaseExtensionType))
        and (pa.types.is_dictionary(column.type) or len(column.unique()) < _SAMPLE_ROWS * 3 // 4)
    ]
