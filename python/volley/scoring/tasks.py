"""A job cut into tasks, each of which reads, scores and writes by itself, on a thread or on an executor."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import pyarrow as pa

from volley.errors import DataError
from volley.files import partitions
from volley.files.formats import FormatWriter
from volley.files.listing import DataFile
from volley.files.locations import Location
from volley.files.parquet_file import open_parquet
from volley.files.parts import PART_BYTES, PartFile
from volley.files.read_ahead import map_ahead
from volley.files.runs import gather, runs_of
from volley.files.sinks import ROW_GROUP_BYTES
from volley.models.model import Model, Output
from volley.scoring.inputs import Inputs

_SMALLEST_TASK_BYTES = 1 << 20


@dataclass(frozen=True)
class Task:
    files: tuple[DataFile, ...]
    folder: str = ""  # in the output


@dataclass(frozen=True)
class Attempt:
    """A finished run of a task. A task may be run many times, and only one attempt is published."""

    name: str
    rows: int


def cut_into_tasks(files: Sequence[DataFile], parallelism: int, *, by_row_group: bool) -> list[Task]:
    """In the order of the rows. A task stays within one partition folder."""
    size = min(PART_BYTES, max(_SMALLEST_TASK_BYTES, sum(file.size for file in files) // (2 * parallelism)))
    pieces = (piece for file in files for piece in (_pieces(file, size) if by_row_group else [file]))
    tasks = []
    for partition, neighbours in groupby(pieces, key=lambda file: file.partition):
        folder = "/".join(partitions.folder_of(name, text or "") for name, text in partition)
        tasks += [Task(tuple(run), folder) for run in runs_of(neighbours, lambda file: file.size, size)]
    return tasks


def _pieces(file: DataFile, size: int) -> list[DataFile]:
    if file.size <= size:
        return [file]
    with open_parquet(file.location) as opened:
        groups = opened.metadata.num_row_groups
    count = max(1, min(groups, round(file.size / size)))
    return [
        replace(
            file,
            size=-(-file.size // count),
            row_groups=range(groups * piece // count, groups * (piece + 1) // count),
        )
        for piece in range(count)
    ]


@dataclass(frozen=True)
class Job:
    """All that a task needs, but the model."""

    inputs: Inputs
    kind: Output
    schema: pa.Schema  # the kept columns, then the result
    writer: FormatWriter
    attempts: Location
    target: Location

    def run(self, task: Task, model: Model, threads: int, on_rows: Callable[[int], None]) -> Attempt:
        name, rows = uuid.uuid4().hex, 0
        part = PartFile(self.writer, self.attempts / name, self.target, makes_folder=False)
        try:
            for batches in gather(self._scored(task, model, threads), ROW_GROUP_BYTES):
                table = pa.Table.from_batches(batches)
                part.write(table)
                rows += table.num_rows
                on_rows(table.num_rows)
            if not rows:
                part.write(pa.Table.from_batches([], self.schema))
            part.close()
        finally:
            part.abandon()
        return Attempt(name, rows)

    def _scored(self, task: Task, model: Model, threads: int) -> Iterator[pa.RecordBatch]:
        inputs = self.inputs
        places = {column: place for place, column in enumerate(inputs.columns)}
        kept, features = ([places[column] for column in each] for each in (inputs.kept, inputs.features))
        scorer = model.with_threads(1).bind(inputs.fields(inputs.features), self.kind, self.schema.types[-1])

        def score(batch: pa.RecordBatch) -> pa.RecordBatch:
            try:
                scores = scorer.score(batch.select(features))
            except DataError as error:
                others = f" or one of the {len(task.files) - 1} files after it" if len(task.files) > 1 else ""
                raise DataError(f"{task.files[0].location}{others}: {error}") from None
            return pa.RecordBatch.from_arrays([*batch.select(kept).columns, scores], schema=self.schema)

        batches = inputs.scan(task.files)
        return map_ahead(score, batches, threads)
