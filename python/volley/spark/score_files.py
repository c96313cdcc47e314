"""Files to files, on local threads or on a Spark cluster."""

from __future__ import annotations

import os
import threading
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import pyarrow as pa

from volley._native.runtime import usable_cores
from volley.errors import CancelledError, DataError, PathError, UnsupportedError
from volley.files import layout, parquet
from volley.files.formats import FormatReader, FormatWriter
from volley.files.listing import DataFile, list_files
from volley.files.locations import Location, locate, writing
from volley.files.parts import part_name
from volley.files.settings import FileSettings, Options
from volley.files.staging import SaveMode, Stage, mark_success, move_file, staged
from volley.models.loading import load_model
from volley.models.model import Model, Output
from volley.scoring.columnar import ArrowReader, ArrowWriter, ParquetReader
from volley.scoring.inputs import Inputs, check_format, extension, format_named, format_of, open_inputs
from volley.scoring.result_types import parse_result_type
from volley.scoring.tasks import Attempt, Job, Task, cut_into_tasks
from volley.spark import file_tasks
from volley.spark.shipping import is_embedded

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Scored:
    rows: int
    seconds: float


def score_files(
    source: Any,
    input: PathLike | Sequence[PathLike],
    output: PathLike,
    spark: Any = None,
    *,
    keep: Sequence[str] | None = None,
    kind: Output = "predict",
    result_type: str | None = None,
    column: str = "prediction",
    mode: str = "error",
    features: Sequence[str] | None = None,
    input_format: str | None = None,
    output_format: str | None = None,
    csv: Mapping[str, Any] | None = None,
    threads: int | None = None,
    progress: Callable[[int, int | None], None] | None = None,
) -> Scored:
    """Scores Parquet, CSV or Arrow files with the model at `source`, in the order of their rows.

    The output has the columns in `keep` (by default all) and then `column`, and appears only once it is
    whole. With a real Spark session each executor reads and writes its own share, so both paths must be
    visible to all of them. `progress` is told the rows so far, and the total if that is known.
    """
    started = time.perf_counter()
    save_mode = _save_mode(mode)
    model = load_model(source)
    on_cluster = spark is not None and not is_embedded(spark)
    settings = FileSettings(conf={} if spark is None else file_tasks.storage_conf(spark))
    paths = [os.fspath(each) for each in ([input] if isinstance(input, str | os.PathLike) else input)]
    files = list_files(paths, Options("input", {}), settings, subfolders=True)
    if not files:
        raise PathError(f"there are no files to score in {', '.join(paths)}")
    target = locate(output, settings.conf)
    if save_mode == "overwrite":
        _check_spares([locate(path, settings.conf) for path in paths], target)
    reads = check_format(input_format or format_of(files))
    writes = check_format(output_format or format_named(target.name) or reads)
    is_single = _is_one_file(target, files, save_mode, on_cluster=on_cluster)

    style = dict(csv or {})
    if extension(files[0].location.name if reads == "csv" else target.name) == ".tsv":
        style.setdefault("sep", "\t")
    inputs = open_inputs(
        files, _reader(reads, style), model, _listed(keep), _listed(features), keys_as_folders=not is_single
    )
    schema = _output_schema(inputs, column, _result_type(model, kind, result_type, writes), writes)
    model.bind(inputs.fields(inputs.features), kind, schema.types[-1])  # fails before anything is staged
    writer = _writer(writes, schema, style, target)

    with staged(target, save_mode, private=not on_cluster) as stage:
        if stage is None:
            return Scored(0, time.perf_counter() - started)
        job = Job(inputs, kind, schema, writer, stage.scratch(), target)
        parallelism = (
            file_tasks.parallelism(spark) if on_cluster else threads or model.threads or usable_cores()
        )
        tasks = (
            [Task(tuple(files))]
            if is_single
            else cut_into_tasks(files, parallelism, by_row_group=reads == "parquet")
        )
        report = _reporter(progress, inputs.source(files).row_count() if progress else None)
        if on_cluster:
            attempts = file_tasks.run_on_spark(spark, job, tasks, model)
        else:
            attempts = _run_here(job, tasks, model, parallelism, report)
        _publish(stage, job, tasks, attempts, is_single)
    return Scored(sum(attempt.rows for attempt in attempts), time.perf_counter() - started)


