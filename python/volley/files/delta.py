"""Delta tables, through the deltalake package. Where it is exact, their files are read as any Parquet."""

from __future__ import annotations

import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from itertools import repeat
from urllib.parse import unquote

import pyarrow as pa

from volley.errors import DataError, PathError, UnsupportedError
from volley.files import layout, parquet, partitions
from volley.files.hints import Comparison
from volley.files.listing import DataFile, visible_files
from volley.files.locations import Location, locate, s3_settings
from volley.files.settings import FileSettings, Options
from volley.files.sources import Scan, Source
from volley.files.staging import SaveMode, already_exists

try:
    import deltalake
    from deltalake.exceptions import DeltaError
except ImportError:
    raise UnsupportedError('Delta tables need an extra: pip install "volley-udf[delta]"') from None

# deltalake reads replaceWhere in its own dialect. These are the conditions that mean the same in Spark's.
_VALUE = r"(?:'[^'\\]*'|-?\d+(?:\.\d+)?|true|false)"
_TEST = (
    rf"\w+\s*(?:(?:[<>!]?=|[<>])\s*{_VALUE}|\sin\s*\(\s*{_VALUE}(?:\s*,\s*{_VALUE})*\s*\)"
    rf"|\sbetween\s+{_VALUE}\s+and\s+{_VALUE}|\sis\s+(?:not\s+)?null)"
)
_PLAIN_CONDITION = re.compile(rf"\s*{_TEST}(?:\s+(?:and|or)\s+{_TEST})*\s*", re.IGNORECASE)


@contextmanager
def _naming(place: Location) -> Iterator[None]:
    try:
        yield
    except (DeltaError, OSError, pa.ArrowException) as error:
        raise DataError(f"the Delta table {place}: {' '.join(str(error).split())}") from None


def _address(place: Location) -> str:
    return place.uri if place.is_local else f"s3://{place.path}"


def _storage(place: Location, settings: FileSettings) -> dict[str, str] | None:
    if place.is_local:
        return None
    storage = s3_settings(settings.conf)
    return storage | {"AWS_ALLOW_HTTP": str(storage.get("AWS_ENDPOINT_URL", "").startswith("http:")).lower()}


def _table(place: Location, settings: FileSettings) -> deltalake.DeltaTable | None:
    if not visible_files(place / "_delta_log"):
        return None
    return deltalake.DeltaTable(_address(place), storage_options=_storage(place, settings))


def _schema(table: deltalake.DeltaTable) -> pa.Schema:
    return pa.schema(
        (field.name, layout.session_type(field.type)) for field in pa.schema(table.schema().to_arrow())
    )


def open_delta(
    paths: Sequence[str], schema: pa.Schema | None, options: Options, settings: FileSettings
) -> Source:
    version, moment = options.integer("versionAsOf", -1), options.get("timestampAsOf")
    options.refuse_the_rest()
    if len(paths) != 1 or schema is not None:
        raise UnsupportedError("a Delta table is read from one path, with its own schema")
    place = locate(paths[0], settings.conf)
    with _naming(place):
        table = _table(place, settings)
        if table is None:
            raise PathError(f"[DELTA_MISSING_DELTA_TABLE] {place} is not a Delta table")
        if moment is not None:
            field = pa.field("timestampAsOf", pa.timestamp("us", "UTC"))
            table.load_as_version(partitions.parse_value(field, moment, settings.time_zone).as_py())
        elif version >= 0:
            table.load_as_version(version)
        keys = table.metadata().partition_columns
        actions = pa.table(table.get_add_actions()).sort_by(
            [("modification_time", "ascending"), ("path", "ascending")]
        )
        texts = [
            actions["partition"].combine_chunks().field(key).cast(pa.string()).to_pylist() for key in keys
        ]
        files = [
            DataFile(_file(place, path, settings), size, tuple(zip(keys, values, strict=True)))
            for path, size, values in zip(
                actions["path"].to_pylist(),
                actions["size_bytes"].to_pylist(),
                zip(*texts, strict=True) if keys else repeat(()),
                strict=False,
            )
        ]
        source = Source(parquet.Reader(Options("delta", {}), settings), files, _schema(table), keys, "UTC")
        protocol = table.protocol()
        if protocol.min_reader_version == 2 or set(protocol.reader_features or ()) - {"timestampNtz"}:
            return _MergedSource(source, table, place)
        return source


