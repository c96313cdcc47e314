"""Building arrays, and reading their elements."""

import re
from collections.abc import Sequence

from pyspark.sql import types as T

from volley.plan.errors import invalid
from volley.plan.expressions import Apply, Column, Expr, Literal
from volley.plan.functions.casts import NESTED, cast
from volley.plan.functions.coercion import Widening, common_type, expect, unify, with_defaults
from volley.plan.functions.literals import TRUE
from volley.plan.functions.maps import value_for
from volley.plan.functions.nested import array_type, make_array, require_order, sortable
from volley.plan.functions.table import Invocation, function, sql
from volley.plan.functions.templates import has_null, raising, slots, transformed, unless_null
from volley.plan.types import BOOLEAN, INT, LONG, STRING, quoted

_ZERO_INDEX = raising("INVALID_INDEX_OF_ZERO", "The index 0 is invalid: the first element has the index 1.")


@function("array", 0, None)
def _array(call: Invocation) -> Expr:
    return make_array(unify(call.context, call.args))


@function("size cardinality", 1)
def _size(call: Invocation) -> Expr:
    if isinstance(call.args[0].type, T.MapType):
        return sql("CAST(cardinality({0}) AS INTEGER)", INT, *call.args)
    return _array_size(call)


@function("array_size", 1)
def _array_size(call: Invocation) -> Expr:
    array_type(call, 0)
    return sql("CAST(len({0}) AS INTEGER)", INT, *call.args)


def _out_of_bounds(condition: str, remedy: str) -> str:
    ending = f" elements. Use {remedy} to get NULL instead."
    return raising(condition, "The index ", "{1}", " is out of bounds. The array has ", "len({0})", ending)


def _may_be_null(call: Invocation, *, first: int) -> bool:
    """What Spark's schema says of an element. `first` is the index of the first."""
    array, index = call.args
    if not isinstance(index, Literal):
        return array.nullable or index.nullable or array_type(call, 0).containsNull
    if index.value is None or not (isinstance(array, Apply) and array.template.startswith("list_value(")):
        return True
    position = index.value - first if index.value >= 0 else len(array.args) + index.value
    return not 0 <= position < len(array.args) or array.args[position].nullable


def item_at(call: Invocation) -> Expr:
    """`array[index]`, from 0."""
    array, index = call.args
    if not isinstance(index.type, T.IntegralType):
        raise call.mismatch(1, "an integer")
    error = _out_of_bounds("INVALID_ARRAY_INDEX", "get")
    template = (
        f"CASE WHEN {{1}} >= len({{0}}) OR {{1}} < 0 AND {{0}} IS NOT NULL THEN {error} "
        "ELSE list_extract({0}, CAST({1} AS BIGINT) + 1) END"
    )
    nullable = _may_be_null(call, first=0)
    return sql(template, array_type(call, 0).elementType, array, index, nullable=nullable)


@function("get", 2)
def _get(call: Invocation) -> Expr:
    template = "list_extract({0}, CASE WHEN {1} >= 0 THEN CAST({1} AS BIGINT) + 1 END)"
    return sql(template, array_type(call, 0).elementType, call.args[0], expect(call, 1, INT), nullable=True)


@function("element_at try_element_at", 2)
def _element_at(call: Invocation) -> Expr:
    if isinstance(call.args[0].type, T.MapType):
        return value_for(call)
    element = array_type(call, 0).elementType
    if not isinstance(call.args[1].type, T.IntegralType) or call.args[1].type == LONG:
        raise call.mismatch(1, quoted(INT))
    checks = f"WHEN {{1}} = 0 AND {{0}} IS NOT NULL THEN {_ZERO_INDEX}"
    if call.name == "element_at":
        error = _out_of_bounds("INVALID_ARRAY_INDEX_IN_ELEMENT_AT", "try_element_at")
        checks += f" WHEN abs(CAST({{1}} AS BIGINT)) > len({{0}}) THEN {error}"
    nullable = call.name == "try_element_at" or _may_be_null(call, first=1)
    return sql(f"CASE {checks} ELSE list_extract({{0}}, {{1}}) END", element, *call.args, nullable=nullable)


