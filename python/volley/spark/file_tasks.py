"""Runs the tasks of `score_files` on real Spark. No row passes through the JVM."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from volley import errors
from volley.files.locations import S3A_KEYS
from volley.files.parts import PART_BYTES
from volley.models.model import Model
from volley.scoring.tasks import Attempt, Job, Task
from volley.spark.shipping import is_connect, ship

_REPORT = "task long, name string, rows long"
_CONNECT_PARALLELISM = 16  # a Connect client is not told how many cores its cluster has


def connect(url: str) -> Any:
    try:
        from pyspark.sql import SparkSession
    except ImportError:
        raise errors.UnsupportedError("running on Spark needs pyspark, in the cluster's version") from None
    builder = SparkSession.builder.appName("volley score")
    return (builder.remote(url) if url.startswith("sc://") else builder.master(url)).getOrCreate()


def storage_conf(spark: Any) -> dict[str, str]:
    keys = [f"{prefix}fs.s3a.{key}" for prefix in ("", "spark.hadoop.") for key in S3A_KEYS.values()]
    return {key: value for key in keys if (value := spark.conf.get(key, None))}


def parallelism(spark: Any) -> int:
    if is_connect(spark):
        return int(spark.conf.get("spark.default.parallelism", None) or _CONNECT_PARALLELISM)
    return int(spark.sparkContext.defaultParallelism)


def run_on_spark(spark: Any, job: Job, tasks: Sequence[Task], model: Model) -> list[Attempt]:
    """Spark reports each of its partitions once, however often it was run."""
    size = sum(file.size for task in tasks for file in task.files)
    partitions = min(len(tasks), max(2 * parallelism(spark), size // PART_BYTES))
    function = _task_function(ship(spark, model), pickle.dumps((job, tasks)))
    try:
        reports = spark.range(0, len(tasks), 1, partitions).mapInArrow(function, _REPORT).collect()
    except Exception as error:
        raise _own_error(error) or error from None
    return [Attempt(name, rows) for _, name, rows in sorted(reports)]


def _task_function(load: Callable[[], Model], work: bytes) -> Any:
    """It names nothing of Volley's until `load` has checked that the executor has it."""

    def score_files(numbers: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        model = load()
        from volley.spark.file_tasks import run_tasks

        yield from run_tasks(work, model, numbers)

    score_files.__annotations__ = {}
    return score_files


def run_tasks(work: bytes, model: Model, numbers: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    job, tasks = pickle.loads(work)
    if job.attempts.is_local and not job.attempts.exists():
        raise errors.PathError(
            f"this executor cannot see {job.target.parent}: write to storage that all share"
        )
    for batch in numbers:
        for number in batch.column(0).to_pylist():
            attempt = job.run(tasks[number], model, 1, lambda rows: None)
            yield pa.RecordBatch.from_pylist([{"task": number, "name": attempt.name, "rows": attempt.rows}])


def _own_error(error: Exception) -> Exception | None:
    """What a task raised, if that was Volley's, from the traceback that Spark quotes."""
    for line in str(error).splitlines():
        name, _, message = line.partition(": ")
        if name.startswith("volley.errors."):
            own: Exception = getattr(errors, name.rpartition(".")[2])(message)
            return own
        if name == "RuntimeError" and "Volley" in message:
            return errors.UnsupportedError(message)
    return None
