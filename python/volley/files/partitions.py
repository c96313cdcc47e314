"""Hive partitions: folder names to typed values and back, and cutting a table by its keys."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from itertools import chain

import numpy as np
import pyarrow as pa

from volley._native.files import java_text
from volley.errors import DataError, UnsupportedError
from volley.files.listing import NULL_PARTITION
from volley.files.read_ahead import map_ahead
from volley.zones import zone_named

_LEAST_STRETCH = 1 << 16  # rows
_INTEGER = re.compile(r"[+-]?[0-9]+")
_DOUBLE = re.compile(r"[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?|NaN|Infinity)")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_TIMESTAMP = re.compile(_DATE.pattern + r" [0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9])?")
_ESCAPED = re.compile(r"""[\x00-\x1f"#%'*/:=?\\\x7f{\[\]^]""")


def infer_type(texts: Sequence[str | None]) -> pa.DataType:
    present = {text for text in texts if text is not None}
    if not present:
        return pa.null()
    integers = [int(text) for text in present if _INTEGER.fullmatch(text)]
    fit_int32 = all(-(2**31) <= value < 2**31 for value in integers)
    if len(integers) == len(present):
        if all(-(2**63) <= value < 2**63 for value in integers):
            return pa.int32() if fit_int32 else pa.int64()
        digits = max(20, *(len(str(abs(value))) for value in integers))
        return pa.decimal128(digits, 0) if digits <= 38 else pa.large_string()
    if all(map(_DOUBLE.fullmatch, present)):
        return pa.float64() if fit_int32 else pa.large_string()
    if all(map(_is_moment, present)):
        return pa.date32() if all(map(_DATE.fullmatch, present)) else pa.timestamp("us", "UTC")
    return pa.large_string()


def _is_moment(text: str) -> bool:
    try:
        datetime.fromisoformat(text)
    except ValueError:
        return False
    return bool(_DATE.fullmatch(text) or _TIMESTAMP.fullmatch(text))


def parse_value(field: pa.Field, text: str | None, time_zone: str) -> pa.Scalar:
    if text is None:
        return pa.scalar(None, field.type)
    try:
        if pa.types.is_timestamp(field.type):
            moment = datetime.fromisoformat(text)
            if field.type.tz and not moment.tzinfo:
                moment = moment.replace(tzinfo=zone_named(time_zone))
            return pa.scalar(moment, field.type)
        return pa.scalar(text.removeprefix("+") if pa.types.is_integer(field.type) else text).cast(field.type)
    except (ValueError, pa.ArrowException):
        raise DataError(f"the partition value {field.name}={text} is not a valid {field.type}") from None


def check_key(field: pa.Field) -> None:
    kind = field.type
    if pa.types.is_nested(kind) or pa.types.is_large_binary(kind) or pa.types.is_duration(kind):
        raise UnsupportedError(f"cannot partition by the column {field.name} of type {kind}")


def folder_of(name: str, text: str) -> str:
    """Slashes are escaped and the name comes first, so no value can leave the output's folder."""
    visible = re.sub(r"^\.", "%2E", _escape(name))  # readers pass over a name that starts with a dot
    return f"{visible}={_escape(text) or NULL_PARTITION}"


def _escape(text: str) -> str:
    return _ESCAPED.sub(lambda match: f"%{ord(match[0]):02X}", text)


def _text(scalar: pa.Scalar, time_zone: str) -> str:
    """As Spark casts the value to a string."""
    match value := scalar.as_py():
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return java_text(value, scalar.type == pa.float32())
        case Decimal():
            return f"{value:f}"
        case datetime():
            local = value.astimezone(zone_named(time_zone)).replace(tzinfo=None) if value.tzinfo else value
            return local.isoformat(" ").rstrip("0" if local.microsecond else "")
        case date():
            return value.isoformat()
    return str(value)


def by_folder(table: pa.Table, keys: Sequence[int], time_zone: str, threads: int) -> dict[str, pa.Table]:
    """The rows that go into each partition's folder. Threads split a stretch of the table each."""
    names = [table.field(key).name for key in keys]

    def split(stretch: pa.Table) -> list[tuple[str, pa.Table]]:
        return [
            ("/".join(map(folder_of, names, (_text(value, time_zone) for value in values))), rows)
            for values, rows in split_by(stretch, keys)
        ]

    size = max(-(-table.num_rows // threads), _LEAST_STRETCH)
    stretches = [table.slice(start, size) for start in range(0, table.num_rows, size)]
    folders: dict[str, list[pa.Table]] = {}
    for folder, rows in chain.from_iterable(map_ahead(split, stretches, len(stretches))):
        folders.setdefault(folder, []).append(rows)
    return {folder: pa.concat_tables(tables) for folder, tables in folders.items()}


def split_by(table: pa.Table, keys: Sequence[int]) -> Iterator[tuple[list[pa.Scalar], pa.Table]]:
    """Each distinct key with its rows, which keep their order and lose the key's columns."""
    import pyarrow.compute as pc  # slow to import, and only partitioned writes need it

    groups, count = _numbered(table.column(keys[0]))
    for key in keys[1:]:
        inner, inner_count = _numbered(table.column(key))
        groups, count = _numbered(pc.add(pc.multiply(groups.cast(pa.int64()), inner_count), inner))
    data = table.select([column for column in range(table.num_columns) if column not in keys])
    if count == 1:
        yield [table.column(key)[0] for key in keys], data
        return
    order = pc.sort_indices(groups)  # stable
    data, start = pc.take(data, order, boundscheck=False), 0
    for rows in np.bincount(groups.to_numpy()).tolist():
        yield [table.column(key)[order[start].as_py()] for key in keys], data.slice(start, rows)
        start += rows


def _numbered(column: pa.ChunkedArray | pa.Array) -> tuple[pa.Array, int]:
    """Numbers the distinct values in order of appearance, and counts them."""
    whole = column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])
    encoded = whole.dictionary_encode(null_encoding="encode").chunks
    numbers = pa.concat_arrays([chunk.indices for chunk in encoded])
    return numbers.fill_null(0) if numbers.null_count else numbers, len(encoded[0].dictionary)
