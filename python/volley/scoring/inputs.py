"""The files to score, and which of their columns are kept and which feed the model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import pyarrow as pa

from volley.errors import DataError, PathError, UnsupportedError
from volley.files import partitions
from volley.files.formats import FormatReader
from volley.files.listing import DataFile
from volley.files.sources import Scan, Source
from volley.models.features import Feature, names_of
from volley.models.model import Model
from volley.models.tables import Arguments
from volley.scoring.columnar import ArrowReader, ParquetReader

FORMATS = ("parquet", "csv", "arrow")
_EXTENSIONS = {
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".csv", ".tsv", ".txt"), "csv"),
    **dict.fromkeys((".arrow", ".arrows", ".feather", ".ipc"), "arrow"),
}


def extension(name: str) -> str:
    path = PurePosixPath(name.lower())
    return (path.with_suffix("") if path.suffix in (".gz", ".bz2", ".zst") else path).suffix


def format_named(name: str) -> str | None:
    return _EXTENSIONS.get(extension(name))


def check_format(format: str) -> str:
    if format not in FORMATS:
        raise UnsupportedError(f"the format must be one of {', '.join(FORMATS)}, not {format!r}")
    return format


def format_of(files: Sequence[DataFile]) -> str:
    examples = {format_named(file.location.name): file.location for file in files}
    if len(examples) > 1:
        first, second, *_ = examples.values()
        raise PathError(
            f"{first} and {second} are of different formats: pick files with a glob, such as '*.csv'"
        )
    [(format, example)] = examples.items()
    if format is None and extension(example.name):
        raise UnsupportedError(
            f"{example} is not named as Parquet, CSV or Arrow: if it is one, use --input-format"
        )
    return format or "parquet"


@dataclass(frozen=True)
class Inputs:
    reader: FormatReader
    schema: pa.Schema
    keys: tuple[str, ...]  # the Hive partitions
    kept: tuple[int, ...]
    features: tuple[int, ...]

    def fields(self, columns: Sequence[int]) -> pa.Schema:
        return pa.schema([self.schema.field(column) for column in columns])

    @property
    def columns(self) -> list[int]:
        """Those that a scan gives."""
        return sorted({*self.kept, *self.features})

    def source(self, files: Sequence[DataFile]) -> Source:
        return Source(self.reader, files, self.schema, self.keys, "UTC")

    def scan(self, files: Sequence[DataFile]) -> Scan:
        return self.source(files).scan(self.columns, [])


def open_inputs(
    files: Sequence[DataFile],
    reader: FormatReader,
    model: Model,
    keep: Sequence[str] | None,
    features: Sequence[str] | None,
    *,
    keys_as_folders: bool,
) -> Inputs:
    keys = {field.name.lower(): field for field in _key_fields(files)}
    stored = list(reader.infer_schema(files))
    fields = [keys.pop(field.name.lower(), field) for field in stored] + list(keys.values())
    names = [field.name for field in fields]
    key_names = tuple(name for name, _ in files[0].partition)
    lowered = {name.lower() for name in key_names}
    key_columns = {column for column, name in enumerate(names) if name.lower() in lowered}
    is_text = not isinstance(reader, ParquetReader | ArrowReader)

    try:
        kept = range(len(names)) if keep is None else _named(keep, names)
        if features is not None:
            offered = _named(features, names)
        elif model.features and names_of(model.features):
            offered = list(range(len(names)))
        else:
            offered = list(range(len(stored)))
        arguments = Arguments(model.features, pa.schema([fields[column] for column in offered]))
    except DataError as error:
        raise DataError(f"{files[0].location}: {error}.{_advice(model, is_text)}") from None

    used = [offered[place] for place in arguments.columns]
    if add_input := getattr(reader, "add_input", None):
        if key_columns & set(range(len(stored))):
            raise DataError(f"{files[0].location} has a column with the name of one of its partition folders")
        wanted = dict(zip(arguments.found or (), model.describe().features or (), strict=False))
        for position, place in enumerate(arguments.columns):
            if used[position] not in key_columns:
                fields.append(add_input(used[position], wanted.get(place, Feature(None, "any")), files[0]))
                used[position] = len(fields) - 1
    kept = [column for column in kept if not (keys_as_folders and column in key_columns)]
    return Inputs(reader, pa.schema(fields), key_names, tuple(kept), tuple(used))


def _advice(model: Model, is_text: bool) -> str:
    advice = (
        "" if model.features and names_of(model.features) else " Pick the model's columns with --features."
    )
    if is_text:
        from volley.scoring.plain_csv import LAYOUT_ADVICE

        advice += f" {LAYOUT_ADVICE}."
    return advice


def _named(wanted: Sequence[str], names: Sequence[str]) -> list[int]:
    columns = []
    for name in wanted:
        found = [column for column, other in enumerate(names) if other == name]
        found = found or [
            column for column, other in enumerate(names) if other.lower() == name.strip().lower()
        ]
        if len(found) != 1:
            raise DataError(
                f"{len(found) or 'no'} columns are named {name!r}; there are {', '.join(map(repr, names))}"
            )
        columns += found
    return columns


def _key_fields(files: Sequence[DataFile]) -> list[pa.Field]:
    fields = []
    for key, (name, _) in enumerate(files[0].partition):
        texts = [file.partition[key][1] for file in files]
        kind = partitions.infer_type(texts)
        is_padded = pa.types.is_integer(kind) and any(text and text != str(int(text)) for text in texts)
        fields.append(pa.field(name, pa.large_string() if is_padded else kind))
    return fields
