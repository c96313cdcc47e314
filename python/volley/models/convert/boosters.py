"""XGBoost and LightGBM objects, whose saved bytes libvolley reads."""

from __future__ import annotations

from typing import Any

import numpy as np

from volley._native import model as c
from volley.errors import UnsupportedError
from volley.models.convert.spec import Predictor

AS_SAVED, AS_BOOSTER, AS_REGRESSOR, AS_CLASSIFIER = range(4)  # volley_role


def role_of(class_name: str) -> int:
    if class_name == "Booster":
        return AS_BOOSTER
    return AS_CLASSIFIER if class_name.endswith("Classifier") else AS_REGRESSOR


def from_xgboost(estimator: Any) -> Predictor:
    role = role_of(type(estimator).__name__)
    booster = estimator if role == AS_BOOSTER else estimator.get_booster()
    missing = getattr(estimator, "missing", None)
    base = c.read_xgboost(bytes(booster.save_raw("ubj")), role, np.nan if missing is None else float(missing))
    classes = c.describe(base)["classes"]
    return Predictor(base=base, gaps_are_missing=True, labels=np.arange(classes) if classes else None)


def from_lightgbm(estimator: Any) -> Predictor:
    role = role_of(type(estimator).__name__)
    if role != AS_BOOSTER and estimator.get_params().get("pred_early_stop"):
        raise UnsupportedError("it sets pred_early_stop")
    if role == AS_CLASSIFIER and callable(estimator.objective):
        raise UnsupportedError("it has a custom objective")
    booster = estimator if role == AS_BOOSTER else estimator.booster_
    base = c.read_lightgbm(booster.model_to_string().encode(), role)
    return Predictor(base=base, labels=estimator.classes_ if role == AS_CLASSIFIER else None)
