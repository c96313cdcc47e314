"""Gives rows the same order on every run, where a value depends on each row's place.

DuckDB's threads leave the rows of a grouping, a join or a window in whatever order they finish. Without this,
two filters on one random column would neither cover all rows nor be apart.
"""

from collections.abc import Iterable

from volley.plan import expressions as E
from volley.plan.frame import Frame
from volley.plan.nodes import Plan
from volley.plan.relations.computed import numbered
from volley.plan.relations.order import Sort, carried, explicit_partition, partitioner


class _Settled(Sort):
    pass


def reads_places(exprs: Iterable[E.Expr]) -> bool:
    return any(isinstance(part, E.RowContext) and part.kind == "ordinal" for part in E.walk(exprs))


def sorted_by(plan: Plan, columns: Iterable[E.Column], first: Iterable[E.Expr] = ()) -> Plan:
    plan, ordinal = numbered(plan)
    keys = (E.SortKey(type=column.type, args=(column,)) for column in dict.fromkeys(columns))
    return _Settled(plan, (*first, *keys, ordinal))


def settled(frame: Frame, exprs: Iterable[E.Expr]) -> Plan:
    """The plan of `frame`, to compute `exprs` over."""
    plan, source = frame.plan, partitioner(frame.plan)
    if not reads_places(exprs) or isinstance(source, _Settled) or explicit_partition(plan):
        return plan
    if all(node.ordered for node in plan.walk()):
        return plan
    order = []
    for key in source.keys if isinstance(source, Sort) else ():
        if isinstance(key, E.SortKey) and isinstance(value := key.args[0], E.Column):
            plan, column = carried(plan, {source: value}.get) or (plan, value)
            order.append(key.with_args([column]))
    if plan.ordered and not order:
        return plan
    # What was computed from the source's rows tells none of them apart, and may be costly.
    known = source.provides()
    beneath = (f.columns for f in frame.selected_from() if f.columns and known.issuperset(f.columns))
    return sorted_by(plan, next(beneath, frame.columns), order)