def array_and_element(call: Invocation) -> tuple[Expr, Expr]:
    """The first argument and the last, widened so that the last could be an element."""
    array, value = array_type(call, 0), call.args[-1]
    widening = Widening.DECIMALS if call.name == "array_contains" else Widening.TIGHTEST
    common = common_type([array.elementType, value.type], widening)
    if common is None:
        raise invalid(
            "DATATYPE_MISMATCH.ARRAY_FUNCTION_DIFF_TYPES",
            f"`{call.name}` needs an array and a value of its type, but got {quoted(array)} and "
            f"{quoted(value.type)}.",
        )
    widened = cast(call.context, call.args[0], T.ArrayType(common, array.containsNull))
    return widened, cast(call.context, value, common)


def _with_nulls(array: Expr) -> T.ArrayType:
    assert isinstance(array.type, T.ArrayType)
    return T.ArrayType(array.type.elementType, True)


@function("array_append array_prepend", 2)
def _append(call: Invocation) -> Expr:
    array, value = array_and_element(call)
    template = "list_append({0}, {1})" if call.name == "array_append" else "list_prepend({1}, {0})"
    return unless_null(array, sql(template, _with_nulls(array), array, value, nullable=False))


@function("array_insert", 3)
def _insert(call: Invocation) -> Expr:
    array, value = array_and_element(call)
    # A position past either end is reached by padding with nulls.
    forward = "list_concat(list_resize({0}, {1} - 1), [{2}], list_slice({0}, {1}, len({0})))"
    template = (
        f"CASE WHEN {{0}} IS NULL THEN NULL WHEN {{1}} = 0 THEN {_ZERO_INDEX} WHEN {{1}} > 0 THEN {forward} "
        f"WHEN {{1}} < 0 THEN list_reverse({forward.format('list_reverse({0})', '(-{1})', '{2}')}) END"
    )
    position = expect(call, 1, INT)
    nullable = array.nullable or position.nullable
    return sql(template, _with_nulls(array), array, position, value, nullable=nullable)


@function("array_compact", 1)
def _compact(call: Invocation) -> Expr:
    type_ = T.ArrayType(array_type(call, 0).elementType, False)
    return sql("list_filter({0}, lambda x: x IS NOT NULL)", type_, *call.args)


@function("array_repeat", 2)
def _repeat(call: Invocation) -> Expr:
    value, count = call.args[0], expect(call, 1, INT)
    type_ = T.ArrayType(value.type, value.nullable)
    return sql("repeat([{0}], {1})", type_, value, count, nullable=count.nullable)


@function("array_join", 2, 3)
def _join(call: Invocation) -> Expr:
    words = cast(call.context, call.args[0], T.ArrayType(STRING, array_type(call, 0).containsNull))
    separator = expect(call, 1, STRING)
    if len(call.args) == 3:
        filler = expect(call, 2, STRING)
        filled = transformed(words, lambda word: sql("coalesce({0}, {1})", STRING, word, filler))
        words = unless_null(filler, filled)
    # DuckDB joins only by a constant, so each word gets the separator before it, and the first is cut off.
    pieces = transformed(words, lambda word: sql("{0} || {1}", STRING, separator, word))
    template = "substr(coalesce(list_aggr({0}, 'string_agg', ''), ''), length({1}) + 1)"
    return unless_null(words, sql(template, STRING, pieces, separator))


@function("slice", 3)
def _slice(call: Invocation) -> Expr:
    start = raising("INVALID_PARAMETER_VALUE.START", "The start of a slice counts from 1 or -1, but is 0.")
    length = raising("INVALID_PARAMETER_VALUE.LENGTH", "The length of a slice is negative: ", "{2}", ".")
    first = "(CASE WHEN {1} < 0 THEN len({0}) + {1} + 1 ELSE {1} END)"
    template = (
        f"CASE WHEN {{0}} IS NULL OR {{1}} IS NULL OR {{2}} IS NULL THEN NULL WHEN {{1}} = 0 THEN {start} "
        f"WHEN {{2}} < 0 THEN {length} WHEN {first} < 1 OR {{2}} = 0 THEN [] "
        f"ELSE list_slice({{0}}, {first}, {first} + {{2}} - 1) END"
    )
    return sql(template, array_type(call, 0), call.args[0], expect(call, 1, INT), expect(call, 2, INT))


