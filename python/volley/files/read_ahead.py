"""Reading on threads, in order, a bounded way ahead of the consumer."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")


class _Run(Generic[Item]):
    """Takes items on the pool until `room` bytes of them wait, and again when half have been used."""

    def __init__(
        self, items: Iterable[Item], pool: ThreadPoolExecutor, room: int, size: Callable[[Item], int]
    ) -> None:
        self._items, self._pool, self._room, self._size = iter(items), pool, room, size
        self._ready: SimpleQueue[tuple[Item, int] | BaseException | None] = SimpleQueue()
        self._lock = threading.Lock()
        self._waiting = 0
        self._is_paused = False
        pool.submit(self._fill)

    def _fill(self) -> None:
        try:
            for item in self._items:
                size = self._size(item)
                with self._lock:
                    self._waiting += size
                    self._ready.put((item, size))
                    if self._waiting > self._room:
                        self._is_paused = True
                        return
            self._ready.put(None)
        except BaseException as error:
            self._ready.put(error)

    def __iter__(self) -> Iterator[Item]:
        while (made := self._ready.get()) is not None:
            if isinstance(made, BaseException):
                raise made
            with self._lock:
                self._waiting -= made[1]
                if self._is_paused and self._waiting <= self._room // 2:
                    self._is_paused = False
                    self._pool.submit(self._fill)
            yield made[0]

    def stop(self) -> None:
        self._room = -1


def read_ahead(
    runs: Iterable[Iterable[Item]], threads: int, room: int = 0, size: Callable[[Item], int] = lambda item: 0
) -> Generator[Item]:
    """Chains `runs`, while the first few are being read. About `room` bytes may wait, and an item a run.

    No thread ever waits for the consumer, so a scan that is abandoned holds up nothing. An error comes at
    its place in the order, even one that `runs` itself raises.
    """
    pool = ThreadPoolExecutor(threads, "volley-read")
    window: deque[_Run[Item]] = deque()
    width = threads + 1  # so that no thread idles while the consumer is busy with the first
    try:
        started = (_Run(run, pool, room // width, size) for run in _with_late_error(runs))
        window.extend(islice(started, width))
        while window:
            yield from window[0]
            window.popleft()
            window.extend(islice(started, 1))
    finally:
        for run in window:
            run.stop()
        pool.shutdown(wait=False, cancel_futures=True)


def _with_late_error(runs: Iterable[Iterable[Item]]) -> Iterator[Iterable[Item]]:
    def failing(error: Exception) -> Item:
        raise error

    try:
        yield from runs
    except Exception as error:
        yield map(failing, [error])


def calls(function: Callable[[Any], Item], inputs: Iterable[Any]) -> Iterator[Iterator[Item]]:
    """A run for each input, which calls `function` when it is read."""
    return (map(function, [each]) for each in inputs)


def map_ahead(function: Callable[[Any], Item], inputs: Iterable[Any], threads: int) -> Iterator[Item]:
    """As `map`, with the next few calls under way."""
    return read_ahead(calls(function, inputs), threads) if threads > 1 else map(function, inputs)
