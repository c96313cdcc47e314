"""What a file format provides, and the table of formats."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from types import ModuleType
from typing import Protocol

import pyarrow as pa

from volley.errors import UnsupportedError
from volley.files.buffers import Buffers
from volley.files.hints import Comparison
from volley.files.listing import DataFile
from volley.files.settings import FileSettings, Options

# Each module has a Reader(options, settings) and a Writer(schema, options, settings). Some import DuckDB.
_MODULES = {"parquet": "parquet", "csv": "csv", "json": "json", "text": "text"}


Piece = Iterable[pa.RecordBatch]


class FormatReader(ABC):
    buffers = Buffers()

    @abstractmethod
    def infer_schema(self, files: Sequence[DataFile]) -> pa.Schema: ...

    @abstractmethod
    def read(
        self, file: DataFile, schema: pa.Schema, columns: Sequence[int], hints: Sequence[Comparison]
    ) -> Iterator[Piece]:
        """Cuts a file into pieces, which threads may read side by side. Cutting should be cheap.

        The batches have `columns` of `schema`, in the session's layout.
        """

    def row_count(self, file: DataFile) -> int | None:
        return None


class Encoder(Protocol):
    def write_table(self, table: pa.Table) -> None: ...
    def close(self) -> None: ...


class FormatWriter(ABC):
    suffix: str
    uses_threads = False  # for one file

    @abstractmethod
    def start(self, sink: pa.NativeFile, first: pa.Table) -> Encoder:
        """Begins a file, which will be given `first` and perhaps more. Any thread may call."""


def _module(format: str) -> ModuleType:
    if format not in _MODULES:
        raise UnsupportedError(
            f"Volley does not support the format {format}; it has {', '.join(_MODULES)}, delta"
        )
    return import_module(f"volley.files.{_MODULES[format]}")


def reader_for(format: str, options: Options, settings: FileSettings) -> FormatReader:
    reader: FormatReader = _module(format).Reader(options, settings)
    return reader


def writer_for(format: str, schema: pa.Schema, options: Options, settings: FileSettings) -> FormatWriter:
    writer: FormatWriter = _module(format).Writer(schema, options, settings)
    return writer