@function("flatten", 1)
def _flatten(call: Invocation) -> Expr:
    outer = array_type(call, 0)
    if not isinstance(outer.elementType, T.ArrayType):
        raise call.mismatch(0, "an array of arrays")
    if not outer.containsNull:
        return sql("flatten({0})", outer.elementType, *call.args)
    template = f"CASE WHEN NOT {has_null('{0}')} THEN flatten({{0}}) END"
    return sql(template, outer.elementType, *call.args, nullable=True)


def _all_present(arrays: Sequence[Expr], template: str) -> str:
    """DuckDB takes a null array for an empty one."""
    present = " AND ".join(f"{{{i}}} IS NOT NULL" for i, array in enumerate(arrays) if array.nullable)
    return f"CASE WHEN {present} THEN {template} END" if present else template


def concatenated(arrays: Sequence[Expr]) -> Expr:
    """Of arrays of one type."""
    return sql(_all_present(arrays, f"list_concat({slots(len(arrays))})"), arrays[0].type, *arrays)


def zipped(arrays: Sequence[Expr], names: Sequence[str]) -> Expr:
    """An array of structs, as long as the longest of `arrays`."""
    fields = [
        T.StructField(name, _with_nulls(array).elementType) for name, array in zip(names, arrays, strict=True)
    ]
    parts = ", ".join(f"f{i} := row[{i + 1}]" for i in range(len(arrays)))
    template = f"list_transform(list_zip({slots(len(arrays))}), lambda row: struct_pack({parts}))"
    return sql(_all_present(arrays, template), T.ArrayType(T.StructType(fields), False), *arrays)


@function("arrays_zip", 1, None)
def _zip(call: Invocation) -> Expr:
    for index in range(len(call.args)):
        array_type(call, index)
    return zipped(call.args, [_own_name(arg) or str(i) for i, arg in enumerate(call.args)])


def _own_name(array: Expr) -> str | None:
    """The name of a column, an alias or a field. Any other expression has none."""
    if path := re.fullmatch(r"(?:.* AS |[^()]*\.)([^()\[\]]+)", array.name):
        return path[1]
    return array.name if isinstance(array, Column) else None


def in_order(array: Expr, order: str) -> Expr:
    """`order` is the last two arguments of DuckDB's list_sort."""
    assert isinstance(array.type, T.ArrayType)
    require_order(array)
    if not isinstance(array.type.elementType, NESTED):
        return sql(f"list_sort({{0}}, {order})", array.type, array)
    keys = transformed(array, sortable)
    return sql(f"list_select({{0}}, list_grade_up({{1}}, {order}))", array.type, array, keys)


ASCENDING = "'ASC', 'NULLS FIRST'"
ASCENDING_NULLS_LAST = "'ASC', 'NULLS LAST'"
DESCENDING = "'DESC', 'NULLS LAST'"


@with_defaults("sort_array", 1, TRUE)
def _sort_array(call: Invocation) -> Expr:
    array_type(call, 0)
    if call.args[1].type != BOOLEAN:
        raise call.mismatch(1, quoted(BOOLEAN))
    return in_order(call.args[0], ASCENDING if call.constant(1) else DESCENDING)


@function("array_min array_max", 1)
def _extreme(call: Invocation) -> Expr:
    element, least = array_type(call, 0).elementType, call.name == "array_min"
    if isinstance(element, NESTED):
        ordered = in_order(call.args[0], ASCENDING_NULLS_LAST if least else DESCENDING)
        return sql("list_extract({0}, 1)", element, ordered, nullable=True)
    return sql("list_min({0})" if least else "list_max({0})", element, *call.args, nullable=True)
