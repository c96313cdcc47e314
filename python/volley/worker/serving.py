"""Runs one job over a channel, in a worker or on the calling thread."""

from __future__ import annotations

import os
import resource
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from time import perf_counter

import pyarrow as pa
from pyspark.taskcontext import TaskContext

from volley._native import runtime as native
from volley.runtime.streams import Exported
from volley.worker.job import Batch, Job, Runner, Task
from volley.worker.shapes import load

_attempts = count()


def _bytes_read() -> int:
    with suppress(OSError):
        return int(Path("/proc/self/io").read_bytes().split()[1])
    return 0


class _Exchange:
    """Tasks in and results out. A function may read its iterator on one thread while it yields on another."""

    def __init__(self, channel: native.Channel) -> None:
        self._channel = channel
        self._lock = threading.Lock()
        self._open = True
        self._read_at_first_result: int | None = None
        self.partition = 0
        self.call_ended = False
        self.seconds = 0.0

    def take(self) -> Task | None:
        with self._lock:
            began = perf_counter()
            taken = native.take_task(self._channel) if self._open else None
            self.seconds += perf_counter() - began
        if taken is None:
            return None
        sides, self.partition, self.call_ended = taken
        batches = tuple([Exported(pair) for pair, _ in sides])
        return Task(batches, tuple([memoryview(starts).cast("q") for _, starts in sides if starts]))

    def give(self, results: Batch) -> None:
        with self._lock:
            began = perf_counter()
            if self._read_at_first_result is None:
                self._read_at_first_result = _bytes_read()
            native.give_results(self._channel, results)
            self.seconds += perf_counter() - began

    def close(self) -> None:
        with self._lock:
            self._open = False

    def reread_bytes(self) -> int:
        return 0 if self._read_at_first_result is None else _bytes_read() - self._read_at_first_result


class _Call:
    """The tasks of one call of an iterator function."""

    def __init__(self, first: Task, exchange: _Exchange) -> None:
        self._first: Task | None = first
        self._exchange = exchange

    def __iter__(self) -> _Call:
        return self

    def __next__(self) -> Task:
        task, self._first = self._first, None
        if not task and not self._exchange.call_ended:
            task = self._exchange.take()
        if task is None:
            raise StopIteration
        return task


class _Work:
    def __init__(self, channel: native.Channel) -> None:
        self.exchange = _Exchange(channel)
        self.runner = Runner()
        self.loading_seconds = 0.0

    def run(self, job: Job, keyed: bool) -> None:
        began = perf_counter()
        with _task_context(job) as context:
            self.runner = runner = load(job)
            self.loading_seconds = perf_counter() - began
            while task := self.exchange.take():
                context._partitionId = self.exchange.partition
                if not runner.streams:
                    self.exchange.give(runner.run(task))
                    continue
                call = _Call(task, self.exchange)
                with closing(runner.stream(call)) as results:
                    for batch in results:
                        self.exchange.give(batch)
                if not keyed:
                    break
                for _ in call:  # what the function left unread
                    pass


def serve(channel: native.Channel, job: Job, results: pa.Schema, keyed: bool) -> None:
    """Raises what the job's functions raise, and then leaves the job to be failed. An iterator function is
    called once, or if `keyed`, once for each partition or group."""
    work = _Work(channel)
    began = perf_counter()
    try:
        with suppress(native.Stopped):
            native.accept_job(channel, results, *job.inputs)
            began = perf_counter()
            work.run(job, keyed)
    finally:
        work.exchange.close()
        for output in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError, AttributeError):
                output.flush()
    inside = work.runner.function_seconds
    preamble = work.runner.setup_seconds
    conversion = perf_counter() - began - work.exchange.seconds - work.loading_seconds - inside
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    costs = work.loading_seconds + preamble, inside - preamble, max(conversion, 0)
    native.finish_job(channel, *costs, peak_bytes, work.exchange.reread_bytes())


@contextmanager
def _task_context(job: Job) -> Iterator[TaskContext]:
    context = object.__new__(TaskContext)
    context._stageId = context._attemptNumber = context._partitionId = 0
    context._taskAttemptId = os.getpid() << 20 | next(_attempts)
    context._cpus, context._resources = 1, {}
    context._localProperties = {"volley.query.folder": job.query_folder}
    TaskContext._taskContext = context
    try:
        yield context
    finally:
        if TaskContext._taskContext is context:  # with no workers, another thread may have set its own
            TaskContext._taskContext = None
