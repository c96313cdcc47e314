"""A job's tasks on this machine."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

from volley.errors import CancelledError
from volley.models.model import Model
from volley.scoring.tasks import Attempt, Job, Task


def reporter(progress: Callable[[int, int | None], None] | None, total: int | None) -> Callable[[int], None]:
    lock, done = threading.Lock(), 0

    def report(rows: int) -> None:
        nonlocal done
        with lock:
            done += rows
            if progress:
                progress(done, total)

    report(0)
    return report


def run_here(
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
