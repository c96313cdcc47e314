"""Ends planning from another thread. It is plain Python, with no one loop that could look at a flag."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from volley.engine.depth import deep_recursion
from volley.errors import CancelledError

_GRACE_SECONDS = 1.0  # most plans are done by then, and so are the imports that they start


class Planning:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._thread: int | None = None

    @contextmanager
    def __call__(self) -> Iterator[None]:
        outer, self._thread = self._thread, threading.get_ident()
        try:
            with deep_recursion():
                yield
        finally:
            with self._lock:
                self._thread = outer

    def cancel(self) -> None:
        """Raises CancelledError in the thread that plans, as Ctrl-C would raise KeyboardInterrupt."""
        timer = threading.Timer(_GRACE_SECONDS, self._interrupt)
        timer.daemon = True
        timer.start()

    def _interrupt(self) -> None:
        with self._lock:
            thread, self._thread = self._thread, None
            if thread is not None:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(thread), ctypes.py_object(CancelledError)
                )