def _save_mode(mode: str) -> SaveMode:
    modes: tuple[SaveMode, ...] = get_args(SaveMode)
    for each in modes:
        if each == mode.lower().replace("errorifexists", "error"):
            return each
    raise UnsupportedError(f"the mode must be one of {', '.join(modes)}, not {mode!r}")


def _check_spares(inputs: Sequence[Location], target: Location) -> None:
    """`-o data --overwrite` replaces that whole folder, which is easily taken for "write into it"."""
    for place in inputs:
        if place.path.startswith(target.path.rstrip("/") + "/"):
            raise PathError(f"replacing the folder {target} would delete {place}: name an output of its own")


def _listed(names: Sequence[str] | None) -> Sequence[str] | None:
    return [names] if isinstance(names, str) else names


def _is_one_file(target: Location, files: Sequence[DataFile], mode: SaveMode, *, on_cluster: bool) -> bool:
    """An output that is named as a file is one. But Spark's users also call folders `x.parquet`."""
    named = format_named(target.name)
    if named is None or on_cluster or mode == "append" or (target.is_local and Path(target.path).is_dir()):
        return False
    return named != "parquet" or (len(files) == 1 and not files[0].partition)


def _reader(format: str, style: Mapping[str, Any]) -> FormatReader:
    if format == "csv":
        from volley.scoring.plain_csv import CsvReader, CsvStyle

        return CsvReader(CsvStyle(**style))
    return ParquetReader() if format == "parquet" else ArrowReader()


def _writer(format: str, schema: pa.Schema, style: Mapping[str, Any], target: Location) -> FormatWriter:
    if format == "csv":
        from volley.scoring.csv_output import CsvWriter
        from volley.scoring.plain_csv import CsvStyle

        return CsvWriter(schema, CsvStyle(**style), target.name)
    if format == "arrow":
        return ArrowWriter(schema)
    layout.check_distinct(schema.names, "the output")
    return parquet.Writer(schema, Options("parquet", {}), FileSettings())


def _result_type(model: Model, kind: Output, given: str | None, format: str) -> pa.DataType:
    if given is not None:
        return parse_result_type(given)
    default = model.result_type(kind)
    classes = model.describe().classes
    if format == "csv" and layout.is_any_list(default) and classes and kind != "predict":
        return pa.struct([(str(label), default.value_type) for label in classes])
    return default


def _output_schema(inputs: Inputs, column: str, result: pa.DataType, format: str) -> pa.Schema:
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


def _reporter(progress: Callable[[int, int | None], None] | None, total: int | None) -> Callable[[int], None]:
    lock, done = threading.Lock(), 0

    def report(rows: int) -> None:
        nonlocal done
        with lock:
            done += rows
            if progress:
                progress(done, total)

    report(0)
    return report


def _run_here(
    job: Job, tasks: Sequence[Task], model: Model, threads: int, report: Callable[[int], None]
) -> list[Attempt]:
    stopped = threading.Event()

    def on_rows(rows: int) -> None:
        if stopped.is_set():
            raise CancelledError("the job has stopped")
        report(rows)

    # With few tasks, each also spreads its batches over threads, so that the last one leaves no core idle.
    inner = min(threads, -(-4 * threads // len(tasks))) if threads > 1 else 1
    pool = ThreadPoolExecutor(threads, "volley-task")
    try:
        futures = [pool.submit(job.run, task, model, inner, on_rows) for task in tasks]
        for future in wait(futures, return_when=FIRST_EXCEPTION).done:
            future.result()
        return [future.result() for future in futures]
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)


def _publish(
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
