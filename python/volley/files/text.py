"""Text files: one column, with a row for each line."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import pyarrow as pa

from volley.errors import DataError
from volley.files import layout, lines
from volley.files.formats import Encoder, FormatReader, FormatWriter, Piece
from volley.files.hints import Comparison
from volley.files.listing import DataFile
from volley.files.settings import FileSettings, Options


def _check_schema(schema: pa.Schema) -> None:
    if schema.types != [pa.large_string()]:
        found = ", ".join(f"{field.name} ({field.type})" for field in schema)
        raise DataError(
            f"[UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE] a text file has one string column, not {found}"
        )


class Reader(FormatReader):
    def __init__(self, options: Options, settings: FileSettings) -> None:
        self.buffers = settings.buffers
        self._is_whole = options.flag("wholetext", False)
        self._separator = options.text("lineSep", "").encode() or None
        self._encoding = lines.encoding_of(options)

    def infer_schema(self, files: Sequence[DataFile]) -> pa.Schema:
        return pa.schema({"value": pa.large_string()})

    def read(
        self, file: DataFile, schema: pa.Schema, columns: Sequence[int], hints: Sequence[Comparison]
    ) -> Iterator[Piece]:
        _check_schema(schema)
        wanted = pa.schema([schema.field(0)] * len(columns))
        # As in Spark, bytes that are not text show as U+FFFD: this is how any file can be looked at.
        with lines.open_lines(file.location, self._encoding, "replace") as reader:
            for values in self._values(reader):
                yield [layout.batch_of([values] * len(columns), wanted, len(values))]

    def _values(self, reader: lines.LineReader) -> Iterator[pa.Array]:
        if self._is_whole:
            yield lines.text_array(reader.read(-1).data)
            return
        rest = b""
        for block in reader:
            data = rest + block.data
            if self._separator:
                whole, separator, rest = data.rpartition(self._separator)
                data = whole + separator
            if data:
                yield lines.split_lines(data, self._separator)
        if rest:
            yield lines.text_array(rest)


class Writer(FormatWriter):
    def __init__(self, schema: pa.Schema, options: Options, settings: FileSettings) -> None:
        _check_schema(schema)
        self._style = lines.LineStyle(options, ".txt")
        self.suffix = self._style.suffix

    def start(self, sink: pa.NativeFile, first: pa.Table) -> Encoder:
        return lines.LineEncoder(
            sink, self._style, lambda batch: batch.column(0).fill_null(lines.literal(""))
        )
