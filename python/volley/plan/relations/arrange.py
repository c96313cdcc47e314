"""Sorting, limits and repartitioning."""

import dataclasses
from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import Any

from volley.plan import expressions as E
from volley.plan import syntax as S
from volley.plan.errors import invalid
from volley.plan.expressions import Column
from volley.plan.frame import Frame
from volley.plan.functions.literals import literal
from volley.plan.functions.table import invoke, sql
from volley.plan.lowering import Lowering
from volley.plan.nodes import Plan, Rename, RowWise, SqlPlan, select_list
from volley.plan.relations.aggregate import over_groups
from volley.plan.relations.computed import Extend, check_no_window, numbered
from volley.plan.relations.lifting import compute, lift
from volley.plan.relations.order import Repartition, Sort, explicit_partition, one_partition, stable_sort
from volley.plan.relations.scalar_udfs import ScalarUdfs
from volley.plan.relations.settled import settled
from volley.plan.relations.windows import WHOLE_PARTITION
from volley.plan.resolve import Resolver, Scope
from volley.plan.sort_keys import sort_key
from volley.plan.types import DOUBLE, INT, LONG


@dataclass(frozen=True, eq=False)
class Limit(RowWise, SqlPlan):
    count: int | None
    offset: int = 0

    @property
    def rough_rows(self) -> float:
        return self.input.rough_rows if self.count is None else min(self.input.rough_rows, self.count)

    def sql(self, needed: Set[Column], lowering: Lowering) -> str:
        count = "" if self.count is None else f" LIMIT {self.count:d}"
        offset = f" OFFSET {self.offset:d}" if self.offset else ""
        return f"SELECT {select_list(needed)} FROM {lowering.table(self.input, needed)}{count}{offset}"


def sort(scope: Scope, frame: Frame, keys: Sequence[S.Syntax], *, within_partitions: bool = False) -> Frame:
    resolver = Resolver(scope, frame, sees_dropped=True)
    exprs: Sequence[E.Expr] = [resolver.sort_key(key) for key in keys]
    check_no_window(exprs)
    plan, exprs = lift(*over_groups(dataclasses.replace(frame, plan=settled(frame, exprs)), exprs))
    # DuckDB would take a constant key for a position in the select list.
    plan, values = compute(plan, [key.args[0] for key in exprs])
    exprs = [key.with_args([value]) for key, value in zip(exprs, values, strict=True)]
    if within_partitions and (arranged := explicit_partition(plan)):
        plan, partition = arranged
        return frame.derive(stable_sort(plan, [partition, *exprs], partition))
    return frame.derive(stable_sort(plan, exprs))


def limit(frame: Frame, count: int | None, offset: int = 0) -> Frame:
    if min(count or 0, offset) < 0:
        raise invalid("INVALID_LIMIT_LIKE_EXPRESSION.IS_NEGATIVE", "A limit or an offset cannot be negative.")
    return frame.derive(_limited(frame.plan, count, offset))


def _limited(plan: Plan, count: int | None, offset: int) -> Plan:
    """Goes beneath UDFs, so that they see only the rows that are kept."""
    if isinstance(plan, Extend | ScalarUdfs | Rename):
        return dataclasses.replace(plan, input=_limited(plan.input, count, offset))
    return Limit(plan, count, offset)


def tail(frame: Frame, count: int) -> Frame:
    count = max(count, 0)
    plan, ordinal = numbered(frame.plan)
    last = limit(frame.derive(Sort(plan, (sort_key(ordinal, ascending=False),))), count)
    return frame.derive(Sort(last.plan, (ordinal,)))


def repartition(
    scope: Scope, frame: Frame, count: int | None, keys: Sequence[S.Syntax] = (), *, shuffle: bool = True
) -> Frame:
    """By Spark's hash of the keys, or by ranges of sort orders, or else evenly."""
    context = scope.context
    if count is None:
        count = int(context.conf["spark.sql.shuffle.partitions"])
    if count <= 0:
        raise invalid(
            "INVALID_PARTITION_COUNT", f"The number of partitions must be positive, but is {count}."
        )
    resolver = Resolver(scope, frame, sees_dropped=True)
    plan, total = frame.plan, literal(count, INT)
    if count == 1:
        arranged, column = one_partition(plan)
        return frame.derive(Repartition(plan, arranged, column, count))
    if any(isinstance(key, S.Order) for key in keys):
        number = _evenly([resolver.sort_key(key) for key in keys], total)
    elif keys:
        number = invoke(context, "pmod", invoke(context, "hash", *resolver.arguments(keys)), total)
    elif shuffle:
        number = sql("CAST({0} % {1} AS INTEGER)", INT, E.RowContext(type=LONG, kind="ordinal"), total)
    elif before := explicit_partition(plan):
        plan, number = before[0], sql("{0} % {1}", INT, before[1], total)
    else:
        number = _evenly([sort_key(E.RowContext(type=LONG, kind="ordinal"))], total)
    numbered_plan, ordinal = numbered(settled(frame, [number]) if plan is frame.plan else plan)
    arranged, (column,) = compute(numbered_plan, [dataclasses.replace(number, nullable=False)])
    return frame.derive(Repartition(plan, Sort(arranged, (column, ordinal)), column, count))


def _evenly(order: Sequence[E.Expr], count: E.Expr) -> E.Expr:
    """Consecutive runs of about one size. Rows with equal keys stay together."""
    rank = E.AggregateCall(function="percent_rank", type=DOUBLE, framed=False)
    place = E.WindowCall(type=DOUBLE, args=tuple(order), call=rank, n_partition_keys=0, frame=WHOLE_PARTITION)
    return sql("CAST(least(floor({0} * {1}), {1} - 1) AS INTEGER)", INT, place, count)


def hinted(scope: Scope, frame: Frame, name: str, parameters: Sequence[S.Syntax]) -> Frame:
    """Only the hints about partitions can change what a job sees. DuckDB chooses how to join."""
    name = name.lower()
    if name not in ("coalesce", "repartition", "repartition_by_range"):
        return frame.derive(frame.plan)
    values: list[Any] = [p.value if isinstance(p, E.Literal) else p for p in parameters]
    count = values.pop(0) if values and isinstance(values[0], int) else None
    keys: list[S.Syntax] = [S.Name((key,)) if isinstance(key, str) else key for key in values]
    if name == "repartition_by_range":
        keys = [S.Order(key) for key in keys]
    return repartition(scope, frame, count, keys, shuffle=name != "coalesce")
