"""The C functions of src/functions, offered to DuckDB where its own SQL cannot give Spark's answer."""

from __future__ import annotations

import itertools
import re
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyspark.sql.types import DataType

from volley._native import functions as native
from volley.plan.expressions import Expr
from volley.plan.functions.table import sql
from volley.plan.functions.templates import slots
from volley.plan.types import to_arrow, to_duckdb

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


# What a kernel of src/python/functions calls: one object for good, so that it is registered once.
Helper = Callable[..., Any] | None


@dataclass(frozen=True)
class _Capsules:
    pair: tuple[object, object]

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self.pair


@dataclass(frozen=True)
class _Kernel:
    name: str
    duckdb_type: str
    trying: bool
    helper: Helper
    arrow_type: pa.DataType = field(compare=False)

    def run(self, *columns: pa.ChunkedArray) -> Any:
        arrays = [
            column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in columns
        ]
        return pa.array(_Capsules(native.run(self.name, arrays, self.arrow_type, self.trying, self.helper)))


_lock = threading.Lock()
_numbers = itertools.count()
_names: dict[_Kernel, str] = {}
_kernels: dict[str, _Kernel] = {}
_registered: weakref.WeakKeyDictionary[DuckDBPyConnection, set[str]] = weakref.WeakKeyDictionary()


def kernel_name(name: str, type_: DataType, *, trying: bool = False, helper: Helper = None) -> str:
    """What a template calls a kernel that gives `type_`. If `trying`, a row that fails gives null."""
    entry = _Kernel(name, to_duckdb(type_), trying, helper, to_arrow(type_, for_duckdb=True))
    with _lock:
        if entry not in _names:
            _names[entry] = f"volley_{name}_{next(_numbers)}"
            _kernels[_names[entry]] = entry
        return _names[entry]


def kernel(
    name: str,
    type_: DataType,
    *args: Expr,
    trying: bool = False,
    nullable: bool | None = None,
    helper: Helper = None,
) -> Expr:
    template = f"{kernel_name(name, type_, trying=trying, helper=helper)}({slots(len(args))})"
    return sql(template, type_, *args, nullable=True if trying else nullable)


def register(connection: DuckDBPyConnection, sql_text: str) -> None:
    """Gives the database the kernels that a query names. Pass its first connection, never a cursor."""
    wanted = _kernels.keys() & re.findall(r"volley_\w+", sql_text)
    if not wanted:
        return
    with _lock:
        present = _registered.setdefault(connection, set())
        for name in wanted - present:
            entry = _kernels[name]
            options: dict[str, Any] = {"type": "arrow", "null_handling": "special"}
            connection.create_function(
                name, entry.run, None, connection.sqltype(entry.duckdb_type), **options
            )
            present.add(name)
