"""What a plan becomes: a tree of steps, joined by Arrow streams."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import pyarrow as pa

from volley.plan.expressions import Column
from volley.plan.types import to_arrow

if TYPE_CHECKING:
    from volley.runtime.query import Query

Stream = Any  # has __arrow_c_stream__, and is read once


class Execution(Protocol):
    @property
    def query(self) -> Query: ...

    def sql(self, text: str, tables: Mapping[str, Stream], schema: pa.Schema) -> Stream:
        """Runs a SELECT in DuckDB. `schema` only sizes the batches."""

    def unordered_sql(self, text: str, tables: Mapping[str, Stream], schema: pa.Schema) -> Stream:
        """The same on all threads, for many rows in no order. `schema` is the result as DuckDB sees it."""


@dataclass(frozen=True, eq=False)
class Step:
    """A step that several others read runs once, into a spool."""

    title: str  # for explain(); empty for a step that only picks columns
    columns: tuple[Column, ...]
    start: Callable[..., Stream]  # takes the Execution, then a stream for each input
    inputs: tuple[Step, ...] = ()
    detail: str = ""  # for an extended explain()
    sorts: bool = False  # it keeps DuckDB's memory until its last row has been read
    rows: Callable[[], int | None] | None = None  # of a source, for the progress bar

    def walk(self) -> list[Step]:
        """Each step at or beneath this one, once."""
        found = {self: None}
        pending = [self]
        while pending:
            new = [source for source in pending.pop().inputs if source not in found]
            found.update(dict.fromkeys(new))
            pending += new
        return list(found)


def arrow_schema(columns: Sequence[Column], *, for_duckdb: bool = False) -> pa.Schema:
    return pa.schema(
        (column.sql if for_duckdb else column.name, to_arrow(column.type, for_duckdb=for_duckdb))
        for column in columns
    )
