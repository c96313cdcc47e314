"""Maps."""

from pyspark.sql import types as T

from volley.plan.errors import invalid
from volley.plan.expressions import Expr
from volley.plan.functions.casts import cast
from volley.plan.functions.coercion import Widening, common_type, expect, unify, with_defaults
from volley.plan.functions.literals import integer
from volley.plan.functions.nested import array_type, make_array, map_type
from volley.plan.functions.table import Invocation, function, invoke, sql, text
from volley.plan.functions.templates import (
    fields_of,
    has_null,
    keys_and_values,
    slots,
    transformed,
    unless_null,
)
from volley.plan.types import BOOLEAN, STRING, contains, quoted


def make_map(keys: Expr, values: Expr) -> Expr:
    """From two arrays. DuckDB itself raises on a null key, a repeated key and unequal lengths."""
    assert isinstance(keys.type, T.ArrayType) and isinstance(values.type, T.ArrayType)
    key = keys.type.elementType
    if contains(key, T.MapType):
        raise invalid("DATATYPE_MISMATCH.INVALID_MAP_KEY_TYPE", f"The key of a map cannot be {quoted(key)}.")
    return sql(
        "map({0}, {1})", T.MapType(key, values.type.elementType, values.type.containsNull), keys, values
    )


@function("map", 0, None)
def _map(call: Invocation) -> Expr:
    if len(call.args) % 2:
        raise invalid("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "`map` takes keys and values in pairs.")
    keys = unify(call.context, call.args[::2], condition="CREATE_MAP_KEY_DIFF_TYPES")
    values = unify(call.context, call.args[1::2], condition="CREATE_MAP_VALUE_DIFF_TYPES")
    return make_map(make_array(keys), make_array(values))


@function("map_from_arrays", 2)
def _from_arrays(call: Invocation) -> Expr:
    array_type(call, 0)
    array_type(call, 1)
    return make_map(*call.args)


def from_pairs(pairs: Expr) -> Expr:
    return make_map(
        transformed(pairs, lambda pair: fields_of(pair)[0]),
        transformed(pairs, lambda pair: fields_of(pair)[1]),
    )


@function("map_from_entries", 1)
def _from_entries(call: Invocation) -> Expr:
    entries = array_type(call, 0)
    if not isinstance(entries.elementType, T.StructType) or len(entries.elementType) != 2:
        raise call.mismatch(0, "an array of structs of two fields")
    result = from_pairs(call.args[0])
    if not entries.containsNull:
        return result
    template = f"CASE WHEN NOT {has_null('{0}')} THEN {{1}} END"
    return sql(template, result.type, call.args[0], result, nullable=True)


def entries_of(map_: Expr) -> Expr:
    """An array of structs of key and value."""
    assert isinstance(map_.type, T.MapType)
    key = T.StructField("key", map_.type.keyType, False)
    value = T.StructField("value", map_.type.valueType, map_.type.valueContainsNull)
    template = "list_transform(map_entries({0}), lambda e: struct_pack(f0 := e['key'], f1 := e['value']))"
    return sql(template, T.ArrayType(T.StructType([key, value]), False), map_)


@function("map_entries", 1)
def _entries(call: Invocation) -> Expr:
    map_type(call, 0)
    return entries_of(call.args[0])


@function("map_keys", 1)
def _keys(call: Invocation) -> Expr:
    return sql("map_keys({0})", T.ArrayType(map_type(call, 0).keyType), *call.args)


@function("map_values", 1)
def _values(call: Invocation) -> Expr:
    return sql("map_values({0})", T.ArrayType(map_type(call, 0).valueType), *call.args)


def _map_and_key(call: Invocation) -> tuple[Expr, Expr]:
    type_, key = map_type(call, 0), call.args[1]
    if call.name == "[]":
        return call.args[0], expect(call, 1, type_.keyType)
    widening = Widening.DECIMALS if call.name == "map_contains_key" else Widening.TIGHTEST
    common = common_type([type_.keyType, key.type], widening)
    if common is None:
        raise invalid(
            "DATATYPE_MISMATCH.MAP_FUNCTION_DIFF_TYPES",
            f"`{call.name}` cannot look for {quoted(key.type)} in {quoted(type_)}.",
        )
    widened = T.MapType(common, type_.valueType, type_.valueContainsNull)
    return cast(call.context, call.args[0], widened), cast(call.context, key, common)


def value_for(call: Invocation) -> Expr:
    """Null for a key that the map lacks."""
    return sql("map_extract_value({0}, {1})", map_type(call, 0).valueType, *_map_and_key(call), nullable=True)


@function("map_contains_key", 2)
def _contains_key(call: Invocation) -> Expr:
    return sql("list_contains(map_keys({0}), {1})", BOOLEAN, *_map_and_key(call), nullable=True)


@function("map_concat", 0, None)
def _concat(call: Invocation) -> Expr:
    if not call.args:
        return make_map(make_array([], STRING), make_array([], STRING))
    for index in range(len(call.args)):
        map_type(call, index)
    maps = unify(call.context, call.args)
    # DuckDB's map_concat lets a later key win, where Spark raises.
    template = f"list_concat({slots(len(maps))})"
    keys, values = zip(*map(keys_and_values, maps), strict=True)
    result = make_map(sql(template, keys[0].type, *keys), sql(template, values[0].type, *values))
    for map_ in maps:
        result = unless_null(map_, result)
    return result


@with_defaults("str_to_map", 1, text(","), text(":"))
def _from_text(call: Invocation) -> Expr:
    between_pairs, within_pair = call.args[1:]
    pairs = invoke(call.context, "split", call.args[0], between_pairs)
    parts = transformed(pairs, lambda pair: invoke(call.context, "split", pair, within_pair, integer(2)))
    keys = transformed(parts, lambda part: sql("list_extract({0}, 1)", STRING, part))
    values = transformed(parts, lambda part: sql("list_extract({0}, 2)", STRING, part, nullable=True))
    return unless_null(within_pair, make_map(keys, values))
