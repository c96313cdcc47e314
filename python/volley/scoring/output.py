"""What the output of `score_files` is like, and how it comes to be seen."""

from __future__ import annotations

import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import pyarrow as pa

from volley.errors import DataError, PathError, UnsupportedError
from volley.files import layout, parquet
from volley.files.formats import FormatWriter
from volley.files.listing import DataFile
from volley.files.locations import Location, writing
from volley.files.parts import part_name
from volley.files.settings import FileSettings, Options
from volley.files.staging import SaveMode, Stage, mark_success, move_file
from volley.models.model import Model, Output
from volley.scoring.columnar import ArrowWriter
from volley.scoring.inputs import Inputs, format_named
from volley.scoring.result_types import parse_result_type
from volley.scoring.tasks import Attempt, Job, Task


def save_mode_named(mode: str) -> SaveMode:
    modes: tuple[SaveMode, ...] = get_args(SaveMode)
    for each in modes:
        if each == mode.lower().replace("errorifexists", "error"):
            return each
    raise UnsupportedError(f"the mode must be one of {', '.join(modes)}, not {mode!r}")


def check_spares(inputs: Sequence[Location], target: Location) -> None:
    """`-o data --overwrite` replaces that whole folder, which is easily taken for "write into it"."""
    for place in inputs:
        if place.path.startswith(target.path.rstrip("/") + "/"):
            raise PathError(f"replacing the folder {target} would delete {place}: name an output of its own")


def is_one_file(target: Location, files: Sequence[DataFile], mode: SaveMode, *, on_cluster: bool) -> bool:
    """An output that is named as a file is one. But Spark's users also call folders `x.parquet`."""
    named = format_named(target.name)
    if named is None or on_cluster or mode == "append" or (target.is_local and Path(target.path).is_dir()):
        return False
    return named != "parquet" or (len(files) == 1 and not files[0].partition)


def type_of_result(model: Model, kind: Output, given: str | None, format: str) -> pa.DataType:
    if given is not None:
        return parse_result_type(given)
    default = model.result_type(kind)
    classes = model.describe().classes
    if format == "csv" and layout.is_any_list(default) and classes and kind != "predict":
        return pa.struct([(str(label), default.value_type) for label in classes])
    return default


def output_schema(inputs: Inputs, column: str, result: pa.DataType, format: str) -> pa.Schema:
    kept = inputs.fields(inputs.kept)
    if column.lower() in {name.lower() for name in [*kept.names, *inputs.keys]}:
        raise DataError(
            f"the input already has a column {column}: name the result with --column, or use --keep"
        )
    fields = [
        field if field.name or format == "csv" else field.with_name(f"_c{place}")
        for place, field in enumerate(kept)
    ]
    return pa.schema([*fields, pa.field(column, result)])


def writer_of(format: str, schema: pa.Schema, style: Mapping[str, Any], target: Location) -> FormatWriter:
    if format == "csv":
        from volley.scoring.csv_output import CsvWriter
        from volley.scoring.plain_csv import CsvStyle

        return CsvWriter(schema, CsvStyle(**style), target.name)
    if format == "arrow":
        return ArrowWriter(schema)
    layout.check_distinct(schema.names, "the output")
    return parquet.Writer(schema, Options("parquet", {}), FileSettings())


def publish(
    stage: Stage, job: Job, tasks: Sequence[Task], attempts: Sequence[Attempt], is_single: bool
) -> None:
    """Only the attempts that were reported are moved, so a retried or duplicated task adds no row."""
    name = uuid.uuid4()
    with writing(stage.target):
        for number, (task, attempt) in enumerate(zip(tasks, attempts, strict=True)):
            part = stage.location / task.folder / part_name(number, name, job.writer)
            move_file(job.attempts / attempt.name, stage.location if is_single else part)
    if not is_single:
        mark_success(stage)
    stage.commit()