def _file(table: Location, uri: str, settings: FileSettings) -> Location:
    is_absolute = re.match(r"/|\w+:/", uri)
    return locate(unquote(uri), settings.conf) if is_absolute else table / unquote(uri)


class _MergedSource(Source):
    """A table whose files alone do not tell its rows: it has deletion vectors, or renamed columns."""

    def __init__(self, plain: Source, table: deltalake.DeltaTable, place: Location) -> None:
        vars(self).update(vars(plain))
        self._table, self._place = table, place

    def row_count(self) -> None:
        return None

    def scan(self, columns: Sequence[int], hints: Sequence[Comparison], *, file_name: bool = False) -> Scan:
        if file_name:
            raise UnsupportedError(
                f"Volley does not support input_file_name on the Delta table {self._place}"
            )
        schema = pa.schema([self.schema.field(column) for column in columns])

        def batches() -> Generator[pa.RecordBatch]:
            # One partition, so that every scan gives the rows in the same order.
            config = {"datafusion.execution.target_partitions": "1"}
            with _naming(self._place):
                names = list(dict.fromkeys(schema.names)) or self.schema.names[:1]
                for batch in pa.RecordBatchReader.from_stream(self._table.scan(names, session_config=config)):
                    arrays = [layout.conform(batch.column(field.name), field.type) for field in schema]
                    yield layout.batch_of(arrays, schema, batch.num_rows)

        return Scan(schema, batches())


def write_delta(
    rows: Scan, place: Location, mode: SaveMode, keys: Sequence[str], options: Options, settings: FileSettings
) -> None:
    """The table's log is its staging: files that no commit names are not part of it."""
    merge = options.flag("mergeSchema", False)
    replace_schema = options.flag("overwriteSchema", False) and mode == "overwrite"
    condition = options.get("replaceWhere")
    options.refuse_the_rest()
    if condition is not None and not _PLAIN_CONDITION.fullmatch(condition):
        raise UnsupportedError(f"replaceWhere may only compare columns with literals, not {condition!r}")
    if "duration" in str(rows.schema):
        raise UnsupportedError("a Delta table cannot hold an interval")
    with _naming(place):
        table = _table(place, settings)
        if mode in ("error", "ignore") and (table or visible_files(place)):
            if mode == "ignore":
                return
            raise already_exists(place)
        if table and not replace_schema:
            _check_fits(rows.schema, _schema(table), merge, place)
        is_partial = table and set(_schema(table).names) - set(rows.schema.names)
        try:
            deltalake.write_deltalake(
                table or _address(place),
                rows,
                partition_by=list(keys) or None,
                mode=mode,
                schema_mode="overwrite" if replace_schema else "merge" if merge or is_partial else None,
                predicate=condition if mode == "overwrite" else None,
                storage_options=_storage(place, settings),
            )
        finally:
            rows.raise_if_failed()


def _check_fits(given: pa.Schema, stored: pa.Schema, merge: bool, place: Location) -> None:
    """deltalake would cast to the table's types, and so cut 0.7 to 0."""
    for field in given:
        position = layout.position_of(field.name, stored.names)
        if position is None and merge:
            continue
        found = None if position is None else stored.field(position)
        if (
            not found
            or found.name != field.name
            or not layout.widens(layout.session_type(field.type), found.type)
        ):
            raise DataError(
                f"[DELTA_FAILED_TO_MERGE_FIELDS] the Delta table {place} has no column {field.name} of type "
                f"{field.type}: set the option mergeSchema to add a column, or overwriteSchema to change one"
            )
