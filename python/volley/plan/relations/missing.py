"""fillna, dropna and replace."""

import dataclasses
from collections.abc import Mapping, Sequence

from pyspark.sql import types as T

from volley.plan import expressions as E
from volley.plan import syntax as S
from volley.plan.context import Context
from volley.plan.errors import invalid, refused
from volley.plan.expressions import Expr
from volley.plan.frame import Frame, split_name
from volley.plan.functions.casts import cast
from volley.plan.functions.literals import integer
from volley.plan.functions.numbers import FLOATING
from volley.plan.functions.table import invoke, sql
from volley.plan.functions.templates import slots
from volley.plan.relations.filter import filtered
from volley.plan.relations.select import select_items
from volley.plan.resolve import Item, Resolver, Scope
from volley.plan.types import BOOLEAN


def _chosen(scope: Scope, frame: Frame, names: Sequence[str]) -> Sequence[Expr]:
    """All the columns, if no names are given."""
    resolver = Resolver(scope, frame)
    nodes = (S.Star() if name == "*" else S.Name(split_name(name)) for name in names)
    return resolver.arguments(nodes) if names else frame.columns


def _suits(value: Expr, column: Expr) -> bool:
    kinds = T.NumericType, T.StringType, T.BooleanType
    return any(isinstance(value.type, kind) and isinstance(column.type, kind) for kind in kinds)


def nan_as_null(value: Expr) -> Expr:
    if not isinstance(value.type, FLOATING):
        return value
    return sql("CASE WHEN NOT isnan({0}) THEN {0} END", value.type, value, nullable=True)


def _with_changes(frame: Frame, changed: Mapping[tuple[Expr, str], Expr]) -> Frame:
    """A column may stand twice, so the key has its lower-case name too."""
    found = ((column, changed.get(_key(column))) for column in frame.columns)
    return select_items(frame, [Item(new, (column.name,)) if new else Item(column) for column, new in found])


def _key(column: Expr) -> tuple[Expr, str]:
    return column, column.name.lower()


def _filled(context: Context, column: Expr, value: Expr, *, alone: bool) -> Expr:
    filling = cast(context, value, column.type)
    filled = invoke(context, "coalesce", nan_as_null(column), filling)
    if isinstance(column.type, FLOATING):  # the same in one pass
        template = "CASE WHEN NOT isnan({0}) THEN {0} ELSE {1} END"
        filled = sql(template, column.type, column, filling, nullable=filled.nullable)
    # Classic Spark sends a lone number as a double, whose cast to an integer counts as nullable.
    as_double = alone and isinstance(column.type, T.IntegralType)
    return dataclasses.replace(filled, nullable=column.nullable) if as_double else filled


def fill(scope: Scope, frame: Frame, names: Sequence[str], values: Sequence[Expr]) -> Frame:
    """One value fills the columns of its kind. Several go to the named columns, whatever their types."""
    columns = _chosen(scope, frame, names)
    if len(values) == 1:
        pairs = [(column, values[0]) for column in columns if _suits(values[0], column)]
    else:
        pairs = list(zip(columns, values, strict=True))
        if not all(isinstance(column, E.Column) for column in columns):
            raise invalid(
                "UNSUPPORTED_FEATURE.REPLACE_NESTED_COLUMN", "A field of a struct cannot be filled."
            )
    own = [(column, value) for column, value in pairs if isinstance(column, E.Column)]
    return _with_changes(
        frame,
        {
            _key(column): _filled(scope.context, column, value, alone=len(values) == 1)
            for column, value in own
        },
    )


def drop_missing(scope: Scope, frame: Frame, names: Sequence[str], least: int | None) -> Frame:
    """Keeps the rows with at least so many values, or else with all."""
    columns = _chosen(scope, frame, names)
    present = [invoke(scope.context, "isnotnull", nan_as_null(column)) for column in columns]
    if not present or least not in (None, len(present)):
        template = (
            f"list_count(list_filter([{slots(len(present) + 1, 1)}], lambda present: present)) >= {{0}}"
        )
        present = [sql(template, BOOLEAN, integer(least or 0), *present)]
    return frame.derive(filtered(frame.plan, E.And(type=BOOLEAN, args=tuple(present))))


def replace(scope: Scope, frame: Frame, names: Sequence[str], pairs: Sequence[tuple[Expr, Expr]]) -> Frame:
    context = scope.context
    changed = {}
    for column in _chosen(scope, frame, names):
        if not isinstance(column, E.Column):
            raise refused(f'replacing values in "{column.name}", a field of a struct')
        branches: list[Expr] = []
        for old, new in pairs:
            if _suits(old, column):
                branches += [invoke(context, "==", column, old), cast(context, new, column.type)]
        if branches:
            changed[_key(column)] = invoke(context, "when", *branches, column)
    return _with_changes(frame, changed)
