from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def churn(tmp_path_factory):
    """A saved classifier over two numbers and a category, its rows, and the library's own answers."""
    import xgboost

    random = np.random.default_rng(0)
    features = pd.DataFrame(
        {
            "age": random.integers(18, 80, 400).astype(float),
            "spend": random.uniform(0, 3000, 400).round(2),
            "region": pd.Categorical(random.choice(["EU", "NA", "Asia"], 400)),
        }
    )
    features.loc[::7, "spend"] = np.nan
    risk = features.age / 80 + features.spend.fillna(9000) / 3000 + (features.region == "NA")
    model = xgboost.XGBClassifier(n_estimators=10, max_depth=3, n_jobs=1, enable_categorical=True)
    model.fit(features, risk + random.normal(0, 0.3, 400) > 1.5)
    path = tmp_path_factory.mktemp("churn") / "churn.ubj"
    model.save_model(path)
    rows = features.astype({"region": str}).assign(id=[f"{number:03}" for number in range(399)] + ["é"])
    return SimpleNamespace(
        path=str(path),
        rows=rows[["id", "region", "spend", "age"]],
        proba=model.predict_proba(features)[:, 1],
        labels=model.predict(features),
    )
