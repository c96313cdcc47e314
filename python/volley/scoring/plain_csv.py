"""CSV as people save it. Cells stay text; those that feed the model are also read as its inputs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from volley.errors import DataError, UnsupportedError
from volley.files import lines, numerals
from volley.files.arrays import TEXT, flags_at, literal, texts
from volley.files.csv_records import Dialect, Parser, Records, Whole, first_record
from volley.files.formats import FormatReader, Piece
from volley.files.hints import Comparison
from volley.files.listing import DataFile
from volley.files.read_ahead import calls
from volley.files.settings import Options
from volley.models.features import Feature
from volley.scoring.columnar import check_same_columns

_MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None")
LAYOUT_ADVICE = (
    "Name another separator with --sep (--sep ';', --sep tab), pass over lines above the header with "
    "--skip-lines N, or say --no-header"
)
_ADVICE = {
    "encoding": "Name the file's encoding with --encoding (windows-1252, utf-16)",
    "layout": LAYOUT_ADVICE,
    "quote": "A quote inside a quoted value must be doubled",
}


@dataclass(frozen=True)
class CsvStyle:
    sep: str = ","
    decimal: str = "."
    thousands: str = ""
    encoding: str = "utf-8"
    skip_lines: int = 0
    header: bool = True
    missing: Sequence[str] = ()  # beside the usual words

    def __post_init__(self) -> None:
        if len(self.decimal) != 1 or self.decimal == self.thousands:
            raise UnsupportedError("--decimal must be one character, and not that of --thousands")

    @property
    def dialect(self) -> Dialect:
        separator = "\t" if self.sep in ("tab", "\\t") else self.sep
        encoding = lines.encoding_of(Options("csv", {"encoding": self.encoding}))
        return Dialect(separator, encoding=encoding, skip_lines=self.skip_lines)


@contextmanager
def _in_the_commands_words() -> Iterator[None]:
    try:
        yield
    except lines.BadLineError as error:
        raise DataError(f"{error.finding}. {_ADVICE.get(error.remedy or '', error.remedy)}") from None


class CsvReader(FormatReader):
    """Its schema is the file's columns as text, then one column for each call of `add_input`."""

    def __init__(self, style: CsvStyle) -> None:
        self._style = style
        self._names: list[str] = []
        self._inputs: list[tuple[int, Feature, pa.DataType]] = []

    @contextmanager
    def _open(self, file: DataFile) -> Iterator[tuple[list[str], lines.LineReader]]:
        dialect, place = self._style.dialect, file.location
        with _in_the_commands_words():
            with lines.open_lines(place, dialect.encoding) as reader:
                cells, line = first_record(reader, dialect, place, skips_empty=True)
                if not cells:
                    raise DataError(f"{place} is empty")
                if "\0" in "".join(filter(None, cells)):
                    raise lines.BadLineError(place, line, f"the text is not {dialect.encoding}", "encoding")
                if self._style.header:
                    yield self._header(cells, file, line), reader
                    return
            with lines.open_lines(place, dialect.encoding) as reader:
                for _ in range(line - 1):
                    reader.read(0)
                yield [f"_c{column}" for column in range(len(cells))], reader

    def _header(self, cells: list[str | None], file: DataFile, line: int) -> list[str]:
        names = [(cell or "").strip() for cell in cells]
        while not names[-1]:  # a spreadsheet's unused columns
            names.pop()
        is_counting = names == [str(number) for number in range(len(names))]
        if not is_counting and all(re.fullmatch(r"[-+.,0-9eE]*[0-9]|", name) for name in names):
            raise lines.BadLineError(file.location, line, "the header is a row of numbers", "layout")
        return names

    def infer_schema(self, files: Sequence[DataFile]) -> pa.Schema:
        with self._open(files[0]) as (self._names, _):
            return pa.schema((name, TEXT) for name in self._names)

    def add_input(self, column: int, feature: Feature, first: DataFile) -> pa.Field:
        kind = input_type(feature)
        if kind is None:  # only the model's library knows: text if the first block has no number
            with self._open(first) as (names, reader):
                parser = Parser(self._style.dialect, first.location, len(names), [column])
                blocks = map(Whole.records, parser.blocks(reader, 2 * lines.BLOCK_BYTES))
                records = next((each for each in blocks if each.rows), None)
            cells = self._present(records.columns[0], feature) if records else pa.nulls(0, TEXT)
            is_text = (
                numerals.matching(cells, r"^[-+0-9., eE]*[0-9]$").null_count == len(cells) > cells.null_count
            )
            kind = TEXT if is_text else pa.float64()
        self._inputs.append((column, feature, kind))
        return pa.field(self._names[column], kind)

    def read(
        self, file: DataFile, schema: pa.Schema, columns: Sequence[int], hints: Sequence[Comparison]
    ) -> Iterator[Piece]:
        with self._open(file) as (names, reader):
            order: Sequence[int] = range(len(names))
            if names != self._names:
                check_same_columns(file, names, self._names)
                places = {name.lower(): place for place, name in enumerate(names)}
                if not len(places) == len(names) == len(self._names):
                    raise DataError(
                        f"{file.location} repeats a name, and its header differs from the first file's"
                    )
                order = [places[name.lower()] for name in self._names]
            parser = Parser(self._style.dialect, file.location, len(names), order)
            blocks = parser.blocks(reader, lines.block_size(self.buffers, 2 * len(names)))
            convert = partial(self._batch, file, pa.schema([schema.field(each) for each in columns]), columns)
            yield from calls(convert, blocks)

    @_in_the_commands_words()
    def _batch(
        self, file: DataFile, schema: pa.Schema, columns: Sequence[int], block: Whole
    ) -> pa.RecordBatch:
        records = block.records()
        is_empty = _empty_rows(records)
        records.check_widths(empty_extras=True, unless=is_empty)
        width = len(records.columns)
        arrays = [
            records.columns[column]
            if column < width
            else self._input(file, records, *self._inputs[column - width])
            for column in columns
        ]
        batch = pa.RecordBatch.from_arrays(arrays, schema=schema)
        return batch.filter(pc.invert(is_empty)) if is_empty.true_count else batch

    def _present(self, cells: pa.Array, feature: Feature) -> pa.Array:
        """Trimmed, with null for a missing value. A category that the model knows is taken as it is."""
        trimmed = pc.utf8_trim_whitespace(cells)
        known = [each for each in feature.categories or () if isinstance(each, str)]
        missing = [word for word in (*_MISSING, *self._style.missing) if word not in known]
        values = numerals.only(trimmed, pc.invert(pc.is_in(trimmed, texts(missing))))
        return pc.if_else(pc.is_in(cells, texts(known)), cells, values) if known else values

    def _input(
        self, file: DataFile, records: Records, column: int, feature: Feature, kind: pa.DataType
    ) -> pa.Array:
        style, raw = self._style, records.columns[column]
        if (
            kind == pa.float64()
            and style.decimal == "."
            and (plain := numerals.plain_floats(raw, kind)) is not None
        ):
            return plain
        cells = self._present(raw, feature)
        if kind == TEXT:
            return cells
        values = _numbers(cells, style)
        if values.null_count > cells.null_count:
            row = numerals.first_true(pc.and_(values.is_null(), cells.is_valid()))
            cell = cells[row].as_py()
            problem = f"{cell[:80]!r} in the column {self._names[column]} is not a number"
            advice = "If it stands for a missing value, name it with --missing"
            if re.search(r"[0-9][.,'\s\u2019][0-9]", cell):
                advice = "Name the marks in numbers with --decimal and --thousands (--decimal ,)"
            raise lines.BadLineError(file.location, records.line_of(row), problem, advice)
        return values.cast(kind)


