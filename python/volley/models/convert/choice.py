"""Chooses the path for a fitted object: wholly native, a native tail, or its own library."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Sequence
from typing import Any

from volley.errors import ModelError, UnsupportedError
from volley.models.convert.assembly import assemble, predictor_of, steps_of
from volley.models.convert.check import difference
from volley.models.convert.spec import Predictor, scikit_name
from volley.models.estimator import EstimatorModel, Split, kind_of
from volley.models.libraries import library_of
from volley.models.model import Model
from volley.models.native import NativeModel

# What reading an estimator's attributes raises when another version of its library laid them out.
_UNFAMILIAR = (AttributeError, ImportError, IndexError, KeyError, TypeError, ModelError)


def from_object(estimator: Any, widened: Collection[str | int] = ()) -> Model:
    if not callable(getattr(estimator, "predict", None)):
        raise ModelError(f"expected a model with a predict method; got {type(estimator).__name__}")
    steps = steps_of(estimator)
    if not _is_fitted(steps[-1]):
        raise ModelError(f"this {type(steps[-1]).__name__} is not fitted")
    try:
        predictor = predictor_of(steps[-1])
    except (UnsupportedError, *_UNFAMILIAR) as error:
        return EstimatorModel(estimator, _reason(error))

    whole = _attempt(steps, predictor, estimator, widened)
    if isinstance(whole, NativeModel):
        return whole
    for first in range(1, len(steps)):
        own_tail = _joined(steps[first:])
        tail = _attempt(steps[first:], predictor, own_tail)
        if isinstance(tail, NativeModel):
            return EstimatorModel(estimator, whole, Split(steps[:first], tail, own_tail))
    return EstimatorModel(estimator, whole)


def _attempt(
    steps: Sequence[Any], predictor: Predictor, estimator: Any, widened: Collection[str | int] = ()
) -> NativeModel | str:
    """The checked model, or why there is none."""
    try:
        assembled = assemble(steps, predictor, widened)
    except (UnsupportedError, *_UNFAMILIAR) as error:
        return _reason(error)
    if (found := difference(assembled, estimator)) is None:
        return assembled.model
    reason = f"the check against the estimator failed: {found}"
    warnings.warn(
        f"Volley leaves this {kind_of(estimator)} to its own library, because {reason}", stacklevel=5
    )
    return reason


def _reason(error: Exception) -> str:
    return (
        str(error)
        if isinstance(error, UnsupportedError)
        else f"it is laid out in an unfamiliar way ({error!r})"
    )


def _joined(steps: Sequence[Any]) -> Any:
    from sklearn.pipeline import make_pipeline

    return make_pipeline(*steps) if len(steps) > 1 else steps[0]


def _is_fitted(estimator: Any) -> bool:
    if library_of(estimator) == "catboost":
        return bool(estimator.is_fitted())
    if hasattr(estimator, "__sklearn_is_fitted__"):
        return bool(estimator.__sklearn_is_fitted__())
    return not scikit_name(estimator) or any(name.endswith("_") for name in vars(estimator))
