"""JSON lines, with Spark's options. Values are read and spelled as `from_json` and `to_json` do."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import pyarrow as pa
import pyarrow.compute as pc

from volley.errors import DataError, UnsupportedError
from volley.files import json_schema, layout, lines, numerals
from volley.files.arrays import TEXT, flags_at, text_array
from volley.files.evaluation import Formula, query
from volley.files.formats import FormatReader, Piece
from volley.files.hints import Comparison
from volley.files.json_plain import PlainRecords
from volley.files.line_writer import LineWriter, Spelling, is_atom
from volley.files.listing import DataFile
from volley.files.modes import Mode
from volley.files.read_ahead import calls, map_ahead
from volley.files.settings import FileSettings, Options
from volley.files.times import Times
from volley.plan import types as spark_types
from volley.plan.context import Context
from volley.plan.expressions import Column, Expr
from volley.plan.functions.json_reading import TIME_OPTIONS, read_json
from volley.plan.functions.json_writing import TIME_PATTERNS, write_json

_ITEMS = """
    SELECT CASE WHEN starts_with(record, '[') AND json_valid(record)
           THEN json_extract(record, '$[*]')::VARCHAR[] ELSE [record] END FROM batch
"""
_IS_OBJECT = "SELECT starts_with(record, '{') AND json_valid(record) FROM batch"


def _given(options: Options, names: Sequence[str]) -> dict[str, str]:
    return {name: value for name in names if (value := options.get(name)) is not None}


@dataclass(frozen=True)
class _Records:
    texts: pa.Array
    lines: pa.Array  # of each, counted from `first_line`
    first_line: int

    def bad(self, file: DataFile, flags: pa.Array, problem: str) -> Exception:
        row = numerals.first_true(flags)
        text, line = self.texts[row].as_py(), self.first_line + self.lines[row].as_py()
        remedy = "multiLine" if text[-1] in "[{" and line == 1 else "mode"
        return lines.BadLineError(file.location, line, f"{text[:200]!r} {problem}", remedy)


class Reader(FormatReader):
    def __init__(self, options: Options, settings: FileSettings) -> None:
        self._settings, self.buffers = settings, settings.buffers
        self._encoding = lines.encoding_of(options)
        self._is_one_document = options.flag("multiLine", False)
        self._atoms_as_text = options.flag("primitivesAsString", False)
        self._times = _given(options, TIME_OPTIONS)
        self._mode = Mode(options, settings)
        self._formula: Callable[[pa.DataType], Formula] = lru_cache(8)(self._new_formula)
        plain = partial(PlainRecords, times=Times(options, settings), settings=settings)
        self._plain: Callable[[pa.StructType], PlainRecords] = lru_cache(8)(plain)
        options.get("header", "inferSchema", "compression")  # often passed by habit; they mean nothing here
        if options.text("lineSep", "\n") not in ("\n", "\r\n", "\r"):
            raise UnsupportedError(
                "Volley reads JSON whose lineSep is a line feed, a carriage return or both"
            )

    def _blocks(self, file: DataFile) -> Iterator[lines.Block]:
        with lines.open_lines(file.location, self._encoding) as reader:
            yield from reader.blocks(None if self._is_one_document else lines.block_size(self.buffers, 1))

    def _lines(self, block: lines.Block) -> pa.Array:
        if self._is_one_document:
            return pc.ascii_trim_whitespace(text_array(block.data))
        return lines.split_lines(block.data, trims=True)

    def _records(self, texts: pa.Array, first_line: int) -> _Records:
        """A blank line holds none, and one that is an array holds a record for each item."""
        numbers = pc.indices_nonzero(pc.binary_length(texts))
        if len(numbers) < len(texts):
            texts = texts.take(numbers)
        if pc.starts_with(texts, "[").true_count:
            items = self._ask(_ITEMS, texts)
            texts, numbers = items.flatten().fill_null("null"), numbers.take(items.value_parent_indices())
        return _Records(texts, numbers, first_line)

    def _ask(self, sql: str, texts: pa.Array) -> pa.Array:
        return query(self._settings, sql, pa.record_batch({"record": texts})).column(0).combine_chunks()

    def infer_schema(self, files: Sequence[DataFile]) -> pa.Schema:
        whole = pa.null()
        blocks = ((file, block) for file in files for block in self._blocks(file))
        for kind in map_ahead(lambda pair: self._type_of(*pair), blocks, self.buffers.threads):
            whole = json_schema.merged(whole, kind)
        found = json_schema.settled(whole, atoms_as_text=self._atoms_as_text)
        schema = pa.schema(found if found is not None and pa.types.is_struct(found) else [])
        layout.check_distinct(schema.names, files[0].location)
        return schema

    def _type_of(self, file: DataFile, block: lines.Block) -> pa.DataType:
        records = self._records(self._lines(block), block.first_line)
        is_object = self._ask(_IS_OBJECT, records.texts)
        if is_object.false_count and self._mode.name == "failfast":
            raise records.bad(file, pc.invert(is_object), "is not a JSON object")
        try:
            kind = json_schema.type_of_records(
                self._settings, records.texts.filter(is_object) if is_object.false_count else records.texts
            )
        except (ValueError, RecursionError) as error:
            raise DataError(f"cannot infer a schema from {file.location}: {error}") from None
        if is_object.false_count and self._mode.name == "permissive":
            return json_schema.merged(kind, pa.struct({self._mode.corrupt_name: TEXT}))
        return kind

    def read(
        self, file: DataFile, schema: pa.Schema, columns: Sequence[int], hints: Sequence[Comparison]
    ) -> Iterator[Piece]:
        convert = partial(self._batch, file, schema, columns)
        return calls(convert, self._blocks(file))

    def _batch(
        self, file: DataFile, schema: pa.Schema, columns: Sequence[int], block: lines.Block
    ) -> pa.RecordBatch:
        texts, parsed = self._lines(block), self._mode.parsed_columns(schema, columns)
        # A struct needs a field. One that no record has still finds the records that are not JSON.
        wanted = pa.struct([schema.field(column) for column in parsed] or [("\ufdd0", TEXT)])
        if (plain := self._plain(wanted).read(texts)) is not None:
            values = dict(zip(parsed, plain, strict=False))
            return self._mode.batch(schema, columns, values, flags_at(len(plain[0]), []), lambda: texts)
        records = self._records(texts, block.first_line)
        value, is_bad = self._formula(wanted)(records.texts)[0].flatten()
        if is_bad.true_count and self._mode.fails(schema):
            fields = f" that fits {spark_types.from_arrow(wanted).simpleString()[:200]}" if parsed else ""
            raise records.bad(file, is_bad, f"is not a JSON object{fields}")
        values = dict(zip(parsed, value.flatten(), strict=False))
        return self._mode.batch(schema, columns, values, is_bad, lambda: records.texts)

    def _new_formula(self, wanted: pa.DataType) -> Formula:
        def build(context: Context, columns: list[Column]) -> list[Expr]:
            return [
                read_json(context, columns[0], spark_types.from_arrow(wanted), self._times, as_written=True)
            ]

        return Formula(self._settings, [TEXT], build)


class Writer(LineWriter):
    def __init__(self, schema: pa.Schema, options: Options, settings: FileSettings) -> None:
        options.get("header")
        times = Times(options, settings)
        defaults = {spark_types.to_arrow(kind): pattern for kind, (_, pattern) in TIME_PATTERNS.items()}
        keeps_nulls = not options.flag("ignoreNullFields", True)
        spelling = Spelling(times.styles(schema, defaults), None, keeps_nulls, times.zone)
        super().__init__(options, ".json", spelling, settings.buffers)
        given = _given(options, (*TIME_OPTIONS, "ignorenullfields"))
        self._others = [column for column, kind in enumerate(schema.types) if not is_atom(kind)]
        self._to_json = Formula(
            settings,
            [schema.field(column).type for column in self._others],
            lambda context, columns: [write_json(context, column, given) for column in columns],
        )

    def atoms(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        if not self._others:
            return batch
        arrays = batch.columns
        spelled = self._to_json(*(arrays[column] for column in self._others))
        for column, texts in zip(self._others, spelled, strict=True):
            arrays[column] = texts
        return pa.RecordBatch.from_arrays(arrays, batch.schema.names)
