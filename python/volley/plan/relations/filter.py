"""Filters. Each part of one sinks beneath the UDFs that it does not depend on, and on into the scan."""

import dataclasses
from collections.abc import Sequence, Set
from dataclasses import dataclass

import pyarrow as pa

from volley.files.sources import Comparison
from volley.plan import expressions as E
from volley.plan import syntax as S
from volley.plan.errors import refused
from volley.plan.expressions import Column, Expr, conjuncts
from volley.plan.frame import Frame
from volley.plan.functions.literals import TRUE
from volley.plan.lowering import Lowering
from volley.plan.nodes import Plan, Rename, RowWise, SqlPlan, StepPlan, Unary, in_order, select_list
from volley.plan.relations.aggregate import over_groups
from volley.plan.relations.computed import Extend, Numbered, check_plain, extend
from volley.plan.relations.join_plan import Join
from volley.plan.relations.lifting import compute, lift, needs_lifting
from volley.plan.relations.order import Sort
from volley.plan.relations.scalar_udfs import ScalarUdfs
from volley.plan.relations.settled import settled
from volley.plan.relations.sources import Scan
from volley.plan.render import misplaced
from volley.plan.resolve import Resolver, Scope
from volley.plan.steps import Step
from volley.plan.types import to_arrow


@dataclass(frozen=True, eq=False)
class Filter(RowWise, SqlPlan):
    conditions: tuple[Expr, ...]

    def sql(self, needed: Set[Column], lowering: Lowering) -> str:
        table = lowering.table(self.input, needed | E.columns_in(self.conditions))
        risky = [lowering.render(test) for test in self.conditions if not _may_move(test)]
        tests = [lowering.render(test) for test in self.conditions if _may_move(test)]
        # DuckDB merges and reorders filters, so a test that might fail is put under those that came before
        # it. It cannot be pushed beneath a volatile column, nor out of a CASE.
        if risky and (tests or _is_filtered(self.input)):
            table = f"(SELECT *, random() >= 0 AS passed FROM {table} WHERE {' AND '.join(tests) or 'true'})"
            tests, risky = [], ["passed", *risky]
        if len(risky) > 1:
            exits = " ".join(f"WHEN {test} IS NOT TRUE THEN false" for test in risky[:-1])
            risky = [f"CASE {exits} ELSE {risky[-1]} END"]
        return f"SELECT {select_list(needed)} FROM {table} WHERE {' AND '.join([*tests, *risky])}"


def _may_move(test: Expr) -> bool:
    """DuckDB makes a join of a subquery."""
    return not E.may_fail(test) or any(isinstance(part, E.Subquery) for part in E.walk([test]))


def _is_filtered(plan: Plan) -> bool:
    """Whether the same DuckDB query has a filter beneath."""
    while isinstance(plan, Unary) and not isinstance(plan, Filter | StepPlan):
        plan = plan.input
    return isinstance(plan, Filter | Join)


@dataclass(frozen=True, eq=False)
class Apart(RowWise, StepPlan):
    """A query of its own. Inside a subquery, DuckDB would repeat what might raise for each outer row."""

    costly = False

    def step(self, needed: Set[Column], lowering: Lowering) -> Step:
        return (
            lowering.step(self.input, in_order(needed))
            if needed
            else lowering.step(*extend(self.input, [TRUE]))
        )


def where(scope: Scope, frame: Frame, condition: S.Syntax) -> Frame:
    """After a grouping this is HAVING."""
    expr = Resolver(scope, frame, sees_dropped=True).condition(condition)
    plan, (expr,) = over_groups(dataclasses.replace(frame, plan=settled(frame, [expr])), [expr])
    # A step cannot read an outer query's columns, so those tests stay above any UDF.
    correlated = [part for part in conjuncts(expr) if not scope.correlated.isdisjoint(E.columns_in([part]))]
    if not correlated:
        return frame.derive(filtered(plan, expr))
    local = E.And(type=expr.type, args=tuple(part for part in conjuncts(expr) if part not in correlated))
    plan = filtered(plan, local)
    for at, part in enumerate(correlated):
        plan, correlated[at] = _between_columns(scope, plan, part)
    plan, correlated = lift(plan, correlated)
    check_plain(correlated)
    return frame.derive(
        Filter(plan if _reads(plan, {*scope.correlated, *scope.hoisted}) else Apart(plan), tuple(correlated))
    )


