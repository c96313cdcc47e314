"""What a session holds of the machine: workers, threads, a database and a private folder."""

from __future__ import annotations

import tempfile
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from volley.engine import conf as keys
from volley.engine.conf import Conf, size_in_bytes
from volley.runtime import Runtime

if TYPE_CHECKING:
    from volley.engine.database import Database

_SPOOL_SHARE = 0.25  # of the memory limit; DuckDB has the rest


def settings_of(conf: Conf) -> tuple[str, ...]:
    return tuple(conf[key] for key in (keys.WORKERS, keys.THREADS, keys.MEMORY_LIMIT, keys.TEMP_DIR))


class Resources:
    def __init__(self, conf: Conf) -> None:
        self.settings = settings_of(conf)
        self.workers, self.threads = int(conf[keys.WORKERS]), int(conf[keys.THREADS])
        self._memory_limit = size_in_bytes(conf[keys.MEMORY_LIMIT])
        self._folder = tempfile.TemporaryDirectory(prefix="volley-", dir=conf[keys.TEMP_DIR])
        self.folder = Path(self._folder.name)
        self.runtime = Runtime(
            self.workers, self.threads, int(self._memory_limit * _SPOOL_SHARE), self.folder
        )
        self._database: Database | None = None
        self._lock = threading.Lock()

    @property
    def database(self) -> Database:
        """Opened on first use: a job that only scans, scores and writes never needs it."""
        from volley.engine.database import Database

        with self._lock:
            if self._database is None:
                limit = int(self._memory_limit * (1 - _SPOOL_SHARE))
                self._database = Database(self.threads, limit, self.folder / "duckdb")
            return self._database

    def close(self) -> None:
        self.runtime.close()
        if self._database:
            self._database.close()
        self._folder.cleanup()
