"""Text files in any encoding and compression, read in blocks of whole lines."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import pyarrow as pa

from volley._native import files as native
from volley.errors import DataError, UnsupportedError
from volley.files.arrays import TEXT, text_array
from volley.files.buffers import Buffers
from volley.files.locations import Location, reading
from volley.files.settings import Options

BLOCK_BYTES = 2 << 20
CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_LINE_BYTES = 1 << 14  # read at a time, in search of a line's end
_LINE_END = re.compile(rb"\n|\r\n?")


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


def block_size(buffers: Buffers, columns: int) -> int:
    """Each column of a block costs a few calls, so wide files get larger blocks."""
    return min(BLOCK_BYTES * max(1, columns // 32), 2 * buffers.batch_bytes)


def encoding_of(options: Options) -> str:
    name = options.get("encoding", "charset") or "utf-8"
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise UnsupportedError(f"there is no encoding named {name}") from None


class LineReader:
    """`source` gives about as many bytes as it is asked for, or all for None. They should be UTF-8."""

    def __init__(
        self, source: Callable[[int | None], bytes], place: Location, encoding: str, *, mends: bool
    ) -> None:
        self._source, self._place, self._encoding, self._mends = source, place, encoding, mends
        self._held = b""
        self._next_line = 1

    def read(self, size: int | None) -> Block:
        """About `size` bytes, or all for None, then the rest of that line. Empty at the end of the file."""
        parts = []
        if size is None or size > len(self._held):
            parts = [self._held, self._source(size and size - len(self._held))]
            self._held, size = b"", 0
        while True:
            end = _LINE_END.search(self._held, size)
            if end and (end.end() < len(self._held) or end[0] != b"\r"):  # a line feed may follow
                cut, more = end.end(), b""
            else:
                more = self._source(_LINE_BYTES)
                cut = end.start() if end and more else len(self._held)
            parts.append(self._held[:cut])
            self._held, size = self._held[cut:] + more, 0
            if not more:
                return self._checked(b"".join(parts))

    def _checked(self, data: bytes) -> Block:
        if self._next_line == 1:
            data = data.removeprefix(codecs.BOM_UTF8)
        line_ends, is_ascii = native.survey(data)
        if not is_ascii and not _is_utf8(data):
            try:
                data = data.decode(errors="replace" if self._mends else "strict").encode()
            except UnicodeDecodeError as error:
                line = self._next_line + native.survey(data[: error.start])[0]
                raise BadLineError(
                    self._place, line, f"the text is not {self._encoding}", "encoding"
                ) from None
        self._next_line += line_ends
        return Block(data, self._next_line - line_ends)

    def blocks(self, size: int | None) -> Iterator[Block]:
        while (block := self.read(size)).data:
            yield block


def _is_utf8(data: bytes) -> bool:
    with suppress(pa.ArrowInvalid):
        text_array(data).validate(full=True)
        return True
    return False


@contextmanager
def open_lines(location: Location, encoding: str, *, mends: bool = False) -> Iterator[LineReader]:
    """If it `mends`, what is not text becomes U+FFFD, and otherwise it is an error."""
    codec = CODECS.get("." + location.name.rpartition(".")[2].lower())
    with reading(location), location.filesystem.open_input_stream(location.path, compression=codec) as stream:
        source = stream.read
        if encoding != "utf-8":
            text = io.TextIOWrapper(stream, encoding, "replace" if mends else "surrogateescape", newline="")

            def source(size: int | None) -> bytes:
                return text.read(size).encode(errors="surrogatepass")

        yield LineReader(source, location, encoding, mends=mends)


def split_lines(data: bytes, *, trims: bool = False) -> pa.Array:
    offsets, text = pa.allocate_buffer(8 * (native.survey(data)[0] + 2)), pa.allocate_buffer(len(data))
    return pa.Array.from_buffers(TEXT, native.split_lines(data, trims, offsets, text), [None, offsets, text])
