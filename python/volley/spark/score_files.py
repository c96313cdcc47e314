"""Files to files, on local threads or on a Spark cluster."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from volley._native.runtime import usable_cores
from volley.errors import PathError
from volley.files.formats import FormatReader
from volley.files.listing import list_files
from volley.files.locations import locate
from volley.files.settings import FileSettings, Options
from volley.files.staging import staged
from volley.models.loading import load_model
from volley.models.model import Output
from volley.scoring.columnar import ArrowReader, ParquetReader
from volley.scoring.inputs import check_format, extension, format_named, format_of, open_inputs
from volley.scoring.output import (
    check_spares,
    is_one_file,
    output_schema,
    publish,
    save_mode_named,
    type_of_result,
    writer_of,
)
from volley.scoring.tasks import Job, Task, cut_into_tasks
from volley.scoring.threads import reporter, run_here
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
    save_mode = save_mode_named(mode)
    model = load_model(source)
    on_cluster = spark is not None and not is_embedded(spark)
    settings = FileSettings(conf={} if spark is None else file_tasks.storage_conf(spark))
    paths = [os.fspath(each) for each in ([input] if isinstance(input, str | os.PathLike) else input)]
    files = list_files(paths, Options("input", {}), settings, subfolders=True)
    if not files:
        raise PathError(f"there are no files to score in {', '.join(paths)}")
    target = locate(output, settings.conf)
    if save_mode == "overwrite":
        check_spares([locate(path, settings.conf) for path in paths], target)
    reads = check_format(input_format or format_of(files))
    writes = check_format(output_format or format_named(target.name) or reads)
    is_single = is_one_file(target, files, save_mode, on_cluster=on_cluster)

    style = dict(csv or {})
    if extension(files[0].location.name if reads == "csv" else target.name) == ".tsv":
        style.setdefault("sep", "\t")
    inputs = open_inputs(
        files, _reader(reads, style), model, _listed(keep), _listed(features), keys_as_folders=not is_single
    )
    schema = output_schema(inputs, column, type_of_result(model, kind, result_type, writes), writes)
    model.bind(inputs.fields(inputs.features), kind, schema.types[-1])  # fails before anything is staged
    writer = writer_of(writes, schema, style, target)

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
        report = reporter(progress, inputs.source(files).row_count() if progress else None)
        if on_cluster:
            attempts = file_tasks.run_on_spark(spark, job, tasks, model)
        else:
            attempts = run_here(job, tasks, model, parallelism, report)
        publish(stage, job, tasks, attempts, is_single)
    return Scored(sum(attempt.rows for attempt in attempts), time.perf_counter() - started)


def _listed(names: Sequence[str] | None) -> Sequence[str] | None:
    return [names] if isinstance(names, str) else names


def _reader(format: str, style: Mapping[str, Any]) -> FormatReader:
    if format == "csv":
        from volley.scoring.plain_csv import CsvReader, CsvStyle

        return CsvReader(CsvStyle(**style))
    return ParquetReader() if format == "parquet" else ArrowReader()
