"""Takes a model from the driver to the processes that score with it."""

from __future__ import annotations

import hashlib
import pickle
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import volley
from volley.models.cache import Cache
from volley.models.formats import reading
from volley.models.model import Model

# A larger model travels by itself, so that it is not part of every plan and every task.
_INLINE_BYTES = 1 << 20

Shipped = TypeVar("Shipped")  # a model, or a C function

_received: Cache[Any] = Cache(8)


def is_connect(spark: Any) -> bool:
    return type(spark).__module__.startswith("pyspark.sql.connect")


def is_embedded(spark: Any) -> bool:
    sessions = sys.modules.get("volley.engine.session")
    return bool(sessions and sessions.is_embedded(spark))


def pickled(value: object) -> bytes:
    """As pyspark pickles a UDF: classes and functions of the user's script travel by value."""
    from pyspark import cloudpickle

    payload: bytes = cloudpickle.dumps(value)  # type: ignore[no-untyped-call]
    return payload


def ship(spark: Any, model: Shipped) -> Callable[[], Shipped]:
    """Gives a function for tasks to call, which loads the model once in each worker, set to one thread.

    It pickles without naming Volley, so that it can say what to install where Volley is missing. With `spark`
    None the model always travels inside it.
    """
    payload = pickled(model.with_threads(1) if isinstance(model, Model) else model)
    digest = hashlib.sha256(payload).hexdigest()
    fetch, version = _carrier(spark, payload, digest), volley.__version__

    def load() -> Any:
        advice = f'install "volley-udf=={version}" in the Python environment of every executor'
        try:
            import volley
        except ImportError:
            raise RuntimeError(f"Volley is not installed on this executor: {advice}") from None
        if (found := getattr(volley, "__version__", "another package of that name")) != version:
            raise RuntimeError(f"the driver has Volley {version}, and this executor has {found}: {advice}")
        from volley.spark.shipping import receive

        return receive(digest, fetch)

    return load


def receive(digest: str, fetch: Callable[[], bytes]) -> Any:
    def unpickle() -> Any:
        with reading("the model in this worker"):
            return pickle.loads(fetch())

    return _received.get(digest) or _received.fill(digest, unpickle)


def _carrier(spark: Any, payload: bytes, digest: str) -> Callable[[], bytes]:
    if spark is None or len(payload) <= _INLINE_BYTES:
        return lambda: payload
    if not is_connect(spark):
        broadcast = spark.sparkContext.broadcast(payload)
        return lambda: broadcast.value

    name = f"volley-{digest}.model"
    sent = vars(spark).setdefault("_volley_artifacts", set())
    if name not in sent:
        with tempfile.TemporaryDirectory(prefix="volley-") as folder:
            Path(folder, name).write_bytes(payload)
            spark.addArtifacts(str(Path(folder, name)), file=True)
        sent.add(name)

    def fetch() -> bytes:
        from pyspark import SparkFiles

        return Path(SparkFiles.get(name)).read_bytes()

    return fetch
