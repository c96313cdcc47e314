"""Searching arrays, and taking them as sets. Null equals null here, and NaN equals NaN."""

from pyspark.sql import types as T

from volley.plan.errors import invalid
from volley.plan.expressions import Expr
from volley.plan.functions.arrays import array_and_element, concatenated
from volley.plan.functions.coercion import Widening, unify
from volley.plan.functions.kernels import kernel
from volley.plan.functions.literals import FALSE, TRUE
from volley.plan.functions.nested import array_type, once, require_order
from volley.plan.functions.table import Invocation, function, sql
from volley.plan.functions.templates import has_null, unless_null
from volley.plan.types import BINARY, BOOLEAN, LONG, NULL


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


def distinct(array: Expr, *other: Expr) -> Expr:
    """The first of each value. `other` is an array, and whether a value must be in it or must not."""
    require_order(array)

    def kept(values: Expr) -> Expr:
        marks = sql("CAST({0} AS BIT)", BINARY, kernel("first_occurrences", BINARY, values, *other))
        # list_where would make an object of each element.
        template = (
            "CASE WHEN {1} IS NOT NULL THEN list_filter({0}, lambda x, i: get_bit({1}, i::INTEGER) = 1) END"
        )
        return once(marks, lambda bits: sql(template, array.type, values, bits))

    return once(array, kept)


@function("array_distinct", 1)
def _distinct(call: Invocation) -> Expr:
    array_type(call, 0)
    return distinct(call.args[0])


def _two_arrays(call: Invocation) -> list[Expr]:
    if not all(isinstance(arg.type, T.ArrayType) for arg in call.args):
        raise invalid("DATATYPE_MISMATCH.BINARY_ARRAY_DIFF_TYPES", f"`{call.name}` takes two arrays.")
    arrays = unify(call.context, call.args, Widening.TIGHTEST, condition="BINARY_ARRAY_DIFF_TYPES")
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
    shared = call.name == "array_intersect"
    has_nulls &= not shared or array_type(call, 1).containsNull
    result = distinct(left, right, TRUE if shared else FALSE)
    return sql("{0}", T.ArrayType(left.type.elementType, has_nulls), result)


@function("arrays_overlap", 2)
def _overlap(call: Invocation) -> Expr:
    left, right = _two_arrays(call)
    known = f"len({{0}}) = 0 OR len({{1}}) = 0 OR NOT ({has_null('{0}')} OR {has_null('{1}')})"
    template = f"list_has_any({{0}}, {{1}}) OR CASE WHEN {known} THEN false END"
    nullable = left.nullable or right.nullable or any(array_type(call, i).containsNull for i in (0, 1))
    return sql(template, BOOLEAN, left, right, nullable=nullable)
