"""Room for plans that are hundreds of relations deep."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_FRAMES = 20_000

_lock = threading.Lock()
_planners = 0
_users_limit = 0


@contextmanager
def deep_recursion() -> Iterator[None]:
    """The limit belongs to the whole process, so it is raised only while some thread plans."""
    global _planners, _users_limit
    with _lock:
        if _planners == 0:
            _users_limit = sys.getrecursionlimit()
            sys.setrecursionlimit(max(_users_limit, _FRAMES))
        _planners += 1
    try:
        yield
    finally:
        with _lock:
            _planners -= 1
            if _planners == 0:
                sys.setrecursionlimit(_users_limit)
