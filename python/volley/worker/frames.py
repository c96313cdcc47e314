"""Functions that take frames and return frames: maps, grouped maps and cogroups."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from itertools import chain
from time import perf_counter
from typing import Any

import pyarrow as pa

from volley.worker.base import StreamRunner, batch_of, library_of, starts_of
from volley.worker.function import UserFunction
from volley.worker.job import Job, Runner, Task
from volley.worker.library import Library
from volley.worker.results import FrameResults


class MapRunner(StreamRunner):
    """A map, or a grouped map that takes one group as an iterator."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._grouped = job.shape == "grouped_map"
        self._keys = job.keys[0] if self._grouped else ()
        self._takes_key = self._grouped and self.function.takes_key(1)

    def stream(self, tasks: Iterator[Task]) -> Generator[pa.RecordBatch, None, None]:
        function, library = self.function, self.library
        results = FrameResults(function.result.type, library.dialect)

        def convert(returned: Any) -> list[pa.RecordBatch]:
            library.add_frame(results, returned, grouped=self._grouped)
            return [results.finish()]

        batches: Iterator[pa.RecordBatch] = filter(len, map(batch_of, tasks))
        first = next(batches, None) if self._grouped else None
        before = []
        if first is not None:
            batches = chain([first], batches)
            if self._takes_key:
                before = [tuple(library.key_reader(first.column(key))(0) for key in self._keys)]
        frames = (library.frame(batch.select(function.arguments)) for batch in batches)
        yield from self.converse(
            frames, convert, before=before, where=lambda: function.on_group(first, self._keys, 0)
        )


class _Side:
    """One input of a grouped task."""

    def __init__(self, job: Job, task: Task, side: int, library: Library, takes_key: bool) -> None:
        self.batch = batch_of(task, side)
        self.starts = starts_of(task, side)
        self.keys = job.keys[side]
        columns = job.right_arguments if side else job.calls[0].arguments
        self.frames = library.frame_groups(self.batch.select(columns), self.starts)
        self._readers = [library.key_reader(self.batch.column(key)) for key in self.keys if takes_key]

    def has(self, group: int) -> bool:
        return self.starts[group] < self.starts[group + 1]

    def key(self, group: int) -> tuple[Any, ...]:
        return tuple([read(self.starts[group]) for read in self._readers])


class GroupRunner(Runner):
    """A grouped map or a cogroup."""

    def __init__(self, job: Job) -> None:
        self._function = UserFunction(job.calls[0], job)
        self._library = library_of(self._function)
        self._takes_key = self._function.takes_key(len(job.inputs))

    def run(self, task: Task) -> pa.RecordBatch:
        function, library = self._function, self._library
        sides = [_Side(function.job, task, at, library, self._takes_key) for at in range(len(task.batches))]
        results = FrameResults(function.result.type, library.dialect)
        group = 0

        def keyed_side() -> _Side:
            return sides[0] if sides[0].has(group) else sides[-1]

        def where() -> str:
            side = keyed_side()
            return function.on_group(side.batch, side.keys, side.starts[group])

        with function.blamed(where):
            for group in range(len(sides[0].starts) - 1):
                arguments = [next(side.frames) for side in sides]
                if self._takes_key:
                    arguments.insert(0, keyed_side().key(group))
                began = perf_counter()
                returned = function.body(*arguments)
                self.function_seconds += perf_counter() - began
                library.add_frame(results, returned, grouped=True)
        return results.finish()
