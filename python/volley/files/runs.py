"""Neighbouring things, put together until they are worth a thread, a call or a row group."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import pyarrow as pa

Item = TypeVar("Item")


def runs_of(
    items: Iterable[Item], size: Callable[[Item], int], least: int | Callable[[], int]
) -> Iterator[list[Item]]:
    """Each but the last has sizes that just reach `least`, which may change from run to run."""
    run, total = [], 0
    for item in items:
        run.append(item)
        total += size(item)
        if total >= (least if isinstance(least, int) else least()):
            yield run
            run, total = [], 0
    if run:
        yield run


def gather(
    batches: Iterable[pa.RecordBatch], least: int | Callable[[], int]
) -> Iterator[list[pa.RecordBatch]]:
    """By the bytes of their rows. Empty batches are left out."""
    return runs_of(filter(len, batches), lambda batch: max(batch.nbytes, batch.num_rows), least)


def joined(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    return batches[0] if len(batches) == 1 else pa.concat_batches(batches)
