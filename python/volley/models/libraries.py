"""How each library is asked for each output."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from volley.errors import DataError
from volley.models.model import Output
from volley.models.tables import is_from

Method = Callable[[Any], Any]


def library_of(estimator: Any) -> str:
    """The package of its class. A subclass of a booster's wrapper belongs to the booster's library."""
    packages = [base.__module__.partition(".")[0] for base in type(estimator).__mro__]
    return next((name for name in packages if name in ("xgboost", "lightgbm", "catboost")), packages[0])


def method_for(estimator: Any, output: Output) -> Method | None:
    library = library_of(estimator)
    if library == "xgboost":
        return _xgboost_method(estimator, output)
    if library == "lightgbm":
        return _lightgbm_method(estimator, output)
    if output != "raw":
        return getattr(estimator, {"predict": "predict", "proba": "predict_proba"}.get(output, ""), None)
    if library == "catboost":
        return partial(estimator.predict, prediction_type="RawFormulaVal")
    if is_from(estimator, "sklearn.pipeline", "Pipeline"):
        last = method_for(estimator.steps[-1][1], output)
        return last and (lambda data: last(estimator[:-1].transform(data) if len(estimator) > 1 else data))
    if hasattr(estimator, "best_estimator_"):
        return method_for(estimator.best_estimator_, output)
    first = "score_samples" if hasattr(estimator, "offset_") else "decision_function"
    return getattr(estimator, first, None)


def _with_both_classes(predict: Method) -> Method:
    def predict_proba(data: Any) -> Any:
        positive = predict(data)
        return positive if positive.ndim == 2 else np.column_stack([1 - positive, positive])

    return predict_proba


def _with_categories(method: Method | None, as_trained: Callable[[int, Any], Any]) -> Method | None:
    """Both libraries want pandas' category type, and code it again by the training categories."""

    def call(data: Any) -> Any:
        if is_from(data, "pandas", "DataFrame"):
            data = type(data)(
                {name: as_trained(at, column) for at, (name, column) in enumerate(data.items())}
            )
        return method and method(data)

    return method and call


def _xgboost_method(estimator: Any, output: Output) -> Method | None:
    import xgboost

    method: Method | None
    if isinstance(estimator, xgboost.Booster):
        booster = estimator

        def method(data: Any) -> Any:
            return booster.predict(
                xgboost.DMatrix(data, enable_categorical=True), output_margin=output == "raw"
            )

        if output == "proba":
            objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
            method = (
                _with_both_classes(method) if objective in ("binary:logistic", "multi:softprob") else None
            )
    else:
        booster = estimator.get_booster()
        methods = {
            "predict": estimator.predict,
            "proba": getattr(estimator, "predict_proba", None),
            "raw": partial(estimator.predict, output_margin=True),
        }
        method = methods.get(output)

    # Without stored categories, codes would be numbered anew in each batch.
    if "c" not in (booster.feature_types or ()) or not hasattr(booster, "get_categories"):
        return method
    stored = booster.get_categories(export_to_arrow=True)
    if stored.empty():
        return method
    coded = {at: known for at, (_, known) in enumerate(stored.to_arrow()) if known is not None}

    def as_trained(at: int, column: Any) -> Any:
        if at not in coded:
            return column
        if not coded[at].buffers()[-1].to_pybytes().isascii() and pa.types.is_string(coded[at].type):
            if column.dtype == "category":
                return column
            raise DataError(
                f"XGBoost did not store the categories of {column.name!r} faithfully, as some are not ASCII. "
                "Give a pandas column with the categories of training, or train on ASCII names"
            )
        column, known = column.astype("category"), coded[at].to_pandas()
        seen = column.cat.remove_unused_categories().cat.categories
        if unseen := seen.difference(known).tolist():
            raise DataError(
                f"the feature {column.name!r} has a category that the model never saw: {unseen[0]!r}"
            )
        return column.cat.set_categories(known)

    return _with_categories(method, as_trained)


def _lightgbm_method(estimator: Any, output: Output) -> Method | None:
    booster = getattr(estimator, "booster_", estimator)
    method: Method | None = (
        partial(estimator.predict, raw_score=True) if output == "raw" else estimator.predict
    )
    if output == "proba":
        objective = booster.dump_model(num_iteration=1).get("objective", "")
        is_classifier = objective.startswith(("binary", "multiclass"))
        own = _with_both_classes(estimator.predict) if estimator is booster and is_classifier else None
        method = getattr(estimator, "predict_proba", own)
    if not booster.pandas_categorical:
        return method
    declared = booster.params.get("categorical_column") or booster.params.get("categorical_feature") or ()
    coded = set(declared) if len(declared) == len(booster.pandas_categorical) else set()
    return _with_categories(
        method,
        lambda at, column: column.astype("category") if at in coded or column.dtype.kind == "O" else column,
    )
