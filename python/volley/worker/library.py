"""What the shapes need from the library whose objects a function takes: pandas or pyarrow."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from volley.worker.function import ContractError

if TYPE_CHECKING:
    import pyarrow as pa

    from volley._native.values import Dialect
    from volley.worker.results import ColumnResults, FrameResults


class Library(ABC):
    """`starts` are the n + 1 row numbers that cut a batch into n groups."""

    dialect: Dialect

    @abstractmethod
    def argument(self, array: pa.Array, position: int) -> Any:
        """What a scalar function gets for one batch."""

    @abstractmethod
    def let_go(self, argument: Any) -> None:
        """After the call, so that the argument's memory is free for the next batch."""

    @abstractmethod
    def frame(self, batch: pa.RecordBatch) -> Any:
        """One of the frames in an iterator."""

    @abstractmethod
    def column_groups(self, array: pa.Array, position: int, starts: Sequence[int]) -> Iterator[Any]: ...

    @abstractmethod
    def frame_groups(self, batch: pa.RecordBatch, starts: Sequence[int]) -> Iterator[Any]: ...

    @abstractmethod
    def windows(self, group: pa.Array, position: int, frames: Iterator[slice]) -> Iterator[Any]:
        """Rows of one group. What a function does to one window never shows in another."""

    @abstractmethod
    def key_reader(self, array: pa.Array) -> Callable[[int], Any]:
        """Gives the value that a row contributes to its group's key."""

    @abstractmethod
    def add_column(self, results: ColumnResults, returned: Any) -> None: ...

    @abstractmethod
    def add_frame(self, results: FrameResults, returned: Any, *, grouped: bool) -> None:
        """Spark is stricter about a group's columns than about those of other frames."""


def wrong_kind(returned: object, expected: str) -> ContractError:
    return ContractError(f"must return {expected}, but returned {type(returned).__name__}")
