"""JSON lines, with Spark's options. Values are read and spelled as `from_json` and `to_json` do."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import pyarrow as pa
import pyarrow.compute as pc

from volley.errors import DataError, UnsupportedError
from volley.files import json_schema, layout, lines, numerals
from volley.files.evaluation import Formula, query
from volley.files.formats import Encoder, FormatReader, FormatWriter, Piece
from volley.files.hints import Comparison
from volley.files.listing import DataFile
from volley.files.modes import Mode
from volley.files.read_ahead import calls, map_ahead
from volley.files.settings import FileSettings, Options
from volley.plan import types as spark_types
from volley.plan.context import Context
from volley.plan.expressions import Column, Expr
from volley.plan.functions.json_reading import TIME_OPTIONS, read_json
from volley.plan.functions.json_writing import write_json
from volley.plan.functions.nested import make_struct

_TEXT = pa.large_string()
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
        options.get("header", "inferSchema", "compression")  # often passed by habit; they mean nothing here
        if options.text("lineSep", "\n") not in ("\n", "\r\n", "\r"):
            raise UnsupportedError(
                "Volley reads JSON whose lineSep is a line feed, a carriage return or both"
            )

    def _blocks(self, file: DataFile) -> Iterator[lines.Block]:
        with lines.open_lines(file.location, self._encoding) as reader:
            yield from [reader.read(-1)] if self._is_one_document else reader

    def _records(self, block: lines.Block) -> _Records:
        """A line that is an array holds a record for each item."""
        every = lines.text_array(block.data) if self._is_one_document else lines.split_lines(block.data)
        texts = pc.ascii_trim_whitespace(every)
        numbers = pc.indices_nonzero(pc.binary_length(texts))
        if len(numbers) < len(texts):
            texts = texts.take(numbers)
        if pc.starts_with(texts, "[").true_count:
            items = self._ask(_ITEMS, texts)
            texts, numbers = items.flatten().fill_null("null"), numbers.take(items.value_parent_indices())
        return _Records(texts, numbers, block.first_line)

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
        records = self._records(block)
        is_object = self._ask(_IS_OBJECT, records.texts)
        if is_object.false_count and self._mode.name == "failfast":
            raise records.bad(file, pc.invert(is_object), "is not a JSON object")
        try:
            kind = json_schema.type_of_records(self._settings, records.texts.filter(is_object))
        except (ValueError, RecursionError) as error:
            raise DataError(f"cannot infer a schema from {file.location}: {error}") from None
        if is_object.false_count and self._mode.name == "permissive":
            return json_schema.merged(kind, pa.struct({self._mode.corrupt_name: _TEXT}))
        return kind

    def read(
        self, file: DataFile, schema: pa.Schema, columns: Sequence[int], hints: Sequence[Comparison]
    ) -> Iterator[Piece]:
        convert = partial(self._batch, file, schema, columns)
        return calls(convert, self._blocks(file))

    def _batch(
        self, file: DataFile, schema: pa.Schema, columns: Sequence[int], block: lines.Block
    ) -> pa.RecordBatch:
        records, parsed = self._records(block), self._mode.parsed_columns(schema, columns)
        # A struct needs a field. One that no record has still finds the records that are not JSON.
        wanted = pa.struct([schema.field(column) for column in parsed] or [("\0", _TEXT)])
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

        return Formula(self._settings, [_TEXT], build)


class Writer(FormatWriter):
    def __init__(self, schema: pa.Schema, options: Options, settings: FileSettings) -> None:
        self._style = lines.LineStyle(options, ".json")
        self.suffix = self._style.suffix
        options.flag("ignoreNullFields", True)
        options.get("header")
        given = _given(options, (*TIME_OPTIONS, "ignorenullfields"))
        self._formula = Formula(
            settings,
            schema.types,
            lambda context, columns: [write_json(context, make_struct(schema.names, columns), given)],
        )

    def start(self, sink: pa.NativeFile, first: pa.Table) -> Encoder:
        return lines.LineEncoder(sink, self._style, lambda batch: self._formula(*batch.columns)[0])
