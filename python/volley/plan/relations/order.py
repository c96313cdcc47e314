"""The order of rows, and the partitions that users asked for."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass

from volley.plan import expressions as E
from volley.plan.expressions import Column, Expr
from volley.plan.lowering import Lowering
from volley.plan.nodes import Plan, Rename, RowWise, SqlPlan, Unary, select_list
from volley.plan.relations.computed import extend, numbered
from volley.plan.types import INT


@dataclass(frozen=True, eq=False)
class Sort(Unary, SqlPlan):
    sorts = True

    keys: tuple[Expr, ...]
    partition: Column | None = None  # the first key, when the sort is within partitions

    @property
    def ordered(self) -> bool:
        return True

    def reduced(self, needed: Set[Column]) -> Plan:
        return self if needed else self.input

    def sql(self, needed: Set[Column], lowering: Lowering) -> str:
        table = lowering.table(self.input, needed | E.columns_in(self.keys))
        return (
            f"SELECT {select_list(needed)} FROM {table} ORDER BY {', '.join(map(lowering.render, self.keys))}"
        )


@dataclass(frozen=True, eq=False)
class Repartition(RowWise):
    """Costs nothing until something asks which partition a row is in."""

    arranged: Plan  # the input with `column`, sorted by it
    column: Column
    count: int

    @property
    def defines(self) -> Iterable[Column]:
        return (self.column,)

    def reduced(self, needed: Set[Column]) -> Plan:
        return self.arranged if self.column in needed else self.input


def stable_sort(plan: Plan, keys: Sequence[Expr], partition: Column | None = None) -> Plan:
    """DuckDB scrambles the rows that tie, so their present order is the last key."""
    if not keys:
        return plan
    if plan.ordered:
        plan, ordinal = numbered(plan)
        keys = [*keys, ordinal]
    return Sort(plan, tuple(keys), partition)


def carried(plan: Plan, find: Callable[[Plan], Column | None]) -> tuple[Plan, Column] | None:
    """Brings up a column that `find` sees in a relation beneath, if the rows are still that relation's."""
    if (column := find(plan)) is not None:
        return plan, column
    if not isinstance(plan, RowWise | Sort) or (found := carried(plan.input, find)) is None:
        return None
    inner, column = found
    if isinstance(plan, Rename):
        outer = column.fresh()
        return Rename(inner, {**plan.sources, outer: column}), outer
    return (plan if inner is plan.input else dataclasses.replace(plan, input=inner)), column


def replaced(plan: Plan, old: Plan, new: Plan) -> Plan:
    if plan is old:
        return new
    assert isinstance(plan, Unary)
    return dataclasses.replace(plan, input=replaced(plan.input, old, new))


def partitioner(plan: Plan) -> Plan:
    """The relation that last decided where the rows of `plan` are."""
    while isinstance(plan, RowWise) and not isinstance(plan, Repartition):
        plan = plan.input
    return plan


def explicit_partition(plan: Plan) -> tuple[Plan, Column] | None:
    """The partition of each row, where the user arranged them. The rows are sorted by it."""
    source = partitioner(plan)
    column = source.column if isinstance(source, Repartition) else getattr(source, "partition", None)
    return None if column is None else carried(plan, lambda node: column if node is source else None)


def is_coalesced(plan: Plan) -> bool:
    """Whether the user put all the rows in one partition."""
    source = partitioner(plan)
    return isinstance(source, Repartition) and source.count == 1


def one_partition(plan: Plan) -> tuple[Plan, Column]:
    plan, (column,) = extend(plan, [E.Literal(value=0, type=INT)])
    return plan, column
