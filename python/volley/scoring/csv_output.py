"""Scores as CSV: in the style of the input, but always UTF-8 with a header."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from volley.errors import UnsupportedError
from volley.files.arrays import TEXT
from volley.files.buffers import Buffers
from volley.files.line_writer import ColumnStyle, LineWriter, Spelling
from volley.files.settings import Options
from volley.scoring.plain_csv import CsvStyle


class CsvWriter(LineWriter):
    """A struct becomes a column for each field."""

    def __init__(self, schema: pa.Schema, style: CsvStyle, name: str) -> None:
        self._decimal = style.decimal
        flat = _flattened(pa.Table.from_batches([], schema)).schema
        for field in flat:
            if pa.types.is_nested(field.type):
                raise UnsupportedError(
                    f"CSV cannot hold the column {field.name} of type {field.type}: write Parquet"
                )
        options = Options("csv", {"compression": "gzip" if name.endswith(".gz") else "none"})
        spelling = Spelling((ColumnStyle(),) * len(flat), style.dialect.cell_style)
        super().__init__(options, ".csv", spelling, Buffers(), flat.names)

    def atoms(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        flat = _flattened(pa.Table.from_batches([batch]))
        return pa.RecordBatch.from_arrays(
            [self._text(each.chunk(0)) for each in flat.columns], flat.column_names
        )

    def _text(self, column: pa.Array) -> pa.Array:
        if column.type == TEXT or pa.types.is_signed_integer(column.type):
            return column
        is_fraction = pa.types.is_floating(column.type) or pa.types.is_decimal(column.type)
        text = column.cast(TEXT)
        return (
            pc.replace_substring(text, ".", self._decimal) if is_fraction and self._decimal != "." else text
        )


def _flattened(table: pa.Table) -> pa.Table:
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table
