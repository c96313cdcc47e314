"""Text files in any encoding and compression, read and written in blocks of whole lines."""

from __future__ import annotations

import codecs
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from volley.errors import DataError, UnsupportedError
from volley.files.buffers import Buffers
from volley.files.locations import Location, reading
from volley.files.read_ahead import gather, map_ahead
from volley.files.settings import Options

BLOCK_BYTES = 4 << 20
_RENDER_ROWS = 1 << 16
_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}


class BadLineError(DataError):
    """`remedy` names the option that may help, for each interface to spell in its own way."""

    def __init__(self, place: Location, line: int, problem: str, remedy: str | None = None) -> None:
        self.finding = f"{place}, line {line}: {problem}"
        self.remedy = remedy
        advice = {
            "encoding": ' If the file is in another encoding, name it: option("encoding", "windows-1252").',
            "mode": ' To read on regardless, set the option mode to "PERMISSIVE" or "DROPMALFORMED".',
            "header": ' To read the columns by position regardless, set the option enforceSchema to "true".',
            "multiLine": ' For a document that spans lines, set the option multiLine to "true".',
            "quote": " Check the options quote and escape.",
            "layout": " Check the schema and the options sep, quote and escape, or set the option mode.",
        }
        super().__init__(f"{self.finding}.{advice.get(remedy or '', '')}")


@dataclass(frozen=True)
class Block:
    data: bytes  # valid UTF-8
    first_line: int


def count_lines(data: bytes) -> int:
    feeds = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
    return feeds + (data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0)


def encoding_of(options: Options) -> str:
    name = options.get("encoding", "charset") or "utf-8"
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise UnsupportedError(f"there is no encoding named {name}") from None


class LineReader:
    def __init__(self, text: io.TextIOWrapper, place: Location) -> None:
        self._text = text
        self._place = place
        self._next_line = 1

    def read(self, size: int = BLOCK_BYTES) -> Block:
        """About `size` characters, then the rest of that line. Empty at the end of the file."""
        text = self._text.read(size) + self._text.readline()
        if self._next_line == 1:
            text = text.removeprefix("\ufeff")
        try:
            block = Block(text.encode(), self._next_line)
        except UnicodeEncodeError as error:
            line = self._next_line + count_lines(text[: error.start].encode())
            raise BadLineError(
                self._place, line, f"the text is not {self._text.encoding}", "encoding"
            ) from None
        self._next_line += count_lines(block.data)
        return block

    def __iter__(self) -> Iterator[Block]:
        while (block := self.read(BLOCK_BYTES)).data:
            yield block


@contextmanager
def open_lines(location: Location, encoding: str, errors: str = "surrogateescape") -> Iterator[LineReader]:
    codec = _CODECS.get("." + location.name.rpartition(".")[2].lower())
    with reading(location), location.filesystem.open_input_stream(location.path, compression=codec) as stream:
        yield LineReader(io.TextIOWrapper(stream, encoding, errors, newline=""), location)


def text_array(*parts: bytes) -> pa.Array:
    """Unlike pa.array, it does not import pandas, and does not copy a lone part."""
    offsets = pa.py_buffer(np.cumsum([0, *map(len, parts)], dtype=np.int64))
    return pa.Array.from_buffers(
        pa.large_string(), len(parts), [None, offsets, pa.py_buffer(b"".join(parts))]
    )


def texts(values: Sequence[str]) -> pa.Array:
    return text_array(*map(str.encode, values))


def flags_at(length: int, places: Sequence[int]) -> pa.Array:
    flags = np.zeros(length, bool)
    flags[places] = True
    return pa.Array.from_buffers(
        pa.bool_(), length, [None, pa.py_buffer(np.packbits(flags, bitorder="little"))]
    )


def literal(text: str) -> pa.Scalar:
    return text_array(text.encode())[0]


def split_lines(data: bytes, separator: bytes | None = None) -> pa.Array:
    if separator is None:
        separator = b"\n"
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return pc.split_pattern(text_array(data.removesuffix(separator)), separator).flatten()


class LineEncoder:
    """Writes the lines that `render` makes of a table's batches. A null line is left out."""

    def __init__(
        self, sink: pa.NativeFile, style: LineStyle, render: Callable[[pa.RecordBatch], pa.Array]
    ) -> None:
        self._sink = pa.CompressedOutputStream(sink, style.codec) if style.codec else sink
        self._ending = literal(style.ending)
        self._render = render
        self._encoder = None if style.encoding == "utf-8" else codecs.getincrementalencoder(style.encoding)()

    def write_lines(self, lines: pa.Array) -> None:
        ended = pc.binary_join_element_wise(lines, literal(""), self._ending)
        data = ended.buffers()[2].slice(0, int(np.frombuffer(ended.buffers()[1], np.int64)[len(ended)]))
        self._sink.write(self._encoder.encode(str(data, "utf-8")) if self._encoder else data)

    def write_table(self, table: pa.Table) -> None:
        pieces = gather(table.to_batches(_RENDER_ROWS), lambda: BLOCK_BYTES // 4)
        for rendered in map_ahead(
            lambda some: self._render(pa.concat_batches(some)), pieces, Buffers().threads
        ):
            self.write_lines(rendered)

    def close(self) -> None:
        self._sink.close()


class LineStyle:
    """The options that all written text formats share."""

    def __init__(self, options: Options, extension: str) -> None:
        infixes = {"none": "", "uncompressed": "", "gzip": ".gz", "bzip2": ".bz2", "zstd": ".zst"}
        infix = infixes[options.choice("compression", infixes, "none")]
        self.suffix = extension + infix
        self.codec = _CODECS.get(infix)
        self.encoding = encoding_of(options)
        self.ending = options.text("lineSep", "\n")
