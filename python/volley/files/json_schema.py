"""The schema that Spark infers for JSON records."""

from __future__ import annotations

import json
from collections.abc import Iterable
from functools import reduce
from typing import Any

import pyarrow as pa
from pyarrow import types

from volley._native.files import is_plain_json
from volley.files.arrays import TEXT
from volley.files.evaluation import query
from volley.files.settings import FileSettings

_FIRST_SAMPLE = 8

# One record of each shape. DuckDB's structure does not tell an integer that is too large for a long.
_EXAMPLES = r"""
    SELECT any_value(record) FROM batch
    GROUP BY json_structure(record),
        list_transform(regexp_extract_all(record, '[^.0-9]([0-9]{19,})', 1),
                       lambda digits: (length(digits), digits > '9223372036854775807'))
"""


def type_of_records(settings: FileSettings, records: pa.Array) -> pa.DataType:
    """`records` are valid JSON objects. Ever larger samples are taken of those that may still tell more."""
    kind, size = pa.null(), _FIRST_SAMPLE
    while len(records):
        kind = merged(kind, _type_of_sample(settings, records[:size]))
        records, size = records[size:], size * 16
        if len(records) and "\0" not in str(kind):  # C would see only the start of such a name
            news = pa.allocate_buffer(len(records) // 8 + 1)
            is_plain_json(records, kind, news)
            records = records.filter(pa.Array.from_buffers(pa.bool_(), len(records), [None, news]))
    return kind


def _type_of_sample(settings: FileSettings, records: pa.Array) -> pa.DataType:
    if len(records) > _FIRST_SAMPLE:
        records = query(settings, _EXAMPLES, pa.record_batch({"record": records})).column(0)
    return _merged_all(type_of(json.loads(example)) for example in records.to_pylist())


def type_of(value: Any) -> pa.DataType:
    match value:
        case None:
            return pa.null()
        case bool():
            return pa.bool_()
        case int() if -(2**63) <= value < 2**63:
            return pa.int64()
        case int() if abs(value) < 10**38:
            return pa.decimal128(len(str(abs(value))), 0)
        case int() | float():
            return pa.float64()
        case list():
            return pa.large_list(_merged_all(map(type_of, value)))
        case dict():
            return pa.struct([(name, type_of(inner)) for name, inner in value.items()])
    return TEXT


def _merged_all(kinds: Iterable[pa.DataType]) -> pa.DataType:
    return reduce(merged, kinds, pa.null())


def merged(left: pa.DataType, right: pa.DataType) -> pa.DataType:
    if left == right or types.is_null(right):
        return left
    if types.is_null(left):
        return right
    pair = left, right
    if all(map(types.is_struct, pair)):
        fields = {field.name: field.type for field in left}
        for field in right:
            fields[field.name] = merged(fields.get(field.name, pa.null()), field.type)
        return pa.struct(fields)
    if all(map(types.is_large_list, pair)):
        return pa.large_list(merged(left.value_type, right.value_type))
    if not all(types.is_decimal(kind) or kind in (pa.int64(), pa.float64()) for kind in pair):
        return TEXT
    if pa.float64() in pair:
        return pa.float64()
    return pa.decimal128(max(getattr(kind, "precision", 20) for kind in pair), 0)


def settled(kind: pa.DataType, *, atoms_as_text: bool) -> pa.DataType | None:
    """Fields go in order of name, what was always null is text, and an object with no fields is left out."""
    if types.is_struct(kind):
        fields = {field.name: settled(field.type, atoms_as_text=atoms_as_text) for field in kind}
        kept = [(name, fields[name]) for name in sorted(fields) if name and fields[name] is not None]
        return pa.struct(kept) if kept else None
    if types.is_large_list(kind):
        item = settled(kind.value_type, atoms_as_text=atoms_as_text)
        return None if item is None else pa.large_list(item)
    return TEXT if atoms_as_text or types.is_null(kind) else kind
