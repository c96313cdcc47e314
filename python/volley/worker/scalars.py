"""Functions that give one value for each row: row, Series and iterator functions."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
import pyarrow as pa

from volley._native.values import Builder, Column, Dialect, call_each
from volley.worker.base import StreamRunner, batch_of, check_length, library_of, result_batch
from volley.worker.dialects import row_dialect
from volley.worker.formulas import formula_of
from volley.worker.function import ContractError, UserFunction
from volley.worker.job import Job, Runner, Task
from volley.worker.library import Library
from volley.worker.results import ColumnResults


class _Reach:
    """The rows of a batch that a function's guard lets through."""

    def __init__(self, function: UserFunction, columns: Sequence[pa.Array], length: int) -> None:
        guard = None if function.when is None else columns[function.when]
        self.count: int = length if guard is None else guard.true_count
        self._guard = None if self.count == length else guard
        self._columns = [columns[argument] for argument in function.arguments]

    def take_arguments(self) -> list[pa.Array]:
        columns, self._columns = self._columns, []
        return columns if self._guard is None else [column.filter(self._guard) for column in columns]

    def spread(self, results: pa.Array) -> pa.Array:
        """Puts nulls back for the other rows."""
        if self._guard is None:
            return results
        reached = self._guard.fill_null(False).to_numpy(zero_copy_only=False)
        return results.take(pa.array(np.cumsum(reached) - 1, mask=~reached))


def _arguments(library: Library, arrays: Sequence[pa.Array]) -> list[Any]:
    return [library.argument(array, position) for position, array in enumerate(arrays)]


def _column(function: UserFunction, library: Library, returned: Any) -> pa.Array:
    results = ColumnResults(function.result, library.dialect)
    library.add_column(results, returned)
    return results.finish()


class ScalarRunner(Runner):
    def __init__(self, job: Job) -> None:
        self._functions = [UserFunction(call, job) for call in job.calls]
        self._callers = [self._caller_of(function) for function in self._functions]

    def _caller_of(self, function: UserFunction) -> Callable[[list[pa.Array], int], pa.Array]:
        if not function.form.by_row:
            return partial(self._call_on_batch, function, library_of(function))
        dialect = row_dialect(function.job, use_arrow=function.form.values == "arrow rows")
        return partial(self._call_on_rows, function, dialect)

    def run(self, task: Task) -> pa.RecordBatch:
        batch = batch_of(task)
        columns = batch.columns
        for function, caller in zip(self._functions, self._callers, strict=True):
            reach = _Reach(function, columns, len(batch))
            if reach.count:
                columns.append(reach.spread(caller(reach.take_arguments(), reach.count)))
            else:
                columns.append(pa.nulls(len(batch), function.result.type))
        return result_batch(columns[batch.num_columns :])

    def _call_on_rows(
        self, function: UserFunction, dialect: Dialect, arrays: list[pa.Array], count: int
    ) -> pa.Array:
        results = Builder(function.result, dialect)
        columns = tuple(Column(array, dialect) for array in arrays)
        # With no workers every call is real, for the sake of debuggers and coverage.
        in_worker = function.job.conf.get("volley.workers") != "0"
        formula = formula_of(function.body, arrays, dialect) if in_worker and not function.keywords else None
        with function.blamed(lambda: function.on_row(arrays, len(results))):
            self.function_seconds += call_each(
                function.body, columns, function.keywords, count, results, formula
            )
        return pa.array(results)

    def _call_on_batch(
        self, function: UserFunction, library: Library, arrays: list[pa.Array], count: int
    ) -> pa.Array:
        with function.blamed():
            arguments = _arguments(library, arrays)
            began = perf_counter()
            returned = function.call(arguments)
            self.function_seconds += perf_counter() - began
            column = _column(function, library, returned)
            check_length(len(column), count)
        for argument in arguments:
            library.let_go(argument)
        return column


class _Alignment:
    """Lines up an iterator's results, in batches of any size, with the rows that it was given."""

    def __init__(self, function: UserFunction) -> None:
        self._function = function
        self.given = self.returned = 0
        self._waiting: deque[_Reach] = deque()  # only under a guard
        self._held = pa.nulls(0, function.result.type)

    def give(self, reach: _Reach) -> None:
        self.given += reach.count
        if self._function.when is not None:
            self._waiting.append(reach)

    def take(self, results: pa.Array) -> Iterator[pa.RecordBatch]:
        self.returned += len(results)
        if self.returned > self.given:
            check_length(self.returned, self.given)
        if self._function.when is None:
            yield result_batch([results])
        else:
            self._held = pa.concat_arrays([self._held, results])
            yield from self.ready()

    def ready(self) -> Iterator[pa.RecordBatch]:
        while self._waiting and self._waiting[0].count <= len(self._held):
            reach = self._waiting.popleft()
            yield result_batch([reach.spread(self._held[: reach.count])])
            self._held = self._held[reach.count :]


class IteratorRunner(StreamRunner):
    def stream(self, tasks: Iterator[Task]) -> Generator[pa.RecordBatch, None, None]:
        function, library = self.function, self.library
        alignment = _Alignment(function)

        def read() -> Iterator[Any]:
            for batch in map(batch_of, tasks):
                reach = _Reach(function, batch.columns, len(batch))
                alignment.give(reach)
                arrays = reach.take_arguments()
                if reach.count:
                    arguments = _arguments(library, arrays)
                    yield arguments[0] if len(arguments) == 1 else tuple(arguments)

        inputs = read()
        yield from self.converse(inputs, lambda output: alignment.take(_column(function, library, output)))
        unread = next(inputs, None) is not None
        with function.blamed():
            if unread:
                raise ContractError("must read all of its input, but stopped early")
            check_length(alignment.returned, alignment.given)
        yield from alignment.ready()
