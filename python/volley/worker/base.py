"""What the runners of every shape share."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from time import perf_counter
from typing import Any

import pyarrow as pa

from volley.worker.function import ContractError, UserFunction
from volley.worker.job import Job, Runner, Task
from volley.worker.library import Library, wrong_kind


def library_of(function: UserFunction) -> Library:
    if function.form.values == "pandas":
        from volley.worker.pandas_library import PandasLibrary

        return PandasLibrary(function.job)
    from volley.worker.arrow_library import ArrowLibrary

    return ArrowLibrary(function.job)


def batch_of(task: Task, side: int = 0) -> pa.RecordBatch:
    return pa.record_batch(task.batches[side])


def starts_of(task: Task, side: int = 0) -> list[int]:
    return task.starts[side].cast("B").cast("q").tolist()


def result_batch(arrays: Sequence[pa.Array]) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays(arrays, [f"_{position}" for position in range(len(arrays))])


def check_length(returned: int, given: int) -> None:
    if returned != given:
        raise ContractError(f"must return as many rows as it is given: expected {given}, got {returned}")


class _Feed:
    """The iterator that a streaming function reads. Its time and its errors are not the function's."""

    def __init__(self, inputs: Iterator[Any]) -> None:
        self._inputs = inputs
        self.seconds = 0.0
        self.first_read: float | None = None
        self.error: Exception | None = None

    def read(self) -> Iterator[Any]:
        self.first_read = perf_counter()
        while True:
            began = perf_counter()
            try:
                value = next(self._inputs)
            except StopIteration:
                return
            except Exception as error:
                self.error = error
                raise
            finally:
                self.seconds += perf_counter() - began
            yield value


class StreamRunner(Runner):
    """Runs one function that takes an iterator and returns one."""

    streams = True

    def __init__(self, job: Job) -> None:
        self.function = UserFunction(job.calls[0], job)
        self.library = library_of(self.function)

    def converse(
        self,
        inputs: Iterator[Any],
        convert: Callable[[Any], Iterable[pa.RecordBatch]],
        *,
        before: Sequence[Any] = (),
        where: Callable[[], str] = str,
    ) -> Generator[pa.RecordBatch, None, None]:
        """Calls the function on `before` and `inputs`, and converts each thing that it yields."""
        feed = _Feed(inputs)
        try:
            with self.function.blamed(where):
                returned = self._timed(feed, self.function.body, *before, feed.read())
                # A lone frame is iterable too, over its labels.
                if not isinstance(returned, Iterable) or hasattr(returned, "shape"):
                    raise wrong_kind(returned, "an iterator")
                outputs = iter(returned)
                try:
                    while (output := self._timed(feed, next, outputs, _END)) is not _END:
                        yield from filter(len, convert(output))
                finally:
                    if isinstance(outputs, Generator):
                        outputs.close()
        finally:
            if feed.error:  # even if the function caught it
                raise feed.error

    def _timed(self, feed: _Feed, function: Callable[..., Any], *arguments: Any) -> Any:
        began, waited, has_read = perf_counter(), feed.seconds, feed.first_read
        result = function(*arguments)
        ended = perf_counter()
        self.function_seconds += ended - began - (feed.seconds - waited)
        if not has_read:
            self.setup_seconds += (feed.first_read or ended) - began
        return result


_END = object()
