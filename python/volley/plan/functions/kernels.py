"""The C functions of src/functions, offered to DuckDB where its own SQL cannot give Spark's answer."""

from __future__ import annotations

import os
import re
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa
from pyspark.sql.types import DataType

from volley import _native
from volley._native import functions as native
from volley.plan.expressions import Expr, columns_in
from volley.plan.functions.table import sql
from volley.plan.functions.templates import slots
from volley.plan.render import quote
from volley.plan.types import to_arrow

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# What a kernel of src/python/functions calls: one object for good, so that it is registered once.
Helper = Callable[..., Any] | None

# What a database needs to load Volley's own extension, which is built without knowing DuckDB's platform.
DATABASE_SETTINGS = {"allow_unsigned_extensions": True, "allow_extensions_metadata_mismatch": True}

POUR = "volley_pour"  # hands its arguments to the query's funnel


class _Kernel(NamedTuple):
    name: str
    type: pa.DataType
    trying: bool
    helper: Helper


_lock = threading.Lock()
_names: dict[_Kernel, str] = {}
_kernels: dict[str, _Kernel] = {}


def kernel_name(name: str, type_: DataType, *, trying: bool = False, helper: Helper = None) -> str:
    """What a template calls a kernel that gives `type_`. If `trying`, a row that fails gives null."""
    entry = _Kernel(name, to_arrow(type_, for_duckdb=True), trying, helper)
    with _lock:
        alias = _names.setdefault(entry, f"volley_{name}_{len(_names)}")
        _kernels.setdefault(alias, entry)
        return alias


def fallible(template: str) -> str:
    """DuckDB's C API cannot say that a function may fail, so DuckDB would move it ahead of the test that
    guards it. It never moves error(), even one like this, which no row reaches."""
    return f"coalesce({template}, CASE WHEN random() > 1 THEN error('') END)"


def kernel(
    name: str,
    type_: DataType,
    *args: Expr,
    trying: bool = False,
    nullable: bool | None = None,
    helper: Helper = None,
) -> Expr:
    template = f"{kernel_name(name, type_, trying=trying, helper=helper)}({slots(len(args))})"
    if not trying and columns_in(args):
        template = fallible(template)
    return sql(template, type_, *args, nullable=True if trying else nullable)


class Registry:
    """The kernels that one database has. They are C functions to DuckDB, and run without the GIL."""

    def __init__(self, connection: DuckDBPyConnection) -> None:
        self._connection = connection
        self._host: object = None
        self._present: set[str] = set()

    def register(self, sql_text: str) -> bool:
        """Adds those that a query names, and says whether it names any."""
        named = set(re.findall(r"volley_\w+", sql_text))
        with _lock:
            for alias in (named & _kernels.keys() | named & {POUR}) - self._present:
                self._host = self._host or self._open_host()
                if alias == POUR:
                    native.add_pouring(self._host, alias)
                else:
                    native.add(self._host, alias, *_kernels[alias])
                self._present.add(alias)
            return not named.isdisjoint(_kernels)

    def _open_host(self) -> object:
        extension = str(Path(_native.__file__).with_name("volley.duckdb_extension"))
        statements = f"LOAD {quote(extension)}; SET allow_unsigned_extensions = false"
        library = str(sys.modules["_duckdb"].__file__)
        return native.open_host(
            os.fsencode(library), os.fsencode(extension), lambda: self._connection.execute(statements)
        )

    def close(self) -> None:
        self._host = None
