"""volley.load_model."""

from __future__ import annotations

import os
import re
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

from volley.errors import ModelError
from volley.models import formats, pickles
from volley.models.cache import Cache
from volley.models.model import Model

_URI = re.compile(r"[a-z][a-z0-9+.-]+:/")
_loaded: Cache[Model] = Cache(16)


def load_model(source: Any, threads: int | None = None, *, params: Mapping[str, Any] | None = None) -> Model:
    """Loads a model from a file, an MLflow folder or URI, or a fitted estimator or booster.

    `threads` caps the threads of one call; the default is OMP_NUM_THREADS, or one for each core. `params` are
    for an MLflow model whose signature has them. Files and URIs are cached until they change.
    """
    if isinstance(source, str | os.PathLike):
        model = _cached(os.fspath(source), params or {})
    else:
        _refuse_params(params)
        model = formats.from_object(source)
    return model if threads is None else model.with_threads(threads)


def _cached(source: str, params: Mapping[str, Any]) -> Model:
    settings = pickles.switched_off(), repr(params)
    if source.startswith("file:"):
        source = unquote(urlparse(source).path)
    elif _URI.match(source):
        return _cached_uri(source, params, settings)
    if model := _loaded.get((source, settings)):
        return model
    with formats.reading(source):
        path = Path(source).expanduser()
        is_model_folder = (path / "MLmodel").is_file()
        files = (
            [path] if not is_model_folder else [p for p in path.rglob("*") if "__pycache__" not in p.parts]
        )
        watched = [str(file) for file in files if not file.is_dir()]
        return _loaded.fill((source, settings), lambda: _read(path, params), watched)


def _cached_uri(uri: str, params: Mapping[str, Any], settings: Hashable) -> Model:
    from volley.models.mlflow import uris

    def download() -> Model:
        with uris.downloaded(fixed) as path:
            return _read(path, params)

    with formats.reading(uri):
        fixed, identity = uris.resolve(uri)
        return _loaded.get((identity, settings)) or _loaded.fill((identity, settings), download)


def _read(path: Path, params: Mapping[str, Any]) -> Model:
    if path.is_dir():
        from volley.models.mlflow.folder import read_folder

        return read_folder(path, params)
    _refuse_params(params)
    return formats.read_file(path)


def _refuse_params(params: Mapping[str, Any] | None) -> None:
    if params:
        raise ModelError("params are only for an MLflow model whose signature has them")
