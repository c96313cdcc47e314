"""The state of the driver that a function expects to find in its worker too."""

from __future__ import annotations

import importlib
import logging
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "POLARS_MAX_THREADS",
)


def worker_environment() -> dict[str, str]:
    """The workers fill the cores by themselves, so each library gets one thread unless the user says more."""
    threads = os.environ.get("OMP_NUM_THREADS", "1").partition(",")[0]
    return dict.fromkeys(THREAD_COUNTS, threads) | dict(os.environ)


class Context(NamedTuple):
    path: list[str]
    directory: str | None  # None if it was deleted
    environment: dict[str, str]
    log_levels: dict[str, int]

    @classmethod
    def capture(cls) -> Context:
        environment = worker_environment()
        if hasattr(mlflow := sys.modules.get("mlflow"), "get_registry_uri") and mlflow:
            environment["MLFLOW_TRACKING_URI"] = mlflow.get_tracking_uri()
            environment["MLFLOW_REGISTRY_URI"] = mlflow.get_registry_uri()
        directory = None
        with suppress(FileNotFoundError):
            directory = str(Path.cwd())
        loggers = [logging.root, *logging.root.manager.loggerDict.values()]
        levels = {
            each.name: each.level for each in loggers if isinstance(each, logging.Logger) and each.level
        }
        return cls(list(map(str, sys.path)), directory, environment, levels)

    def apply(self) -> None:
        sys.path[:] = self.path
        importlib.invalidate_caches()
        if self.directory:
            os.chdir(self.directory)
        current = dict(os.environ)
        for name in current.keys() - self.environment.keys():
            del os.environ[name]
        os.environ.update(self.environment.items() - current.items())
        if mlflow := sys.modules.get("mlflow"):  # an earlier function may have set its own
            mlflow.set_tracking_uri(self.environment.get("MLFLOW_TRACKING_URI"))
            mlflow.set_registry_uri(self.environment.get("MLFLOW_REGISTRY_URI"))
        for name, level in self.log_levels.items():
            if (logger := logging.getLogger(name)).level != level:
                logger.setLevel(level)
