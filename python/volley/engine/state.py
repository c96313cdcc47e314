"""Everything that one session keeps. Two sessions share none of it."""

from __future__ import annotations

import threading
from collections import deque
from pathlib import Path
from typing import TYPE_CHECKING

from volley.engine.catalog import Catalog
from volley.engine.conf import TEMP_DIR, Conf
from volley.engine.resources import Resources, settings_of
from volley.engine.scratch import Scratch
from volley.errors import UnsupportedError
from volley.plan.frame import Frame

if TYPE_CHECKING:
    from volley.engine.profile import Profile
    from volley.engine.request import Request


class State:
    def __init__(self, conf: Conf, resources: Resources) -> None:
        self.conf = conf
        self.catalog = Catalog(conf)
        self.running: set[Request] = set()
        self.last_profile: Profile | None = None
        self.closed = False
        # The relations of the last few analyses, by plan id, since a script asks for df.columns at each step.
        self.analysed: deque[dict[int, Frame]] = deque(maxlen=8)
        self._resources = resources
        self._scratch: Scratch | None = None
        self._lock = threading.Lock()

    @property
    def resources(self) -> Resources:
        with self._lock:
            if self._resources.settings != settings_of(self.conf):
                self._resources.close()
                self._resources = Resources(self.conf)
            return self._resources

    @property
    def folder(self) -> Path:
        """For files that last as long as the session, whatever its settings become."""
        with self._lock:
            self._scratch = self._scratch or Scratch(self.conf[TEMP_DIR])
            return self._scratch.path

    def configure(self, key: str, value: str | None) -> None:
        """None restores the default."""
        if key.startswith("volley.") and any(request.executions for request in list(self.running)):
            raise UnsupportedError(f"{key} cannot change while a query runs")
        if value is None:
            self.conf.unset(key)
        else:
            self.conf.set(key, value)
        self.analysed.clear()

    def close(self) -> None:
        if self.closed:
            return
        self.closed = True
        for request in list(self.running):
            request.cancel()
        self.analysed.clear()
        self.catalog.uncache_under()
        self.catalog = Catalog(self.conf)
        self._resources.close()
        if self._scratch:
            self._scratch.remove()
