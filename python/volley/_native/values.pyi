from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

PICKLED_ROWS: int
ARROW_ROWS: int
PANDAS: int
ARROW: int

class Misfit(Exception):
    """Its argument is a value that its declared type would lose."""

@final
class Dialect:
    """How one family of function sees values. `offset_at` gives the zone's seconds east of UTC at an
    instant, in seconds. Structs are dicts unless there is a `row` class."""

    def __new__(
        cls,
        style: int,
        offset_at: Callable[[int], int] | None = None,
        row: type | None = None,
        timestamp: type | None = None,
        timedelta: type | None = None,
        bytearrays: bool = False,
    ) -> Dialect: ...

@final
class Column:
    def __new__(cls, array: object, dialect: Dialect) -> Column: ...
    def __getitem__(self, row: int, /) -> Any: ...
    def append_to(self, values: list[Any], /) -> None: ...
    def dtype(self, start: int, count: int, /) -> np.dtype[Any]:
        """What pandas holds these rows in; object where float64 would alter an integer."""
    def fill(self, out: NDArray[Any], start: int, /) -> NDArray[Any]:
        """Copies rows into `out`, which has their dtype, and returns it."""

@final
class Builder:
    """Exporting it empties it. After an error it is of no further use."""

    def __new__(cls, declared: object, dialect: Dialect) -> Builder: ...
    def __len__(self) -> int: ...
    def extend(self, values: Iterable[Any], /) -> None: ...
    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]: ...

@final
class Formula:
    """`sources` fill the registers. A step is an operation, its result or the step that it jumps to, and
    its two operands."""

    def __new__(
        cls, sources: tuple[Column | float | None, ...], steps: tuple[Sequence[str | int], ...], /
    ) -> Formula: ...

def call_each(
    function: Callable[..., Any],
    arguments: tuple[Column | Iterator[Any], ...],
    keywords: tuple[str, ...],
    count: int,
    results: Builder,
    formula: Formula | None = None,
    /,
) -> float:
    """Calls `function` `count` times, and returns the seconds that it took. `keywords` name the last
    arguments. After an error, len(results) is the call that failed. A formula stands in for the calls
    that it can."""
