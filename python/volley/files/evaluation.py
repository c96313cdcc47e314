"""Spark's own casts and functions, applied to batches, so that files spell values as expressions do."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any, cast

import duckdb
import pyarrow as pa

from volley.errors import DataError
from volley.files.settings import FileSettings
from volley.plan import types
from volley.plan.context import Context
from volley.plan.expressions import Column, Expr, Literal
from volley.plan.render import Renderer, misplaced


def query(settings: FileSettings, sql: str, batch: pa.RecordBatch) -> pa.Table:
    """Runs DuckDB's `sql`, which knows the batch as `batch`."""
    assert settings.connect
    with settings.connect(sql) as cursor:
        cursor.register("batch", batch.__arrow_c_stream__())
        try:
            return cursor.execute(sql).to_arrow_table(max(batch.num_rows, 1))
        except duckdb.Error as error:
            raise DataError(str(error).partition("\n")[0]) from None


class _Constants:
    """As much of a planner's context as scalar functions of columns and literals use."""

    def __init__(self, settings: FileSettings) -> None:
        self.time_zone, self.conf, self.now = settings.time_zone, settings.conf, time.time_ns() // 1000

    def constant(self, expr: Literal) -> Any:
        return expr.value


def _no_subquery(subquery: Expr) -> str:
    raise misplaced(subquery)


class Formula:
    """Expressions over columns of the given types. Threads may share it."""

    def __init__(
        self,
        settings: FileSettings,
        inputs: Sequence[pa.DataType],
        build: Callable[[Context, list[Column]], Sequence[Expr]],
    ) -> None:
        self._settings = settings
        self._columns = [Column(type=types.from_arrow(kind)) for kind in inputs]
        results = build(cast(Context, _Constants(settings)), self._columns)
        self._types = [types.to_arrow(result.type) for result in results]
        self._sql = f"SELECT {', '.join(map(Renderer(_no_subquery), results))} FROM batch"

    def __call__(self, *arrays: pa.Array) -> list[pa.Array]:
        labelled = {
            column.sql: array.view(types.to_arrow(column.type, for_duckdb=True))
            for column, array in zip(self._columns, arrays, strict=True)
        }
        table = query(self._settings, self._sql, pa.record_batch(labelled))
        return [
            column.combine_chunks().view(kind)
            for column, kind in zip(table.columns, self._types, strict=True)
        ]
