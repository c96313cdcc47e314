"""Tables in files, as a session reads them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, groupby

import pyarrow as pa

from volley.errors import DataError
from volley.files import layout, partitions
from volley.files.formats import FormatReader, Piece, reader_for
from volley.files.hints import Comparison, Range, excludes
from volley.files.listing import DataFile, list_files
from volley.files.locations import READ_ERRORS, unreadable
from volley.files.read_ahead import read_ahead
from volley.files.runs import joined, runs_of
from volley.files.settings import FileSettings, Options

__all__ = ["Comparison", "FileSettings", "Scan", "Source", "open_source"]

_SMALL_BYTES = 1 << 20  # files and batches under this size are joined to their neighbours
_OPENING_BYTES = 1 << 17  # opening a file takes as long as reading so much


class Scan:
    """A stream of batches, to be read once, from C or from Python."""

    def __init__(self, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
        self.schema = schema
        self.rows_read = 0
        self._batches = batches
        self._error: BaseException | None = None

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        try:
            for batch in self._batches:
                self.rows_read += batch.num_rows
                if batch.num_rows:
                    yield batch
        except (Exception, KeyboardInterrupt) as error:
            self._error = error
            raise

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return pa.RecordBatchReader.from_batches(self.schema, iter(self)).__arrow_c_stream__()

    def raise_if_failed(self) -> None:
        """Gives the error back whole, since a C stream carries only its text."""
        if self._error:
            raise self._error


class Source:
    """Columns are numbered as in `schema`: those inside the files, and those that their folders give."""

    def __init__(
        self,
        reader: FormatReader,
        files: Sequence[DataFile],
        schema: pa.Schema,
        partition_names: Sequence[str],
        time_zone: str,
    ) -> None:
        self.schema = schema
        self._reader = reader
        self._files = files
        self._time_zone = time_zone
        self._parsed: dict[tuple[int, str | None], pa.Scalar] = {}
        keys = {name.lower(): key for key, name in enumerate(partition_names)}
        names = [name.lower() for name in schema.names] if keys else []
        self._keys = {column: keys[name] for column, name in enumerate(names) if name in keys}
        inside = [column for column in range(len(schema)) if column not in self._keys]
        self._stored_schema = pa.schema([schema.field(column) for column in inside]) if keys else schema
        self._stored = {column: position for position, column in enumerate(inside)}

    @property
    def files(self) -> list[str]:
        return [file.location.uri for file in self._files]

    @property
    def file_count(self) -> int:
        return len(self._files)

    @property
    def size(self) -> int:
        """Bytes on disk."""
        return sum(file.size for file in self._files)

    def row_count(self) -> int | None:
        total = 0
        for file in self._files:
            if (rows := self._reader.row_count(file)) is None:
                return None
            total += rows
        return total

    def scan(self, columns: Sequence[int], hints: Sequence[Comparison], *, file_name: bool = False) -> Scan:
        """Gives `columns`, then perhaps the file's URI, in file and row order."""
        fields = [self.schema.field(column) for column in columns]
        schema = pa.schema(
            [*fields, pa.field("file_name", pa.large_string(), False)] if file_name else fields
        )
        return Scan(schema, self._batches(columns, hints, schema))

    def _batches(
        self, columns: Sequence[int], hints: Sequence[Comparison], schema: pa.Schema
    ) -> Iterator[pa.RecordBatch]:
        on_keys = [hint for hint in hints if hint.column in self._keys]
        on_rows = [
            replace(hint, column=self._stored[hint.column]) for hint in hints if hint.column in self._stored
        ]
        files = [file for file in self._files if not (on_keys and self._is_excluded(file, on_keys))]
        stored = [self._stored[column] for column in columns if column in self._stored]
        buffers = self._reader.buffers

        def pieces(file: DataFile) -> Iterator[Piece]:
            try:
                for piece in self._reader.read(file, self._stored_schema, stored, on_rows):
                    yield batches(file, piece)
            except READ_ERRORS as error:
                raise unreadable(file.location, error) from None

        def batches(file: DataFile, piece: Piece) -> Iterator[pa.RecordBatch]:
            try:
                for batch in piece:
                    yield batch if len(stored) == len(schema) else self._whole(batch, file, columns, schema)
            except READ_ERRORS as error:
                raise unreadable(file.location, error) from None

        def runs() -> Iterator[Piece]:
            for is_small, neighbours in groupby(files, lambda file: file.size < _SMALL_BYTES):
                if is_small:
                    for some in runs_of(neighbours, _weight, 4 * _SMALL_BYTES):
                        yield _joined(chain.from_iterable(chain.from_iterable(map(pieces, some))))
                else:
                    yield from chain.from_iterable(map(pieces, neighbours))

        if sum(map(_weight, files)) < _SMALL_BYTES and all(
            file.location.is_local for file in files
        ):  # not worth a thread
            return chain.from_iterable(runs())
        return read_ahead(
            runs(), buffers.threads, buffers.read_ahead_bytes, pa.RecordBatch.get_total_buffer_size
        )

    def _key(self, file: DataFile, column: int) -> pa.Scalar:
        text = file.partition[self._keys[column]][1]
        if (column, text) not in self._parsed:
            self._parsed[column, text] = partitions.parse_value(
                self.schema.field(column), text, self._time_zone
            )
        return self._parsed[column, text]

    def _is_excluded(self, file: DataFile, hints: Sequence[Comparison]) -> bool:
        return any(excludes(hint, Range.of(self._key(file, hint.column))) for hint in hints)

    def _whole(
        self, batch: pa.RecordBatch, file: DataFile, columns: Sequence[int], schema: pa.Schema
    ) -> pa.RecordBatch:
        """Adds the columns that come from the file's path."""
        rows, read = batch.num_rows, iter(batch.columns)
        arrays = [
            next(read) if column in self._stored else pa.repeat(self._key(file, column), rows)
            for column in columns
        ]
        if len(schema) > len(columns):
            arrays.append(pa.repeat(pa.scalar(file.location.uri, pa.large_string()), rows))
        return pa.RecordBatch.from_arrays(arrays, schema=schema)


