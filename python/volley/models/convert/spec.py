"""The parts of src/model/spec.h that Python fills in."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from volley.models.native import PREDICT, PROBA, RAW

if TYPE_CHECKING:
    from volley._native.model import Handle

NODE = np.dtype([("value", "f8"), ("feature", "i4"), ("flags", "u4"), ("left", "i4"), ("right", "i4")])
TREE = np.dtype([("first_node", "i4"), ("n_nodes", "i4"), ("output", "i4"), ("oblivious_depth", "i4")])
FEATURE = np.dtype([("column", "i4"), ("code", "i4"), ("on", "f8"), ("off", "f8")])

REFUSE_MISSING, REFUSE_INFINITE, REFUSE_UNKNOWN, MISSING_IS_UNKNOWN = 1, 2, 4, 16
MISSING_LEFT, CATEGORY_SPLIT = 1, 4
ALL_OUTPUTS = -1  # of a tree with vector leaves


class Link(IntEnum):
    IDENTITY = 0
    LOGISTIC = 1
    EXP = 2
    SOFTMAX = 3
    ISOLATION = 7
    CLIPPED = 8


class Predict(IntEnum):
    RESPONSE = 0
    RAW = 1
    ARGMAX_RAW = 2
    ARGMAX_PROBA = 3
    RAW_ABOVE = 4
    RAW_AT_LEAST = 5
    RESPONSE_ABOVE = 6
    RESPONSE_AT_LEAST = 7


class Proba(IntEnum):
    NONE = 0
    RESPONSE = 1
    BINARY = 2
    NORMALISED = 3


@dataclass
class Predictor:
    """The last step of a model: all of a spec that lies behind its features."""

    fields: dict[str, Any] = field(default_factory=dict)
    base: Handle | None = None  # a model that a C reader made, for the fields not given
    refusals: int = 0  # the values that its library raises on
    sparse_refusals: int = 0  # and further ones in a sparse matrix
    gaps_are_missing: bool = False  # it reads what a sparse matrix leaves out as missing, not as zero
    encoder: Any = None  # a transformer that the estimator runs by itself
    labels: NDArray[Any] | None = None
    outputs: tuple[int | None, ...] = (PREDICT, PROBA, RAW)
    keeps_axis: bool = False


def doubles(values: ArrayLike) -> bytes:
    return np.asarray(values, np.float64).tobytes()


def forest_fields(
    trees: Sequence[NDArray[Any]], outputs: ArrayLike, oblivious_depths: ArrayLike = 0
) -> dict[str, Any]:
    """`trees` has the nodes of each tree."""
    table = np.zeros(len(trees), TREE)
    table["n_nodes"] = sizes = np.array([len(nodes) for nodes in trees], np.int64)
    table["first_node"] = np.cumsum(sizes) - sizes
    table["output"], table["oblivious_depth"] = outputs, oblivious_depths
    return {"forest.trees": table.tobytes(), "forest.nodes": b"".join(nodes.data for nodes in trees)}


def vector_leaf_fields(trees: Sequence[NDArray[Any]], values: Sequence[NDArray[Any]]) -> dict[str, Any]:
    """`values` has a row for each leaf of each tree, in node order. Numbers the leaves in place."""
    count = 0
    for nodes, rows in zip(trees, values, strict=True):
        nodes["left"][nodes["feature"] < 0] = np.arange(count, count + len(rows))
        count += len(rows)
    return {"forest.leaf_rows": b"".join(map(doubles, values)), "forest.n_leaf_rows": count}


def classifier_fields(n_outputs: int, binary_rule: Predict = Predict.RAW_ABOVE) -> dict[str, Any]:
    """The usual way from margins to classes: a logistic for two, a softmax for more."""
    if n_outputs == 1:
        return {"link": Link.LOGISTIC, "predict": binary_rule, "proba": Proba.BINARY}
    return {"link": Link.SOFTMAX, "predict": Predict.ARGMAX_RAW, "proba": Proba.RESPONSE}


def scikit_name(estimator: Any) -> str | None:
    """The name of its class, if that is scikit-learn's own and no subclass."""
    return type(estimator).__name__ if type(estimator).__module__.startswith("sklearn.") else None
