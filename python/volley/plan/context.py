"""What planning needs from the session."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from pyspark.sql.types import StructType

if TYPE_CHECKING:
    from volley.plan.expressions import Expr
    from volley.plan.frame import Frame
    from volley.plan.syntax import Udf


class Context(Protocol):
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
