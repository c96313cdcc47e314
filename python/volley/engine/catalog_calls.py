"""spark.catalog. The client reads each answer's columns by position."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql.types import StructType

from volley.engine.catalog import CATALOG, DATABASE, GLOBAL_VIEWS, not_found
from volley.engine.request import Request
from volley.plan.errors import invalid, refused
from volley.plan.frame import Frame, split_name
from volley.plan.functions.table import FUNCTIONS, lookup
from volley.plan.relations.cache import Cached, cached, is_cached
from volley.plan.relations.sources import local
from volley.plan.sql.types import parse_schema
from volley.plan.types import to_arrow

_TABLE = (
    "name string, catalog string, namespace array<string>, description string, type string, temporary boolean"
)
_COLUMN = "name string, description string, type string, nullable boolean, p boolean, b boolean, c boolean"
_DATABASE = "name string, catalog string, description string, location string"


def table_of(schema: StructType, rows: Iterable[Sequence[Any]]) -> pa.Table:
    return pa.Table.from_struct_array(pa.array(list(map(tuple, rows)), to_arrow(schema)))


def _rows_of(ddl: str, rows: Iterable[Sequence[Any]]) -> Frame:
    schema = parse_schema(ddl)
    return local(table_of(schema, rows), schema)


def _value(value: str | bool) -> Frame:
    return _rows_of("value " + ("boolean" if isinstance(value, bool) else "string"), [[value]])


def matches(name: str, pattern: str | None) -> bool:
    """Spark's patterns: * for any text, and | between choices."""
    choices = (re.escape(choice.strip()).replace(r"\*", ".*") for choice in (pattern or "*").split("|"))
    return bool(re.fullmatch("|".join(choices), name, re.IGNORECASE))


def cache_table(request: Request, name: Sequence[str]) -> None:
    """A saved table is read from its files each time, which gives the same rows."""
    request.table(name)
    if (view := request.view(name)) and not is_cached(view):
        request.catalog.views[tuple(part.lower() for part in name)] = cached(view)


def uncache_table(request: Request, name: Sequence[str]) -> None:
    request.table(name)
    if (view := request.catalog.view(name)) and isinstance(view.plan, Cached):
        view.plan.store.release()


def _table_row(request: Request, name: Sequence[str]) -> tuple[Any, ...] | None:
    if request.catalog.view(name):
        return name[-1], None, list(name[:-1]), None, "TEMPORARY", True
    return (
        (name[-1], CATALOG, [DATABASE], None, "MANAGED", False) if request.catalog.saved_table(name) else None
    )


def _function_row(request: Request, name: str) -> tuple[Any, ...] | None:
    return (name, None, None, None, None, True) if request.udf(name) or lookup(name) else None


def answer(request: Request, message: Any) -> Frame:
    kind = message.WhichOneof("cat_type")
    call, catalog = getattr(message, kind), request.catalog
    database = getattr(call, "db_name", "")
    name = (database,) * bool(database) + split_name(getattr(call, "table_name", ""))
    pattern = getattr(call, "pattern", None)
    request.state.analysed.clear()
    if kind == "database_exists":
        return _value(database.lower() == DATABASE)
    if database.lower() not in ("", DATABASE, GLOBAL_VIEWS):
        raise invalid("SCHEMA_NOT_FOUND", f"The database `{database}` cannot be found.")
    match kind:
        case "current_database":
            return _value(DATABASE)
        case "current_catalog":
            return _value(CATALOG)
        case "list_catalogs":
            return _rows_of("name string, description string", [[CATALOG, None]] * matches(CATALOG, pattern))
        case "list_databases" | "get_database":
            row = [DATABASE, CATALOG, "default database", catalog.table_folder(["t"]).parent.as_uri()]
            return _rows_of(_DATABASE, [row] * matches(DATABASE, pattern))
        case "list_tables":
            is_global = database.lower() == GLOBAL_VIEWS
            saved = [] if is_global else [(DATABASE, table) for table in catalog.saved_tables()]
            views = sorted(view for view in catalog.views if is_global or len(view) == 1)
            rows = (_table_row(request, found) for found in (*saved, *views) if matches(found[-1], pattern))
            return _rows_of(_TABLE, filter(None, rows))
        case "table_exists":
            return _value(_table_row(request, name) is not None)
        case "get_table":
            if (table := _table_row(request, name)) is None:
                raise not_found(name)
            return _rows_of(_TABLE, [table])
        case "list_columns":
            saved_table = None if catalog.view(name) else catalog.saved_table(name)
            keys = saved_table.partition_by if saved_table else []
            columns = request.table(name).columns
            return _rows_of(
                _COLUMN,
                (
                    [c.name, None, c.type.simpleString(), c.nullable, c.name in keys, False, False]
                    for c in columns
                ),
            )
        case "list_functions":
            lookup("")
            names = sorted(found for found in {*FUNCTIONS, *catalog.functions} if matches(found, pattern))
            return _rows_of(_TABLE, filter(None, (_function_row(request, found) for found in names)))
        case "function_exists":
            return _value(_function_row(request, call.function_name) is not None)
        case "get_function":
            if (function := _function_row(request, call.function_name)) is None:
                raise invalid("UNRESOLVED_ROUTINE", f"The function `{call.function_name}` cannot be found.")
            return _rows_of(_TABLE, [function])
        case "drop_temp_view":
            return _value(catalog.drop_view([call.view_name]))
        case "drop_global_temp_view":
            return _value(catalog.drop_view([GLOBAL_VIEWS, call.view_name]))
        case "is_cached":
            return _value(is_cached(catalog.view(name) or request.table(name)))
        case "cache_table":
            cache_table(request, name)
        case "uncache_table":
            uncache_table(request, name)
        case "clear_cache":
            catalog.uncache_under()
        case "refresh_table" | "recover_partitions":
            request.table(name)  # files are listed for each query
        case "set_current_database":
            pass  # to the only one
        case _:
            raise refused(f"the catalog call {kind}")
    return _value(True)
