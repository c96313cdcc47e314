"""The models that are raced, and their data."""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from bench.race import made_once

TRAINING_VALUES = 3_000_000
CATEGORY_COUNTS = (4, 12, 30, 60, 100)


@lru_cache(4)
def table(kind: str, features: int, rows: int, seed: int) -> tuple[Any, Any]:
    """Features, and a noisy score that depends on all of them and on some of their products."""
    random, world = np.random.default_rng(seed), np.random.default_rng(0)
    x = random.standard_normal((rows, features), dtype=np.float32)
    pairs = min(4, features // 2)
    products = (x[:, :pairs] * x[:, pairs : 2 * pairs]).sum(axis=1)
    score = np.sin(2 * x) @ world.normal(size=features) + 2 * products
    if kind in ("categories", "frame"):
        for column, count in enumerate(CATEGORY_COUNTS, features - len(CATEGORY_COUNTS)):
            codes = random.integers(count, size=rows)
            x[:, column] = codes
            score += world.normal(size=count)[codes]
    if kind in ("missing", "frame"):
        gaps = random.random(x.shape) < 0.05
        gaps[:, features - len(CATEGORY_COUNTS) :] &= kind == "missing"
        x[gaps] = np.nan
    score += random.normal(size=rows)
    return as_frame(x) if kind == "frame" else x.astype(np.float64) if kind == "doubles" else x, score


def as_frame(x: Any) -> Any:
    import pandas as pd

    frame = pd.DataFrame(x.astype(np.float64), columns=[f"x{i}" for i in range(x.shape[1])])
    for name in frame.columns[-len(CATEGORY_COUNTS) :]:
        frame[name] = ("kind " + frame[name].astype(int).astype(str)).astype("string[pyarrow]")
    return frame


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    library: str
    options: dict[str, Any] = field(default_factory=dict)
    data: str = "floats"
    classes: int = 2
    features: int = 30

    def rows(self, count: int) -> Any:
        """To be scored."""
        return table(self.data, self.features, count, 2)[0]

    def fit(self) -> Any:
        x, score = table(self.data, self.features, min(30_000, TRAINING_VALUES // self.features), 1)
        y = np.searchsorted(np.quantile(score, np.arange(1, self.classes) / self.classes), score)
        return TRAINERS[self.library](self, x, y)

    def estimator(self) -> Any:
        import joblib

        estimator = joblib.load(made_once(f"{self.name}.joblib", lambda path: joblib.dump(self.fit(), path)))
        if self.library in ("xgboost", "lightgbm"):
            estimator.set_params(n_jobs=1)
        return estimator

    def file(self) -> Path:
        def save(path: Path) -> None:
            getattr(estimator, "booster_", estimator).save_model(str(path))

        estimator = self.estimator()  # before made_once, which does not nest
        return made_once(
            self.name + {"xgboost": ".ubj", "lightgbm": ".txt", "catboost": ".cbm"}[self.library], save
        )


def category_columns(case: Case) -> list[int]:
    return list(range(case.features)[-len(CATEGORY_COUNTS) :]) if case.data == "categories" else []


def train_xgboost(case: Case, x: Any, y: Any) -> Any:
    from xgboost import XGBClassifier

    types = ["c" if i in category_columns(case) else "q" for i in range(case.features)]
    categories = {"enable_categorical": True, "feature_types": types} if "c" in types else {}
    return XGBClassifier(learning_rate=0.1, **categories, **case.options).fit(x, y)


def train_lightgbm(case: Case, x: Any, y: Any) -> Any:
    from lightgbm import LGBMClassifier

    return LGBMClassifier(verbose=-1, **case.options).fit(x, y, categorical_feature=category_columns(case))


def train_catboost(case: Case, x: Any, y: Any) -> Any:
    from catboost import CatBoostClassifier

    return CatBoostClassifier(verbose=False, allow_writing_files=False, **case.options).fit(x, y)


def train_forest(case: Case, x: Any, y: Any) -> Any:
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(random_state=0, n_jobs=-1).fit(x, y).set_params(n_jobs=1)


def train_pipeline(case: Case, x: Any, y: Any) -> Any:
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numbers, texts = list(x.columns[: -len(CATEGORY_COUNTS)]), list(x.columns[-len(CATEGORY_COUNTS) :])
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
        (OneHotEncoder(handle_unknown="ignore"), texts),
    )
    return make_pipeline(columns, LogisticRegression()).fit(x, y)


TRAINERS = {
    "xgboost": train_xgboost,
    "lightgbm": train_lightgbm,
    "catboost": train_catboost,
    "scikit-learn": lambda case, x, y: (train_pipeline if case.data == "frame" else train_forest)(case, x, y),
}
