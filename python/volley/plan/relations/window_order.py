"""Spark leaves each partition of a window in the window's order, and scripts lean on that.

DuckDB's threads do so only for a few rows. So whatever depends on the order within a group sorts them first.
"""

from collections.abc import Iterable, Set
from dataclasses import dataclass

from volley.plan import expressions as E
from volley.plan.nodes import Plan, Unary
from volley.plan.relations.computed import Explode, Extend, numbered
from volley.plan.relations.order import Sort, carried, partitioner, replaced
from volley.plan.relations.windows import WHOLE_PARTITION, UdfWindow, Windowed
from volley.plan.types import LONG

_ROW_NUMBER = E.AggregateCall(function="row_number", type=LONG, framed=False)


@dataclass(frozen=True, eq=False)
class _Placed(Unary):
    """Adds each row's place in the last window that sorts. As in Spark, an unread one does not count."""

    input: Windowed
    column: E.Column
    earlier: E.Expr  # its place before these windows

    @property
    def defines(self) -> Iterable[E.Column]:
        return (self.column,)

    def reduced(self, needed: Set[E.Column]) -> Plan:
        calls = self.input.calls
        for column in reversed(list(calls)):
            _, keys, order = calls[column].parts
            if order and column in needed:
                place = E.WindowCall(
                    type=LONG,
                    args=(*keys, *order),
                    call=_ROW_NUMBER,
                    n_partition_keys=len(keys),
                    frame=WHOLE_PARTITION,
                )
                return Windowed(self.input.input, {**calls, self.column: place})
        return Extend(self.input, {self.column: self.earlier})


def in_window_order(plan: Plan) -> Plan:
    found = None if plan.ordered else _with_places(plan)
    if not found:
        return plan
    rows, place = found
    if not any(isinstance(node, Explode) for node in rows.walk()):
        return Sort(rows, (place,))
    rows, ordinal = numbered(rows)  # the elements of an array share their row's place
    return Sort(rows, (place, ordinal))


def _with_places(plan: Plan) -> tuple[Plan, E.Column] | None:
    """With a column that rises within each partition."""
    source = partitioner(plan)
    if plan.ordered or isinstance(source, UdfWindow):
        return numbered(plan)
    if not isinstance(source, Windowed):
        return None
    beneath = _with_places(source.input)
    if not beneath and not any(window.parts[2] for window in source.calls.values()):
        return None
    rows, earlier = beneath or (source.input, E.Literal(value=0, type=LONG))
    twin = _Placed(Windowed(rows, source.calls), E.Column(type=LONG, name="place"), earlier)
    return carried(replaced(plan, source, twin), lambda node: twin.column if node is twin else None)
