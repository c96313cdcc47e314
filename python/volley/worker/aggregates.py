"""Functions that reduce columns to one value, for each group or each window frame."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from volley._native.values import Builder, call_each
from volley.worker.base import batch_of, library_of, result_batch, starts_of
from volley.worker.function import UserFunction
from volley.worker.job import Job, Runner, Task
from volley.worker.library import Library


def _windows(
    library: Library, array: pa.Array, position: int, starts: Sequence[int], first: pa.Array, end: pa.Array
) -> Iterator[Any]:
    """The slice of its group that each row sees."""
    firsts, ends = first.to_numpy(), end.to_numpy()
    return chain.from_iterable(
        library.windows(
            array[start:stop], position, map(slice, firsts[start:stop].tolist(), ends[start:stop].tolist())
        )
        for start, stop in pairwise(starts)
    )


class AggregateRunner(Runner):
    def __init__(self, job: Job) -> None:
        self._job = job
        self._functions = [UserFunction(call, job) for call in job.calls]
        self._libraries = [library_of(function) for function in self._functions]

    def run(self, task: Task) -> pa.RecordBatch:
        batch, starts = batch_of(task), starts_of(task)
        return result_batch([self._reduce(call, batch, starts) for call in range(len(self._functions))])

    def _reduce(self, call: int, batch: pa.RecordBatch, starts: Sequence[int]) -> pa.Array:
        job, function, library = self._job, self._functions[call], self._libraries[call]
        frame = job.frames[call] if job.shape == "window" else None
        arguments = [
            _windows(library, batch.column(column), position, starts, *map(batch.column, frame))
            if frame
            else library.column_groups(batch.column(column), position, starts)
            for position, column in enumerate(function.arguments)
        ]
        count = len(batch) if frame else len(starts) - 1
        results = Builder(function.result, library.dialect)

        def where() -> str:
            row = len(results) if frame else starts[len(results)]
            return function.on_group(batch, job.keys[0] if job.keys else (), row)

        with function.blamed(where):
            self.function_seconds += call_each(
                function.body, tuple(arguments), function.keywords, count, results
            )
        column = pa.array(results)
        if job.shape == "window" and not frame:
            return column.take(np.repeat(np.arange(count), np.diff(starts)))
        return column
