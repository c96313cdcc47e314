"""Searching arrays, and taking them as sets. Null equals null here, and NaN equals NaN."""

from pyspark.sql import types as T

from volley.plan.errors import invalid
from volley.plan.expressions import Expr
from volley.plan.functions.arrays import array_and_element, concatenated, has_null
from volley.plan.functions.coercion import unify
from volley.plan.functions.nested import array_type, once, require_order
from volley.plan.functions.numbers import FLOATING
from volley.plan.functions.table import Invocation, function, sql
from volley.plan.functions.templates import unless_null
from volley.plan.types import BOOLEAN, LONG, NULL, inner_types

_POSITIONS = T.ArrayType(LONG, False)


def _array_and_sought(call: Invocation) -> tuple[Expr, Expr]:
    if any(arg.type == NULL for arg in call.args):
        raise invalid("DATATYPE_MISMATCH.NULL_TYPE", f"An argument of `{call.name}` is a NULL of no type.")
    array, value = array_and_element(call)
    require_order(value)
    return array, value


@function("array_contains", 2)
def _contains(call: Invocation) -> Expr:
    array, value = _array_and_sought(call)
    if not array_type(call, 0).containsNull:
        return sql("list_contains({0}, {1})", BOOLEAN, array, value)
    template = f"list_contains({{0}}, {{1}}) OR CASE WHEN NOT {has_null('{0}')} THEN false END"
    return sql(template, BOOLEAN, array, value, nullable=True)


@function("array_position", 2)
def _position(call: Invocation) -> Expr:
    template = (
        "CASE WHEN {0} IS NOT NULL AND {1} IS NOT NULL THEN coalesce(list_position({0}, {1}), 0)::BIGINT END"
    )
    return sql(template, LONG, *_array_and_sought(call))


@function("array_remove", 2)
def _remove(call: Invocation) -> Expr:
    array, value = array_and_element(call)
    require_order(value)
    template = "list_filter({0}, lambda x: x IS DISTINCT FROM {1})"
    return once(value, lambda unwanted: unless_null(unwanted, sql(template, array.type, array, unwanted)))


def _first_positions(array: Expr) -> Expr:
    """Where each value first occurs, in order. To Spark, 0.0 and -0.0 are two values here."""
    require_order(array)
    key = "row(x, x = 0 AND signbit(x))" if isinstance(inner_types(array.type)[0], FLOATING) else "x"
    pairs = sql(f"list_sort(list_transform({{0}}, lambda x, i: row({key}, i)))", array.type, array)
    firsts = "list_filter({0}, lambda pair, i: i = 1 OR pair[1] IS DISTINCT FROM {0}[i - 1][1])"
    template = f"list_sort(list_transform({firsts}, lambda pair: pair[2]))"
    return once(pairs, lambda ordered: sql(template, _POSITIONS, ordered))


def distinct(array: Expr) -> Expr:
    return once(
        array, lambda values: sql("list_select({0}, {1})", array.type, values, _first_positions(values))
    )


def _without(array: Expr, unwanted: Expr) -> Expr:
    template = "list_select({0}, list_filter({1}, lambda position: position > len({2})))"
    return once(
        unwanted,
        lambda first: once(
            concatenated([first, array]),
            lambda both: sql(template, array.type, both, _first_positions(both), first),
        ),
    )


@function("array_distinct", 1)
def _distinct(call: Invocation) -> Expr:
    array_type(call, 0)
    return distinct(call.args[0])


def _two_arrays(call: Invocation) -> list[Expr]:
    if not all(isinstance(arg.type, T.ArrayType) for arg in call.args):
        raise invalid("DATATYPE_MISMATCH.BINARY_ARRAY_DIFF_TYPES", f"`{call.name}` takes two arrays.")
    arrays = unify(call.context, call.args, promote_strings=False, condition="BINARY_ARRAY_DIFF_TYPES")
    require_order(arrays[0])
    return arrays


@function("array_union", 2)
def _union(call: Invocation) -> Expr:
    return distinct(concatenated(_two_arrays(call)))


@function("array_except array_intersect", 2)
def _difference(call: Invocation) -> Expr:
    left, right = _two_arrays(call)
    assert isinstance(left.type, T.ArrayType)
    has_nulls = array_type(call, 0).containsNull
    if call.name == "array_except":
        result = _without(left, right)
    else:
        result = once(left, lambda values: _without(values, _without(values, right)))
        has_nulls &= array_type(call, 1).containsNull
    return sql("{0}", T.ArrayType(left.type.elementType, has_nulls), result)


@function("arrays_overlap", 2)
def _overlap(call: Invocation) -> Expr:
    left, right = _two_arrays(call)
    known = f"len({{0}}) = 0 OR len({{1}}) = 0 OR NOT ({has_null('{0}')} OR {has_null('{1}')})"
    template = f"list_has_any({{0}}, {{1}}) OR CASE WHEN {known} THEN false END"
    nullable = left.nullable or right.nullable or any(array_type(call, i).containsNull for i in (0, 1))
    return sql(template, BOOLEAN, left, right, nullable=nullable)
