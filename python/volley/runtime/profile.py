"""What a UDF step counts as it runs."""

from __future__ import annotations

import reprlib
from dataclasses import dataclass

import pyarrow as pa

from volley._native import runtime as native
from volley.runtime.streams import Exported


@dataclass(frozen=True)
class StepProfile:
    """Times are summed over the step's threads or workers, and are whole once the query has closed."""

    name: str
    shape: str
    runs_on: str  # "threads", "workers" or "the calling thread"
    rows_in: int
    rows_out: int
    batches: int
    lanes: int  # threads or workers that took part
    setup_seconds: float  # loading the function, and what an iterator does before it first reads
    function_seconds: float
    conversion_seconds: float
    peak_bytes: int  # the largest worker at its largest, plus the results that waited in the driver
    reread_bytes: int  # read from files after each worker's first batch: a model that is loaded again
    groups: int
    largest_group_rows: int
    largest_group_bytes: int
    largest_group_refused: bool  # it was too large to pass whole
    largest_group_key: str | None  # such as "city='Oslo', year=2020"


def _text_of(key: pa.RecordBatch) -> str:
    def shown(value: pa.Scalar) -> str:
        return reprlib.repr(value.as_py()) if pa.types.is_large_string(value.type) else str(value)

    return ", ".join(f"{name}={shown(column[0])}" for name, column in zip(key.schema.names, key, strict=True))


def profile_of(step: native.Step, name: str, shape: str, runs_on: str) -> StepProfile:
    counts, key = native.step_profile(step)
    text = _text_of(pa.record_batch(Exported(key))) if key else None
    return StepProfile(name, shape, runs_on, **counts, largest_group_key=text)
