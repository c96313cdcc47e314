"""Keeps loaded models for the process, and notices when their files change."""

from __future__ import annotations

import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

T = TypeVar("T")
_Identity = tuple[int, int, int, int, int] | None

_CLOCK_TICK = 0.011  # the coarsest step of Linux's file times, in seconds


def _identity(path: str) -> _Identity:
    try:
        found = os.stat(path)  # noqa: PTH116 (a Path would double the cost of a hit)
    except OSError:
        return None
    return found.st_ctime_ns, found.st_mtime_ns, found.st_size, found.st_ino, found.st_dev


def _outwait_clock(identities: Sequence[_Identity]) -> None:
    """A file rewritten within one tick keeps its times, so none is read in the tick of its last change."""
    if changed := max((identity[0] for identity in identities if identity), default=0):
        tick = _CLOCK_TICK if changed % 10**9 else 1 + _CLOCK_TICK
        wait = tick - (time.time_ns() - changed) / 1e9
        if wait > 0:
            time.sleep(min(wait, tick))


class Cache(Generic[T]):
    """Holds the `size` values that were used last. Threads may share it."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._entries: OrderedDict[Hashable, tuple[T, Sequence[str], list[_Identity]]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> T | None:
        with self._lock:
            if (entry := self._entries.get(key)) is None:
                return None
            self._entries.move_to_end(key)
        value, files, identities = entry
        return value if list(map(_identity, files)) == identities else None

    def fill(self, key: Hashable, load: Callable[[], T], files: Sequence[str] = ()) -> T:
        """The entry lasts until one of `files` changes, even if that happens while `load` runs."""
        identities = list(map(_identity, files))
        _outwait_clock(identities)
        value = load()
        with self._lock:
            self._entries[key] = value, files, identities
            self._entries.move_to_end(key)
            if len(self._entries) > self._size:
                self._entries.popitem(last=False)
        return value
