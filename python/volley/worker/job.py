"""What a UDF step asks of a worker, and what answers it."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

if TYPE_CHECKING:
    import pyarrow as pa

    from volley.runtime.functions import Call

Shape = Literal["scalar", "map", "grouped_map", "cogroup", "aggregate", "window"]


class Batch(Protocol):
    """A struct array with a child for each column."""

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]: ...


@dataclass(frozen=True)
class Job:
    """Columns are numbered over those that travel. The shapes that pass frames have one call, whose
    arguments are the frame's columns."""

    shape: Shape
    calls: tuple[Call, ...]
    inputs: tuple[pa.Schema, ...]  # two for a cogroup
    keys: tuple[tuple[int, ...], ...] = ()  # for each input of a grouped shape
    right_arguments: tuple[int, ...] = ()  # the columns of a cogroup's second frame
    # For each call of a window, the columns of [start, end) within the group; None is the whole group.
    frames: tuple[tuple[int, int] | None, ...] = ()
    time_zone: str = "UTC"
    batch_rows: int = 10_000
    conf: Mapping[str, str] = field(default_factory=dict)
    query_folder: str = ""  # which the query's workers may make and share, and which ends with it

    def flag(self, key: str, *, default: bool) -> bool:
        return self.conf.get(key, str(default)).lower() == "true"


class Task(NamedTuple):
    batches: tuple[Batch, ...]  # one for each input; each is exported once
    # For each input of a grouped shape, the n + 1 int64 row numbers that cut its batch into n groups.
    starts: tuple[memoryview, ...] = ()


class Runner:
    """A job's functions, loaded. Results have exactly the declared types; failures are FunctionError."""

    streams = False  # whether to call `stream` rather than `run`
    function_seconds = 0.0  # inside users' functions so far
    setup_seconds = 0.0  # the part of that before an iterator function first read

    def run(self, task: Task) -> Batch:
        """Scalar and window: a column for each call, a row for each row. Aggregate: a row for each group.
        Grouped map and cogroup: the groups' frames, end to end."""
        raise NotImplementedError

    def stream(self, tasks: Iterator[Task]) -> Generator[Batch, None, None]:
        """One call of the user's function. Closing the generator runs the function's `finally`."""
        raise NotImplementedError
