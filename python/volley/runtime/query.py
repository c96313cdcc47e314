"""The steps that a query can be made of."""

from __future__ import annotations

import operator
import os
import pickle
import shutil
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa

from volley._native import runtime as native
from volley.errors import CancelledError
from volley.runtime.context import Context
from volley.runtime.functions import BoundFunction, Call, PythonFunction
from volley.runtime.lifetime import Lifetime
from volley.runtime.plans import (
    UNLIMITED,
    Input,
    Limits,
    Plan,
    Shape,
    Subset,
    columns_read,
    name_of,
    results_of,
)
from volley.runtime.streams import Exported, OpenStream, Spool, Stream, opened
from volley.sizes import size_in_bytes
from volley.worker.forms import FORMS
from volley.worker.job import Job
from volley.worker.job import Shape as JobShape

if TYPE_CHECKING:
    from volley.runtime.runtime import Runtime

Pick: TypeAlias = "int | tuple[Pick, ...]"  # a column, or a struct of these

_PICK_STRUCT = -1
_FEWEST_NATIVE_ROWS = 512  # a C function costs too little for each call to be worth joining larger batches
_BATCH_BYTES = "spark.sql.execution.arrow.maxBytesPerBatch"


class Query(Lifetime):
    """Each step takes streams, and returns a lazy one of the given schema. A scalar or window step numbers
    its `outputs` as a Call does. Grouped steps need rows of equal keys to be adjacent, and a cogroup needs
    them in Spark's ascending order.

    An iterator is called once in each worker; with `one_call`, once in all; with `partition`, an int32
    column of adjacent values, once for each value."""

    def __init__(self, runtime: Runtime, batch_rows: int, time_zone: str, conf: Mapping[str, str]) -> None:
        super().__init__(runtime.budget)
        self._runtime = runtime
        self._batch_rows = batch_rows if batch_rows > 0 else UNLIMITED
        self._time_zone = time_zone
        self._conf = conf
        self.on_calling_thread: Callable[[Callable[[], None]], None] = operator.call  # with no workers
        runtime.open_queries.add(self)
        self._cleanup.callback(runtime.open_queries.discard, self)

    def select(self, input: Stream, columns: Sequence[Pick], schema: pa.Schema) -> OpenStream:
        """Copies nothing. Names, nullability and time zones may change, and anything may become null."""
        return OpenStream(native.select(self._query, input, list(_flattened(columns)), schema))

    def gather(self, input: Stream, keys: Sequence[int]) -> OpenStream:
        """A stable sort by keys that are not nested: quick when many rows share a key, and it spills."""
        return OpenStream(native.gather(self._query, input, keys, self._runtime.gather_limit))

    def funnel(
        self, run: Callable[[], object], interrupt: Callable[[], object], schema: pa.Schema, batch_rows: int
    ) -> OpenStream:
        """The rows that DuckDB pours while `run` executes a statement, on a thread of its own."""
        funnel, output = native.new_funnel(self._query, schema, batch_rows)

        def pour() -> None:
            failure = ""
            try:
                with self.stopping_kernels(funnel):
                    run()
            except BaseException as error:
                failure = str(error) or repr(error)
            native.end_funnel(funnel, failure.replace("\0", r"\0").encode(errors="backslashreplace"))

        def end() -> None:
            while thread.is_alive():  # DuckDB forgets an interrupt that comes before its query starts
                interrupt()
                thread.join(0.1)

        thread = threading.Thread(target=pour, name="volley-funnel", daemon=True)
        thread.start()
        self._cleanup.callback(end)
        return OpenStream(output)

    def spool(self, input: Stream) -> Spool:
        return Spool(native.new_spool(self._query, input))

    def keep(self, input: Stream) -> Spool:
        """Fills a spool now, so that it outlives the query."""
        spool = self.spool(input)
        for _ in self.read(spool.reader()):
            pass
        return spool

    def read(self, stream: Stream) -> Iterator[pa.RecordBatch]:
        """Reads a little ahead on another thread, so that Ctrl-C and errors are seen at once."""
        source = opened(stream)
        schema = source.schema
        whole = Input(source, (), range(len(schema)))
        plan = Plan("reading the result", Shape.MAP, (whole,), schema, schema, eager=True)
        step, output = native.new_step(self._query, plan, None)
        try:
            while pair := native.next_batch(step, output):
                yield pa.record_batch(Exported(pair))
        except KeyboardInterrupt as interrupt:
            self.fail(interrupt)  # it may be on its way into a stream, which would make it text
            self.cancel()
            raise
        except native.Stopped as stop:
            raise self._failure() or CancelledError(str(stop)) from None
        self.raise_if_failed()

    def scalar(
        self,
        input: Stream,
        calls: Sequence[Call],
        outputs: Sequence[int],
        schema: pa.Schema,
        *,
        partition: int | None = None,
        one_call: bool = False,
    ) -> OpenStream:
        source = opened(input)
        sent, kept = Subset(source.schema, columns_read(calls)), Subset(source.schema, outputs)
        on_threads = isinstance(calls[0].function, BoundFunction)
        keys = () if partition is None or on_threads else (partition,)
        inputs = (Input(source, keys, sent.columns),)
        plan = Plan(
            name_of(calls),
            Shape.SCALAR,
            inputs,
            results_of(calls),
            schema,
            kept.columns,
            kept.numbers(outputs),
        )
        if on_threads:
            return self._on_threads(plan, sent.renumbered(calls))
        plan = plan._replace(by_row=all(map(_is_by_row, calls)))
        return self._in_python(plan, self._job("scalar", sent.renumbered(calls), sent), one_call=one_call)

    def map(
        self,
        input: Stream,
        function: PythonFunction,
        columns: Sequence[int],
        schema: pa.Schema,
        *,
        partition: int | None = None,
        one_call: bool = False,
    ) -> OpenStream:
        source = opened(input)
        sent = Subset(source.schema, columns)
        calls = _frame_call(function, sent.numbers(columns))
        inputs = (Input(source, () if partition is None else (partition,), sent.columns),)
        plan = Plan(name_of(calls), Shape.MAP, inputs, pa.schema(function.result), schema)
        return self._in_python(plan, self._job("map", calls, sent), one_call=one_call)

    def grouped_map(
        self,
        input: Stream,
        function: PythonFunction,
        keys: Sequence[int],
        columns: Sequence[int],
        schema: pa.Schema,
    ) -> OpenStream:
        source = opened(input)
        sent = Subset(source.schema, [*keys, *columns])
        calls = _frame_call(function, sent.numbers(columns))
        shape = Shape.STREAMED_GROUPS if FORMS[function.eval_type].streams else Shape.GROUPED_MAP
        plan = Plan(
            name_of(calls), shape, (Input(source, keys, sent.columns),), pa.schema(function.result), schema
        )
        return self._in_python(plan, self._job("grouped_map", calls, sent, keys=(sent.numbers(keys),)))

    def cogroup(
        self,
        left: Stream,
        right: Stream,
        function: PythonFunction,
        keys: tuple[Sequence[int], Sequence[int]],
        columns: tuple[Sequence[int], Sequence[int]],
        schema: pa.Schema,
    ) -> OpenStream:
        sources = opened(left), opened(right)
        sent = [Subset(sources[side].schema, [*keys[side], *columns[side]]) for side in (0, 1)]
        calls = _frame_call(function, sent[0].numbers(columns[0]))
        inputs = tuple(Input(sources[side], keys[side], sent[side].columns) for side in (0, 1))
        plan = Plan(name_of(calls), Shape.COGROUP, inputs, pa.schema(function.result), schema)
        sent_keys = sent[0].numbers(keys[0]), sent[1].numbers(keys[1])
        job = self._job("cogroup", calls, *sent, keys=sent_keys, right_arguments=sent[1].numbers(columns[1]))
        return self._in_python(plan, job)

    def aggregate(
        self, input: Stream, calls: Sequence[Call], keys: Sequence[int], schema: pa.Schema
    ) -> OpenStream:
        """Gives the keys, then the results. With no keys, the rows are one group."""
        source = opened(input)
        sent = Subset(source.schema, [*keys, *columns_read(calls)])
        inputs = (Input(source, keys, sent.columns),)
        plan = Plan(
            name_of(calls), Shape.AGGREGATE, inputs, results_of(calls), schema, keys, range(len(schema))
        )
        return self._in_python(
            plan, self._job("aggregate", sent.renumbered(calls), sent, keys=(sent.numbers(keys),))
        )

    def window(
        self,
        input: Stream,
        calls: Sequence[Call],
        keys: Sequence[int],
        frames: Sequence[tuple[int, int] | None],
        outputs: Sequence[int],
        schema: pa.Schema,
    ) -> OpenStream:
        """A call's frame is two int64 columns, [start, end) from the group's first row; None is the group."""
        source = opened(input)
        sent = Subset(
            source.schema, [*keys, *columns_read(calls), *chain.from_iterable(filter(None, frames))]
        )
        kept = Subset(source.schema, outputs)
        inputs = (Input(source, keys, sent.columns),)
        plan = Plan(
            name_of(calls),
            Shape.WINDOW,
            inputs,
            results_of(calls),
            schema,
            kept.columns,
            kept.numbers(outputs),
        )
        sent_frames = tuple(frame and sent.numbers(frame) for frame in frames)
        job = self._job(
            "window", sent.renumbered(calls), sent, keys=(sent.numbers(keys),), frames=sent_frames
        )
        return self._in_python(plan, job)

    def _job(self, shape: JobShape, calls: tuple[Call, ...], *sent: Subset, **more: Any) -> Job:
        inputs = tuple(subset.schema for subset in sent)
        return Job(
            shape,
            calls,
            inputs,
            time_zone=self._time_zone,
            batch_rows=self._batch_rows,
            conf=dict(self._conf),
            query_folder=self._folder,
            **more,
        )

    def _limits(self, fewest_rows: int) -> Limits:
        batch_bytes = min(size_in_bytes(self._conf.get(_BATCH_BYTES, "64m")), UNLIMITED)
        return Limits(
            min(fewest_rows, self._batch_rows), self._batch_rows, batch_bytes, self._runtime.group_limit
        )

    def _add_step(self, plan: Plan, callee: Any, runs_on: str) -> tuple[native.Step, OpenStream]:
        step, output = native.new_step(self._query, plan, callee)
        self._steps.append((step, plan.name, plan.shape.name.lower().replace("_", " "), runs_on))
        return step, OpenStream(output)

    def _on_threads(self, plan: Plan, calls: Sequence[Call]) -> OpenStream:
        bound: list[tuple[object, Sequence[int], int]] = []
        for call in calls:
            assert isinstance(call.function, BoundFunction)
            bound.append((call.function.capsule, call.arguments, -1 if call.when is None else call.when))
        self._cleanup.callback(bound.clear)  # until then, the capsules keep the functions' state alive
        plan = plan._replace(limits=self._limits(_FEWEST_NATIVE_ROWS), lanes=self._runtime.threads)
        return self._add_step(plan, bound, "threads")[1]

    def _in_python(self, plan: Plan, job: Job, *, one_call: bool = False) -> OpenStream:
        # A batch of more than half the size is passed as it is: filling it up would copy every column.
        plan = plan._replace(limits=self._limits(self._batch_rows // 2 + 1))
        pool = self._runtime.pool
        if pool is None:
            return self._run_here(plan, job)
        message = pickle.dumps((self._context, job, plan.results, bool(plan.inputs[0].keys)))
        plan = plan._replace(lanes=1 if one_call else pool.size)
        return self._add_step(plan, (pool.workers(), message), "workers")[1]

    def _run_here(self, plan: Plan, job: Job) -> OpenStream:
        from volley.worker.serving import serve

        def serve_here(channel: native.Channel) -> None:
            try:
                serve(channel, job, plan.results, bool(plan.inputs[0].keys))
            except Exception as error:
                self.fail(error)

        inputs = tuple(input._replace(stream=self._heeding_ctrl_c(input.stream)) for input in plan.inputs)
        step, output = self._add_step(plan._replace(inputs=inputs), None, "the calling thread")
        self.on_calling_thread(lambda: native.run_here(step, serve_here))
        self.raise_if_failed()
        return output

    def _heeding_ctrl_c(self, stream: OpenStream) -> OpenStream:
        return opened(pa.RecordBatchReader.from_batches(stream.schema, self.read(stream)))

    @cached_property
    def _folder(self) -> str:
        folder = f"{self._runtime.temp_dir}/volley-query-{os.urandom(12).hex()}"
        self._cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        return folder

    @cached_property
    def _context(self) -> Context:
        """Made for the first step in workers, from when on their output is relayed."""
        assert self._runtime.pool
        self._cleanup.enter_context(self._runtime.pool.relay.running())
        return Context.capture()


def _flattened(picks: Sequence[Pick]) -> Iterator[int]:
    for pick in picks:
        yield from (_PICK_STRUCT, *_flattened(pick)) if isinstance(pick, tuple) else (pick,)


def _is_by_row(call: Call) -> bool:
    return isinstance(call.function, PythonFunction) and FORMS[call.function.eval_type].by_row


def _frame_call(function: PythonFunction, columns: tuple[int, ...]) -> tuple[Call, ...]:
    return (Call(function, columns, (None,) * len(columns)),)
