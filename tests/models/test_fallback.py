"""Models that run through their own library."""

import re

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cluster import KMeans
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import volley
from tests.models.samples import assert_agrees, classes, customers, numbers
from volley.errors import ModelError

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

FRAME, SIGNAL = numbers()
LABELS = classes(SIGNAL, 3, ["low", "middle", "top"])
DOUBLES = pa.large_list(pa.float64())


class Doubled(Ridge):
    def predict(self, rows):
        return super().predict(rows) * 2


class Ratios(TransformerMixin, BaseEstimator):
    def fit(self, rows, target=None):
        return self

    def transform(self, rows):
        return pd.DataFrame({"age": rows["age"], "load": rows["debt"] / rows["income"]})


@pytest.mark.parametrize(
    ("estimator", "target", "reason", "type_"),
    [
        (Doubled(), SIGNAL, "Doubled has no native form", pa.float64()),
        (MLPClassifier([3], max_iter=5), LABELS, "MLPClassifier", pa.large_string()),
        (MLPRegressor(hidden_layer_sizes=[3], max_iter=5), np.c_[SIGNAL, SIGNAL], "MLPRegressor", DOUBLES),
        (KMeans(3, n_init=1), None, "KMeans", pa.int64()),
        (GradientBoostingRegressor(n_estimators=2, init=Ridge()), SIGNAL, "start from.*Ridge", pa.float64()),
        (
            lightgbm.LGBMClassifier(n_estimators=2, linear_tree=True, verbose=-1),
            LABELS,
            "linear",
            pa.large_string(),
        ),
    ],
)
def test_what_is_not_recognised_gives_its_librarys_answers(estimator, target, reason, type_):
    model = volley.load_model(estimator.fit(FRAME, target))
    assert not model.native
    assert re.search(f"own library because.*{reason}", str(model.describe()))
    assert_agrees(model, estimator, FRAME[:70], exact=False)
    batch = pa.record_batch(FRAME.iloc[:, ::-1])
    column = model.bind(batch.schema).score(batch)
    assert column.type == type_
    assert column.to_pylist() == model.predict(batch).tolist()


@pytest.mark.parametrize("head", [Ratios(), FunctionTransformer(np.tanh), PCA(3)])
def test_a_custom_head_keeps_its_native_tail(head, monkeypatch):
    pipeline = make_pipeline(head, StandardScaler(), RandomForestClassifier(5, random_state=0)).fit(
        FRAME, LABELS
    )
    expected = pipeline.predict_proba(FRAME), pipeline.predict(FRAME)
    model = volley.load_model(pipeline)
    assert not model.native
    assert model.describe().trees == 5
    monkeypatch.delattr(StandardScaler, "transform")
    monkeypatch.delattr(pipeline[-1], "estimators_")
    assert_array_equal(model.predict_proba(FRAME), expected[0])
    assert_array_equal(model.predict(pa.table(FRAME)), expected[1])


def test_text_reaches_a_vectorizer_as_one_column():
    texts = pd.Series(["good film", "bad film", "good good", "awful"], name="review")
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, [1, 0, 1, 0])
    assert_allclose(
        volley.load_model(pipeline).predict_proba(pa.table([texts], ["review"])),
        pipeline.predict_proba(texts),
    )


def test_catboost_scores_its_own_categories():
    frame, signal = customers(gaps=0)
    options = {"iterations": 3, "verbose": 0, "allow_writing_files": False, "cat_features": ["city", "plan"]}
    estimator = catboost.CatBoostClassifier(**options).fit(frame, signal > 1)
    model = volley.load_model(estimator)
    assert "categorical" in model.describe().fallback
    assert_array_equal(model.predict_proba(frame.iloc[:, ::-1]), estimator.predict_proba(frame))


def test_an_encoder_that_tells_none_from_nan_is_left_to_its_library():
    frame = pd.DataFrame({"city": ["a", None, "b", np.nan, "a", "b"]}, dtype=object)
    coded = make_pipeline(SimpleImputer(strategy="constant"), OneHotEncoder())
    pipeline = make_pipeline(ColumnTransformer([("coded", coded, ["city"])]), Ridge()).fit(
        frame, np.arange(6)
    )
    assert_allclose(volley.load_model(pipeline).predict(frame), pipeline.predict(frame))


def test_a_library_that_has_changed_is_caught_at_load(monkeypatch):
    estimator = RandomForestClassifier(3, random_state=0).fit(FRAME, LABELS)
    original = RandomForestClassifier.predict_proba

    def with_another_rule_for_ties(self, rows):
        return original(self, np.nextafter(rows.astype("float32"), np.float32(np.inf)))

    monkeypatch.setattr(RandomForestClassifier, "predict_proba", with_another_rule_for_ties)
    with pytest.warns(UserWarning, match="own library.*differs on rows made from its own thresholds"):
        model = volley.load_model(estimator)
    assert not model.native
    assert_array_equal(model.predict_proba(FRAME), estimator.predict_proba(FRAME))


def test_an_unknown_setting_or_version_means_the_fallback(monkeypatch):
    pipeline = make_pipeline(StandardScaler(), Ridge()).fit(FRAME, SIGNAL)
    with monkeypatch.context() as patch:
        patch.setattr(StandardScaler, "get_params", lambda self, deep: {"winsorize": True})
        assert "winsorize" in volley.load_model(pipeline).describe().fallback
    monkeypatch.setattr("sklearn.__version__", "2.0.0")
    assert "scikit-learn 2.0.0" in volley.load_model(pipeline).describe().fallback


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (Ridge(), "Ridge is not fitted"),
        (lightgbm.LGBMRegressor(), "not fitted"),
        (42, "predict method; got int"),
    ],
)
def test_what_is_no_fitted_model_is_refused(source, message):
    with pytest.raises(ModelError, match=message):
        volley.load_model(source)
