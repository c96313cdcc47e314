"""The two kinds of typed relation: SQL for DuckDB, and a step of its own.

A relation never drops a column. Lowering asks it for the columns that are `needed`, and it asks its inputs
for what those take, so a column that nobody uses is never read or computed.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from typing import TYPE_CHECKING

from volley.plan.expressions import Column

if TYPE_CHECKING:
    from volley.plan.lowering import Lowering
    from volley.plan.steps import Step


class Plan(ABC):
    @property
    @abstractmethod
    def inputs(self) -> tuple[Plan, ...]: ...

    @property
    def passes(self) -> tuple[Plan, ...]:
        """The inputs whose columns are also this relation's."""
        return self.inputs

    @property
    def defines(self) -> Iterable[Column]:
        return ()

    @property
    def ordered(self) -> bool:
        """Whether the order of the rows means something: that of a file, or of a sort."""
        return False

    @property
    def rough_rows(self) -> float:
        """A guess, good enough to tell the small side of a join from the large."""
        return sum([plan.rough_rows for plan in self.inputs]) or 1

    def reduced(self, needed: Set[Column]) -> Plan:
        """A simpler relation with the same rows, when only `needed` is read."""
        return self

    def provides(self) -> set[Column]:
        found: set[Column] = set()
        pending: list[Plan] = [self]
        while pending:
            plan = pending.pop()
            found.update(plan.defines)
            pending.extend(plan.passes)
        return found

    def walk(self) -> Iterator[Plan]:
        """Each relation at or beneath this one, once."""
        seen: set[Plan] = set()
        pending: list[Plan] = [self]
        while pending:
            if (plan := pending.pop()) not in seen:
                seen.add(plan)
                yield plan
                pending.extend(plan.inputs)


class SqlPlan(Plan):
    sorts = False  # DuckDB holds all its rows until the last has been read

    @property
    def shuffles(self) -> bool:
        """Whether DuckDB's threads give its rows in another order each time."""
        return False

    @abstractmethod
    def sql(self, needed: Set[Column], lowering: Lowering) -> str:
        """A SELECT with at least the needed columns, under their SQL names."""


class StepPlan(Plan):
    costly = True  # worth a spool, if a query reads it twice

    @abstractmethod
    def step(self, needed: Set[Column], lowering: Lowering) -> Step:
        """A step with at least the needed columns, and never with none."""


class Leaf(Plan):
    @property
    def inputs(self) -> tuple[Plan, ...]:
        return ()

    @property
    def ordered(self) -> bool:
        return True


@dataclass(frozen=True, eq=False)
class Unary(Plan):
    input: Plan

    @property
    def inputs(self) -> tuple[Plan, ...]:
        return (self.input,)


class RowWise(Unary):
    """Keeps its input's order."""

    @property
    def ordered(self) -> bool:
        return self.input.ordered


@dataclass(frozen=True, eq=False)
class Rename(RowWise):
    """Has only the given columns, under new ids."""

    sources: Mapping[Column, Column]

    @property
    def passes(self) -> tuple[Plan, ...]:
        return ()

    @property
    def defines(self) -> Iterable[Column]:
        return self.sources


def in_order(columns: Iterable[Column]) -> list[Column]:
    return sorted(columns, key=lambda column: column.id)


def select_list(columns: Iterable[Column], computed: Mapping[Column, str] | None = None) -> str:
    """`columns` as they are, but for those that `computed` gives SQL for."""
    computed = computed or {}
    items = [f"{computed[c]} AS {c.sql}" if c in computed else c.sql for c in in_order(columns)]
    return ", ".join(items) or "true AS unit"
