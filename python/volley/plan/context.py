"""What planning needs from the session."""

from __future__ import annotations

import os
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

    def __init__(self, plan_id: int | None = None) -> None:
        self._plan_id = plan_id
        self._count = 0

    def next(self) -> int:
        self._count += 1
        key = None if self._plan_id is None else _SALT + f"{self._plan_id} {self._count}".encode()
        return Random(key).getrandbits(63)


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
