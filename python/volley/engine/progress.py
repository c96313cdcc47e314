"""A progress bar for queries that run past a second, where a person can see it."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from volley.engine.execution import Execution

_SECONDS_BEFORE_SHOWING = 1.0
_SECONDS_BETWEEN_DRAWINGS = 0.1
_WIDTH = 30


def _fraction_read(execution: Execution) -> float | None:
    totals = [step.rows() for step, _ in execution.sources if step.rows]
    read = [getattr(stream, "rows_read", None) for _, stream in execution.sources]
    if not totals or None in totals or None in read:
        return None
    return sum(filter(None, read)) / max(sum(filter(None, totals)), 1)


def _line(fraction: float | None, seconds: float) -> str:
    if fraction is None:
        at = int(seconds * 10) % _WIDTH
        return f"[{'·' * at}█{'·' * (_WIDTH - at - 1)}] {seconds:.0f} s"
    done = int(fraction * _WIDTH)
    return f"[{'█' * done}{'·' * (_WIDTH - done)}] {fraction:.0%} read, {seconds:.0f} s"


@contextmanager
def _terminal() -> Iterator[Callable[[str], object]]:
    try:
        yield lambda line: print(f"\r\x1b[K{line}\r", end="", file=sys.stderr, flush=True)
    finally:
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)


@contextmanager
def _notebook() -> Iterator[Callable[[str], object]]:
    from IPython.display import display

    handle: Any = display({"text/plain": ""}, raw=True, display_id=True)
    try:
        yield lambda line: handle.update({"text/plain": line}, raw=True)
    finally:
        handle.update({"text/plain": ""}, raw=True)


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


@contextmanager
def progress_bar(execution: Execution, *, enabled: bool) -> Iterator[Callable[[], None]]:
    """Gives a function to call often. The bar is wiped when the query ends."""
    screen = _notebook if in_notebook() else _terminal if sys.stderr and sys.stderr.isatty() else None
    started = time.monotonic()
    due = started + _SECONDS_BEFORE_SHOWING
    draw = None
    with ExitStack() as stack:

        def tick() -> None:
            nonlocal draw, due
            if enabled and screen and (now := time.monotonic()) >= due:
                draw = draw or stack.enter_context(screen())
                draw(_line(_fraction_read(execution), now - started))
                due = now + _SECONDS_BETWEEN_DRAWINGS

        yield tick
