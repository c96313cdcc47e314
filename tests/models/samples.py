"""Seeded data to train on, and comparisons with the library that trained on it."""

import contextlib
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import volley
from volley.errors import UnsupportedError

NAMES = ["age", "income", "debt", "visits", "tenure"]
BATCH_SIZES = (1, 7, 65, 600)
KERNELS = ("plain", "walk", "portable", "avx2", "avx512", "neon")


def numbers(seed=0, rows=300, gaps=0.0):
    """A frame of doubles, and a signal in it."""
    random = np.random.default_rng(seed)
    values = random.normal(size=(rows, len(NAMES))) * [1, 1000, 0.01, 3, 1] + [0, 5000, 0, 0, 0]
    values[:, 3] = values[:, 3].round()
    signal = values[:, 0] + np.sin(values[:, 1] / 700) + values[:, 2] * values[:, 3] * 30
    values[random.random(values.shape) < gaps] = np.nan
    return pd.DataFrame(values, columns=NAMES), signal + random.normal(size=rows) * 0.3


def customers(seed=0, rows=300, gaps=0.05):
    """Numbers, and also strings, integer codes and booleans."""
    frame, signal = numbers(seed, rows, gaps)
    random = np.random.default_rng(seed + 1)
    cities = np.array(["Oslo", "Århus", "Lima", "", "San José", "Rare", "Rarer"], object)
    city = random.choice(len(cities), rows, p=[0.3, 0.25, 0.2, 0.1, 0.11, 0.02, 0.02])
    frame["city"] = pd.Series(np.where(random.random(rows) < gaps, np.nan, cities[city]), dtype=object)
    frame["plan"] = random.choice([10, 20, 70, -5], rows)
    frame["member"] = random.random(rows) < 0.4
    return frame, signal + (city % 3) + (frame["plan"].to_numpy() == 20)


def classes(signal, count, labels=None):
    codes = np.searchsorted(np.quantile(signal, np.arange(1, count) / count), signal)
    return codes if labels is None else np.array(labels)[codes]


def threshold_rows(thresholds, seed=0, rows=600, extras=(0.0, -0.0)):
    """`thresholds` has some for each of NAMES. Rows hold them, their neighbours, and `extras`."""
    random = np.random.default_rng(seed)
    columns = {}
    for name, own in zip(NAMES, thresholds, strict=True):
        wide = np.asarray([value for value in own if abs(value) < 1e30] or [0.5], np.float64)
        narrow = wide.astype(np.float32)
        beside = [np.nextafter(x, x.dtype.type(side)) for x in (wide, narrow) for side in (-np.inf, np.inf)]
        values = random.choice(np.concatenate([wide, narrow, *beside]), rows)
        columns[name] = np.where(random.random(rows) < 0.1, random.choice(extras, rows), values)
    return pd.DataFrame(columns)


class OnEveryKernel:
    """A native model and its pickled twins, one on each kernel of this processor. They must all agree."""

    def __init__(self, model):
        self.models = [model]
        for kernel in KERNELS:
            with pytest.MonkeyPatch.context() as patch, contextlib.suppress(UnsupportedError):
                patch.setenv("VOLLEY_FORCE_KERNEL", kernel)
                self.models.append(pickle.loads(pickle.dumps(model)))
        assert len(self.models) > 3

    def __getattr__(self, method):
        def score(rows):
            first, *others = (getattr(model, method)(rows) for model in self.models)
            for other in others:
                assert other.tobytes() == first.tobytes() or other.tolist() == first.tolist()
            return first

        return score


def native(source):
    model = volley.load_model(source)
    assert model.native, model
    return OnEveryKernel(model)


def in_batches(score, rows, size):
    starts = range(0, min(len(rows), size * 4), size)
    return np.concatenate([score(rows[start : start + size]) for start in starts])


def assert_same(score, expected, rows, *, exact):
    """At every batch size, and from Arrow as from pandas."""
    expected = np.asarray(expected)
    table = pa.Table.from_pandas(rows, preserve_index=False)
    for found in (score(table), *(in_batches(score, rows, size) for size in BATCH_SIZES)):
        assert found.shape[1:] == expected.shape[1:]
        if exact:
            assert_array_equal(found, expected[: len(found)])
        else:
            rounding = 2e-6 if expected.dtype == np.float32 else 1e-9
            assert_allclose(found, expected[: len(found)], rtol=rounding, atol=rounding)


def assert_agrees(model, estimator, rows, *, raw=None, exact=True):
    """Labels are equal, the raw scores of trees are bit-identical, and the rest is within rounding."""
    is_classifier = len(getattr(estimator, "classes_", ())) > 0
    assert_same(model.predict, estimator.predict(rows), rows, exact=is_classifier)
    if hasattr(estimator, "predict_proba"):
        assert_same(model.predict_proba, estimator.predict_proba(rows), rows, exact=False)
    if raw is not None:
        assert_same(model.predict_raw, raw(rows), rows, exact=exact)
