"""CSV as cells of text. pyarrow parses; this feeds it blocks, so that every record has a known line."""

from __future__ import annotations

import codecs
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from volley._native.files import ends_in_quotes, without_ignored
from volley.errors import UnsupportedError
from volley.files import lines
from volley.files.line_writer import CellStyle
from volley.files.locations import Location

# Unicode sets these code points aside for a program's own use.
_MASK, _OF_ESCAPE, _OF_QUOTE = "\ufdd0", "\ufdd1", "\ufdd2"
_ONE_BYTE_SEPARATOR = "\x1f"
_BLANKS = f" \t\n\r\v\f{_ONE_BYTE_SEPARATOR}".encode()
_LONGEST_RECORD = 256 << 20


@dataclass(frozen=True)
class Dialect:
    separator: str = ","
    quote: str = '"'  # or none
    escape: str = '"'  # a doubled quote is a quote, whatever this is
    comment: str = ""
    encoding: str = "utf-8"
    skip_lines: int = 0
    trims_start: bool = False
    trims_end: bool = False

    def __post_init__(self) -> None:
        if not self.separator or {"\n", "\r", self.quote} & set(self.separator):
            raise UnsupportedError(f"{self.separator!r} cannot be the separator of a CSV file")
        for name, value in (("quote", self.quote), ("escape", self.escape), ("comment", self.comment)):
            if len(value.encode()) > 1:
                raise UnsupportedError(f"the csv option {name} must be one ASCII character, not {value!r}")

    @property
    def cell_style(self) -> CellStyle:
        """For writing. A pair of quotes tells an empty string from null."""
        return CellStyle(
            self.separator.encode(),
            empty=self.quote.encode() * 2,
            quote=self.quote.encode(),
            escape=(self.escape or self.quote).encode(),
            trims_start=self.trims_start,
            trims_end=self.trims_end,
        )


@dataclass(frozen=True)
class Whole:
    """A block that ends where a record does, so that any thread can parse it."""

    parser: Parser
    block: lines.Block
    masked: bytes
    unmask: list[tuple[str, str]]

    def records(self) -> Records:
        return self.parser.parse(self)


@dataclass(frozen=True)
class Records:
    """The records of one block. A cell is null if it is empty and unquoted, or if its record is too short."""

    parser: Parser
    block: lines.Block
    columns: list[pa.Array]
    rows: int
    widths: dict[int, int]  # for each record that has too few or too many cells, how many
    overfull: frozenset[int]  # those of them with text past the last column

    def line_of(self, row: int) -> int:
        """Slow, for messages: it looks for the fewest lines that hold the record's start."""
        parts = self.block.data.splitlines(keepends=True)

        def is_reached(last: int) -> bool:
            return self.parser.count(b"".join(parts[: last + 1])) > row

        return self.block.first_line + bisect_left(range(len(parts)), True, key=is_reached)

    def check_widths(self, *, empty_extras: bool, unless: pa.Array | None = None) -> None:
        """`empty_extras` lets a record have empty cells past the last column, as spreadsheets leave them."""
        for row, width in self.widths.items():
            if unless is not None and unless[row].as_py():
                continue
            if not empty_extras or width < self.parser.width or row in self.overfull:
                problem = f"expected {self.parser.width} cells, found {width}"
                raise lines.BadLineError(self.parser.place, self.line_of(row), problem, "layout")

    def raw(self) -> pa.Array:
        """The text of each record."""
        every = lines.split_lines(self.block.data)
        text = every.filter(pc.match_substring_regex(every, r"\S"))
        if mark := self.parser.comment:
            text = text.filter(pc.invert(pc.starts_with(text, mark)))
        if len(text) != self.rows:
            raise UnsupportedError(
                "Volley does not support a corrupt-record column beside quoted line breaks"
            )
        return text


