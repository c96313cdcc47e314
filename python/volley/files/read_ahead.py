"""Reading on threads, in order, a bounded way ahead of the consumer."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, TypeVar

import pyarrow as pa

from volley._native.runtime import usable_cores

Item = TypeVar("Item")


def usual_threads() -> int:
    """Each holds a batch or more, so their number is what bounds the memory of reading and writing."""
    return int(min(pa.cpu_count(), usable_cores(), 8))


def read_ahead(runs: Iterable[Iterator[Item]], threads: int) -> Generator[Item]:
    """Chains `runs`, while the next item of each of the first few is being made.

    No thread ever waits for the consumer, so a scan that is abandoned holds up nothing.
    """
    pool = ThreadPoolExecutor(threads, "volley-read")
    try:
        started = ((run, pool.submit(next, run, None)) for run in runs)
        window = deque(islice(started, threads))
        while window:
            run, pending = window.popleft()
            while (item := pending.result()) is not None:
                pending = pool.submit(next, run, None)
                yield item
            window.extend(islice(started, 1))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def map_ahead(function: Callable[[Any], Item], inputs: Iterable[Any], threads: int = 0) -> Iterator[Item]:
    """As `map`, with the next few calls under way."""
    return read_ahead((map(function, [each]) for each in inputs), threads or usual_threads())


def gather(batches: Iterable[pa.RecordBatch], size: int) -> Iterator[list[pa.RecordBatch]]:
    """Consecutive batches, in lists of just over `size` bytes. Empty batches are left out."""
    gathered, total = [], 0
    for batch in batches:
        if batch.num_rows:
            gathered.append(batch)
            total += max(batch.nbytes, batch.num_rows)
        if total >= size:
            yield gathered
            gathered, total = [], 0
    if gathered:
        yield gathered
