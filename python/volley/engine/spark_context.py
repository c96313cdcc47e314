"""The parts of spark.sparkContext that scoring scripts lean on."""

from __future__ import annotations

from typing import Any

from volley.engine.conf import WORKERS
from volley.engine.state import State
from volley.plan.errors import refused
from volley.worker.broadcast import Broadcast

_LOG_LEVELS = ("ALL", "DEBUG", "ERROR", "FATAL", "INFO", "OFF", "TRACE", "WARN")


class SparkContext:
    def __init__(self, state: State) -> None:
        self._state = state

    @property
    def defaultParallelism(self) -> int:
        return max(int(self._state.conf[WORKERS]), 1)

    @property
    def appName(self) -> str:
        return self._state.conf["spark.app.name"]

    @property
    def master(self) -> str:
        return f"local[{self.defaultParallelism}]"

    def broadcast(self, value: Any) -> Broadcast:
        return Broadcast.of(value, self._state.folder)

    def setLogLevel(self, logLevel: str) -> None:
        """There is no JVM, and so no log to turn down."""
        if logLevel.upper() not in _LOG_LEVELS:
            raise ValueError(f"the log level must be one of {', '.join(_LOG_LEVELS)}, not {logLevel!r}")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise refused(f"sparkContext.{name}: it has no RDDs or accumulators, only DataFrames")