class Parser:
    def __init__(self, dialect: Dialect, place: Location, width: int, columns: Sequence[int]) -> None:
        self._dialect, self.place, self.width = dialect, place, width
        self._columns = list(columns)
        self.comment = dialect.comment
        self._separator = dialect.separator if len(dialect.separator.encode()) == 1 else _ONE_BYTE_SEPARATOR

    def blocks(self, reader: lines.LineReader, size: int) -> Iterator[Whole]:
        """Of about `size` bytes, or of one record for 0. It reads nothing past the last that it gave."""
        return (self._completed(block, reader, size) for block in reader.blocks(size))

    def _completed(self, block: lines.Block, reader: lines.LineReader, size: int) -> Whole:
        separator, quote = self._separator.encode(), self._dialect.quote.encode()
        while True:
            masked, unmask = self._masked(block.data)
            if not (quote and ends_in_quotes(masked, separator, quote)):
                return Whole(self, block, masked, unmask)
            more, quotes, room = [], 0, _LONGEST_RECORD - len(block.data)
            step = 0 if size == 0 else len(block.data) // 64
            while quotes % 2 == 0 and room > 0 and (line := reader.read(step).data):
                more.append(line)
                room -= len(line)
                quotes += self._masked(line)[0].count(quote)
            if not more:
                opened = Records(self, block, [], 0, {}, frozenset()).line_of(self.count(block.data) - 1)
                raise lines.BadLineError(self.place, opened, "a quoted value never ends", "quote")
            block = lines.Block(b"".join([block.data, *more]), block.first_line)

    def cells(self, record: Whole) -> list[str | None]:
        """All the cells of one record, however many. A blank line has none."""
        if not record.masked.strip(_BLANKS):
            return []
        width = record.masked.count(self._separator.encode()) + 1
        table, others = self._table(record.masked, width, range(width))
        if others:  # some separators were inside quotes
            width = others[0].actual_columns
            table, _ = self._table(record.masked, width, range(width))
        if width == 1 and _is_blank(table.column(0)).all():
            return []
        return [_unmasked(column, record.unmask)[0].as_py() for column in table.columns]

    def count(self, data: bytes) -> int:
        table, others = self._table(self._masked(data)[0], self.width, [0])
        blank = np.count_nonzero(_is_blank(table.column(0))) if self.width == 1 else 0
        return int(table.num_rows - blank + sum(bool(row.text.strip()) for row in others))

    def _masked(self, data: bytes) -> tuple[bytes, list[tuple[str, str]]]:
        """Restates what pyarrow cannot be told, and says how to undo that in the cells.

        Spark's escape acts only inside quotes, and only on a quote or on itself. Each such pair becomes a
        doubled quote between two marks, which the parser halves only where it is inside quotes.
        """
        separator, quote, escape = self._dialect.separator, self._dialect.quote, self._dialect.escape
        unmask = []
        if separator != self._separator:
            data = data.replace(_ONE_BYTE_SEPARATOR.encode(), _MASK.encode() * 2)
            data = data.replace(separator.encode(), _ONE_BYTE_SEPARATOR.encode())
            unmask += [(_ONE_BYTE_SEPARATOR, separator), (_MASK * 2, _ONE_BYTE_SEPARATOR)]
        if quote and escape not in ("", quote) and escape.encode() in data:
            for escaped, mark in ((escape, _OF_ESCAPE), (quote, _OF_QUOTE)):
                size = len(data)
                data = data.replace((escape + escaped).encode(), (_MASK + quote * 2 + mark).encode())
                if len(data) == size:
                    continue
                unmask[:0] = [(_MASK + quote * 2 + mark, escape + escaped), (_MASK + quote + mark, escaped)]
        return self._without_ignored(data), unmask

    def _without_ignored(self, data: bytes) -> bytes:
        """Drops comments and padding, where they are not inside quotes."""
        dialect = self._dialect
        if not (dialect.comment or dialect.trims_start or dialect.trims_end):
            return data
        quote, comment = (ord(mark) if mark else -1 for mark in (dialect.quote, dialect.comment))
        return without_ignored(
            data, self._separator.encode(), quote, comment, dialect.trims_start, dialect.trims_end
        )

    def _table(
        self, data: bytes, width: int, columns: Sequence[int]
    ) -> tuple[pa.Table, list[csv.InvalidRow]]:
        """The records that have `width` cells, and the others."""
        others: list[csv.InvalidRow] = []

        def set_aside(row: csv.InvalidRow) -> str:
            others.append(row)
            return "skip"

        if not data or data.startswith(codecs.BOM_UTF8):  # pyarrow would refuse the one, and drop the other
            data = b"\n" + data
        names = [str(column) for column in range(width)]
        chosen = [names[column] for column in columns]
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=min(len(data) + 2, 2**31 - 1)),
            csv.ParseOptions(
                delimiter=self._separator,
                quote_char=self._dialect.quote or False,
                newlines_in_values=True,
                invalid_row_handler=set_aside,
            ),
            csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(chosen, pa.large_string()),
                include_columns=chosen,
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )
        return table, others

    def parse(self, whole: Whole) -> Records:
        columns = sorted(set(self._columns)) or [0]
        table, others = self._table(whole.masked, self.width, columns)
        widths, overfull = np.full(table.num_rows, self.width, np.int32), np.zeros(table.num_rows, bool)
        if others:
            table, widths, overfull = self._with_uneven(table, others, columns)
        if self.width == 1:
            kept = np.flatnonzero(~_is_blank(table.column(0)) | (widths != 1))
            table, widths, overfull = table.take(kept), widths[kept], overfull[kept]
        cells = {column: _unmasked(table.column(str(column)), whole.unmask) for column in columns}
        uneven = np.flatnonzero(widths != self.width)
        return Records(
            self,
            whole.block,
            [cells[column] for column in self._columns],
            table.num_rows,
            dict(zip(uneven.tolist(), widths[uneven].tolist(), strict=True)),
            frozenset(np.flatnonzero(overfull).tolist()),
        )

    def _with_uneven(
        self, table: pa.Table, others: list[csv.InvalidRow], columns: Sequence[int]
    ) -> tuple[pa.Table, np.ndarray, np.ndarray]:
        """Parses the other records again, width by width, and puts them in their places."""
        numbers = np.arange(1, table.num_rows + len(others) + 1)
        places = [np.setdiff1d(numbers, [row.number for row in others])]
        tables, widths = [table], [np.full(table.num_rows, self.width)]
        overfull = [np.zeros(table.num_rows, bool)]
        others = sorted((row for row in others if row.text.strip()), key=lambda row: row.actual_columns)
        for width, group in groupby(others, key=lambda row: row.actual_columns):
            rows = list(group)
            found, _ = self._table("\n".join(row.text for row in rows).encode(), width, range(width))
            absent = pa.nulls(len(rows), pa.large_string())
            arrays = [found.column(column) if column < width else absent for column in columns]
            tables.append(pa.Table.from_arrays(arrays, schema=table.schema))
            places.append(np.array([row.number for row in rows]))
            widths.append(np.full(len(rows), width))
            extras = [np.asarray(extra.is_valid()) for extra in found.columns[self.width :]]
            overfull.append(np.any([np.zeros(len(rows), bool), *extras], axis=0))
        order = np.argsort(np.concatenate(places))
        return (
            pa.concat_tables(tables).take(order),
            np.concatenate(widths)[order],
            np.concatenate(overfull)[order],
        )


def _is_blank(column: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(pc.and_kleene(pc.ascii_is_space(column), column.is_valid()))


def _unmasked(column: pa.ChunkedArray, unmask: list[tuple[str, str]]) -> pa.Array:
    cells = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    for mask, original in unmask:
        if mask.encode() in (cells.buffers()[2] or pa.py_buffer(b"")).to_pybytes():
            cells = pc.replace_substring(cells, mask, original)
    return cells


def first_record(
    reader: lines.LineReader, dialect: Dialect, place: Location, *, skips_empty: bool = False
) -> tuple[list[str | None], int]:
    """Reads the first record, and nothing after it. Gives its cells, none for an empty file, and its line."""
    for _ in range(dialect.skip_lines):
        reader.read(0)
    parser = Parser(dialect, place, 1, [0])
    for record in parser.blocks(reader, 0):
        cells = parser.cells(record)
        if any(cell and cell.strip() for cell in cells) if skips_empty else cells:
            return cells, record.block.first_line
    return [], 0
