"""Functions that take a lambda."""

from collections.abc import Callable, Sequence

from pyspark.sql import types as T

from volley.plan.errors import invalid
from volley.plan.expressions import Column, Expr, rewrite
from volley.plan.functions.array_sets import distinct
from volley.plan.functions.arrays import ASCENDING_NULLS_LAST, concatenated, in_order, zipped
from volley.plan.functions.casts import cast
from volley.plan.functions.coercion import Widening, unify
from volley.plan.functions.maps import entries_of, from_pairs, make_map
from volley.plan.functions.nested import array_type, make_struct, map_type, once
from volley.plan.functions.table import Invocation, UnboundLambda, function, sql
from volley.plan.functions.templates import (
    fields_of,
    has_null,
    keys_and_values,
    lambda_of,
    raising,
    transformed,
    unless_null,
)
from volley.plan.types import BOOLEAN, INT, LONG, NULL, inner_types, quoted, same_shape, to_duckdb

_PARAMETER = "namedlambdavariable()"
_IDENTITY = f"lambdafunction({_PARAMETER}, {_PARAMETER})"
_DEFAULT_ORDER = (
    "lambdafunction((IF(((x IS NULL) AND (x IS NULL)), 0, (IF((x IS NULL), 1, (IF((x IS NULL), -1, "
    "(IF((x < x), -1, (IF((x > x), 1, 0)))))))))), x, x)"
).replace("x", _PARAMETER)


class _Lambdas:
    """Applies a call's lambdas. Their names, and so the column's, are known only once they are applied."""

    def __init__(self, call: Invocation) -> None:
        self.call = call
        self.names = [arg.name for arg in call.args]

    def apply(self, index: int, values: Sequence[Expr], *, least: int | None = None) -> Expr:
        given = self.call.args[index]
        if not isinstance(given, UnboundLambda):
            return given
        if not (least or len(values)) <= given.n_parameters <= len(values):
            raise invalid(
                "INVALID_LAMBDA_FUNCTION_CALL.NUM_ARGS_MISMATCH",
                f"The lambda of `{self.call.name}` takes {len(values)} parameters, not {given.n_parameters}.",
            )
        values = values[: given.n_parameters]
        bound = given.bind([(value.type, value.nullable) for value in values])
        self.names[index] = bound.name
        standing_for: dict[Expr, Expr] = dict(zip(bound.parameters, values, strict=True))
        return rewrite(
            bound.args[0], lambda part: standing_for.get(part) if isinstance(part, Column) else None
        )

    def test(self, index: int, values: Sequence[Expr], *, least: int | None = None) -> Expr:
        body = self.apply(index, values, least=least)
        if body.type not in (BOOLEAN, NULL):
            raise self.call.mismatch(index, "a lambda that gives a boolean")
        return cast(self.call.context, body, BOOLEAN)


_Rule = Callable[[Invocation, _Lambdas], Expr]


def _higher_order(names: str, least: int, most: int = -1) -> Callable[[_Rule], _Rule]:
    def register(rule: _Rule) -> _Rule:
        @function(names, least, most, label=None)
        def named(call: Invocation) -> Expr:
            lambdas = _Lambdas(call)
            return rule(call, lambdas).named(f"{call.name}({', '.join(lambdas.names)})")

        return rule

    return register


def _element(call: Invocation) -> Column:
    array = array_type(call, 0)
    return Column(type=array.elementType, nullable=array.containsNull)


@_higher_order("transform filter", 2)
def _by_element(call: Invocation, lambdas: _Lambdas) -> Expr:
    array, element, number = call.args[0], _element(call), Column(type=LONG, nullable=False)
    values = (element, sql("CAST({0} - 1 AS INTEGER)", INT, number))
    if call.name == "filter":
        body, type_ = lambdas.test(1, values, least=1), array.type
    else:
        body = lambdas.apply(1, values, least=1)
        type_ = T.ArrayType(body.type, body.nullable)
    return sql(f"list_{call.name}({{0}}, {{1}})", type_, array, lambda_of(body, element, number))


@_higher_order("exists forall", 2)
def _quantified(call: Invocation, lambdas: _Lambdas) -> Expr:
    array_type(call, 0)
    tests = transformed(call.args[0], lambda element: lambdas.test(1, [element]))
    assert isinstance(tests.type, T.ArrayType)
    decisive, otherwise = ("true", "false") if call.name == "exists" else ("false", "true")
    template = (
        f"CASE WHEN list_contains({{0}}, {decisive}) THEN {decisive} "
        f"WHEN {{0}} IS NOT NULL AND NOT {has_null('{0}')} THEN {otherwise} END"
    )
    nullable = tests.nullable or tests.type.containsNull
    return once(tests, lambda results: sql(template, BOOLEAN, results, nullable=nullable))


