"""One call from the client: the context in which its plan is resolved, and the queries that it runs."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from typing import Any

import pyarrow as pa
from pyspark.sql.types import StructType

from volley.engine.catalog import CATALOG, DATABASE, not_found
from volley.engine.conf import MEMORY_LIMIT, PROGRESS, THREADS, TIME_ZONE
from volley.engine.errors import as_spark_errors
from volley.engine.execution import Execution
from volley.engine.explain import explained
from volley.engine.planning import Planning
from volley.engine.profile import Profile
from volley.engine.progress import progress_bar
from volley.engine.state import State
from volley.engine.tables import SavedTable
from volley.errors import CancelledError
from volley.files.buffers import Buffers
from volley.files.sources import FileSettings, Source, open_source
from volley.plan.context import Seeds
from volley.plan.expressions import Expr, Literal
from volley.plan.frame import Frame
from volley.plan.lowering import lower
from volley.plan.relations import sources
from volley.plan.relations.cache import is_cached
from volley.plan.relations.select import select_items
from volley.plan.resolve import Item
from volley.plan.steps import Step
from volley.plan.syntax import Udf
from volley.plan.types import to_arrow
from volley.sizes import size_in_bytes


class Request:
    def __init__(self, state: State, operation_id: str = "", tags: Sequence[str] = ()) -> None:
        self.state = state
        self.catalog = state.catalog
        self.operation_id = operation_id
        self.tags = tuple(tags)
        self.conf = dict(state.conf)
        self.time_zone = self.conf[TIME_ZONE]
        self.now = time.time_ns() // 1000
        self.views_read: set[tuple[str, ...]] = set()
        self.executions: list[Execution] = []
        self.seeds = Seeds()
        self.planning = Planning()
        self._cancelled = False

    @property
    def file_settings(self) -> FileSettings:
        state = self.state
        buffers = Buffers.under(size_in_bytes(self.conf[MEMORY_LIMIT]), int(self.conf[THREADS]))
        return FileSettings(
            self.time_zone, self.conf, lambda sql: state.resources.database.cursor(sql), buffers
        )

    def udf(self, name: str) -> Udf | None:
        return self.catalog.functions.get(name.lower())

    def cached(self, plan_id: int) -> Frame | None:
        return self.catalog.persisted.get(plan_id) or self.catalog.bound.get(plan_id)

    def view(self, name: Sequence[str]) -> Frame | None:
        key = tuple(part.lower() for part in name)
        view, definition = self.catalog.views.get(key), self.catalog.definitions.get(key)
        if view is None:
            return None
        self.views_read |= {key, *(definition.reads if definition else ())}
        return definition.plan(self) if definition and not is_cached(view) else view

    def table(self, name: Sequence[str]) -> Frame:
        if view := self.view(name):
            # Its own Frame ends the search for df["x"], so a view never shows what it was made from.
            return Frame(view.plan, view.columns).with_fresh_columns().qualified(name)
        if table := self.catalog.saved_table(name):
            return self._scan_table(table).qualified((CATALOG, DATABASE, name[-1]))
        raise not_found(name)

    def read(
        self, format: str, paths: Sequence[str], schema: StructType | None, options: Mapping[str, str]
    ) -> Frame:
        return sources.scan(format, self._open(format, paths, schema, options))

    def _open(
        self, format: str, paths: Sequence[str], schema: StructType | None, options: Mapping[str, str]
    ) -> Source:
        arrow = None if schema is None else pa.schema(to_arrow(schema))
        return open_source(format, paths, arrow, options, self.file_settings)

    def _scan_table(self, table: SavedTable) -> Frame:
        """A view of a table sees what is written to it later, so its files are listed for each query."""

        def reopen() -> Source:
            return self._open(table.format, [str(table.folder)], table.schema, table.options)

        frame = sources.scan(table.format, reopen())
        assert isinstance(frame.plan, sources.Scan)
        return dataclasses.replace(frame, plan=dataclasses.replace(frame.plan, reopen=reopen))

    def collect(self, frame: Frame) -> list[tuple[Any, ...]]:
        rows: list[tuple[Any, ...]] = []
        with as_spark_errors():
            for batch in self.run(frame):
                rows += zip(*(_as_literals(column).to_pylist() for column in batch.columns), strict=True)
        return rows

    def constant(self, expr: Expr) -> Any:
        if isinstance(expr, Literal):
            return expr.value
        return self.collect(select_items(sources.one_row(), [Item(expr)]))[0][0]

    def steps(self, frame: Frame) -> Step:
        if self._cancelled:
            raise CancelledError
        with self.planning():
            return lower(frame.plan, frame.columns)

    def run(self, frame: Frame) -> Generator[pa.RecordBatch]:
        """The rows of `frame`, lazily. Closing the generator ends the query."""
        execution = Execution(self.state.resources, self.conf, self.steps(frame))
        self.executions.append(execution)
        started, rows = time.perf_counter(), 0
        try:
            if self._cancelled:
                execution.cancel()
            with (
                progress_bar(execution, enabled=self.conf[PROGRESS].lower() == "true") as tick,
                closing(execution.batches(tick)) as batches,
            ):
                for batch in batches:
                    rows += batch.num_rows
                    yield batch
            if self._cancelled:
                raise CancelledError
        finally:
            self.executions.remove(execution)
            seconds, plan = time.perf_counter() - started, explained(execution.root, extended=False)
            self.state.last_profile = Profile(seconds, rows, plan, tuple(execution.query.profile()))

    def cancel(self) -> None:
        self._cancelled = True
        if not self.executions:
            self.planning.cancel()
        for execution in list(self.executions):
            execution.cancel()


def _as_literals(column: pa.Array) -> pa.Array:
    if pa.types.is_temporal(column.type):
        return column.view(pa.int32() if column.type.bit_width == 32 else pa.int64())
    return column
