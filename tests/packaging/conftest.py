import numpy as np
import pytest


@pytest.fixture(scope="session")
def regressor(tmp_path_factory):
    """A model's file, some rows, and XGBoost's scores for them."""
    import xgboost

    rows = np.random.default_rng(0).normal(size=(1500, 3))
    target = rows.sum(axis=1)
    rows[::9, 1] = np.nan
    model = xgboost.XGBRegressor(n_estimators=10, n_jobs=1).fit(rows, target)
    path = tmp_path_factory.mktemp("regressor") / "model.ubj"
    model.save_model(path)
    return path, rows, model.predict(rows)
