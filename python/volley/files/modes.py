"""What becomes of a record that does not fit the schema."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from volley.errors import DataError
from volley.files import layout, numerals
from volley.files.settings import FileSettings, Options


class Mode:
    """Spark's option `mode`. Without it a bad record is an error, unless the schema has a column for it."""

    def __init__(self, options: Options, settings: FileSettings) -> None:
        self.is_chosen = options.get("mode") is not None
        self.name = options.choice("mode", ("permissive", "dropmalformed", "failfast"), "failfast")
        default = settings.conf.get("spark.sql.columnNameOfCorruptRecord", "_corrupt_record")
        self.corrupt_name = options.text("columnNameOfCorruptRecord", default)

    def corrupt_column(self, schema: pa.Schema) -> int | None:
        if self.corrupt_name not in schema.names:
            return None
        if schema.field(self.corrupt_name).type != pa.large_string():
            raise DataError(f"[INVALID_CORRUPT_RECORD_TYPE] the column {self.corrupt_name} must be a string")
        return int(schema.get_field_index(self.corrupt_name))

    def fails(self, schema: pa.Schema) -> bool:
        return self.name == "failfast" and (self.is_chosen or self.corrupt_column(schema) is None)

    def parsed_columns(self, schema: pa.Schema, columns: Sequence[int]) -> list[int]:
        """Which rows are bad must not depend on the columns that a query happens to use."""
        corrupt = self.corrupt_column(schema)
        is_whole = self.name == "dropmalformed" or corrupt in columns
        return [
            column
            for column in (range(len(schema)) if is_whole else sorted(set(columns)))
            if column != corrupt
        ]

    def batch(
        self,
        schema: pa.Schema,
        columns: Sequence[int],
        values: dict[int, pa.Array],
        bad: pa.Array,
        raw: Callable[[], pa.Array],
    ) -> pa.RecordBatch:
        if (corrupt := self.corrupt_column(schema)) is not None and corrupt in columns:
            values[corrupt] = (
                numerals.only(raw(), bad) if bad.true_count else pa.nulls(len(bad), pa.large_string())
            )
        wanted = pa.schema([schema.field(column) for column in columns])
        batch = layout.batch_of([values[column] for column in columns], wanted, len(bad))
        if self.name != "dropmalformed" or not bad.true_count:
            return batch
        return batch.filter(pc.invert(bad)) if columns else batch.slice(0, bad.false_count)
