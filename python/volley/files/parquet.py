"""Parquet: the columns and row groups that a query wants of each file."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain

import pyarrow as pa

from volley.files import layout
from volley.files.arrays import TEXT
from volley.files.buffers import Buffers
from volley.files.formats import FormatReader, Piece
from volley.files.hints import Comparison
from volley.files.listing import DataFile
from volley.files.locations import Location
from volley.files.parquet_file import ParquetFile, open_parquet
from volley.files.parquet_writer import Writer as Writer
from volley.files.runs import runs_of
from volley.files.settings import FileSettings, Options


class Reader(FormatReader):
    _last: _Projection | None = None
    _first: ParquetFile | None = None  # if it is in memory

    def __init__(self, options: Options, settings: FileSettings) -> None:
        self.buffers = settings.buffers
        self._merge = options.flag("mergeSchema", settings.flag("spark.sql.parquet.mergeSchema", False))
        options.get("header", "inferSchema", "compression")  # often passed by habit; they mean nothing here

    def infer_schema(self, files: Sequence[DataFile]) -> pa.Schema:
        merged = None
        for file in files if self._merge else files[:1]:
            with open_parquet(file.location) as parquet:
                self.check(file, parquet)
                if merged is None:
                    self._first = None if parquet.content is None else parquet
                    merged = parquet.session_schema()
                else:
                    own = layout.spelled_like(pa.struct(parquet.session_schema()), pa.struct(merged))
                    merged = pa.unify_schemas([merged, pa.schema(own)])
        return merged

    def row_count(self, file: DataFile) -> int:
        with open_parquet(file.location) as parquet:
            return int(parquet.metadata.num_rows)

    def read(
        self, file: DataFile, schema: pa.Schema, columns: Sequence[int], hints: Sequence[Comparison]
    ) -> Iterator[Piece]:
        if file.location.is_local:
            yield from self._pieces(file, schema, columns, hints)
        else:  # opening is slow, so a thread does that too
            yield chain.from_iterable(self._pieces(file, schema, columns, hints))

    def _pieces(
        self, file: DataFile, schema: pa.Schema, columns: Sequence[int], hints: Sequence[Comparison]
    ) -> Iterator[Piece]:
        projection = self._last
        if projection is None:
            parquet = ParquetFile(file.location, self._first)
        else:
            parquet = ParquetFile(file.location, sparsely=4 * len(columns) < len(schema))
        if projection is None or not projection.serves(parquet, schema, columns):
            self.check(file, parquet)
            projection = self._last = _Projection(parquet, schema, columns, file.location, self.buffers)
        groups = range(parquet.metadata.num_row_groups) if file.row_groups is None else file.row_groups
        for hint in hints:
            if (column := projection.position_of(hint.column)) is not None:
                groups = parquet.possible_groups(groups, column, hint)
        yield from projection.pieces(parquet, groups)

    def check(self, file: DataFile, parquet: ParquetFile) -> None:
        layout.check_distinct(parquet.schema.names, file.location)


class _Projection:
    """From the columns of a file to those wanted. Working it out costs as much as reading a small file."""

    def __init__(
        self,
        parquet: ParquetFile,
        schema: pa.Schema,
        columns: Sequence[int],
        place: Location,
        buffers: Buffers,
    ) -> None:
        self._found, self._schema, self._columns = parquet.schema, schema, columns
        self._shape, self._threads = parquet.shape(), buffers.threads
        self._wanted = pa.schema([schema.field(column) for column in columns])
        is_as_found = self._found == schema
        positions: Sequence[int | None] = (
            columns if is_as_found else layout.positions_in(self._found, self._wanted, place)
        )
        present = sorted({position for position in positions if position is not None})
        places = {position: place for place, position in enumerate(present)}
        fields = pa.schema([self._found.field(position) for position in present])
        self._picks = [None if position is None else places[position] for position in positions]
        self._leaves = parquet.leaves(present)
        self._batch_bytes = buffers.batch_bytes_of(len(self._leaves))
        self._is_fixed = all(map(pa.types.is_primitive, fields.types))
        self._is_exact = fields == self._wanted
        is_flat = len(self._leaves) == len(present)
        kinds = enumerate(fields.types if is_flat and not self._is_fixed else ())
        self._strings = {place: self._leaves[place] for place, kind in kinds if kind in (TEXT, pa.string())}

    def serves(self, parquet: ParquetFile, schema: pa.Schema, columns: Sequence[int]) -> bool:
        is_same_query = schema is self._schema and columns == self._columns
        return is_same_query and (parquet.shape() == self._shape or parquet.schema == self._found)

    def position_of(self, column: int) -> int | None:
        return layout.position_of(self._schema.field(column).name, self._found.names)

    def pieces(self, parquet: ParquetFile, groups: Sequence[int]) -> Iterator[Piece]:
        """Threads take a row group each where those are small enough to hold, and otherwise a column each.

        The first way takes a third less work, because a page stays with one core.
        """
        is_exact = not parquet.prepare_strings(self._strings) and self._is_exact
        row_bytes = 8 * max(len(self._leaves), 1)
        group_bytes = parquet.metadata.num_rows * row_bytes // max(parquet.metadata.num_row_groups, 1)
        is_large = group_bytes > (2 * self._batch_bytes if len(groups) > 1 else self._batch_bytes // 4)
        by_column = is_large and self._threads > 1
        is_whole = by_column or len(groups) == 1 or not parquet.is_near
        for run in (
            [groups] if is_whole else runs_of(groups, parquet.rows_in, self._batch_bytes // 4 // row_bytes)
        ):
            batches = parquet.batches(
                run, self._leaves, self._batch_bytes, is_fixed=self._is_fixed, threads=by_column
            )
            yield batches if is_exact else map(self._conformed, batches)

    def _conformed(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        arrays = [
            pa.nulls(batch.num_rows, kind) if pick is None else layout.conform(batch.column(pick), kind)
            for pick, kind in zip(self._picks, self._wanted.types, strict=True)
        ]
        return layout.batch_of(arrays, self._wanted, batch.num_rows)
