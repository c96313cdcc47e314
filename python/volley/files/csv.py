"""CSV with Spark's defaults and options."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial, reduce

import pyarrow as pa
import pyarrow.compute as pc

from volley.errors import UnsupportedError
from volley.files import lines, numerals
from volley.files.arrays import TEXT, flags_at
from volley.files.csv_cells import Cells, check_type
from volley.files.csv_records import Dialect, Parser, Whole, first_record
from volley.files.formats import FormatReader, Piece
from volley.files.hints import Comparison
from volley.files.line_writer import LineWriter, Spelling, is_atom
from volley.files.listing import DataFile
from volley.files.modes import Mode
from volley.files.read_ahead import calls, map_ahead
from volley.files.settings import FileSettings, Options
from volley.files.times import INSTANT, WALL_TIME, Times
from volley.plan import types as spark_types

_DEFAULT_PATTERNS = {INSTANT: "yyyy-MM-dd'T'HH:mm:ss.SSSXXX", WALL_TIME: "yyyy-MM-dd'T'HH:mm:ss.SSS"}


def _dialect(options: Options, *, trims: bool) -> Dialect:
    separator = options.get("sep", "delimiter")
    options.get("multiLine", "inferSchema")  # quoted line breaks are always understood
    return Dialect(
        separator="," if separator is None else separator.replace("\\t", "\t").replace("\\\\", "\\"),
        quote=options.text("quote", '"').strip("\0"),
        escape=options.text("escape", "\\").strip("\0"),
        comment=options.text("comment", "").strip("\0"),
        encoding=lines.encoding_of(options),
        trims_start=options.flag("ignoreLeadingWhiteSpace", trims),
        trims_end=options.flag("ignoreTrailingWhiteSpace", trims),
    )


class Reader(FormatReader):
    def __init__(self, options: Options, settings: FileSettings) -> None:
        self.buffers = settings.buffers
        self._dialect = _dialect(options, trims=False)
        self._has_header = options.flag("header", False)
        self._infers = options.flag("inferSchema", False)
        self._checks_header = not options.flag("enforceSchema", True)
        self._trusts_schema = options.get("enforceSchema") is not None
        self._cells = Cells(options, settings)
        self._mode = Mode(options, settings)
        options.get("compression")  # as in Spark, the file's name tells
        if options.text("lineSep", "\n") not in ("\n", "\r\n", "\r"):
            raise UnsupportedError("Volley reads CSV whose lineSep is a line feed, a carriage return or both")

    def _first(self, file: DataFile) -> list[str | None]:
        with lines.open_lines(file.location, self._dialect.encoding) as reader:
            return first_record(reader, self._dialect, file.location)[0]

    def _names(self, cells: list[str | None]) -> list[str]:
        repeats = Counter(cell.lower() for cell in cells if cell)
        return [
            f"_c{column}"
            if not self._has_header or not cell or cell == self._cells.null
            else (f"{cell}{column}" if repeats[cell.lower()] > 1 else cell)
            for column, cell in enumerate(cells)
        ]

    def infer_schema(self, files: Sequence[DataFile]) -> pa.Schema:
        names = self._names(next(filter(None, map(self._first, files)), []))
        kinds = [pa.null()] * len(names)
        if self._infers and names:
            blocks = (block for file in files for block in self._blocks(file, names, range(len(names))))
            for records in map_ahead(Whole.records, blocks, self.buffers.threads):
                kinds = list(map(self._cells.widened, kinds, map(self._cells.present, records.columns)))
        return pa.schema(
            (name, TEXT if kind == pa.null() else kind) for name, kind in zip(names, kinds, strict=True)
        )

    def _blocks(self, file: DataFile, names: list[str], columns: Sequence[int]) -> Iterator[Whole]:
        with lines.open_lines(file.location, self._dialect.encoding) as reader:
            if self._has_header:
                header, line = first_record(reader, self._dialect, file.location)
                self._check_header(file, line, self._names(header), names)
            parser = Parser(self._dialect, file.location, len(names), columns)
            yield from parser.blocks(reader, lines.block_size(self.buffers, len(columns)))

    def _check_header(self, file: DataFile, line: int, header: list[str], names: list[str]) -> None:
        """Columns go by position, so a file that has them in another order would shift its values."""
        found, wanted = ([name.strip().lower() for name in each] for each in (header, names))
        is_shifted = any(name in wanted and name != other for name, other in zip(found, wanted, strict=False))
        if found and found != wanted and (self._checks_header or (is_shifted and not self._trusts_schema)):
            problem = f"the header is {', '.join(header)}, but the schema is {', '.join(names)}"
            raise lines.BadLineError(file.location, line, problem, None if self._checks_header else "header")

    def read(
        self, file: DataFile, schema: pa.Schema, columns: Sequence[int], hints: Sequence[Comparison]
    ) -> Iterator[Piece]:
        for field in schema:
            check_type(field)
        corrupt = self._mode.corrupt_column(schema)
        stored = [column for column in range(len(schema)) if column != corrupt]
        if not stored:
            return
        parsed = self._mode.parsed_columns(schema, columns)
        places = {column: place for place, column in enumerate(stored)}
        blocks = self._blocks(
            file, [schema.field(each).name for each in stored], [places[each] for each in parsed]
        )
        convert = partial(self._batch, file, schema, columns, parsed)
        yield from calls(convert, blocks)

    def _batch(
        self, file: DataFile, schema: pa.Schema, columns: Sequence[int], parsed: list[int], block: Whole
    ) -> pa.RecordBatch:
        records, fails = block.records(), self._mode.fails(schema)
        if fails:
            records.check_widths(empty_extras=not self._mode.is_chosen)
        flags = [flags_at(records.rows, list(records.widths))]
        values, has_quotes = {}, self._dialect.quote.encode() in block.masked
        for column, raw in zip(parsed, records.columns, strict=True):
            field, cells = schema.field(column), self._cells.present(raw, has_quotes=has_quotes)
            values[column] = self._cells.values(cells, field.type)
            if values[column].null_count > cells.null_count:
                flags.append(pc.and_(values[column].is_null(), cells.is_valid()))
                if fails:
                    row = numerals.first_true(flags[-1])
                    kind = spark_types.from_arrow(field.type).simpleString()
                    problem = f"{cells[row].as_py()[:80]!r} in the column {field.name} is not a valid {kind}"
                    raise lines.BadLineError(file.location, records.line_of(row), problem, "mode")
        return self._mode.batch(schema, columns, values, reduce(pc.or_, flags), records.raw)


class Writer(LineWriter):
    def __init__(self, schema: pa.Schema, options: Options, settings: FileSettings) -> None:
        for field in schema:
            check_type(field)
        options.choice("escapeQuotes", ["true"], "true")
        dialect, times = _dialect(options, trims=True), Times(options, settings)
        cells = dialect.cell_style._replace(
            null=options.text("nullValue", "").encode(),
            empty=options.text("emptyValue", dialect.quote * 2).encode(),
            comment=(dialect.comment or "#").encode(),
            quotes_all=options.flag("quoteAll", False),
            skips_blank_lines=len(schema) == 1,  # as in Spark, a lone null is no line: a reader would skip it
        )
        spelling = Spelling(times.styles(schema, _DEFAULT_PATTERNS), cells, zone=times.zone)
        header = schema.names if options.flag("header", False) else None
        super().__init__(options, ".csv", spelling, settings.buffers, header)
        self._decimals = [column for column, kind in enumerate(schema.types) if not is_atom(kind)]

    def atoms(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        if not self._decimals:
            return batch
        arrays = batch.columns
        for column in self._decimals:
            arrays[column] = arrays[column].cast(TEXT)
        return pa.RecordBatch.from_arrays(arrays, batch.schema.names)
