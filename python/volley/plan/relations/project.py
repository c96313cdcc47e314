"""Turns the entries of a select list into a relation's columns."""

import dataclasses
from collections.abc import Sequence

from volley.plan import expressions as E
from volley.plan.errors import invalid
from volley.plan.expressions import Column
from volley.plan.nodes import Plan
from volley.plan.relations.computed import explode, extend
from volley.plan.relations.lifting import lift
from volley.plan.resolve import Item


def project(plan: Plan, items: Sequence[Item]) -> tuple[Plan, list[Column]]:
    """As in Spark, the generators multiply the rows before the other entries are computed."""
    plain = [item.expr for item in items if not isinstance(item.expr, E.Generator)]
    arrays = [item.expr.args[0] for item in items if isinstance(item.expr, E.Generator)]
    plan, arrays = lift(plan, arrays)
    generated = []
    for item in items:
        if isinstance(item.expr, E.Generator):
            plan, outputs = explode(plan, item.expr.with_args([arrays.pop(0)]))
            generated.append(_named(outputs, item))
    plan, computed = extend(*lift(plan, plain))
    values, groups = iter(computed), iter(generated)
    columns: list[Column] = []
    for item in items:
        columns += next(groups) if isinstance(item.expr, E.Generator) else _named([next(values)], item)
    return plan, columns


def _named(columns: list[Column], item: Item) -> list[Column]:
    if not item.names:
        return columns
    if len(item.names) != len(columns):
        raise invalid(
            "UDTF_ALIAS_NUMBER_MISMATCH", f"{len(item.names)} names were given to {len(columns)} columns."
        )
    return [
        dataclasses.replace(column, name=name, qualifier=(), metadata=item.metadata or column.metadata)
        for column, name in zip(columns, item.names, strict=True)
    ]
