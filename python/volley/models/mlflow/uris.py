"""Finds what a URI stands for right now, through the MLflow client."""

from __future__ import annotations

import hashlib
import os
import sys
import tempfile
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urlparse
from weakref import WeakKeyDictionary

from volley.errors import ModelError
from volley.models import formats, pickles
from volley.models.mlflow.snapshots import executor_scratch

# For each running task of Spark or of a session, what its URIs were found to be.
_pinned: WeakKeyDictionary[Any, dict[str, tuple[str, Hashable]]] = WeakKeyDictionary()


def _mlflow() -> Any:
    try:
        import mlflow
    except ModuleNotFoundError:
        raise ModelError('a model URI needs MLflow: pip install "volley-udf[mlflow]"') from None
    return mlflow


def resolve(uri: str) -> tuple[str, Hashable]:
    """A URI to download, and an identity that changes when the model does.

    Inside a UDF a URI is resolved once for the task, so that a call on each batch costs no request, and the
    tasks of a query agree on a registry's version.
    """
    contexts = sys.modules.get("pyspark.taskcontext")
    if contexts is None or (task := contexts.TaskContext.get()) is None:
        return _resolve(uri, None)
    known = _pinned.setdefault(task, {})
    if uri not in known:
        known[uri] = _resolve(uri, _query_folder(task))
    return known[uri]


def _query_folder(task: Any) -> Path | None:
    """A place for the tasks of one query: all those of a session, or those on one of Spark's executors."""
    if folder := task.getLocalProperty("volley.query.folder"):
        return Path(folder)
    query, scratch = task.getLocalProperty("spark.sql.execution.id"), executor_scratch()
    return scratch / f"volley-query-{query}" if query and scratch else None


def _agreed(folder: Path, question: Hashable, answer: Callable[[], str]) -> str:
    """The first answer that any process gave. A symbolic link is made whole, and only once."""
    link = folder / hashlib.sha256(repr(question).encode()).hexdigest()
    if not link.is_symlink():
        folder.mkdir(0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            link.symlink_to(answer())
    return os.readlink(link)  # noqa: PTH115 (a Path would drop a URI's second slash)


def _resolve(uri: str, query_folder: Path | None) -> tuple[str, Hashable]:
    mlflow = _mlflow()
    stores = mlflow.get_tracking_uri(), mlflow.get_registry_uri()
    if uri.startswith("models:"):
        ask = partial(_fixed_version, uri, mlflow.MlflowClient)
        fixed = _agreed(query_folder, (uri, stores), ask) if query_folder else ask()
        return fixed, (fixed, stores)
    # Anything else can be written again under the same name. An MLmodel file has the model's unique id.
    path = PurePosixPath(urlparse(uri).path)
    is_file = path.suffix.lower() in formats.SUFFIXES or pickles.is_named_as(Path(path), formats.SUFFIXES)
    with downloaded(uri if is_file else f"{uri.rstrip('/')}/MLmodel") as local:
        content = (local / "MLmodel" if local.is_dir() else local).read_bytes()
    return uri, (uri, stores, hashlib.sha256(content).digest())


def _fixed_version(uri: str, connect: Callable[..., Any]) -> str:
    """Turns an alias, a stage or `latest` into a number."""
    parts = urlparse(uri, allow_fragments=False)
    name, slash, suffix = parts.path.strip("/").partition("/")
    if suffix.isdigit() or not (slash or "@" in name):
        return uri
    from mlflow.store.artifact.utils.models import get_model_name_and_version
    from mlflow.utils.uri import get_databricks_profile_uri_from_artifact_uri

    client = connect(registry_uri=get_databricks_profile_uri_from_artifact_uri(uri))
    name, version = get_model_name_and_version(client, uri)
    return f"models:{f'//{parts.netloc}' if parts.netloc else ''}/{name}/{version}"


@contextmanager
def downloaded(uri: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="volley-") as folder:
        yield Path(_mlflow().artifacts.download_artifacts(artifact_uri=uri, dst_path=folder))
