"""Copies what workers print to sys.stdout and sys.stderr, which in a notebook are not the driver's files."""

from __future__ import annotations

import codecs
import os
import select
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_PIPE_SIZE = 1 << 16


class _Pipe:
    def __init__(self, target: str) -> None:
        self._target = target
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.reader, self.writer = os.pipe()
        os.set_blocking(self.reader, False)

    def copy(self) -> None:
        """One read empties a pipe. A target that is closed must not leave the workers blocked."""
        with suppress(OSError, ValueError, AttributeError):
            text = self._decoder.decode(os.read(self.reader, _PIPE_SIZE))
            target = getattr(sys, self._target)
            encoding = getattr(target, "encoding", None) or "utf-8"
            target.write(text.encode(encoding, "backslashreplace").decode(encoding))
            target.flush()


class Relay:
    def __init__(self) -> None:
        self.stdout, self.stderr = self._pipes = _Pipe("stdout"), _Pipe("stderr")
        self._lock = threading.Lock()

    @contextmanager
    def running(self) -> Iterator[None]:
        """Each query has its own thread: a notebook sends a thread's output to the cell that began it."""
        stop = os.eventfd(0)
        thread = threading.Thread(target=self._copy_until, args=(stop,), name="volley-relay", daemon=True)
        thread.start()
        try:
            yield
        finally:
            os.eventfd_write(stop, 1)
            thread.join()
            os.close(stop)

    def close(self) -> None:
        self._copy()
        for pipe in self._pipes:
            os.close(pipe.reader)
            os.close(pipe.writer)

    def _copy(self) -> None:
        with self._lock:
            for pipe in self._pipes:
                pipe.copy()

    def _copy_until(self, stop: int) -> None:
        watched = select.poll()
        for file in (stop, self.stdout.reader, self.stderr.reader):
            watched.register(file, select.POLLIN)
        stopped = False
        while not stopped:
            stopped = stop in dict(watched.poll())
            self._copy()
