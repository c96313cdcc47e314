"""How many threads and how much memory one read or one write may use."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import pyarrow as pa

from volley._native.runtime import usable_cores

_MOST_THREADS = 8
_SHARE_OF_LIMIT = 1 / 8
_SMALLEST_BATCH, _LARGEST_BATCH = 256 << 10, 8 << 20
_COLUMN_BYTES, _WIDEST_BATCH = 64 << 10, 64 << 20
_BATCHES_A_THREAD = 4  # its input and its output, at work and waiting

_cores = cache(usable_cores)  # it reads the files of the cgroup


@dataclass(frozen=True)
class Buffers:
    size: int = 1 << 30
    most_threads: int = _MOST_THREADS

    @staticmethod
    def under(memory_limit: int, threads: int) -> Buffers:
        return Buffers(int(memory_limit * _SHARE_OF_LIMIT), min(threads, _MOST_THREADS))

    @property
    def threads(self) -> int:
        """Counted where it is asked, which on a cluster is an executor."""
        affordable = self.size // (_BATCHES_A_THREAD * _SMALLEST_BATCH)
        return max(1, int(min(self.most_threads, affordable, pa.cpu_count(), _cores())))

    @property
    def batch_bytes(self) -> int:
        """At its largest, enough to spread a batch's columns over threads at little cost."""
        return self.batch_bytes_of(1)

    def batch_bytes_of(self, columns: int) -> int:
        """Each column of a batch has a fixed cost in every step, so a wide table needs larger ones."""
        wanted = max(_LARGEST_BATCH, min(columns * _COLUMN_BYTES, _WIDEST_BATCH))
        return max(_SMALLEST_BATCH, min(self.size // (_BATCHES_A_THREAD * self.threads), wanted))

    @property
    def read_ahead_bytes(self) -> int:
        return min(self.size // 2, 2 * _LARGEST_BATCH * (self.threads + 1))
