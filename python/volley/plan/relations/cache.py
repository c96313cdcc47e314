"""A relation that is computed once, by the first query that reads it."""

from __future__ import annotations

from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from volley.plan.expressions import Column
from volley.plan.frame import Frame
from volley.plan.lowering import Lowering
from volley.plan.nodes import Plan, RowWise, StepPlan
from volley.plan.relations.order import explicit_partition
from volley.plan.relations.sources import Scan
from volley.plan.steps import Execution, Step, Stream

if TYPE_CHECKING:
    from volley.runtime.streams import Spool


@dataclass
class Store:
    level: Any = None  # the storage level that the user named, only to be told back
    spool: Spool | None = None
    released: bool = False

    def release(self) -> None:
        self.spool, self.released = None, True


@dataclass(frozen=True, eq=False)
class Cached(RowWise, StepPlan):
    columns: tuple[Column, ...]
    store: Store = field(default_factory=Store)

    def reduced(self, needed: Set[Column]) -> Plan:
        return self.input if self.store.released or not needed <= set(self.columns) else self

    def step(self, needed: Set[Column], lowering: Lowering) -> Step:
        if (spool := self.store.spool) is not None:
            return Step("Read the cache", self.columns, lambda execution: spool.reader())

        def fill(execution: Execution, rows: Stream) -> Stream:
            spool = self.store.spool = execution.query.keep(rows)
            return spool.reader()

        return Step("Fill the cache", self.columns, fill, (lowering.step(self.input, self.columns),))

    def reads_under(self, uri: str) -> bool:
        files = (file for plan in self.walk() if isinstance(plan, Scan) for file in plan.source.files)
        return any(f"{file}/".startswith(uri.rstrip("/") + "/") for file in files)


def cached(frame: Frame, level: Any = None) -> Frame:
    if not frame.columns:
        return frame
    plan, *partition = explicit_partition(frame.plan) or (frame.plan,)
    return frame.derive(Cached(plan, tuple(dict.fromkeys((*frame.columns, *partition))), Store(level)))


def is_cached(frame: Frame) -> bool:
    return isinstance(frame.plan, Cached) and not frame.plan.store.released


def caches_in(plan: Plan) -> Iterator[Cached]:
    return (node for node in plan.walk() if isinstance(node, Cached))
