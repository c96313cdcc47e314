"""What planning needs from the session."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from random import Random
from typing import TYPE_CHECKING, Any, Protocol

from pyspark.sql.types import StructType

if TYPE_CHECKING:
    from volley.plan.expressions import Expr
    from volley.plan.frame import Frame
    from volley.plan.syntax import Udf


_SALT = os.urandom(16)


class Seeds:
    """The client sends a plan again for each action, and a DataFrame must keep its random numbers."""

    def __init__(self) -> None:
        self.plan_id: int | None = None  # of the DataFrame that is being read
        self._counts: Counter[int | None] = Counter()

    def next(self) -> int:
        self._counts[self.plan_id] += 1
        if self.plan_id is None:
            return Random().getrandbits(63)
        return Random(_SALT + f"{self.plan_id} {self._counts[self.plan_id]}".encode()).getrandbits(63)


class Context(Protocol):
    seeds: Seeds  # for the calls of rand() that name none

    @property
    def time_zone(self) -> str: ...

    @property
    def conf(self) -> Mapping[str, str]: ...

    @property
    def now(self) -> int:
        """Microseconds since the epoch, the same throughout a query."""

    def udf(self, name: str) -> Udf | None:
        """A function that the user registered."""

    def table(self, name: Sequence[str]) -> Frame:
        """A view or a saved table, with columns of its own, qualified by its name."""

    def cached(self, plan_id: int) -> Frame | None:
        """The DataFrame of this id, if the user persisted it."""

    def read(
        self, format: str, paths: Sequence[str], schema: StructType | None, options: Mapping[str, str]
    ) -> Frame: ...

    def collect(self, frame: Frame) -> list[tuple[Any, ...]]:
        """Runs a small query while planning, as a pivot does. Values are those of a Literal."""

    def constant(self, expr: Expr) -> Any:
        """The value of an expression that reads no column."""
