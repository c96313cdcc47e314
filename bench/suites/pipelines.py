"""scikit-learn pipelines, and the cost of one call from Python. One thread."""

import pickle
from functools import partial

import numpy as np
import pandas as pd

from bench.race import Race, made_once

NUMBERS = [f"x{at}" for at in range(20)]
CATEGORIES = {"plan": 4, "country": 40, "device": 12, "shop": 1000}
SMALL_CALLS = 100


def customers(rows, seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=(len(NUMBERS), rows))
    target = values[0] + values[1] * values[2] + random.normal(size=rows) > 0
    values[random.random(values.shape) < 0.05] = np.nan
    columns = dict(zip(NUMBERS, values, strict=True))
    for name, count in CATEGORIES.items():
        columns[name] = np.array([f"{name} {at}" for at in range(count)], object)[
            random.integers(count, size=rows)
        ]
    return pd.DataFrame(columns), target


def logistic_pipeline():
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), NUMBERS),
        (OneHotEncoder(handle_unknown="ignore"), list(CATEGORIES)),
    )
    return make_pipeline(columns, LogisticRegression()).fit(*customers(20_000, 0))


def booster(library):
    import lightgbm
    import xgboost

    kind = xgboost.XGBClassifier if library == "xgboost" else partial(lightgbm.LGBMClassifier, verbose=-1)
    rows, target = customers(20_000, 0)
    return kind(n_estimators=300, n_jobs=1).fit(rows[NUMBERS], target)


MODELS = {
    "scikit-learn": logistic_pipeline,
    "xgboost": partial(booster, "xgboost"),
    "lightgbm": partial(booster, "lightgbm"),
}


def saved(library):
    return made_once(
        f"pipelines-{library}.pkl", lambda path: path.write_bytes(pickle.dumps(MODELS[library]()))
    )


def race(title, library, rows, calls, goal):
    def contender(load):
        model, table = load(saved(library)), customers(rows * calls, 1)[0]
        table = table if library == "scikit-learn" else table[NUMBERS]
        batches = [table[start : start + rows] for start in range(0, len(table), rows)]
        return lambda: [model.predict_proba(batch) for batch in batches]

    def load_with_volley(path):
        import volley

        return volley.load_model(path, threads=1)

    contenders = {
        "volley": partial(contender, load_with_volley),
        library: partial(contender, lambda path: pickle.loads(path.read_bytes())),
    }
    return Race(title, contenders, {library: goal}, prepare=partial(saved, library), one_thread=True)


PIPELINE = "Impute, scale, one-hot and logistic regression"
TITLES = {"scikit-learn": PIPELINE, "xgboost": "XGBoost, 300 trees", "lightgbm": "LightGBM, 300 trees"}

RACES = [
    race(f"{PIPELINE}: 500,000 rows of pandas", "scikit-learn", 500_000, 1, 10),
    race(f"{PIPELINE}: 50 pandas frames of 10,000 rows", "scikit-learn", 10_000, 50, 10),
    *(
        race(f"{title}: {SMALL_CALLS} pandas frames of {size}", library, rows, SMALL_CALLS, 2)
        for library, title in TITLES.items()
        for rows, size in ((1, "1 row"), (20, "20 rows"), (1000, "1,000 rows"))
    ),
]
