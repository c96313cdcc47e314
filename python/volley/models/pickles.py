"""Reads the formats that hold Python objects. Only a file's name or its MLmodel makes it one of these."""

from __future__ import annotations

import io
import os
import pickle
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from volley.errors import ModelError

_PICKLE_SWITCH = "MLFLOW_ALLOW_PICKLE_DESERIALIZATION"
_CODE_SWITCH = "MLFLOW_ALLOW_MODEL_CODE_EXECUTION"

# What the models that Volley converts are made of, beyond the types that skops trusts by itself.
_TRUSTED = frozenset(
    {
        "collections.OrderedDict",
        "collections.defaultdict",
        "lightgbm.basic.Booster",
        "lightgbm.sklearn.LGBMClassifier",
        "lightgbm.sklearn.LGBMRanker",
        "lightgbm.sklearn.LGBMRegressor",
        "numpy.dtype",
        "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
        "sklearn.tree._tree.Tree",
        "xgboost.core.Booster",
        "xgboost.sklearn.XGBClassifier",
        "xgboost.sklearn.XGBRFClassifier",
        "xgboost.sklearn.XGBRFRegressor",
        "xgboost.sklearn.XGBRanker",
        "xgboost.sklearn.XGBRegressor",
    }
)


def switched_off() -> tuple[str, ...]:
    """Those of MLflow's switches that now forbid pickles."""
    return tuple(
        name
        for name in (_PICKLE_SWITCH, _CODE_SWITCH)
        if os.environ.get(name, "1").lower() not in ("true", "1")
    )


def is_named_as(path: Path, suffixes: Collection[str]) -> bool:
    """joblib adds the suffix of its compression."""
    name = path.with_suffix("") if path.suffix in (".gz", ".bz2", ".xz", ".lzma", ".z", ".lz4") else path
    return name.suffix.lower() in suffixes


def read_pickle(path: Path) -> Any:
    """People call joblib's files .pkl too."""
    require_code()
    data = path.read_bytes()
    if data.startswith(pickle.PROTO) and b"joblib.numpy_pickle" not in data:
        return pickle.loads(data)
    import joblib

    return joblib.load(io.BytesIO(data))


def read_skops(path: Path, declared: Iterable[str] = ()) -> Any:
    """`declared` are types that the model itself asks to be trusted, which is as unsafe as a pickle."""
    import skops.io

    unknown = set(skops.io.get_untrusted_types(file=path))
    if beyond := unknown - _TRUSTED - set(declared):
        raise ModelError(
            f"it holds types that skops does not trust: {', '.join(sorted(beyond))}. "
            "If you trust them, load it with skops.io.load(..., trusted=[...]) and pass the object"
        )
    require_code(is_pickle=bool(unknown - _TRUSTED))
    return skops.io.load(path, trusted=sorted(unknown))


def require_code(*, is_pickle: bool = True) -> None:
    if off := [name for name in switched_off() if is_pickle or name == _CODE_SWITCH]:
        raise ModelError(f"it could run code that it holds, and {off[0]} forbids that")
