"""JSON records that DuckDB reads as Spark does, so that they need no restating first. Most files are so."""

from __future__ import annotations

import json
from typing import Any

import pyarrow as pa
from pyarrow import types

from volley._native.files import is_plain_json
from volley.errors import DataError
from volley.files.arrays import TEXT
from volley.files.evaluation import query
from volley.files.settings import FileSettings
from volley.files.times import DATE, INSTANT, Times
from volley.plan.render import quote

_ATOMS = {
    pa.bool_(): "BOOLEAN",
    pa.int8(): "TINYINT",
    pa.int16(): "SMALLINT",
    pa.int32(): "INTEGER",
    pa.int64(): "BIGINT",
    pa.float64(): "DOUBLE",
    TEXT: "VARCHAR",
}


def _structure(kind: pa.DataType) -> Any:
    """As DuckDB's from_json takes a type. None if it would read some value of it in another way."""
    if types.is_large_list(kind):
        return (item := _structure(kind.value_type)) and [item]
    if not types.is_struct(kind):
        return _ATOMS.get(kind)
    fields = {field.name: _structure(field.type) for field in kind}
    names = {name.lower() for name in fields if name and "\0" not in name}
    return fields if fields and len(names) == kind.num_fields and all(fields.values()) else None


class PlainRecords:
    def __init__(self, wanted: pa.StructType, times: Times, settings: FileSettings) -> None:
        self._wanted, self._times, self._settings = wanted, times, settings
        self._stored = pa.struct(
            [field.with_type(TEXT) if field.type in (DATE, INSTANT) else field for field in wanted]
        )
        structure = _structure(self._stored)
        spelled = quote(json.dumps(structure, ensure_ascii=False))
        self._sql = structure and f"SELECT from_json(record, {spelled}) FROM batch WHERE record <> ''"

    def read(self, records: pa.Array) -> list[pa.Array] | None:
        """A column for each field. None unless every record is plain and fits, or is empty."""
        if not (self._sql and is_plain_json(records, self._stored)):
            return None
        try:
            read = query(self._settings, self._sql, pa.record_batch({"record": records})).column(0)
        except DataError:
            return None
        columns = (read.chunk(0) if read.num_chunks == 1 else read.combine_chunks()).flatten()
        for position, (field, stored) in enumerate(zip(self._wanted, self._stored, strict=True)):
            column = columns[position] = columns[position].view(stored.type)
            if field.type != stored.type:
                columns[position] = self._times.values(column, field.type)
                if columns[position].null_count > column.null_count:
                    return None
        return list(columns)
