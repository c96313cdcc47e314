"""Gives rows the same order on every run, where a value depends on each row's place.

DuckDB's threads leave the rows of a grouping, a join or a window in whatever order they finish. Without this,
two filters on one random column would neither cover all rows nor be apart.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from volley.plan import expressions as E
from volley.plan.frame import Frame
from volley.plan.nodes import Plan
from volley.plan.relations.computed import numbered
from volley.plan.relations.frame_udfs import FrameUdf
from volley.plan.relations.gather import Gathered
from volley.plan.relations.order import (
    Repartition,
    Sort,
    carried,
    explicit_partition,
    partitioner,
    replaced,
    stable_sort,
)


class _Settled(Sort):
    pass


def reads_places(exprs: Iterable[E.Expr]) -> bool:
    return any(isinstance(part, E.RowContext) and part.kind == "ordinal" for part in E.walk(exprs))


def sorted_by(
    plan: Plan, columns: Iterable[E.Column], first: Iterable[E.Expr] = (), partition: E.Column | None = None
) -> Plan:
    plan, ordinal = numbered(plan)
    keys = (E.SortKey(type=column.type, args=(column,)) for column in dict.fromkeys(columns))
    return _Settled(plan, (*([partition] if partition else []), *first, *keys, ordinal), partition)


def settled(frame: Frame, exprs: Iterable[E.Expr]) -> Plan:
    """The plan of `frame`, to compute `exprs` over."""
    if not reads_places(exprs):
        return frame.plan
    # What was computed from the source's rows tells none of them apart, and may be costly.
    known = partitioner(frame.plan).provides()
    beneath = (f.columns for f in frame.selected_from() if f.columns and known.issuperset(f.columns))
    return _settled(frame.plan, next(beneath, frame.columns))


def _settled(plan: Plan, columns: Sequence[E.Column]) -> Plan:
    """Keeps whatever order the user gave the rows, and orders the rest by `columns`."""
    source = partitioner(plan)
    is_repeatable = all(node.ordered for node in plan.walk())
    if isinstance(source, _Settled) or (is_repeatable and not isinstance(source, Repartition)):
        return plan
    if twin := _over_settled_input(source, columns):
        return replaced(plan, source, twin)
    # A repartition puts its rows in another order once something asks for their partitions, so this asks.
    plan, partition = explicit_partition(plan) or (plan, None)
    source = partitioner(plan)
    if partition and isinstance(source, Repartition) and plan.ordered:
        return stable_sort(plan, [partition], partition)
    order = []
    for key in source.keys if isinstance(source, Sort) else ():
        if isinstance(key, E.SortKey) and isinstance(value := key.args[0], E.Column):
            plan, column = carried(plan, {source: value}.get) or (plan, value)
            order.append(key.with_args([column]))
    if plan.ordered and not order:
        return plan
    return sorted_by(plan, columns, order, partition)


def _over_settled_input(source: Plan, columns: Sequence[E.Column]) -> Plan | None:
    """For a relation that gives its rows in one order if it gets them in one."""
    if isinstance(source, FrameUdf):
        sides = (replace(side, plan=_settled(side.plan, side.columns)) for side in source.sides)
        return replace(source, sides=tuple(sides))
    if isinstance(source, Gathered):
        return replace(source, input=_settled(source.input, columns))
    if isinstance(source, Repartition) and source.count == 1 and source.provides().issuperset(columns):
        rows = _settled(source.input, columns)
        return replace(source, input=rows, arranged=replaced(source.arranged, source.input, rows))
    return None
