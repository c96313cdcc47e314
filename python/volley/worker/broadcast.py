"""sparkContext.broadcast: a value that each worker loads once."""

from __future__ import annotations

import pickle
import tempfile
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any


class Broadcast:
    """Its file stays until it is destroyed or the session ends, since a registered UDF may outlive it."""

    def __init__(self, path: Path) -> None:
        self._path = path

    @staticmethod
    def of(value: Any, folder: Path) -> Broadcast:
        from pyspark import cloudpickle

        with tempfile.NamedTemporaryFile(prefix="broadcast-", dir=folder, delete=False) as file:
            cloudpickle.dump(value, file)  # type: ignore[no-untyped-call]
        broadcast = Broadcast(Path(file.name))
        broadcast.value = value
        return broadcast

    @cached_property
    def value(self) -> Any:
        return _loaded(self._path)

    def unpersist(self, blocking: bool = False) -> None:
        """Workers keep only their last few values anyway."""

    def destroy(self, blocking: bool = False) -> None:
        self._path.unlink(missing_ok=True)

    def __reduce__(self) -> tuple[Any, ...]:
        return Broadcast, (self._path,)


@lru_cache(maxsize=8)
def _loaded(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)
