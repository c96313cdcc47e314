"""Text files: one column, with a row for each line."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from volley.errors import DataError
from volley.files import layout, lines
from volley.files.arrays import TEXT, text_array
from volley.files.formats import FormatReader, Piece
from volley.files.hints import Comparison
from volley.files.line_writer import CellStyle, ColumnStyle, LineWriter, Spelling
from volley.files.listing import DataFile
from volley.files.settings import FileSettings, Options


def _check_schema(schema: pa.Schema) -> None:
    if schema.types != [TEXT]:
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
        return pa.schema({"value": TEXT})

    def read(
        self, file: DataFile, schema: pa.Schema, columns: Sequence[int], hints: Sequence[Comparison]
    ) -> Iterator[Piece]:
        _check_schema(schema)
        wanted = pa.schema([schema.field(0)] * len(columns))
        # As in Spark, bytes that are not text show as U+FFFD: this is how any file can be looked at.
        with lines.open_lines(file.location, self._encoding, mends=True) as reader:
            for values in self._values(reader):
                yield [layout.batch_of([values] * len(columns), wanted, len(values))]

    def _values(self, reader: lines.LineReader) -> Iterator[pa.Array]:
        blocks = reader.blocks(lines.block_size(self.buffers, 1))
        if self._is_whole:
            yield text_array(reader.read(None).data)
        elif self._separator:
            yield from _split_at(self._separator, blocks)
        else:
            yield from (lines.split_lines(block.data) for block in blocks)


def _split_at(separator: bytes, blocks: Iterator[lines.Block]) -> Iterator[pa.Array]:
    rest = b""
    for block in blocks:
        whole, found, rest = (rest + block.data).rpartition(separator)
        if found:
            yield pc.split_pattern(text_array(whole), separator).flatten()
    if rest:
        yield text_array(rest)


class Writer(LineWriter):
    def __init__(self, schema: pa.Schema, options: Options, settings: FileSettings) -> None:
        _check_schema(schema)
        super().__init__(options, ".txt", Spelling((ColumnStyle(),), CellStyle()), settings.buffers)
