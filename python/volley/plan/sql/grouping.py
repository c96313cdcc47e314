"""GROUP BY: positions, aliases, ALL and grouping sets."""

import dataclasses
import itertools
from collections.abc import Callable, Sequence

from sqlglot import exp

from volley.plan.errors import invalid, refused
from volley.plan.expressions import Expr
from volley.plan.frame import Frame
from volley.plan.relations.aggregate import aggregates_in, cube_sets, rollup_sets
from volley.plan.relations.project import project
from volley.plan.resolve import Item, Resolver, Scope
from volley.plan.sql.dialect import parts
from volley.plan.sql.expressions import Bindings

_SETS_OF: dict[type[exp.Expr], Callable[[int], list[list[int]]]] = {
    exp.Rollup: rollup_sets,
    exp.Cube: cube_sets,
}
_MOST_SETS = 4096


def position(node: exp.Expr, count: int, condition: str) -> int | None:
    """The index that a bare whole number stands for, in a select list of `count` entries."""
    digits = node.this if isinstance(node, exp.Neg) else node
    if not (isinstance(digits, exp.Literal) and not digits.is_string and digits.name.isdigit()):
        return None
    if not 1 <= (number := int(digits.name) * (1 if digits is node else -1)) <= count:
        raise invalid(
            condition, f"The position {number} is not in the select list, which has {count} entries."
        )
    return number - 1


def time_windows(clause: exp.Group | None) -> list[exp.Expr]:
    keys = clause.expressions if clause else []
    return [key for key in keys if isinstance(key, exp.Anonymous) and key.name.lower() == "window"]


def with_time_window(
    scope: Scope, bindings: Bindings, frame: Frame, calls: Sequence[exp.Expr]
) -> tuple[Frame, Bindings]:
    """After GROUP BY window(...), the rest of the query knows that key as the column `window`."""
    if len(calls) > 1:
        raise refused("grouping by several time windows")
    plan, (column,) = project(
        frame.plan, [Item(Resolver(scope, frame)(bindings.read(calls[0])), ("window",))]
    )
    frame = dataclasses.replace(frame.derive(plan), hidden=(column, *frame.hidden))
    return frame, dataclasses.replace(bindings, computed={calls[0]: column})


def grouping(
    resolver: Resolver, bindings: Bindings, clause: exp.Group, items: Sequence[Item]
) -> tuple[list[Expr], list[list[int]] | None]:
    """The keys, and any grouping sets as indices into them."""
    elements, everything, rollup, cube, listed = parts(clause, "expressions all rollup cube grouping_sets")
    if everything and not elements:
        return [item.expr for item in items if not aggregates_in([item.expr])], None
    resolver = dataclasses.replace(
        resolver, last={item.expr.name.lower(): item.expr for item in items if item.names}
    )
    keys: dict[Expr, int] = {}

    def key(node: exp.Expr) -> int:
        at = position(node, len(items), "GROUP_BY_POS_OUT_OF_RANGE")
        if at is not None and aggregates_in([items[at].expr]):
            raise invalid("GROUP_BY_POS_AGGREGATE", f"GROUP BY {at + 1} refers to an aggregate.")
        return keys.setdefault(resolver(bindings.read(node)) if at is None else items[at].expr, len(keys))

    def members(node: exp.Expr) -> list[int]:
        return [
            key(member) for member in (node.expressions if isinstance(node, exp.Tuple) else [node.unnest()])
        ]

    def combinations(kind: type[exp.Expr], nodes: Sequence[exp.Expr]) -> list[list[int]]:
        groups = [members(node) for node in nodes]
        return [[key for at in chosen for key in groups[at]] for chosen in _SETS_OF[kind](len(groups))]

    def sets(node: exp.Expr) -> list[list[int]]:
        if isinstance(node, exp.GroupingSets):
            return [each for inner in node.expressions for each in sets(inner)]
        return combinations(type(node), node.expressions) if type(node) in _SETS_OF else [members(node)]

    elements = elements or []
    if rollup or cube:
        factors = [combinations(exp.Rollup if rollup else exp.Cube, elements)]
    elif listed or any(isinstance(node, exp.Rollup | exp.Cube | exp.GroupingSets) for node in elements):
        factors = [sets(node) for node in elements]
        if listed:  # the keys before GROUPING SETS only name the columns
            factors = [sets(node) for node in listed]
    else:
        for node in elements:
            key(node)
        return list(keys), None
    product = list(itertools.islice(itertools.product(*factors), _MOST_SETS + 1))
    if len(product) > _MOST_SETS:
        raise refused(f"more than {_MOST_SETS} grouping sets")
    return list(keys), [list(dict.fromkeys(itertools.chain(*chosen))) for chosen in product]
