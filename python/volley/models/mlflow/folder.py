"""A folder with an MLmodel file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from volley.errors import ModelError
from volley.models import formats, pickles
from volley.models.convert.boosters import role_of
from volley.models.convert.choice import from_object
from volley.models.estimator import EstimatorModel
from volley.models.mlflow.pyfunc import PyfuncModel
from volley.models.mlflow.signature import Signature
from volley.models.mlflow.snapshots import Code
from volley.models.model import Model
from volley.models.native import NativeModel

_FLAVORS = ("sklearn", "xgboost", "lightgbm", "catboost")


def read_folder(folder: Path, params: Mapping[str, Any]) -> Model:
    import yaml

    if not (folder / "MLmodel").is_file():
        raise ModelError("it is a folder with no MLmodel file")
    metadata = yaml.safe_load((folder / "MLmodel").read_bytes())
    flavors, signature = metadata["flavors"], Signature.of(metadata)
    signature.check_params(params)
    pyfunc = flavors.get("python_function", {})
    loader = pyfunc.get("loader_module") or next(
        (f"mlflow.{name}" for name in _FLAVORS if name in flavors), None
    )
    if loader is None:
        raise ModelError(f"it has no python_function flavor, only {', '.join(flavors)}")
    flavor = "PythonModel" if loader == "mlflow.pyfunc.model" else loader.removeprefix("mlflow.")

    if reason := _why_only_mlflow_can(flavor, flavors, signature):
        pickles.require_code(is_pickle="python_model" in pyfunc)
        return PyfuncModel(folder, flavor, signature, params, reason)
    code = None
    if code_folder := flavors[flavor].get("code"):
        pickles.require_code(is_pickle=False)
        code = Code(folder / code_folder)
    model = _read_flavor(folder, flavor, flavors[flavor], signature, pyfunc.get("predict_fn", "predict"))
    if isinstance(model, EstimatorModel):
        model.code = code
    return _with_signature(model, signature)


def _why_only_mlflow_can(flavor: str, flavors: Mapping[str, Any], signature: Signature) -> str | None:
    if flavor not in _FLAVORS or flavor not in flavors:
        return f"the flavor {flavor} has no native form"
    if flavor == "xgboost" and signature.params:  # the other flavors ignore params
        return "its signature has params"
    if flavor == "xgboost" and not flavors[flavor].get("model_class", "xgboost.").startswith("xgboost."):
        return "it is a subclass"
    return None


def _read_flavor(
    folder: Path, flavor: str, conf: Mapping[str, Any], signature: Signature, method: str
) -> Model:
    path = folder / conf["pickled_model" if flavor == "sklearn" else "data"]
    class_name = conf.get("model_class", "Booster").rpartition(".")[2]
    if flavor == "xgboost":
        return formats.read_xgboost(path.read_bytes(), role_of(class_name))
    if flavor == "catboost":
        return from_object(formats.load_catboost(path, conf["save_format"], conf["model_type"]))
    if flavor == "lightgbm" and class_name == "Booster":
        return formats.read_lightgbm(path.read_bytes())

    form = conf.get("serialization_format", "pickle")
    if form not in ("skops", "pickle", "cloudpickle"):
        raise ModelError(f"its serialization_format is {form!r}")
    trusted = conf.get("skops_trusted_types") or ()
    estimator = pickles.read_skops(path, trusted) if form == "skops" else pickles.read_pickle(path)
    if method not in ("predict", "predict_proba"):
        model: Model = EstimatorModel(estimator, f"it was logged to call {method}")
    else:
        model = from_object(estimator, signature.widened)
    if isinstance(model, EstimatorModel):
        model.predict_method = method
    elif isinstance(model, NativeModel) and method == "predict_proba":
        _, proba, raw = model.traits.outputs
        return model.with_traits(outputs=(proba, proba, raw), keeps_axis=False)
    return model


def _with_signature(model: Model, signature: Signature) -> Model:
    if isinstance(model, EstimatorModel) and model.features is None:
        # Only the signature knows what a custom first step takes.
        columns = signature.features
        model.features = columns and tuple(replace(column, required=True) for column in columns)
    elif model.features is not None and (around := signature.around(model.features)):
        if isinstance(model, NativeModel):
            return model.with_traits(features=around[0], sources=around[1])
        if isinstance(model, EstimatorModel):
            model.features, model.sources = around
    return model
