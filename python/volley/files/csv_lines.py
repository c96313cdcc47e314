"""Cells of text, joined into the lines of a CSV file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from volley.files.csv_records import Dialect
from volley.files.lines import literal


@dataclass(frozen=True)
class Joiner:
    dialect: Dialect
    null: str = ""
    empty: str | None = None  # by default a pair of quotes, which tells it from null
    quotes_all: bool = False
    quotes_comments: bool = True  # a first cell that starts with the comment mark, or with #

    def lines(self, columns: Sequence[pa.Array]) -> pa.Array:
        cells = [self._spelled(column, is_first=not number) for number, column in enumerate(columns)]
        return pc.binary_join_element_wise(*cells, literal(self.dialect.separator))

    def header(self, names: Sequence[str]) -> pa.Array:
        return self.lines([pa.repeat(literal(name), 1) for name in names])

    def _spelled(self, cells: pa.Array, *, is_first: bool) -> pa.Array:
        dialect = self.dialect
        if self.quotes_all and dialect.quote:
            return self._quoted(cells.fill_null(literal(self.null)))
        text = (cells.buffers()[2] or pa.py_buffer(b"")).to_pybytes()
        comment = (dialect.comment or "#") if is_first and self.quotes_comments else ""
        special = [each for each in (dialect.separator, dialect.quote, "\n", "\r") if each.encode() in text]
        patterns = [_escaped(each) for each in special if each]
        if comment and comment.encode() in text:
            patterns.append(f"^{_escaped(comment)}")
        if patterns and dialect.quote:
            cells = pc.if_else(
                pc.match_substring_regex(cells, "|".join(patterns)), self._quoted(cells), cells
            )
        if (is_empty := pc.equal(cells, literal(""))).true_count:
            cells = pc.if_else(
                is_empty, literal(dialect.quote * 2 if self.empty is None else self.empty), cells
            )
        return cells.fill_null(literal(self.null)) if cells.null_count else cells

    def _quoted(self, cells: pa.Array) -> pa.Array:
        quote, escape = self.dialect.quote, self.dialect.escape or self.dialect.quote
        for character in dict.fromkeys((escape, quote)):
            cells = pc.replace_substring(cells, character, escape + character)
        return pc.binary_join_element_wise(literal(quote), cells, literal(quote), literal(""))


def _escaped(text: str) -> str:
    return "".join(f"\\x{{{ord(character):x}}}" for character in text)
