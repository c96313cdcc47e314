"""CatBoost on numeric features, read from its JSON form."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volley.errors import UnsupportedError
from volley.models.convert import spec
from volley.models.convert.spec import NODE, Link, Predict, Predictor, Proba, doubles

_Node = tuple[float, int, int, int, int]


def from_catboost(estimator: Any) -> Predictor:
    if estimator.get_cat_feature_indices() or estimator.get_text_feature_indices():
        raise UnsupportedError("it has categorical or text features")
    if estimator.get_embedding_feature_indices():
        raise UnsupportedError("it has embedding features")
    with tempfile.TemporaryDirectory(prefix="volley-") as folder:
        path = Path(folder, "model.json")
        estimator.save_model(str(path), format="json")
        saved = json.loads(path.read_bytes())

    scale, bias = saved["scale_and_bias"]
    if not scale:
        raise UnsupportedError("its scale is zero")
    width = len(bias)
    fields = _forest(saved, width)
    fields |= {"n_outputs": width, "float32_features": True, "scale": float(scale), "bias": doubles(bias)}
    predictor = Predictor(fields)

    loss = saved["model_info"].get("params", {}).get("loss_function", {}).get("type")
    task = type(estimator).__name__
    if task == "CatBoostClassifier":
        _classify(estimator, loss, predictor)
    elif task == "CatBoostRegressor":
        kind = estimator._get_default_prediction_type()
        if kind not in ("RawFormulaVal", "Exponent"):
            raise UnsupportedError(f"it predicts {kind}")
        fields["link"] = Link.EXP if kind == "Exponent" else Link.IDENTITY
    return predictor


def _classify(estimator: Any, loss: str | None, predictor: Predictor) -> None:
    fields, width = predictor.fields, predictor.fields["n_outputs"]
    predictor.labels, predictor.keeps_axis = np.asarray(estimator.classes_), width > 1
    if loss not in ("Logloss", "CrossEntropy", "MultiClass", "MultiClassOneVsAll"):
        raise UnsupportedError(f"its loss is {loss}")
    if not len(predictor.labels):
        predictor.labels = np.arange(max(width, 2))
    if len(predictor.labels) != max(width, 2):
        raise UnsupportedError("some of its classes were not in the training data")
    fields |= spec.classifier_fields(width)
    if loss == "MultiClassOneVsAll":
        fields |= {"link": Link.LOGISTIC, "proba": Proba.RESPONSE}
    if width == 1 and (cut := estimator.get_probability_threshold()) != 0.5:
        fields |= {"predict": Predict.RESPONSE_ABOVE, "cut": cut}


def _forest(saved: dict[str, Any], width: int) -> dict[str, Any]:
    features = {feature["feature_index"]: feature for feature in saved["features_info"]["float_features"]}

    def split_node(split: dict[str, Any], left: int = 0, right: int = 0) -> _Node:
        if split["split_type"] != "FloatFeature":
            raise UnsupportedError(f"it has a split of the type {split['split_type']}")
        feature = features[split["float_feature_index"]]
        flags = 0 if feature["nan_value_treatment"] == "AsTrue" else spec.MISSING_LEFT
        return split["border"], feature["flat_feature_index"], flags, left, right

    trees: list[NDArray[Any]] = []
    leaves: list[NDArray[Any]] = []
    depths = []
    for tree in saved.get("oblivious_trees", ()):
        splits = [split_node(split) for split in tree["splits"] or ()]
        nodes = np.zeros(len(splits) + 2 ** len(splits), NODE)
        nodes["feature"] = -1
        nodes[: len(splits)] = splits
        trees.append(nodes)
        leaves.append(np.reshape(tree["leaf_values"], (-1, width)))
        depths.append(len(splits))
    for root in saved.get("trees", ()):
        queue, listed = [root], []
        for node in queue:
            if "split" in node:
                listed.append(split_node(node["split"], len(queue), len(queue) + 1))
                queue += node["left"], node["right"]
            else:
                listed.append((0.0, -1, 0, 0, 0))
        trees.append(np.array(listed, NODE))
        leaves.append(np.reshape([node["value"] for node in queue if "split" not in node], (-1, width)))
        depths.append(0)

    if width > 1:
        return spec.vector_leaf_fields(trees, leaves) | spec.forest_fields(trees, spec.ALL_OUTPUTS, depths)
    for nodes, values in zip(trees, leaves, strict=True):
        nodes["value"][nodes["feature"] < 0] = values[:, 0]
    return spec.forest_fields(trees, 0, depths)
