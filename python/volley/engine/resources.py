"""What a session holds of the machine: workers, threads and a database."""

from __future__ import annotations

import threading
from pathlib import Path
from typing import TYPE_CHECKING

from volley.engine import conf as keys
from volley.engine.conf import Conf
from volley.runtime import Runtime
from volley.sizes import size_in_bytes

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
        self._temp_dir = conf[keys.TEMP_DIR]
        spool_limit = int(self._memory_limit * _SPOOL_SHARE)
        self.runtime = Runtime(self.workers, self.threads, spool_limit, Path(self._temp_dir).absolute())
        self._database: Database | None = None
        self._lock = threading.Lock()

    @property
    def database(self) -> Database:
        """Opened on first use: a job that only scans, scores and writes never needs it."""
        from volley.engine.database import Database

        with self._lock:
            if self._database is None:
                limit = int(self._memory_limit * (1 - _SPOOL_SHARE))
                self._database = Database(self.threads, limit, self._temp_dir)
            return self._database

    def close(self) -> None:
        self.runtime.close()
        if self._database:
            self._database.close()
