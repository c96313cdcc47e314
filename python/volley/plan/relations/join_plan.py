"""The join relation, with the choices that DuckDB cannot make, since it takes each stream for one row."""

from __future__ import annotations

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from volley.plan.expressions import Apply, Column, Expr, columns_in
from volley.plan.lowering import Lowering
from volley.plan.nodes import Plan, SqlPlan, select_list

Kind = Literal["INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"]
ONLY_LEFT = ("SEMI", "ANTI")
_MIRRORED = {"INNER": "INNER", "LEFT": "RIGHT", "RIGHT": "LEFT", "FULL": "FULL"}
_COMPARISONS = {f"{{0}} {sign} {{1}}" for sign in ("=", "<>", "<", "<=", ">", ">=", "IS NOT DISTINCT FROM")}
_FROM_PAIRS = {
    "LEFT": "l LEFT JOIN pairs USING (i) LEFT JOIN r USING (j)",
    "RIGHT": "l JOIN pairs USING (i) RIGHT JOIN r USING (j)",
    "FULL": "l LEFT JOIN pairs USING (i) FULL JOIN r USING (j)",
    "SEMI": "l SEMI JOIN pairs USING (i)",
    "ANTI": "l ANTI JOIN pairs USING (i)",
}


@dataclass(frozen=True, eq=False)
class Join(SqlPlan):
    """The two sides have no column in common."""

    left: Plan
    right: Plan
    kind: Kind
    conditions: tuple[Expr, ...]

    @property
    def inputs(self) -> tuple[Plan, ...]:
        return self.left, self.right

    @property
    def passes(self) -> tuple[Plan, ...]:
        return (self.left,) if self.kind in ONLY_LEFT else self.inputs

    @cached_property
    def rough_rows(self) -> float:
        return max(plan.rough_rows for plan in self.passes)

    @cached_property
    def right_columns(self) -> set[Column]:
        return self.right.provides()

    def sql(self, needed: Set[Column], lowering: Lowering) -> str:
        read = needed | columns_in(self.conditions)
        left = lowering.table(self.left, read - self.right_columns)
        right = lowering.table(self.right, read & self.right_columns)
        on = " AND ".join(map(lowering.render, self.conditions)) or "true"
        compared = [self._compares_sides(condition) for condition in self.conditions]
        if self.kind == "INNER" or all(compared) or not any(compared):
            return f"SELECT {select_list(needed)} FROM {self._sides(left, self.kind, right)} ON {on}"
        # With any other kind of condition DuckDB tries every pair of rows, unless the join is inner.
        return (
            f"WITH l AS MATERIALIZED (SELECT *, row_number() OVER () AS i FROM {left}), "
            f"r AS MATERIALIZED (SELECT *, row_number() OVER () AS j FROM {right}), "
            f"pairs AS (SELECT i, j FROM {self._sides('l', 'INNER', 'r')} ON {on}) "
            f"SELECT {select_list(needed)} FROM {_FROM_PAIRS[self.kind]}"
        )

    def _sides(self, left: str, kind: Kind, right: str) -> str:
        """DuckDB holds the second side in memory, and streams the first past it."""
        if kind in _MIRRORED and self.right.rough_rows > 2 * self.left.rough_rows:
            return f"{right} {_MIRRORED[kind]} JOIN {left}"
        return f"{left} {kind} JOIN {right}"

    def _compares_sides(self, condition: Expr) -> bool:
        if not isinstance(condition, Apply) or condition.template not in _COMPARISONS:
            return False
        sides = [{column in self.right_columns for column in columns_in([arg])} for arg in condition.args]
        return sides in ([{False}, {True}], [{True}, {False}])

    def takes(self, condition: Expr) -> bool:
        """Whether a filter of the result gives the same rows when it is applied earlier."""
        read = columns_in([condition])
        if self.kind == "RIGHT":
            return read <= self.right_columns
        return self.kind == "INNER" or (self.kind != "FULL" and read.isdisjoint(self.right_columns))

    def filtered(self, conditions: Sequence[Expr], sink: Callable[[Plan, Sequence[Expr]], Plan]) -> Plan:
        """`conditions` are those that it takes. `sink` filters a side."""
        lefts: list[Expr] = []
        rights: list[Expr] = []
        both = [*self.conditions]
        for condition in conditions:
            read = columns_in([condition])
            on_right = read <= self.right_columns and (bool(read) or self.kind == "RIGHT")
            (rights if on_right else lefts if read.isdisjoint(self.right_columns) else both).append(condition)
        left = sink(self.left, lefts) if lefts else self.left
        right = sink(self.right, rights) if rights else self.right
        return (
            _inner(left, right, both) if self.kind == "INNER" else Join(left, right, self.kind, tuple(both))
        )


def _inner(left: Plan, right: Plan, conditions: Sequence[Expr]) -> Plan:
    """In FROM a, b, c WHERE a.x = c.x AND b.y = c.y, joins a to c first, not to all of b."""
    if isinstance(left, Join) and left.kind == "INNER" and not left.conditions:
        for near, far in (left.left, left.right), (left.right, left.left):
            apart = far.provides()
            if early := [condition for condition in conditions if apart.isdisjoint(columns_in([condition]))]:
                late = tuple(condition for condition in conditions if condition not in early)
                return Join(_inner(near, right, early), far, "INNER", late)
    return Join(left, right, "INNER", tuple(conditions))
