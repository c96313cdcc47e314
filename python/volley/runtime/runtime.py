"""What the queries of one session share. Importing this is quick, so that the workers can start early."""

from __future__ import annotations

import os
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from volley._native import runtime as native
from volley.errors import VolleyError
from volley.runtime.pool import WorkerPool

if TYPE_CHECKING:
    from volley.runtime.query import Query

# While its function runs, a group is held by the driver, in shared memory, as a frame and as a result.
_COPIES_OF_A_GROUP = 4


class Runtime:
    """`memory_limit` bounds the rows that spools keep in memory, and `group_limit` one whole group, which
    by default may be as large as the memory limit and the machine allow. With no workers, Python functions
    run on the calling thread."""

    def __init__(
        self, workers: int, threads: int, memory_limit: int, temp_dir: Path, group_limit: int | None = None
    ) -> None:
        self.threads = threads
        self.temp_dir = temp_dir
        self.group_limit = min(group_limit or memory_limit, native.usable_memory() // _COPIES_OF_A_GROUP)
        self.gather_limit = memory_limit // 2  # for each of the two sides of a cogroup
        self.budget = native.new_budget(memory_limit, os.fsencode(temp_dir))
        self.pool = WorkerPool(workers) if workers else None
        self.open_queries: set[Query] = set()
        self._pid = os.getpid()
        self._finalizer = weakref.finalize(self, _close, self._pid, self.open_queries, self.pool)

    def query(self, *, batch_rows: int, time_zone: str, conf: Mapping[str, str]) -> Query:
        from volley.runtime.query import Query

        if not self._finalizer.alive:
            raise VolleyError("the session has been stopped")
        if os.getpid() != self._pid:
            raise VolleyError("a session cannot be used in a forked process: start another one there")
        return Query(self, batch_rows, time_zone, conf)

    def close(self) -> None:
        self._finalizer()


def _close(pid: int, queries: set[Query], pool: WorkerPool | None) -> None:
    if os.getpid() != pid:
        return
    for query in list(queries):
        query.cancel()
    for query in list(queries):
        query.close()
    if pool:
        pool.close()