def _weight(file: DataFile) -> int:
    return max(file.size, _OPENING_BYTES)


def _joined(batches: Piece) -> Iterator[pa.RecordBatch]:
    # Counting buffers is many times quicker than counting the bytes of rows.
    return map(
        joined,
        runs_of(batches, lambda batch: max(batch.get_total_buffer_size(), len(batch)), 2 * _SMALL_BYTES),
    )


def open_source(
    format: str,
    paths: Sequence[str],
    schema: pa.Schema | None,
    options: Mapping[str, str],
    settings: FileSettings,
) -> Source:
    """Lists the files, and finds their schema unless it is given. The option `path` adds to `paths`."""
    format = format.lower()
    chosen = Options(format, options)
    if path := chosen.get("path"):
        paths = [*paths, path]
    if format == "delta":
        from volley.files.delta import open_delta

        return open_delta(paths, schema, chosen, settings)
    reader = reader_for(format, chosen, settings)
    files = list_files(paths, chosen, settings)
    chosen.refuse_the_rest()

    keys = _partition_fields(files, schema, settings)
    by_name = {key.name.lower(): key for key in keys}
    if schema is not None:
        layout.check_distinct(schema.names, "the schema")
        fields = [pa.field(each.name, layout.session_type(each.type)) for each in schema]
        whole = pa.schema([field for field in fields if field.name.lower() not in by_name])
    elif files or format == "text":
        whole = reader.infer_schema(files)
        if keys:
            whole = pa.schema([by_name.pop(field.name.lower(), field) for field in whole])
    else:
        raise DataError(f"[UNABLE_TO_INFER_SCHEMA] there are no files in {', '.join(paths)}: give a schema")
    if not layout.are_plain(whole.types):
        for field in whole:
            layout.check_spark_has(field.name, field.type)
    for key in by_name.values():
        whole = whole.append(key)
    return Source(reader, files, whole, [key.name for key in keys], settings.time_zone)


def _partition_fields(
    files: Sequence[DataFile], schema: pa.Schema | None, settings: FileSettings
) -> list[pa.Field]:
    infer = settings.flag("spark.sql.sources.partitionColumnTypeInference.enabled", True)
    fields = []
    for key, (name, _) in enumerate(files[0].partition if files else ()):
        if schema is not None and (position := layout.position_of(name, schema.names)) is not None:
            fields.append(schema.field(position).with_nullable(True))
        else:
            texts = [file.partition[key][1] for file in files]
            fields.append(pa.field(name, partitions.infer_type(texts) if infer else pa.large_string()))
    return fields
