"""Parquet and Arrow files with their own types, so that kept columns come out as they went in."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import pyarrow as pa

from volley.errors import DataError
from volley.files import layout, parquet
from volley.files.formats import Encoder, FormatReader, FormatWriter, Piece
from volley.files.hints import Comparison
from volley.files.listing import DataFile
from volley.files.locations import reading
from volley.files.parquet_file import ParquetFile, open_parquet


def check_same_columns(file: DataFile, found: Sequence[str], expected: Sequence[str]) -> None:
    """A session reads an absent column as null and drops a new one. Either would spoil scores unseen."""
    if different := {name.lower() for name in found} ^ {name.lower() for name in expected}:
        raise DataError(
            f"{file.location} and the first file differ in the columns {', '.join(sorted(different))}"
        )


class ParquetReader(parquet.Reader):
    def __init__(self) -> None:
        self.columns: list[str] = []  # those of the first file

    def infer_schema(self, files: Sequence[DataFile]) -> pa.Schema:
        with open_parquet(files[0].location) as first:
            self.columns = first.schema.names
            return first.own_schema()

    def check(self, file: DataFile, opened: ParquetFile) -> None:
        check_same_columns(file, opened.schema.names, self.columns)


class ArrowReader(FormatReader):
    def __init__(self) -> None:
        self.columns: list[str] = []

    def _open(self, file: DataFile) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
        place = file.location
        source = pa.memory_map(place.path) if place.is_local else place.filesystem.open_input_file(place.path)
        if source.read_at(6, 0) != b"ARROW1":
            source.seek(0)
            stream = pa.ipc.open_stream(source)
            return stream.schema, iter(stream)
        whole = pa.ipc.open_file(source)
        return whole.schema, map(whole.get_batch, range(whole.num_record_batches))

    def infer_schema(self, files: Sequence[DataFile]) -> pa.Schema:
        with reading(files[0].location):
            schema = self._open(files[0])[0]
        self.columns = schema.names
        return pa.schema(field.with_nullable(True) for field in schema)

    def read(
        self, file: DataFile, schema: pa.Schema, columns: Sequence[int], hints: Sequence[Comparison]
    ) -> Iterator[Piece]:
        yield self._batches(file, schema, columns)

    def _batches(self, file: DataFile, schema: pa.Schema, columns: Sequence[int]) -> Iterator[pa.RecordBatch]:
        found, batches = self._open(file)
        check_same_columns(file, found.names, self.columns)
        wanted = pa.schema([schema.field(column) for column in columns])
        positions = layout.positions_in(found, wanted, file.location)
        for whole in batches:
            whole.validate(full=True)  # the format is raw memory, and the scorer trusts its offsets
            rows = max(1, self.buffers.batch_bytes * whole.num_rows // max(whole.nbytes, 1))
            for start in range(0, whole.num_rows, rows):
                arrays = whole.slice(start, rows).columns
                conformed = [
                    layout.conform(arrays[at], kind) for at, kind in zip(positions, wanted.types, strict=True)
                ]
                yield pa.RecordBatch.from_arrays(conformed, schema=wanted)


class ArrowWriter(FormatWriter):
    suffix = ".arrow"

    def __init__(self, schema: pa.Schema) -> None:
        # The file format allows one dictionary for all batches.
        self._schema = pa.schema(
            field.with_type(field.type.value_type) if pa.types.is_dictionary(field.type) else field
            for field in schema
        )

    def start(self, sink: pa.NativeFile, first: pa.Table) -> Encoder:
        return _ArrowEncoder(sink, self._schema)


class _ArrowEncoder:
    def __init__(self, sink: pa.NativeFile, schema: pa.Schema) -> None:
        self._schema = schema
        self._writer = pa.ipc.new_file(sink, schema)

    def write_table(self, table: pa.Table) -> None:
        self._writer.write_table(table if table.schema == self._schema else table.cast(self._schema))

    def close(self) -> None:
        self._writer.close()