@_higher_order("aggregate reduce", 3, 4)
def _reduce(call: Invocation, lambdas: _Lambdas) -> Expr:
    """DuckDB folds values of one type, so each is a pair of the total so far and an element."""
    array, start = call.args[:2]
    total, element = Column(type=start.type), _element(call)
    pair = make_struct(("total", "element"), (total, element)).type
    before, current = Column(type=pair, nullable=False), Column(type=pair, nullable=False)
    merged = lambdas.apply(2, (fields_of(before)[0], fields_of(current)[1]))
    if not same_shape(merged.type, start.type):
        raise call.mismatch(2, f"a lambda that gives {quoted(start.type)}")
    as_total = f"struct_pack(f0 := {{0}}, f1 := NULL::{to_duckdb(element.type)})"
    elements = f"list_transform({{0}}, lambda x: struct_pack(f0 := NULL::{to_duckdb(start.type)}, f1 := x))"
    folded = sql(
        f"struct_extract(list_reduce(list_prepend({{1}}, {elements}), {{2}}), 'f0')",
        start.type,
        array,
        sql(as_total, pair, start),
        lambda_of(sql(as_total, pair, merged), before, current),
        nullable=True,
    )
    if len(call.args) == 4:
        return unless_null(array, once(folded, lambda result: lambdas.apply(3, [result])))
    lambdas.names.append(_IDENTITY)
    return unless_null(array, folded)


@_higher_order("zip_with", 3)
def _zip_with(call: Invocation, lambdas: _Lambdas) -> Expr:
    array_type(call, 0)
    array_type(call, 1)
    return transformed(
        zipped(call.args[:2], ("left", "right")), lambda pair: lambdas.apply(2, fields_of(pair))
    )


@_higher_order("array_sort", 1, 2)
def _sort(call: Invocation, lambdas: _Lambdas) -> Expr:
    later, earlier = _element(call), _element(call)
    if len(call.args) == 1:
        lambdas.names.append(_DEFAULT_ORDER)
        return in_order(call.args[0], ASCENDING_NULLS_LAST)

    def precedes(left: Expr, right: Expr) -> Expr:
        order = lambdas.apply(1, (left, right))
        if order.type != INT:
            raise invalid("DATATYPE_MISMATCH.UNEXPECTED_RETURN_TYPE", 'A comparator must give an "INT".')
        error = raising("COMPARATOR_RETURNS_NULL", "The comparator of array_sort gave NULL.")
        return sql(f"coalesce({{0}}, {error}) < 0", BOOLEAN, order)

    # An element's place is how many go before it. Of two, the later goes first only if it compares as less.
    i, j = Column(type=LONG), Column(type=LONG)
    template = "CASE WHEN {0} > {1} THEN {2} WHEN {0} < {1} THEN NOT {3} END"
    goes_before = sql(template, BOOLEAN, i, j, precedes(later, earlier), precedes(earlier, later))

    def ordered(array: Expr) -> Expr:
        place = sql("len(list_filter({0}, {1}))", LONG, array, lambda_of(goes_before, later, i))
        template = "list_select({0}, list_grade_up(list_transform({0}, {1})))"
        return sql(template, array.type, array, lambda_of(place, earlier, j))

    return once(call.args[0], ordered)


@_higher_order("map_filter", 2)
def _map_filter(call: Invocation, lambdas: _Lambdas) -> Expr:
    map_type(call, 0)
    entries = entries_of(call.args[0])
    entry = Column(type=inner_types(entries.type)[0], nullable=False)
    test = lambda_of(lambdas.test(1, fields_of(entry)), entry)
    return once(sql("list_filter({0}, {1})", entries.type, entries, test), from_pairs)


@_higher_order("transform_keys transform_values", 2)
def _map_transform(call: Invocation, lambdas: _Lambdas) -> Expr:
    map_type(call, 0)
    keys, values = keys_and_values(call.args[0])
    changed = transformed(entries_of(call.args[0]), lambda entry: lambdas.apply(1, fields_of(entry)))
    return make_map(changed, values) if call.name == "transform_keys" else make_map(keys, changed)


@_higher_order("map_zip_with", 3)
def _map_zip_with(call: Invocation, lambdas: _Lambdas) -> Expr:
    types = [map_type(call, index) for index in (0, 1)]
    key_arrays = [keys_and_values(map_)[0] for map_ in call.args[:2]]
    key_arrays = unify(call.context, key_arrays, Widening.ANSI, condition="MAP_ZIP_WITH_DIFF_TYPES")

    def merged(key: Expr) -> Expr:
        values = [
            sql(
                "list_extract(map_values({0}), list_position({1}, {2}))",
                t.valueType,
                map_,
                keys,
                key,
                nullable=True,
            )
            for t, map_, keys in zip(types, call.args, key_arrays, strict=False)
        ]
        return lambdas.apply(2, [key, *values])

    return once(distinct(concatenated(key_arrays)), lambda keys: make_map(keys, transformed(keys, merged)))
