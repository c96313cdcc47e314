"""Tables to folders of files, laid out as Spark lays them out."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

import pyarrow as pa

from volley.errors import DataError, UnsupportedError
from volley.files import layout, partitions
from volley.files.formats import writer_for
from volley.files.locations import locate
from volley.files.parts import PART_BYTES, Parts
from volley.files.runs import gather
from volley.files.settings import FileSettings, Options
from volley.files.sources import Scan
from volley.files.staging import SaveMode, mark_success, staged

ROW_GROUP_BYTES = 32 << 20


def write(
    batches: pa.RecordBatchReader,
    format: str,
    path: str | None,
    *,
    mode: SaveMode,
    partition_by: Sequence[str],
    options: Mapping[str, str],
    settings: FileSettings,
    partition: int | None = None,
) -> None:
    """Publishes the output only if `batches` ends without raising, and does not read them if it is ignored.

    `partition` is a column, not written, that numbers Spark's partitions and by which the rows are sorted.
    Each then gets exactly one file in a folder, as after `coalesce(1)`. Otherwise files are cut by size.
    """
    format = format.lower()
    chosen = Options(format, options)
    target = locate(chosen.text("path", "") if path is None else path, settings.conf)
    schema = batches.schema if partition is None else batches.schema.remove(partition)
    layout.check_distinct(schema.names, "the output")
    keys = _key_columns(schema, partition_by)
    stored = pa.schema([field for column, field in enumerate(schema) if column not in keys])
    if not stored.names:
        raise DataError("[ALL_PARTITION_COLUMNS_NOT_ALLOWED] there is no column left to write into the files")
    overwrite_mode = settings.conf.get("spark.sql.sources.partitionOverwriteMode", "static")
    is_dynamic = chosen.choice("partitionOverwriteMode", ("static", "dynamic"), overwrite_mode) == "dynamic"
    if format == "delta":
        from volley.files.delta import write_delta

        if is_dynamic and mode == "overwrite":
            raise UnsupportedError(
                "Volley does not support dynamic overwrite of a Delta table: use replaceWhere"
            )
        kept = [column for column in range(len(batches.schema)) if column != partition]
        rows = Scan(schema, (batch.select(kept) for batch in batches))
        write_delta(rows, target, mode, [schema.field(key).name for key in keys], chosen, settings)
        return

    writer = writer_for(format, stored, chosen, settings)
    most_rows = chosen.integer(
        "maxRecordsPerFile", int(settings.conf.get("spark.sql.files.maxRecordsPerFile", 0))
    )
    chosen.refuse_the_rest()

    with staged(target, mode) as stage:
        if stage is None:
            return
        most_bytes = PART_BYTES if partition is None else None
        buffers = settings.buffers
        with Parts(writer, stage.location, target, max(most_rows, 0) or None, most_bytes, buffers) as parts:

            def table_bytes() -> int:
                return min(PART_BYTES if keys else min(ROW_GROUP_BYTES, parts.share()), buffers.size // 4)

            is_empty = True
            for starts_partition, table in _tables(batches, table_bytes, partition):
                is_empty = False
                if starts_partition:
                    parts.finish_files()
                folders = (
                    partitions.by_folder(table, keys, settings.time_zone, buffers.threads)
                    if keys
                    else {"": table}
                )
                for folder, rows in folders.items():
                    parts.write(folder, rows)
            if is_empty and not keys:
                parts.write("", stored.empty_table())
        mark_success(stage)
        stage.commit(replace_partitions=is_dynamic and bool(keys))


def _key_columns(schema: pa.Schema, names: Sequence[str]) -> list[int]:
    layout.check_distinct(names, "partitionBy")
    keys = []
    for name in names:
        if (key := layout.position_of(name, schema.names)) is None:
            raise DataError(
                f"[PARTITION_COLUMN_NOT_FOUND_IN_SCHEMA] {name} is not among {', '.join(schema.names)}"
            )
        partitions.check_key(schema.field(key))
        keys.append(key)
    return keys


def _tables(
    batches: pa.RecordBatchReader, size: Callable[[], int], partition: int | None
) -> Iterator[tuple[bool, pa.Table]]:
    """The rows in pieces of about `size()` bytes, and whether each is the first of a Spark partition."""
    current = None
    for some in gather(batches, size):
        table = pa.Table.from_batches(some)
        if partition is None:
            yield False, table
            continue
        for (number,), rows in partitions.split_by(table, [partition]):
            yield number != current, rows
            current = number
