"""scikit-learn's trees, forests and gradient boosting."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volley.errors import UnsupportedError
from volley.models.convert import spec
from volley.models.convert.spec import NODE, Link, Predict, Predictor, Proba, doubles, scikit_name
from volley.models.native import PREDICT, PROBA


def _nodes(tree: Any) -> NDArray[Any]:
    """Leaves still hold no value."""
    nodes = np.zeros(tree.node_count, NODE)
    is_split = tree.children_left >= 0
    nodes["feature"] = np.where(is_split, tree.feature, -1)
    for name, values in {
        "value": tree.threshold,
        "flags": tree.missing_go_to_left * spec.MISSING_LEFT,
        "left": tree.children_left,
        "right": tree.children_right,
    }.items():
        nodes[name] = np.where(is_split, values, 0)
    return nodes


def _with_leaves(tree: Any, values: NDArray[Any]) -> NDArray[Any]:
    nodes = _nodes(tree)
    np.copyto(nodes["value"], values, where=nodes["feature"] < 0)
    return nodes


def _allows_nan(estimator: Any) -> bool:
    return bool(estimator._support_missing_values(np.zeros((1, 1))))


def _forest(estimator: Any) -> Predictor:
    members = getattr(estimator, "estimators_", [estimator])
    if not all(map(scikit_name, members)):
        raise UnsupportedError("the forest holds trees of another class")
    is_classifier = hasattr(estimator, "classes_")
    if is_classifier and estimator.n_outputs_ > 1:
        raise UnsupportedError("the classifier has several targets")

    values = [member.tree_.value.reshape(member.tree_.node_count, -1) for member in members]
    width = values[0].shape[1]
    fields: dict[str, Any] = {"n_outputs": width, "float32_features": True, "divisor": float(len(members))}
    if width == 1:
        trees = [_with_leaves(member.tree_, rows[:, 0]) for member, rows in zip(members, values, strict=True)]
    else:
        trees = [_nodes(member.tree_) for member in members]
        leaves = [rows[nodes["feature"] < 0] for nodes, rows in zip(trees, values, strict=True)]
        fields |= spec.vector_leaf_fields(trees, leaves)
    fields |= spec.forest_fields(trees, 0 if width == 1 else spec.ALL_OUTPUTS)
    if is_classifier:
        fields |= {"predict": Predict.ARGMAX_PROBA, "proba": Proba.RESPONSE}
    return Predictor(
        fields,
        refusals=spec.REFUSE_INFINITE | (0 if _allows_nan(members[0]) else spec.REFUSE_MISSING),
        sparse_refusals=spec.REFUSE_MISSING,
        labels=estimator.classes_ if is_classifier else None,
    )


def _gradient_boosting(estimator: Any) -> Predictor:
    start = estimator.init_
    is_constant = scikit_name(start) == "DummyRegressor" or (
        scikit_name(start) == "DummyClassifier" and start.strategy == "prior"
    )
    if not is_constant and start != "zero":
        raise UnsupportedError(f"its trees start from the predictions of a {type(start).__name__}")

    stages, width = estimator.estimators_.shape
    trees = [
        _with_leaves(member.tree_, estimator.learning_rate * member.tree_.value[:, 0, 0])
        for member in estimator.estimators_.ravel()
    ]
    base = estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_), np.float32))
    fields = spec.forest_fields(trees, np.tile(np.arange(width), stages))
    fields |= {"n_outputs": width, "base": doubles(base), "float32_features": True}
    if hasattr(estimator, "classes_"):
        fields |= spec.classifier_fields(width, Predict.RAW_AT_LEAST)
        fields["link_scale"] = 2.0 if estimator.loss == "exponential" else 0.0
    labels = getattr(estimator, "classes_", None)
    return Predictor(fields, refusals=spec.REFUSE_INFINITE | spec.REFUSE_MISSING, labels=labels)


def _histogram_boosting(estimator: Any) -> Predictor:
    if not isinstance(estimator.loss, str):
        raise UnsupportedError("it has a custom loss")
    width = estimator.n_trees_per_iteration_
    trees, sets = [], []
    n_sets = 0
    for predictor in (predictor for iteration in estimator._predictors for predictor in iteration):
        own, nodes = predictor.nodes, np.zeros(len(predictor.nodes), NODE)
        is_leaf = own["is_leaf"] > 0
        is_set = (own["is_categorical"] > 0) & ~is_leaf
        split_value = np.where(is_set, own["bitset_idx"] + n_sets, own["num_threshold"])
        nodes["value"] = np.where(is_leaf, own["value"], split_value)
        nodes["feature"] = np.where(is_leaf, -1, own["feature_idx"])
        flags = own["missing_go_to_left"] * spec.MISSING_LEFT + is_set * spec.CATEGORY_SPLIT
        nodes["flags"], nodes["left"], nodes["right"] = flags * ~is_leaf, own["left"], own["right"]
        trees.append(nodes)
        sets.append(predictor.raw_left_cat_bitsets)
        n_sets += len(sets[-1])

    fields = spec.forest_fields(trees, np.arange(len(trees)) % width)
    fields |= {"n_outputs": width, "base": doubles(estimator._baseline_prediction)}
    if n_sets:
        words = np.concatenate(sets)
        starts = np.arange(n_sets + 1, dtype=np.int32) * np.int32(words.shape[1])
        fields |= {
            "forest.n_sets": n_sets,
            "forest.set_starts": starts.tobytes(),
            "forest.set_words": words.tobytes(),
        }
    if hasattr(estimator, "classes_"):
        fields |= spec.classifier_fields(width)
    elif estimator.loss in ("poisson", "gamma"):
        fields["link"] = Link.EXP
    return Predictor(fields, encoder=estimator._preprocessor, labels=getattr(estimator, "classes_", None))


def _isolation_forest(estimator: Any) -> Predictor:
    from sklearn.ensemble._iforest import _average_path_length

    trees = []
    for at, (member, features) in enumerate(
        zip(estimator.estimators_, estimator.estimators_features_, strict=True)
    ):
        depths = estimator._decision_path_lengths[at] + estimator._average_path_length_per_tree[at] - 1.0
        nodes = _with_leaves(member.tree_, depths)
        if estimator._max_features != estimator.n_features_in_:
            nodes["feature"] = np.where(nodes["feature"] < 0, -1, features[nodes["feature"]])
        trees.append(nodes)
    divisor = len(trees) * float(_average_path_length([estimator._max_samples])[0])
    if not divisor:
        raise UnsupportedError("its trees were grown on one row each")
    fields = spec.forest_fields(trees, 0) | {
        "n_outputs": 1,
        "float32_features": True,
        "divisor": divisor,
        "link": Link.ISOLATION,
        "predict": Predict.RESPONSE_AT_LEAST,
        "cut": float(estimator.offset_),
        "proba": Proba.RESPONSE,
    }
    refusals = 0 if _allows_nan(estimator.estimators_[0]) else spec.REFUSE_MISSING | spec.REFUSE_INFINITE
    # Its raw score is score_samples, which is the response.
    return Predictor(fields, refusals=refusals, labels=np.array([-1, 1]), outputs=(PREDICT, None, PROBA))


CONVERTERS: dict[str, Callable[[Any], Predictor]] = {"IsolationForest": _isolation_forest} | {
    family + task: convert
    for family, convert in {
        "DecisionTree": _forest,
        "ExtraTree": _forest,
        "RandomForest": _forest,
        "ExtraTrees": _forest,
        "GradientBoosting": _gradient_boosting,
        "HistGradientBoosting": _histogram_boosting,
    }.items()
    for task in ("Classifier", "Regressor")
}
