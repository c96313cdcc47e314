"""df.write: to a path, or to a table of the warehouse."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

import pyarrow as pa
from pyspark.sql.types import CalendarIntervalType, DataType, YearMonthIntervalType

from volley.engine.catalog import not_found
from volley.engine.request import Request
from volley.engine.tables import SavedTable
from volley.files import sinks
from volley.files.locations import locate
from volley.files.staging import SaveMode
from volley.plan.errors import invalid, refused
from volley.plan.frame import Frame, spelled, split_name
from volley.plan.functions.casts import cast
from volley.plan.functions.coercion import can_assign
from volley.plan.relations.order import explicit_partition
from volley.plan.relations.select import select_items
from volley.plan.resolve import Item
from volley.plan.steps import arrow_schema
from volley.plan.types import inner_types, quoted

_MODES: dict[int, SaveMode] = {0: "error", 1: "append", 2: "overwrite", 3: "error", 4: "ignore"}


def write(request: Request, frame: Frame, operation: Any) -> None:
    if operation.HasField("bucket_by") or operation.sort_column_names or operation.clustering_columns:
        raise refused("bucketBy, sortBy or clusterBy")
    mode, options, partition_by = (
        _MODES[operation.mode],
        dict(operation.options),
        operation.partitioning_columns,
    )
    if not operation.HasField("table"):
        format = operation.source or request.conf["spark.sql.sources.default"]
        write_path(
            request, frame, format, operation.path or options.pop("path", ""), mode, partition_by, options
        )
    elif operation.table.save_method == operation.table.TABLE_SAVE_METHOD_INSERT_INTO:
        insert(request, frame, split_name(operation.table.table_name), overwrite=mode == "overwrite")
    else:
        name = split_name(operation.table.table_name)
        save_table(request, frame, name, operation.source or None, mode, partition_by, options)


def write_path(
    request: Request,
    frame: Frame,
    format: str,
    path: str,
    mode: SaveMode,
    partition_by: Sequence[str],
    options: Mapping[str, str],
) -> None:
    for column in frame.columns:
        if format.lower() != "noop" and _counts_months(column.type):
            raise refused(f"writing the column {column.name} of the type {quoted(column.type)}")
    partition = None
    if arranged := explicit_partition(frame.plan):
        partition = len(frame.columns)
        frame = frame.derive(arranged[0], [*frame.columns, arranged[1]])
    with closing(request.run(frame)) as batches:
        if format.lower() == "noop":
            for _ in batches:
                pass
            return
        reader = pa.RecordBatchReader.from_batches(arrow_schema(frame.columns), batches)
        sinks.write(
            reader,
            format,
            path,
            mode=mode,
            partition_by=list(partition_by),
            options=options,
            settings=request.file_settings,
            partition=partition,
        )
    request.catalog.uncache_under(locate(path, request.conf).uri)


def _counts_months(type_: DataType) -> bool:
    """Such an interval is an integer in Arrow, and a file would show nothing else."""
    is_interval = isinstance(type_, YearMonthIntervalType | CalendarIntervalType)
    return is_interval or any(map(_counts_months, inner_types(type_)))


def save_table(
    request: Request,
    frame: Frame,
    name: Sequence[str],
    format: str | None,
    mode: SaveMode,
    partition_by: Sequence[str] = (),
    options: Mapping[str, str] | None = None,
) -> None:
    options = dict(options or {})
    if "path" in map(str.lower, options):
        raise refused("a table outside the warehouse folder; write to the path instead")
    folder, existing = request.catalog.table_folder(name), request.catalog.saved_table(name)
    if existing and mode == "ignore":
        return
    if existing and mode == "error":
        raise invalid("TABLE_OR_VIEW_ALREADY_EXISTS", f"The table {spelled(name)} already exists.")
    if existing and mode == "append":
        if (format or existing.format) != existing.format or (
            partition_by and list(partition_by) != existing.partition_by
        ):
            raise invalid("TABLE_LAYOUT_MISMATCH", f"{spelled(name)} has another format or other partitions.")
        if len(frame.columns) == len(existing.schema):
            frame = frame.derive(frame.plan, [_column(frame, column) for column in existing.schema.names])
        insert(request, frame, name, overwrite=False)
        return
    keys = [_column(frame, key) for key in partition_by]
    frame = frame.derive(
        frame.plan, [*(c for c in frame.columns if (c, c.name) not in [(k, k.name) for k in keys]), *keys]
    )
    format = format or request.conf["spark.sql.sources.default"]
    whole = options if format == "delta" else options | {"partitionOverwriteMode": "static"}
    readable = {key: value for key, value in options.items() if key.lower() not in _ONLY_FOR_WRITING}
    with SavedTable(folder, format, frame.schema, [key.name for key in keys], readable).recorded():
        # A folder that is no table is somebody else's, and is never replaced.
        write_path(
            request, frame, format, str(folder), "overwrite" if existing else "error", partition_by, whole
        )


_ONLY_FOR_WRITING = (
    "compression",
    "maxrecordsperfile",
    "overwriteschema",
    "partitionoverwritemode",
    "quoteall",
)


def insert(request: Request, frame: Frame, name: Sequence[str], *, overwrite: bool) -> None:
    """Columns are matched by position."""
    table = request.catalog.saved_table(name)
    if table is None:
        raise not_found(name)
    if len(frame.columns) != len(table.schema):
        raise invalid(
            "INSERT_COLUMN_ARITY_MISMATCH",
            f"{spelled(name)} has {len(table.schema)} columns, but the data has {len(frame.columns)}.",
        )
    items = []
    for column, field in zip(frame.columns, table.schema.toNullable(), strict=True):
        if not can_assign(column.type, field.dataType):
            raise invalid(
                "INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST",
                f"`{field.name}` is {quoted(field.dataType)}, and cannot take {quoted(column.type)}.",
            )
        items.append(Item(cast(request, column, field.dataType), (field.name,)))
    mode: SaveMode = "overwrite" if overwrite else "append"
    write_path(
        request,
        select_items(frame, items),
        table.format,
        str(table.folder),
        mode,
        table.partition_by,
        table.options,
    )


def _column(frame: Frame, name: str) -> Any:
    if not (found := frame.named(name)):
        raise frame.unresolved([name])
    return found[0]
