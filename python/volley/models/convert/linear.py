"""scikit-learn's linear family."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from volley.errors import UnsupportedError
from volley.models.convert import spec
from volley.models.convert.spec import Link, Predictor, Proba, doubles


def _regressor(estimator: Any) -> Predictor:
    coefficients = estimator.coef_.toarray() if hasattr(estimator.coef_, "toarray") else estimator.coef_
    weights = np.atleast_2d(coefficients)
    fields = {
        "n_outputs": len(weights),
        "weights": doubles(weights.T),
        "base": doubles(np.broadcast_to(np.ravel(estimator.intercept_), len(weights))),
    }
    keeps_axis = isinstance(estimator.coef_, np.ndarray) and estimator.coef_.ndim == 2
    return Predictor(fields, refusals=spec.REFUSE_MISSING | spec.REFUSE_INFINITE, keeps_axis=keeps_axis)


def _generalised(estimator: Any) -> Predictor:
    predictor = _regressor(estimator)
    link = type(estimator._base_loss.link).__name__
    predictor.fields["link"] = {"IdentityLink": Link.IDENTITY, "LogLink": Link.EXP}[link]
    return predictor


def _classifier(estimator: Any, link: Link | None = None) -> Predictor:
    """With a logistic or clipped link, each class stands against the rest."""
    if hasattr(estimator, "_label_binarizer") and estimator._label_binarizer.y_type_.startswith("multilabel"):
        raise UnsupportedError("the classifier has several targets")
    predictor = _regressor(estimator)
    predictor.labels, predictor.keeps_axis = estimator.classes_, False
    fields = predictor.fields
    fields |= spec.classifier_fields(fields["n_outputs"])
    if link is None:
        fields |= {"link": Link.IDENTITY, "proba": Proba.NONE}
    elif link != Link.SOFTMAX:
        fields |= {"link": link, "proba": Proba.BINARY if fields["n_outputs"] == 1 else Proba.NORMALISED}
    return predictor


def _logistic(estimator: Any) -> Predictor:
    is_one_against_rest = getattr(estimator, "multi_class", None) == "ovr" or estimator.solver == "liblinear"
    return _classifier(estimator, Link.LOGISTIC if is_one_against_rest else Link.SOFTMAX)


def _stochastic(estimator: Any) -> Predictor:
    return _classifier(
        estimator, {"log_loss": Link.LOGISTIC, "modified_huber": Link.CLIPPED}.get(estimator.loss)
    )


CONVERTERS: dict[str, Callable[[Any], Predictor]] = {
    name: convert
    for convert, names in (
        (
            _regressor,
            "LinearRegression Ridge RidgeCV Lasso LassoCV ElasticNet ElasticNetCV SGDRegressor LinearSVR",
        ),
        (_regressor, "MultiTaskLasso MultiTaskLassoCV MultiTaskElasticNet MultiTaskElasticNetCV Lars LarsCV"),
        (_regressor, "LassoLars LassoLarsCV LassoLarsIC BayesianRidge ARDRegression HuberRegressor"),
        (_regressor, "QuantileRegressor TheilSenRegressor PassiveAggressiveRegressor"),
        (_generalised, "PoissonRegressor GammaRegressor TweedieRegressor"),
        (_classifier, "RidgeClassifier RidgeClassifierCV LinearSVC Perceptron PassiveAggressiveClassifier"),
        (_logistic, "LogisticRegression LogisticRegressionCV"),
        (_stochastic, "SGDClassifier"),
    )
    for name in names.split()
}
