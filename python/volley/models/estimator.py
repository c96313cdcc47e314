"""A fitted estimator or booster, scored by its own library."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from volley.models import results
from volley.models.fallback import FallbackModel
from volley.models.features import Feature, names_of
from volley.models.libraries import library_of, method_for
from volley.models.model import Description, Output, lacks_output
from volley.models.native import NativeModel
from volley.models.tables import is_from


@dataclass(frozen=True)
class Split:
    """A pipeline whose first steps run in Python, and the rest in C."""

    head: Sequence[Any]
    tail: NativeModel
    own_tail: Any  # the same steps as `tail`, for what it cannot take


class EstimatorModel(FallbackModel):
    def __init__(self, estimator: Any, reason: str, split: Split | None = None) -> None:
        self.code: object = None  # first, as unpickling it lets the estimator's own modules be imported
        self.estimator = estimator
        self.reason = reason
        self.split = split
        self.features = self.own_features = features_of(estimator)
        self.sources: tuple[int | None, ...] | None = None  # each of its own features' place in `features`
        self.predict_method = "predict"

    def describe(self) -> Description:
        classes = getattr(self.estimator, "classes_", None)
        is_flat = isinstance(classes, np.ndarray) and classes.ndim == 1 and len(classes) > 0
        tail = self.split.tail.describe() if self.split else Description("", None, None, False)
        return replace(
            tail,
            kind=kind_of(self.estimator),
            features=self.features,
            classes=tuple(np.asarray(classes).tolist()) if is_flat else None,
            native=False,
            fallback=self.reason,
        )

    def call(self, data: Any, output: Output) -> Any:
        data = self._as_trained(data)
        if not self.split:
            return self._ask(self.estimator, data, output)
        for step in self.split.head:
            data = step.transform(data)
        is_dense = isinstance(data, np.ndarray) or is_from(data, "pandas", "DataFrame")
        if is_dense and self.predict_method == "predict" and self.split.tail.gives(output):
            tail = self.split.tail
            return (tail if self.threads is None else tail.with_threads(self.threads)).score(data, output)
        return self._ask(self.split.own_tail, data, output)

    def _ask(self, estimator: Any, data: Any, output: Output) -> Any:
        answer = self._method(estimator, output)(data)
        # A forest with several targets gives a matrix of probabilities for each.
        return np.hstack(answer) if output == "proba" and isinstance(answer, list) else answer

    def _method(self, estimator: Any, output: Output) -> Any:
        if output == "predict" and self.predict_method != "predict":
            return getattr(estimator, self.predict_method)
        if (method := method_for(estimator, output)) is None:
            raise lacks_output(kind_of(self.estimator), output)
        return method

    def _as_trained(self, data: Any) -> Any:
        if not is_from(data, "pandas", "DataFrame"):
            return data
        if self.own_features is None:
            return data.iloc[:, 0] if data.shape[1] == 1 and _takes_text(self.estimator) else data
        if self.features is not None and self.features is not self.own_features:
            sources = self.sources or range(len(self.own_features))
            pairs = (
                (self.features[source].name or source, own.name or place)
                for place, (own, source) in enumerate(zip(self.own_features, sources, strict=True))
                if source is not None
            )
            renamed = {given: own for given, own in pairs if given in data}
            data = data[list(renamed)].rename(columns=renamed)
        if names_of(self.own_features) is None and library_of(self.estimator) not in ("xgboost", "lightgbm"):
            return data.to_numpy()
        return data

    def result_type(self, output: Output = "predict") -> pa.DataType:
        self._method(self.estimator, output)
        if output == "proba" or (output == "predict" and "proba" in self.predict_method):
            return pa.large_list(pa.float64())
        if self.split and self.split.tail.gives(output):
            return self.split.tail.result_type(output)
        sample = self._samples.get(output)
        classes = self.describe().classes
        if sample is None:
            if output == "predict" and classes:
                return results.label_array(np.array(classes)).type
            width = len(classes) if classes and len(classes) > 2 else 1
            return results.inferred_type(pa.float64(), width, output)
        return results.inferred_type(results.label_array(sample.ravel()).type, sample.size, output)

    @cached_property
    def _samples(self) -> dict[Output, Any]:
        """What the last step answers for a row of zeros, since no attribute tells every answer's shape."""
        last = self.estimator
        while hasattr(last, "steps"):
            last = last.steps[-1][1]
        samples: dict[Output, Any] = {}
        for output in ("predict", "raw"):
            try:
                with warnings.catch_warnings(action="ignore"):
                    row = EstimatorModel(last, self.reason).prepare(
                        np.zeros((1, len(features_of(last) or ())))
                    )
                    samples[output] = np.asarray(self._method(last, output)(row))
            except Exception:
                continue  # it does not take zeros, so its attributes decide
        return samples


def kind_of(estimator: Any) -> str:
    library = library_of(estimator)
    names = {"sklearn": "scikit-learn", "xgboost": "XGBoost", "lightgbm": "LightGBM", "catboost": "CatBoost"}
    return f"{names.get(library, type(estimator).__module__)} {type(estimator).__name__}"


def features_of(estimator: Any) -> tuple[Feature, ...] | None:
    library = library_of(estimator)
    if library == "catboost":
        names, count = estimator.feature_names_, len(estimator.feature_names_ or ())
    elif library == "xgboost" and hasattr(estimator, "num_features"):
        names, count = estimator.feature_names, estimator.num_features()
    elif library == "lightgbm":
        booster = getattr(estimator, "booster_", estimator)
        names, count = booster.feature_name(), booster.num_feature()
    else:
        names, count = getattr(estimator, "feature_names_in_", None), getattr(estimator, "n_features_in_", 0)
    if names is None or not len(names):
        return (Feature(None, "any"),) * count or None
    used = _used_by_first_step(estimator)
    return tuple(Feature(str(name), "any", used is None or at in used) for at, name in enumerate(names))


def _first_step(estimator: Any) -> Any:
    estimator = getattr(estimator, "best_estimator_", estimator)
    return _first_step(estimator.steps[0][1]) if hasattr(estimator, "steps") else estimator


def _used_by_first_step(estimator: Any) -> set[int] | None:
    first = _first_step(estimator)
    if not is_from(first, "sklearn.compose", "ColumnTransformer"):
        return None
    kept = (name for name, step, _ in first.transformers_ if not (isinstance(step, str) and step == "drop"))
    return {int(at) for name in kept for at in first._transformer_to_input_indices[name]}


def _takes_text(estimator: Any) -> bool:
    """A vectorizer reads a frame as the list of its column names."""
    first = _first_step(estimator)
    return any(
        is_from(first, "sklearn.feature_extraction.text", name)
        for name in ("CountVectorizer", "HashingVectorizer")
    )
