"""Parquet as Spark reads it, with the encodings that suit each column."""

from __future__ import annotations

import json
from typing import Any, cast

import pyarrow as pa
import pyarrow.parquet as pq

from volley.files import layout
from volley.files.formats import Encoder, FormatWriter
from volley.files.settings import FileSettings, Options

SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"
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
_SAMPLE_ROWS = 4096


class Writer(FormatWriter):
    def __init__(self, schema: pa.Schema, options: Options, settings: FileSettings) -> None:
        infixes = {"none": "", "uncompressed": "", "snappy": ".snappy", "gzip": ".gz", "zstd": ".zstd"}
        infixes |= {"lz4": ".lz4raw", "lz4_raw": ".lz4raw"}
        default = settings.conf.get("spark.sql.parquet.compression.codec", "snappy")
        codec = options.choice("compression", infixes, default)
        options.get("header", "mergeSchema", "overwriteSchema")  # passed by habit; they mean nothing here
        self.suffix = f"{infixes[codec]}.parquet"
        self._codec = {"uncompressed": "none", "lz4_raw": "lz4"}.get(codec, codec)
        self._schema = schema
        self._is_flat = not any(layout.session_type(kind).num_fields for kind in schema.types)
        self._needs_arrow_types = any(
            "duration" in str(kind) or kind != layout.session_type(kind) for kind in schema.types
        )

    def _codecs(self, first: pa.Table) -> str | dict[str, str]:
        """Snappy cannot shrink measured doubles, and trying takes a quarter of a write."""
        if self._codec != "snappy" or not self._is_flat or first.num_rows <= _SAMPLE_ROWS:
            return self._codec
        sample = first.slice(0, _SAMPLE_ROWS)
        return {
            name: "none" if pa.types.is_floating(column.type) and _is_noise(column.chunk(0)) else "snappy"
            for name, column in zip(sample.column_names, sample.combine_chunks().columns, strict=True)
        }

    def start(self, sink: pa.NativeFile, first: pa.Table) -> Encoder:
        encoder = pq.ParquetWriter(
            sink,
            self._schema,
            compression=self._codecs(first),
            use_dictionary=_repetitive_columns(first),
            store_schema=self._needs_arrow_types,
        )
        if any("duration" in str(kind) for kind in self._schema.types):
            encoder.add_key_value_metadata({SPARK_SCHEMA: json.dumps(_spark_json(pa.struct(self._schema)))})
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


def _is_noise(values: pa.Array) -> bool:
    width = values.type.byte_width
    data = values.buffers()[1].slice(values.offset * width, len(values) * width)
    return bool(len(pa.compress(data, "snappy")) > 0.97 * len(data))
