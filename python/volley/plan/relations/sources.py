"""Where rows come from: files, a table in memory, a range."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

import pyarrow as pa
from pyspark.sql import types as T

from volley.plan.errors import invalid
from volley.plan.expressions import Column
from volley.plan.frame import Frame
from volley.plan.lowering import Lowering
from volley.plan.nodes import Leaf, Plan, SqlPlan, StepPlan
from volley.plan.steps import Execution, Step, Stream
from volley.plan.types import LONG, STRING, from_arrow, to_arrow

if TYPE_CHECKING:
    from volley.files.sources import Comparison, Source

_LOCAL_BATCH_ROWS = 131_072  # DuckDB's threads take a batch each


def _wanted(columns: tuple[Column, ...], needed: Set[Column]) -> list[int]:
    return [index for index, column in enumerate(columns) if column in needed] or [0]


@dataclass(frozen=True, eq=False)
class Scan(Leaf, StepPlan):
    costly = False

    format: str
    source: Source
    columns: tuple[Column, ...]
    hints: tuple[Comparison, ...] = ()
    reopen: Callable[[], Source] | None = None  # where the files may change under a view
    file: Column = field(default_factory=lambda: Column(type=STRING, nullable=False, name="file"))

    @property
    def defines(self) -> Iterable[Column]:
        return (*self.columns, self.file)

    @property
    def rough_rows(self) -> float:
        return self.source.size / (len(self.columns) or 1) / (2 if self.format in ("parquet", "delta") else 8)

    def reduced(self, needed: Set[Column]) -> Plan:
        if self.reopen:
            return dataclasses.replace(self, source=self.reopen(), reopen=None)
        rows = None if needed else self.source.row_count()
        return self if rows is None else Range(0, rows, 1)

    def step(self, needed: Set[Column], lowering: Lowering) -> Step:
        indices = _wanted(self.columns, needed) if self.columns else []
        with_file = self.file in needed or not self.columns
        columns = (*(self.columns[index] for index in indices), *([self.file] if with_file else []))

        def start(execution: Execution) -> Stream:
            return self.source.scan(indices, self.hints, file_name=with_file)

        read = f"{len(indices)} of {len(self.columns)} columns"
        title = f"Scan {self.format}: {self.source.file_count} files, {read}"
        skips = ", ".join(f"{self.columns[hint.column].name} {hint.op}" for hint in self.hints)
        detail = f"columns: {', '.join(c.name for c in columns)}" + (f"; skips by: {skips}" if skips else "")
        return Step(title, columns, start, detail=detail, rows=cache(self.source.row_count))


@dataclass(frozen=True, eq=False)
class Local(Leaf, StepPlan):
    costly = False

    table: pa.Table
    columns: tuple[Column, ...]

    @property
    def defines(self) -> Iterable[Column]:
        return self.columns

    @property
    def rough_rows(self) -> float:
        return float(self.table.num_rows)

    def reduced(self, needed: Set[Column]) -> Plan:
        return self if needed else Range(0, self.table.num_rows, 1)

    def step(self, needed: Set[Column], lowering: Lowering) -> Step:
        indices = _wanted(self.columns, needed)
        table = self.table.select(indices)
        return Step(
            f"Local table: {table.num_rows} rows",
            tuple(self.columns[index] for index in indices),
            lambda execution: table.to_reader(_LOCAL_BATCH_ROWS),
            rows=lambda: table.num_rows,
        )


@dataclass(frozen=True, eq=False)
class Range(Leaf, SqlPlan):
    start: int
    end: int
    stride: int
    column: Column = field(default_factory=lambda: Column(type=LONG, nullable=False, name="id"))

    @property
    def defines(self) -> Iterable[Column]:
        return (self.column,)

    @property
    def rough_rows(self) -> float:
        return max((self.end - self.start) / self.stride, 0)

    def sql(self, needed: Set[Column], lowering: Lowering) -> str:
        return f"SELECT range AS {self.column.sql} FROM range({self.start:d}, {self.end:d}, {self.stride:d})"


def columns_of(schema: T.StructType) -> tuple[Column, ...]:
    return tuple(
        Column(type=f.dataType, nullable=f.nullable, name=f.name, metadata=f.metadata) for f in schema
    )


def scan(format: str, source: Source) -> Frame:
    columns = tuple(Column(type=from_arrow(f.type), name=f.name) for f in source.schema)
    return Frame(Scan(format, source, columns), columns)


def local(table: pa.Table, schema: T.StructType) -> Frame:
    """Columns are matched to `schema` by position."""
    columns = columns_of(schema)
    if not columns:
        return Frame(Range(0, table.num_rows, 1), ())
    arrays = [array.cast(to_arrow(c.type)) for array, c in zip(table.columns, columns, strict=True)]
    return Frame(Local(pa.table(arrays, names=[column.sql for column in columns]), columns), columns)


def range_of(start: int, end: int, step: int = 1) -> Frame:
    if step == 0:
        raise invalid("FAILED_FUNCTION_CALL", "The step of a range cannot be 0.")
    plan = Range(start, end, step)
    return Frame(plan, (plan.column,))


def one_row() -> Frame:
    """The input of a SELECT with no FROM."""
    return Frame(Range(0, 1, 1), ())
