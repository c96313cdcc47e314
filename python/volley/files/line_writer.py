"""What the writers of CSV, JSON and text share. src/files/records.c spells the rows."""

from __future__ import annotations

import codecs
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import pyarrow as pa

from volley._native.files import spell_records
from volley.files import lines
from volley.files.arrays import texts
from volley.files.buffers import Buffers
from volley.files.formats import Encoder, FormatWriter
from volley.files.read_ahead import map_ahead
from volley.files.runs import gather, joined
from volley.files.settings import Options

_PIECE_ROWS, _PIECE_BYTES = 1 << 14, 1 << 19  # so that the text is still in the cache when it is written
_INFIXES = {"none": "", "uncompressed": "", "gzip": ".gz", "bzip2": ".bz2", "zstd": ".zst"}


class ColumnStyle(NamedTuple):
    """As in src/files/records.h."""

    name: bytes = b""
    pattern: bytes = b""
    is_iso_date: bool = False
    is_spelled: bool = False


class CellStyle(NamedTuple):
    """The volley_csv_style of src/files/records.h."""

    separator: bytes = b","
    null: bytes = b""
    empty: bytes = b""
    quote: bytes = b""
    escape: bytes = b""
    comment: bytes = b""
    quotes_all: bool = False
    trims_start: bool = False
    trims_end: bool = False
    skips_blank_lines: bool = False


@dataclass(frozen=True)
class Spelling:
    columns: tuple[ColumnStyle, ...]
    cells: CellStyle | None  # JSON has none
    keeps_nulls: bool = False
    zone: tuple[bytes, bytes] = (b"", b"")  # its name, and the folder of zones


def is_atom(kind: pa.DataType) -> bool:
    """Whether C spells a column of this session type."""
    return not (
        pa.types.is_nested(kind)
        or pa.types.is_decimal(kind)
        or pa.types.is_duration(kind)
        or pa.types.is_large_binary(kind)
    )


class LineWriter(FormatWriter):
    def __init__(
        self,
        options: Options,
        extension: str,
        spelling: Spelling,
        buffers: Buffers,
        header: Sequence[str] | None = None,
    ) -> None:
        infix = _INFIXES[options.choice("compression", _INFIXES, "none")]
        self.suffix = extension + infix
        self.uses_threads = not infix  # compressing takes the longest, on one thread
        self.codec = lines.CODECS.get(infix)
        self.encoding = lines.encoding_of(options)
        self.buffers = buffers
        self._ending = options.text("lineSep", "\n").encode()
        self._spelling, self._header = spelling, header

    def atoms(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """With strings in place of the columns that C does not spell."""
        return batch

    def start(self, sink: pa.NativeFile, first: pa.Table) -> Encoder:
        encoder = _LineEncoder(self, sink)
        if self._header:
            names = pa.RecordBatch.from_arrays([texts([name]) for name in self._header], list(self._header))
            as_they_are = (ColumnStyle(is_spelled=True),) * len(self._header)
            encoder.write(self._spell(names, replace(self._spelling, columns=as_they_are)))
        return encoder

    def text(self, batches: list[pa.RecordBatch]) -> pa.Buffer:
        return self._spell(self.atoms(joined(batches)), self._spelling)

    def _spell(self, batch: pa.RecordBatch, how: Spelling) -> pa.Buffer:
        return pa.foreign_buffer(
            *spell_records(batch, how.columns, how.cells, how.keeps_nulls, self._ending, *how.zone)
        )


class _LineEncoder:
    def __init__(self, writer: LineWriter, sink: pa.NativeFile) -> None:
        self._writer = writer
        self._sink = pa.CompressedOutputStream(sink, writer.codec) if writer.codec else sink
        is_utf8 = writer.encoding == "utf-8"
        self._encoder = None if is_utf8 else codecs.getincrementalencoder(writer.encoding)()

    def write(self, text: pa.Buffer) -> None:
        self._sink.write(self._encoder.encode(str(text, "utf-8")) if self._encoder else text)

    def write_table(self, table: pa.Table) -> None:
        pieces = list(gather(table.to_batches(_PIECE_ROWS), _PIECE_BYTES))
        for text in map_ahead(self._writer.text, pieces, min(len(pieces), self._writer.buffers.threads)):
            self.write(text)

    def close(self) -> None:
        self._sink.close()