def input_type(feature: Feature) -> pa.DataType | None:
    if feature.categories:
        return TEXT if isinstance(feature.categories[0], str) else pa.float64()
    kinds = {"string": TEXT, "boolean": pa.bool_(), "integer": pa.int32(), "long": pa.int64()}
    return pa.float64() if feature.type in ("number", "float", "double") else kinds.get(feature.type)


def _empty_rows(records: Records) -> pa.Array:
    flags = pc.invert(flags_at(records.rows, list(records.overfull)))
    for cells in records.columns:
        flags = pc.and_(
            flags, pc.or_kleene(cells.is_null(), pc.equal(pc.utf8_trim_whitespace(cells), literal("")))
        )
        if not flags.true_count:
            break
    return flags


def _numbers(cells: pa.Array, style: CsvStyle) -> pa.Array:
    if style.thousands:
        mark, point = re.escape(style.thousands), re.escape(style.decimal)
        is_grouped = pc.match_substring_regex(
            cells, rf"^[-+]?[0-9]{{1,3}}({mark}[0-9]{{3}})+({point}[0-9]*)?$"
        )
        cells = pc.if_else(is_grouped, pc.replace_substring(cells, style.thousands, ""), cells)
    if style.decimal != ".":
        cells = numerals.only(cells, pc.invert(pc.match_substring(cells, ".")))
        cells = pc.replace_substring(cells, style.decimal, ".")
    if (plain := numerals.plain_floats(cells, pa.float64())) is not None:
        return plain
    numbers = numerals.matching(cells, rf"{numerals.DECIMAL}|(?i:^[-+]?inf(inity)?$)").cast(pa.float64())
    return pc.coalesce(numbers, numerals.booleans(cells).cast(pa.float64()))
