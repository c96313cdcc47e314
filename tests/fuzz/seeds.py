"""Writes small real models into a folder, for the fuzzers to start from."""

import sys
from pathlib import Path

import catboost
import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler, TargetEncoder

import volley
from volley._native import model as native


def encoded(last):
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler(), MinMaxScaler(clip=True))
    columns = make_column_transformer(
        (numbers, ["x", "y"]), (OneHotEncoder(handle_unknown="ignore"), ["plan"]), (TargetEncoder(), ["plan"])
    )
    return make_pipeline(columns, last)


def fitted_models():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=90), "y": random.normal(size=90)})
    frame["city"] = pd.Categorical(random.choice(["Oslo", "Lima", "a longer name"], 90))
    frame["plan"] = pd.Categorical(random.choice([1, 2, 40], 90))
    three = (frame.city.cat.codes + (frame.plan == 2) + (frame.x > 1)) % 3
    two, numbers = three > 0, frame[["x", "y"]]
    trees = {"n_estimators": 2, "max_depth": 2, "n_jobs": 1}
    leaves = trees | {"verbose": -1, "min_child_samples": 2, "min_data_per_group": 2}

    yield xgboost.XGBClassifier(enable_categorical=True, booster="dart", **trees).fit(frame, two)
    yield xgboost.XGBClassifier(multi_strategy="multi_output_tree", **trees).fit(numbers, three)
    yield xgboost.XGBRegressor(booster="gblinear", n_estimators=2).fit(numbers, three)
    yield xgboost.XGBRegressor(early_stopping_rounds=1, **trees).fit(
        numbers, three, eval_set=[(numbers, three)], verbose=False
    )
    yield lightgbm.LGBMClassifier(**leaves).fit(frame, two)
    yield lightgbm.LGBMClassifier(zero_as_missing=True, **leaves).fit(numbers, three)
    yield catboost.CatBoostClassifier(2, depth=3, verbose=0, allow_writing_files=False).fit(numbers, three)
    yield encoded(RandomForestClassifier(2, max_depth=4, random_state=0)).fit(frame, two)
    yield encoded(LogisticRegression()).fit(frame, two)


def main(folder):
    for target in ("xgboost", "lightgbm", "transport"):
        (folder / target).mkdir(parents=True, exist_ok=True)
    for number, fitted in enumerate(fitted_models()):
        name = f"seed-{number}"
        (folder / "transport" / name).write_bytes(native.to_bytes(volley.load_model(fitted).handle))
        if isinstance(fitted, xgboost.XGBModel):
            (folder / "xgboost" / name).write_bytes(fitted.get_booster().save_raw("ubj"))
        elif isinstance(fitted, lightgbm.LGBMModel):
            # Nearly all parameters are skipped by the reader, and mutating them would teach nothing.
            lines = fitted.booster_.model_to_string().splitlines(keepends=True)
            kept = [line for line in lines if not line.startswith("[") or "categorical" in line]
            (folder / "lightgbm" / name).write_text("".join(kept))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
