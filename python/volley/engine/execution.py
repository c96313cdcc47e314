"""Runs a tree of steps."""

from __future__ import annotations

import operator
import queue
import sys
import threading
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from volley.engine.conf import BATCH_ROWS, TIME_ZONE
from volley.engine.resources import Resources
from volley.errors import CancelledError, DataError
from volley.plan.functions.kernels import POUR
from volley.plan.steps import Step, Stream

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_TICK_SECONDS = 0.1
_SECONDS_TO_STOP = 1.5  # a function that ignores SIGINT is killed after one
_DUCKDB_BATCH_BYTES = 4 << 20
_ASSUMED_VALUE_BYTES = 256  # of a string or an array


@contextmanager
def _as_data_error() -> Iterator[None]:
    import duckdb

    try:
        yield
    except duckdb.Error as error:
        raise DataError(str(error)) from None


class Execution:
    """One query. `batches` runs it; `cancel` may come from any thread."""

    def __init__(self, resources: Resources, conf: Mapping[str, str], root: Step) -> None:
        self.root = root
        self.sources: list[tuple[Step, Any]] = []
        self._resources = resources
        self._batch_rows = int(conf[BATCH_ROWS]) if int(conf[BATCH_ROWS]) > 0 else 2**31 - 1
        self._cursors: list[DuckDBPyConnection] = []
        self._cancelled = False
        self._ready: queue.SimpleQueue[pa.RecordBatch | BaseException | Callable[[], None] | None] = (
            queue.SimpleQueue()
        )
        self._room = threading.Semaphore(2)
        self.query = resources.runtime.query(
            batch_rows=self._batch_rows, time_zone=conf[TIME_ZONE], conf=conf
        )
        self.query.on_calling_thread = self._on_calling_thread

    def sql(self, text: str, tables: Mapping[str, Stream], schema: pa.Schema) -> Stream:
        with _as_data_error(), self.query.stopping_kernels():
            return self._cursor(text, tables).execute(text).to_arrow_reader(self._rows_per_batch(schema))

    def unordered_sql(self, text: str, tables: Mapping[str, Stream], schema: pa.Schema) -> Stream:
        """While DuckDB streams a result, its threads mostly wait for the one that reads it."""
        text = f"SELECT count({POUR}({', '.join(schema.names)})) FROM ({text})"
        with _as_data_error():
            cursor = self._cursor(text, tables)
        return self.query.funnel(
            lambda: cursor.execute(text).fetchall(), cursor.interrupt, schema, self._rows_per_batch(schema)
        )

    def _cursor(self, text: str, tables: Mapping[str, Stream]) -> DuckDBPyConnection:
        cursor = self._resources.database.cursor(text)
        self._cursors.append(cursor)
        self.query.on_stop(cursor.interrupt)
        if self._cancelled:
            raise CancelledError
        for name, stream in tables.items():
            # Given anything but the raw capsule, DuckDB lets pyarrow filter the rows, which drops NaN.
            cursor.register(name, stream.__arrow_c_stream__())
        return cursor

    def cancel(self) -> None:
        self._cancelled = True
        self.query.cancel()

    def batches(self, tick: Callable[[], None]) -> Generator[pa.RecordBatch]:
        """Steps run on another thread, so that this one can take Ctrl-C, and call `tick` now and then."""
        producer = threading.Thread(target=self._produce, name="volley-query", daemon=True)
        try:
            producer.start()
            while not self._cancelled:
                tick()
                try:
                    item = self._ready.get(timeout=_TICK_SECONDS)
                except queue.Empty:
                    continue
                if item is None:
                    break
                if isinstance(item, BaseException):
                    raise item
                if isinstance(item, pa.RecordBatch):
                    self._room.release()
                    yield item
                else:
                    item()
            else:
                raise CancelledError
        except BaseException:
            self._end_early(producer)
            raise
        producer.join()
        self._close()

    def _end_early(self, producer: threading.Thread) -> None:
        """DuckDB heeds no interrupt while it plans, or inside one chunk. Then the query ends without it."""

        def end() -> None:
            # Again and again: DuckDB forgets an interrupt that comes before its query starts.
            while producer.is_alive():
                self.query.cancel()
                producer.join(_TICK_SECONDS)
            self._close()

        is_interrupted = self._cancelled or isinstance(sys.exception(), KeyboardInterrupt)
        self._cancelled = True
        self._room.release()
        if sys.is_finalizing():  # no other thread runs any more, and workers die with this process
            return
        if is_interrupted:
            ender = threading.Thread(target=end, name="volley-query-end", daemon=True)
            ender.start()
            ender.join(_SECONDS_TO_STOP)
        else:
            end()

    def _close(self) -> None:
        self.query.on_calling_thread = operator.call  # breaks a cycle
        self.query.close()
        for cursor in self._cursors:
            cursor.close()

    def _rows_per_batch(self, schema: pa.Schema) -> int:
        """A whole number of a UDF's batches, so that none is cut short."""
        width = sum(
            t.bit_width / 8 if pa.types.is_primitive(t) else _ASSUMED_VALUE_BYTES for t in schema.types
        )
        rows = int(min(_DUCKDB_BATCH_BYTES / max(width, 32), 2**17))
        return max(rows - rows % self._batch_rows, min(self._batch_rows, 10_000))

    def _run(self) -> Iterator[pa.RecordBatch]:
        try:
            yield from self.query.read(self._start_all())
        except Exception:
            if self._cancelled:
                raise CancelledError from None
            # The cause has been flattened to text on its way here, but its own step still has it whole.
            for _, stream in self.sources:
                if hasattr(stream, "raise_if_failed"):
                    stream.raise_if_failed()
            self.query.raise_if_failed()
            raise

    def _produce(self) -> None:
        try:
            for batch in self._run():
                self._ready.put(batch)
                self._room.acquire()
                if self._cancelled:
                    raise CancelledError
            self._ready.put(None)
        except BaseException as error:
            self._ready.put(error)

    def _on_calling_thread(self, work: Callable[[], None]) -> None:
        """For the producer, which waits. What `work` raises ends the query."""
        done = threading.Event()

        def run() -> None:
            work()
            done.set()

        self._ready.put(run)
        while not done.wait(_TICK_SECONDS):
            if self._cancelled:
                raise CancelledError

    def _start_all(self) -> Stream:
        readers = Counter(source for step in self.root.walk() for source in step.inputs)
        spools: dict[Step, Any] = {}

        def start(step: Step, feeds_a_sort: bool) -> Stream:
            if step in spools:
                return spools[step].reader()
            stream = step.start(self, *[start(source, feeds_a_sort or step.sorts) for source in step.inputs])
            if step.sorts and feeds_a_sort:  # so that the next sort can have all the memory
                stream = self.query.keep(stream).reader()
            if step.rows:
                self.sources.append((step, stream))
            if readers[step] > 1:
                spools[step] = self.query.spool(stream)
                return spools[step].reader()
            return stream

        return start(self.root, False)
