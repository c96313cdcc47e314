"""scikit-learn's estimators, over random options and data."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import ensemble, linear_model, model_selection, svm, tree

from tests.models.samples import (
    NAMES,
    assert_agrees,
    assert_same,
    classes,
    customers,
    native,
    numbers,
    threshold_rows,
)
from volley.errors import DataError, UnsupportedError

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

LABELS = ["cat", "dog", "émeu", "newt"]


def thresholds_of(members):
    feature = np.concatenate([member.tree_.feature for member in members])
    threshold = np.concatenate([member.tree_.threshold for member in members])
    return [threshold[feature == at] for at in range(len(NAMES))]


def target_for(kind, signal, random):
    if "Classifier" in kind.__name__ or kind in (linear_model.LogisticRegression, svm.LinearSVC):
        return classes(signal, random.integers(2, 5), LABELS if random.random() < 0.5 else [3, -1, 8, 20])
    return signal


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "kind",
    [
        tree.DecisionTreeClassifier,
        tree.DecisionTreeRegressor,
        tree.ExtraTreeRegressor,
        ensemble.RandomForestClassifier,
        ensemble.RandomForestRegressor,
        ensemble.ExtraTreesClassifier,
        ensemble.ExtraTreesRegressor,
    ],
)
def test_trees_and_forests(kind, seed):
    random = np.random.default_rng([seed, len(kind.__name__)])
    frame, signal = numbers(seed, gaps=0.1 * seed)
    estimator = kind(max_depth=[None, 4][random.integers(2)], random_state=seed)
    if hasattr(estimator, "n_estimators"):
        estimator.n_estimators = 5
    target = target_for(kind, signal, random)
    if target is signal and seed:
        target = np.column_stack([signal, signal**2, -signal])
    estimator.fit(frame, target)
    members = getattr(estimator, "estimators_", [estimator])
    rows = threshold_rows(thresholds_of(members), seed, extras=(0.0, -0.0, np.nan))
    assert_agrees(
        native(estimator), estimator, rows, raw=getattr(estimator, "predict_proba", estimator.predict)
    )


@pytest.mark.parametrize(("rows", "features"), [(1500, 4500), (1 << 18, 1)], ids=["features", "leaves"])
def test_trees_too_large_for_narrow_nodes(rows, features):
    random = np.random.default_rng(0)
    x = random.permutation(rows * features).reshape(rows, features).astype(np.float32)
    if features == 1:
        estimator = tree.DecisionTreeRegressor().fit(x, x[:, 0])
    else:
        estimator = ensemble.ExtraTreesRegressor(12, max_features=1, random_state=0).fit(x, x[:, 0])
    for count in (1, 20_000):
        assert_array_equal(native(estimator).predict(x[:count]), estimator.predict(x[:count]))


@pytest.mark.parametrize(
    ("estimator", "count"),
    [
        (ensemble.GradientBoostingRegressor(loss="huber", learning_rate=0.37), 0),
        (ensemble.GradientBoostingRegressor(loss="quantile", init="zero"), 0),
        (ensemble.GradientBoostingClassifier(subsample=0.5, random_state=0), 2),
        (ensemble.GradientBoostingClassifier(loss="exponential"), 2),
        (ensemble.GradientBoostingClassifier(max_depth=5), 3),
    ],
)
def test_gradient_boosting(estimator, count):
    frame, signal = numbers()
    estimator.set_params(n_estimators=6).fit(frame, classes(signal, count, LABELS) if count else signal)
    rows = threshold_rows(thresholds_of(estimator.estimators_.ravel()))
    assert_agrees(
        native(estimator), estimator, rows, raw=getattr(estimator, "decision_function", estimator.predict)
    )


@pytest.mark.parametrize(
    ("loss", "count"), [("squared_error", 0), ("poisson", 0), ("log_loss", 2), ("log_loss", 3)]
)
def test_histogram_boosting(loss, count):
    frame, signal = numbers(gaps=0.1)
    kind = ensemble.HistGradientBoostingClassifier if count else ensemble.HistGradientBoostingRegressor
    estimator = kind(loss=loss, max_iter=6, min_samples_leaf=5)
    estimator.fit(frame, classes(signal, count, LABELS) if count else np.abs(signal))
    nodes = np.concatenate([predictor.nodes for row in estimator._predictors for predictor in row])
    thresholds = [nodes["num_threshold"][nodes["feature_idx"] == at] for at in range(len(NAMES))]
    rows = threshold_rows(thresholds, extras=(0.0, np.nan, np.inf, -np.inf))
    assert_agrees(native(estimator), estimator, rows, raw=lambda rows: estimator._raw_predict(rows).squeeze())


def test_histogram_boosting_with_categories():
    frame, signal = customers()
    estimator = ensemble.HistGradientBoostingRegressor(max_iter=8, categorical_features=["plan", "city"])
    estimator.fit(frame, signal)
    rows = customers(seed=5)[0]
    rows.loc[::9, "city"], rows.loc[::11, "plan"] = "Atlantis", 4
    assert_same(native(estimator).predict, estimator.predict(rows), rows, exact=True)


@pytest.mark.parametrize("options", [{}, {"max_features": 3, "contamination": 0.2}, {"max_samples": 2}])
def test_isolation_forest(options):
    estimator = ensemble.IsolationForest(n_estimators=8, random_state=0, **options).fit(numbers()[0])
    rows = threshold_rows(thresholds_of(estimator.estimators_), extras=(0.0, np.nan))
    model = native(estimator)
    assert_same(model.predict, estimator.predict(rows), rows, exact=True)
    assert_same(model.predict_raw, estimator.score_samples(rows), rows, exact=False)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (linear_model.LinearRegression, {}),
        (linear_model.Ridge, {"fit_intercept": False}),
        (linear_model.Lasso, {"alpha": 0.01}),
        (linear_model.ElasticNet, {"alpha": 0.1}),
        (linear_model.SGDRegressor, {}),
        (svm.LinearSVR, {}),
        (linear_model.PoissonRegressor, {}),
        (linear_model.GammaRegressor, {}),
        (linear_model.TweedieRegressor, {"power": 0}),
        (linear_model.LogisticRegression, {}),
        (linear_model.RidgeClassifier, {}),
        (linear_model.SGDClassifier, {"loss": "hinge"}),
        (linear_model.SGDClassifier, {"loss": "log_loss"}),
        (linear_model.SGDClassifier, {"loss": "modified_huber"}),
        (svm.LinearSVC, {}),
    ],
)
def test_linear_family(kind, options, seed):
    frame, signal = numbers(seed)
    frame = (frame - frame.mean()) / frame.std()
    target = target_for(kind, np.abs(signal) + 0.1, np.random.default_rng(seed))
    if kind in (linear_model.LinearRegression, linear_model.Ridge, linear_model.Lasso) and seed:
        target = np.column_stack([target, -target][:seed])
    estimator = kind(**options).fit(frame, target)
    raw = getattr(estimator, "decision_function", None)
    assert_agrees(native(estimator), estimator, frame * 2, raw=raw, exact=False)


def test_a_search_stands_for_its_best_estimator():
    frame, signal = numbers()
    search = model_selection.GridSearchCV(tree.DecisionTreeClassifier(), {"max_depth": [2, 3]}, cv=2)
    assert_agrees(native(search.fit(frame, signal > 0)), search, frame)


@pytest.mark.parametrize(
    ("estimator", "value"),
    [
        (linear_model.Ridge(), np.nan),
        (linear_model.Ridge(), np.inf),
        (ensemble.GradientBoostingRegressor(n_estimators=2), np.nan),
        (tree.DecisionTreeRegressor(max_depth=1), np.inf),
        (tree.DecisionTreeRegressor(max_depth=1), 1e39),
    ],
)
@pytest.mark.filterwarnings("ignore:overflow")
def test_values_that_the_library_refuses_are_refused(estimator, value):
    frame, signal = numbers()
    model = native(estimator.fit(frame, signal))
    frame.loc[17, "tenure"] = value
    with pytest.raises(ValueError, match="Input X contains"):
        estimator.predict(frame)
    with pytest.raises(DataError, match="tenure"):
        model.predict(frame)


def test_a_model_without_probabilities_says_so():
    frame, signal = numbers()
    with pytest.raises(UnsupportedError, match=r"LinearSVC.*no class probabilities"):
        native(svm.LinearSVC().fit(frame, signal > 0)).predict_proba(frame)