def _reads(plan: Plan, columns: Set[Column]) -> bool:
    for node in plan.walk():
        exprs = node.values.values() if isinstance(node, Extend) else getattr(node, "conditions", ())
        if not columns.isdisjoint(E.columns_in(exprs)):
            return True
    return False


def _between_columns(scope: Scope, plan: Plan, condition: Expr) -> tuple[Plan, Expr]:
    """DuckDB tries every pair of inner and outer rows on a comparison whose operands might raise."""
    if not isinstance(condition, E.Apply) or condition.comparison is None:
        return plan, condition
    operands = []
    for operand in condition.args:
        read = E.columns_in([operand])
        if read and read.isdisjoint(scope.correlated):
            plan, (operand,) = compute(plan, [operand])
        elif read and read <= scope.correlated and not isinstance(operand, Column):
            value, operand = operand, E.column_for(operand)
            scope.hoisted[operand] = value
        operands.append(operand)
    return plan, condition.with_args(operands)


def filtered(plan: Plan, condition: Expr) -> Plan:
    for part in E.walk([condition]):
        if E.is_time_window(part):
            raise refused("window() in a filter; select it first")
        if isinstance(part, E.WindowCall | E.Generator):
            raise misplaced(part)
    parts = list(conjuncts(condition))
    if any(isinstance(part, E.RowContext) for part in E.walk(parts)):
        return _sink(*lift(plan, parts))
    plan = _sink(plan, [part for part in parts if not needs_lifting(part)])
    return _sink(*lift(plan, [part for part in parts if needs_lifting(part)]))


def _sink(plan: Plan, conditions: Sequence[Expr]) -> Plan:
    check_plain(conditions)
    sinking: list[Expr] = []
    staying: list[Expr] = []
    for condition in conditions:
        # One that might fail never overtakes another, which may be there to protect it.
        sinks = _passes(plan, condition) and (not staying or not E.may_fail(condition))
        (sinking if sinks else staying).append(condition)
    if sinking and isinstance(plan, RowWise):
        if isinstance(plan, Rename):
            sources: dict[Expr, Expr] = dict(plan.sources.items())
            sinking = [E.rewrite(condition, sources.get) for condition in sinking]
        plan = dataclasses.replace(plan, input=_sink(plan.input, sinking))
    elif sinking and isinstance(plan, Sort):
        rows = plan.input
        if isinstance(rows, Numbered) and rows.column in plan.keys:  # it only breaks ties, so gaps do no harm
            plan = dataclasses.replace(plan, input=Numbered(_sink(rows.input, sinking), rows.column))
        else:
            plan = dataclasses.replace(plan, input=_sink(rows, sinking))
    elif sinking and isinstance(plan, Join):
        plan = plan.filtered(sinking, _sink)
    if isinstance(plan, Scan):
        hints = (_hint(plan, condition) for condition in staying if _compares_to_constants(condition))
        plan = dataclasses.replace(plan, hints=(*plan.hints, *filter(None, hints)))
    return Filter(plan, tuple(staying)) if staying else plan


def _passes(plan: Plan, condition: Expr) -> bool:
    if E.is_volatile(condition):
        return False
    if isinstance(plan, Join):
        return plan.takes(condition)
    if isinstance(plan, Filter):
        return not E.may_fail(condition)
    if isinstance(plan, Extend | ScalarUdfs):
        return E.columns_in([condition]).isdisjoint(plan.defines)
    return isinstance(plan, Rename | Sort)


def _compares_to_constants(condition: Expr) -> bool:
    return (
        isinstance(condition, E.Apply)
        and condition.comparison is not None
        and isinstance(condition.args[0], Column)
        and all(isinstance(arg, E.Literal) for arg in condition.args[1:])
    )


def _hint(scan: Scan, condition: Expr) -> Comparison | None:
    assert isinstance(condition, E.Apply)
    column, *constants = condition.args
    if column not in scan.columns or any(constant.type != column.type for constant in constants):
        return None
    values = pa.array([c.value for c in constants if isinstance(c, E.Literal)], to_arrow(column.type))
    value = values if condition.comparison == "in" else values[0] if constants else None
    return Comparison(scan.columns.index(column), condition.comparison, value)  # type: ignore[arg-type]
