"""Model files."""

from __future__ import annotations

import codecs
import json
import pickle
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from volley._native import model as c
from volley.errors import ModelError, UnsupportedError, VolleyError
from volley.models import pickles
from volley.models.convert.boosters import AS_BOOSTER, AS_CLASSIFIER, AS_REGRESSOR, AS_SAVED
from volley.models.model import Model
from volley.models.native import NativeModel

_PICKLES = {".pkl", ".pickle", ".cloudpickle", ".joblib"}
_OLD_XGBOOST = {".bst", ".xgb", ".model", ".bin", ".deprecated"}
SUFFIXES = _PICKLES | _OLD_XGBOOST | {".skops", ".ubj", ".json", ".txt", ".lgb", ".cbm", ".cb"}


@contextmanager
def reading(source: object) -> Iterator[None]:
    """Whatever a reader or a library raises comes out as a ModelError that names the source."""
    try:
        yield
    except ModelError as error:
        raise ModelError(f"cannot load {source}: {error}") from None
    except VolleyError:
        raise
    except ModuleNotFoundError as error:
        raise ModelError(
            f"cannot load {source}: it needs the module {error.name!r}, which is not installed"
        ) from error
    except OSError as error:
        raise ModelError(f"cannot load {source}: {error.strerror or error}") from error
    except Exception as error:
        first_line = str(error).strip().partition("\n")[0]
        raise ModelError(f"cannot load {source}: {type(error).__name__}: {first_line}") from error


def from_object(estimator: Any) -> Model:
    from volley.models.convert import choice

    return estimator if isinstance(estimator, Model) else choice.from_object(estimator)


def read_file(path: Path) -> Model:
    if pickles.is_named_as(path, _PICKLES):
        return from_object(pickles.read_pickle(path))
    if path.suffix.lower() == ".skops":
        return from_object(pickles.read_skops(path))

    data = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    if data.startswith(b"tree"):
        return read_lightgbm(data)
    if data.startswith(b"CBM1"):
        return from_object(load_catboost(path, "cbm"))
    if _is_json(data) and b'"features_info"' in data:
        return from_object(load_catboost(path, "json"))
    if data.startswith(pickle.PROTO):
        raise ModelError(
            "it looks like a pickle, which Volley loads only under a name that ends in .pkl or .joblib"
        )
    if data.lstrip().startswith((b"{", b"binf")) or (data and path.suffix.lower() in _OLD_XGBOOST):
        return read_xgboost(data)
    raise ModelError("it is not an XGBoost, LightGBM or CatBoost model, nor named .pkl, .joblib or .skops")


def _is_json(data: bytes) -> bool:
    return re.match(rb'\s*\{\s*"', data) is not None


def _native_or(read: Callable[[], c.Handle], load: Callable[[], Any]) -> Model:
    try:
        return NativeModel(read())
    except UnsupportedError as refusal:
        from volley.models.estimator import EstimatorModel

        try:
            return EstimatorModel(load(), str(refusal))
        except ModuleNotFoundError as error:
            raise ModelError(f"it needs {error.name}, which is not installed, because {refusal}") from None


def read_lightgbm(data: bytes) -> Model:
    def load() -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=data.decode())

    return _native_or(lambda: c.read_lightgbm(data, AS_BOOSTER), load)


def read_xgboost(data: bytes, role: int = AS_SAVED) -> Model:
    if _is_json(data) or not data.startswith(b"{"):
        data = bytes(_xgboost_booster(data).save_raw("ubj"))

    def load() -> Any:
        import xgboost

        booster = _xgboost_booster(data)
        saved = json.loads(booster.attr("scikit_learn") or "{}").get("_estimator_type")
        saved_role = {None: AS_BOOSTER, "classifier": AS_CLASSIFIER}.get(saved, AS_REGRESSOR)
        wrappers = {AS_CLASSIFIER: xgboost.XGBClassifier, AS_REGRESSOR: xgboost.XGBRegressor}
        if (wrapper := wrappers.get(role or saved_role)) is None:
            return booster
        booster.set_attr(scikit_learn=None)
        estimator = wrapper()
        estimator.load_model(booster.save_raw("ubj"))
        return estimator

    return _native_or(lambda: c.read_xgboost(data, role), load)


def _xgboost_booster(data: bytes) -> Any:
    import xgboost

    return xgboost.Booster(model_file=bytearray(data.lstrip() if _is_json(data) else data))


def load_catboost(path: Path, form: str, class_name: str | None = None) -> Any:
    """The file does not record its class, but its loss tells."""
    import catboost

    model = getattr(catboost, class_name or "CatBoost")().load_model(str(path), form)
    if class_name:
        return model
    loss = model.get_params().get("loss_function", "")
    is_classifier = catboost.core.is_classification_objective(loss) if loss else len(model.classes_) > 0
    if is_classifier or (loss and catboost.core.is_regression_objective(loss)):
        return load_catboost(path, form, "CatBoostClassifier" if is_classifier else "CatBoostRegressor")
    return model
