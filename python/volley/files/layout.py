"""The Arrow types that files hold, as the one layout that a session has for each Spark type."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
from pyarrow import types

from volley.errors import DataError, UnsupportedError

_RENAMED = {
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20, 0),
    pa.float16(): pa.float32(),
    pa.date64(): pa.date32(),
    pa.string(): pa.large_string(),
    pa.string_view(): pa.large_string(),
    pa.binary(): pa.large_binary(),
    pa.binary_view(): pa.large_binary(),
}
_PLAIN = {
    kind.id
    for kind in (
        pa.bool_(),
        pa.int8(),
        pa.int16(),
        pa.int32(),
        pa.int64(),
        pa.float32(),
        pa.float64(),
        pa.date32(),
        pa.large_string(),
        pa.large_binary(),
    )
}


def are_plain(kinds: Iterable[pa.DataType]) -> bool:
    """Whether all are atoms that a session takes as they are. It saves a look at each column."""
    return {kind.id for kind in kinds} <= _PLAIN


def is_any_list(kind: pa.DataType) -> bool:
    return not types.is_map(kind) and hasattr(kind, "value_field")


def session_type(kind: pa.DataType, instants: Iterator[bool] | None = None) -> pa.DataType:
    """`instants` tells, leaf by leaf, which timestamps are instants although they carry no zone."""
    if isinstance(kind, pa.BaseExtensionType):
        return session_type(kind.storage_type, instants)
    if types.is_dictionary(kind):
        return session_type(kind.value_type, instants)
    if types.is_map(kind):
        return pa.map_(session_type(kind.key_type, instants), session_type(kind.item_type, instants))
    if is_any_list(kind):
        return pa.large_list(session_type(kind.value_type, instants))
    if types.is_struct(kind):
        return pa.struct([(field.name, session_type(field.type, instants)) for field in kind])
    is_instant = instants is not None and next(instants)
    if types.is_timestamp(kind):
        return pa.timestamp("us", "UTC" if kind.tz or is_instant else None)
    if types.is_duration(kind):
        return pa.duration("us")
    if types.is_decimal(kind) and kind.precision <= 38:
        return pa.decimal128(kind.precision, kind.scale)
    if types.is_fixed_size_binary(kind):
        return pa.large_binary()
    return _RENAMED.get(kind, kind)


def check_spark_has(name: str, kind: pa.DataType) -> None:
    if types.is_time(kind) or types.is_interval(kind) or types.is_decimal256(kind) or types.is_union(kind):
        raise UnsupportedError(f"the column {name} has the type {kind}: give a schema that leaves it out")
    for child in range(kind.num_fields):
        check_spark_has(name, kind.field(child).type)


def widens(found: pa.DataType, wanted: pa.DataType) -> bool:
    """Whether every value of one session type is a value of the other."""
    if found == wanted or types.is_null(found):
        return True
    if types.is_struct(found) and types.is_struct(wanted):
        inner = {field.name.lower(): field.type for field in found}
        return all(widens(inner.get(field.name.lower(), pa.null()), field.type) for field in wanted)
    if types.is_map(found) and types.is_map(wanted):
        return widens(found.key_type, wanted.key_type) and widens(found.item_type, wanted.item_type)
    if is_any_list(found) and is_any_list(wanted):
        return widens(found.value_type, wanted.value_type)
    if types.is_integer(found) and types.is_integer(wanted):
        return bool(found.bit_width <= wanted.bit_width)
    if types.is_integer(found) and types.is_decimal(wanted):
        return bool(wanted.precision - wanted.scale >= (20 if found == pa.int64() else 10))
    if types.is_decimal(found) and types.is_decimal(wanted):
        return bool(0 <= wanted.scale - found.scale <= wanted.precision - found.precision)
    if wanted == pa.float64():
        return found in (pa.int8(), pa.int16(), pa.int32(), pa.float32())
    if types.is_timestamp(wanted):
        return bool(types.is_timestamp(found) or (types.is_date(found) and not wanted.tz))
    pair = {found, wanted}
    return pair in ({pa.large_string(), pa.large_binary()}, {pa.int64(), pa.duration("us")})


def position_of(name: str, names: Sequence[str]) -> int | None:
    """Spark matches names in any case."""
    matches = [position for position, other in enumerate(names) if other.lower() == name.lower()]
    if len(matches) > 1:
        raise DataError(f"the name {name} matches {len(matches)} columns")
    return matches[0] if matches else None


def check_distinct(names: Sequence[str], place: object) -> None:
    if len(set(map(str.lower, names))) == len(names):
        return
    seen = set()
    for name in names:
        if name.lower() in seen:
            raise DataError(f"[COLUMN_ALREADY_EXISTS] {place} has two columns named {name}")
        seen.add(name.lower())


def positions_in(found: pa.Schema, wanted: pa.Schema, place: object) -> list[int | None]:
    """Where a file has each wanted column, if it has it."""
    names = found.names
    check_distinct(names, place)
    by_name = {name.lower(): position for position, name in enumerate(names)}
    positions, kinds = [by_name.get(name.lower()) for name in wanted.names], found.types
    for name, kind, position in zip(wanted.names, wanted.types, positions, strict=True):
        stored = kind if position is None else kinds[position]
        if stored != kind and not widens(session_type(stored), session_type(kind)):
            raise DataError(f"cannot read {place}: the column {name} is {stored}, not {kind}")
    return positions


def conform(array: pa.Array, wanted: pa.DataType) -> pa.Array:
    """Casts with no loss. Fields of structs are matched by name, and absent ones are null."""
    if array.type == wanted:
        return array
    if types.is_null(array.type):
        return pa.nulls(len(array), wanted)
    if types.is_dictionary(array.type) and not types.is_dictionary(wanted):
        return conform(array.dictionary, wanted).take(array.indices)
    if types.is_struct(array.type) and types.is_struct(wanted):
        names = [field.name for field in array.type]
        positions = [position_of(field.name, names) for field in wanted]
        children = [
            conform(pa.nulls(len(array)) if position is None else array.field(position), field.type)
            for position, field in zip(positions, wanted, strict=True)
        ]
        return pa.StructArray.from_arrays(children, fields=list(wanted), mask=array.is_null())
    if is_any_list(array.type) and is_any_list(wanted) and types.is_nested(wanted.value_type):
        lists = array.cast(pa.large_list(array.type.value_field))
        items = conform(lists.values, wanted.value_type)
        return _with_items(lists, pa.large_list(wanted.value_field), items).cast(wanted)
    if types.is_map(array.type) and types.is_map(wanted):
        fields = [wanted.key_field, wanted.item_field]
        entries = [conform(array.values.field(at), field.type) for at, field in enumerate(fields)]
        return _with_items(array, wanted, pa.StructArray.from_arrays(entries, fields=fields))
    return array.cast(wanted)


def _with_items(runs: pa.Array, kind: pa.DataType, items: pa.Array) -> pa.Array:
    return pa.Array.from_buffers(kind, len(runs), runs.buffers()[:2], runs.null_count, runs.offset, [items])


def spelled_like(kind: pa.DataType, model: pa.DataType) -> pa.DataType:
    """A session type, with the names that `model` has in another case."""
    if types.is_struct(kind) and types.is_struct(model):
        known = {field.name.lower(): field for field in model}
        pairs = ((field, known.get(field.name.lower(), field)) for field in kind)
        return pa.struct([(twin.name, spelled_like(field.type, twin.type)) for field, twin in pairs])
    if types.is_map(kind) and types.is_map(model):
        return pa.map_(
            spelled_like(kind.key_type, model.key_type), spelled_like(kind.item_type, model.item_type)
        )
    if is_any_list(kind) and is_any_list(model):
        return pa.large_list(spelled_like(kind.value_type, model.value_type))
    return kind


def count_dictionaries(kind: pa.DataType) -> int:
    inner = (kind.field(child).type for child in range(kind.num_fields))
    return 1 if types.is_dictionary(kind) else sum(map(count_dictionaries, inner))


def batch_of(arrays: Sequence[pa.Array], schema: pa.Schema, rows: int) -> pa.RecordBatch:
    """Keeps the count of rows even with no columns."""
    if arrays:
        return pa.RecordBatch.from_arrays(arrays, schema=schema)
    return pa.RecordBatch.from_struct_array(pa.Array.from_buffers(pa.struct([]), rows, [None], children=[]))
