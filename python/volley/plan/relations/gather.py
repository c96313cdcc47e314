"""Brings each group's rows together, in their own order, for a UDF that takes groups."""

from collections.abc import Iterable, Set
from dataclasses import dataclass

from volley.plan.expressions import Column
from volley.plan.lowering import Lowering
from volley.plan.nodes import Plan, StepPlan, Unary, in_order
from volley.plan.relations.order import stable_sort
from volley.plan.sort_keys import sort_key
from volley.plan.steps import Execution, Step, Stream
from volley.plan.types import inner_types


@dataclass(frozen=True, eq=False)
class Gathered(Unary, StepPlan):
    costly = False

    keys: tuple[Column, ...]

    @property
    def ordered(self) -> bool:
        return True

    def step(self, needed: Set[Column], lowering: Lowering) -> Step:
        columns = in_order({*needed, *self.keys})

        def start(execution: Execution, rows: Stream) -> Stream:
            return execution.query.gather(rows, [columns.index(key) for key in self.keys])

        title = f"Gather the groups of {', '.join(key.name for key in self.keys)}"
        return Step(title, tuple(columns), start, (lowering.step(self.input, columns),))


def gathered(plan: Plan, keys: Iterable[Column]) -> Plan:
    """The groups come in the ascending order of their keys."""
    keys = tuple(keys)
    if keys and not any(inner_types(key.type) for key in keys):
        return Gathered(plan, keys)
    return stable_sort(plan, [sort_key(key) for key in keys])
