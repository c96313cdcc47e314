"""Whether a worker's imported modules are still the ones that a new worker would import."""

from __future__ import annotations

import sys
import sysconfig
from pathlib import Path

from volley.runtime.context import THREAD_COUNTS, Context

_LIBRARY_FOLDERS = (sysconfig.get_path("stdlib"), str(Path(__file__).parents[1]) + "/")


def _is_the_users(file: str) -> bool:
    return not (file.startswith(_LIBRARY_FOLDERS) or "/site-packages/" in file or "/dist-packages/" in file)


def _changed_at(file: str) -> int | None:
    try:
        return Path(file).stat().st_ctime_ns
    except OSError:
        return None


class Freshness:
    def __init__(self) -> None:
        self._seen = set(sys.modules)
        self._files: dict[str, int | None] = {}
        self._context: Context | None = None

    def allows(self, context: Context) -> bool:
        if (before := self._context) is None:
            return True
        # Libraries read their thread counts once.
        if any(before.environment.get(name) != context.environment.get(name) for name in THREAD_COUNTS):
            return False
        if self._files and (before.path, before.directory) != (context.path, context.directory):
            return False
        return all(_changed_at(file) == changed for file, changed in self._files.items())

    def record(self, context: Context, began_ns: int) -> None:
        """Notes what a job imported. A file that changed while it ran counts as changed."""
        self._context = context
        for name in sys.modules.keys() - self._seen:
            self._seen.add(name)
            file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
            if isinstance(file, str) and _is_the_users(file):
                changed = _changed_at(file)
                self._files[file] = changed and min(changed, began_ns)
