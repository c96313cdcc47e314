"""Compares a converted model with its estimator, on rows made from its own thresholds and categories."""

from __future__ import annotations

import warnings
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volley._native import model as c
from volley.errors import DataError
from volley.models.convert import spec
from volley.models.convert.assembly import Assembled
from volley.models.convert.columns import Coding, Kind
from volley.models.estimator import EstimatorModel
from volley.models.features import names_of
from volley.models.libraries import method_for
from volley.models.model import OUTPUTS, Output

_ROWS = 48
_ODD_ROWS = 8  # of each kind: with missing numbers, with missing categories, with unseen categories
_NODES_FOR_A_FEATURE = 200  # that are sampled

_Columns = list[NDArray[Any]]


def difference(assembled: Assembled, estimator: Any) -> str | None:
    """Says how the two differ, if they do."""
    library = EstimatorModel(estimator, "it is being checked")
    outputs = [output for output in OUTPUTS if method_for(estimator, output)]
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            for dtype in (np.float64, np.float32) if assembled.rounds_by_type else (np.float64,):
                rows = _rows(assembled, dtype)
                for output in outputs:
                    if not _agrees(assembled, library.score(rows, output), rows, output):
                        return f"its {output} output differs on rows made from its own thresholds"
    except Exception as error:
        return f"scoring rows made from its own thresholds raised {type(error).__name__}: {error}"
    return None


def _agrees(assembled: Assembled, expected: NDArray[Any], rows: Any, output: Output) -> bool:
    found = assembled.model.score(rows, output)
    if expected.shape != found.shape:
        return False
    if output == "predict" and assembled.model.traits.labels is not None:
        is_same = (expected == found).reshape(len(rows), -1).all(axis=1)
        return bool(np.all(is_same | _is_tie(assembled, rows)))
    slack = 1e-6 * np.abs(expected[np.isfinite(expected)]).max(initial=0)
    return bool(np.allclose(expected, found, rtol=1e-6, atol=slack, equal_nan=True))


def _is_tie(assembled: Assembled, rows: Any) -> Any:
    """A library's threads may add a forest's votes in another order."""
    if not assembled.model.gives("proba"):
        return False
    ranked = np.sort(assembled.model.predict_proba(rows), axis=1)
    return ranked.shape[1] > 1 and ranked[:, -1] - ranked[:, -2] < 1e-12


def _rows(assembled: Assembled, dtype: type[np.floating[Any]]) -> Any:
    random = np.random.default_rng(0)
    codings = {term.column.input: term.column.coding for term in assembled.terms if term.column.coding}
    numbers = {at: values.astype(dtype) for at, values in _numbers(assembled, random).items()}
    plain = [
        random.choice(codings[at].categories, _ROWS)
        if at in codings
        else numbers.get(at, np.zeros(_ROWS, dtype))
        for at in range(len(assembled.model.features))
    ]

    def with_odd(values: dict[int, Any]) -> _Columns:
        columns = [column[:_ODD_ROWS] for column in plain]
        for at, value in values.items():
            is_number = columns[at].dtype.kind in "fiu" and value is not None
            known = columns[at] if is_number else columns[at].astype(object)
            columns[at] = np.where(random.random(_ODD_ROWS) < 0.4, value, known)
        return columns

    parts = [plain]
    for odd in (
        {at: np.nan for at in numbers if at not in codings},
        {at: coding.gap for at, coding in codings.items()},
        {at: _unseen(coding.categories) for at, coding in codings.items() if coding.categories.dtype != bool},
    ):
        try:
            if odd:
                assembled.model.predict(_table(assembled, columns := with_odd(odd), codings))
                parts.append(columns)
        except DataError:
            continue  # the library refuses these too, which leaves nothing to compare
    return _table(assembled, [np.concatenate(pieces) for pieces in zip(*parts, strict=True)], codings)


def _unseen(categories: NDArray[Any]) -> Any:
    last = max(categories.tolist())
    return last + "?" if isinstance(last, str) else last if isinstance(last, bool) else last + 1


def _numbers(assembled: Assembled, random: np.random.Generator) -> dict[int, NDArray[Any]]:
    """For each input that is read as a number, values on and beside the thresholds that it meets."""
    pools = defaultdict(list)
    for term, near in zip(assembled.terms, _near_splits(assembled, random), strict=True):
        if term.column.coding:
            continue
        values = near
        for step in reversed(term.column.steps):
            values = (
                np.where(random.random(_ROWS) < 0.1, step.a, values)
                if _has_marker(step)
                else step.unscaled(values)
            )
        pools[term.column.input].append(np.where(np.isfinite(values), values, 0))
    return {
        at: pool[0] if len(pool) == 1 else random.choice(np.concatenate(pool), _ROWS)
        for at, pool in pools.items()
    }


def _near_splits(assembled: Assembled, random: np.random.Generator) -> NDArray[Any]:
    """A row of values for each of the last step's features."""
    count = len(assembled.terms)
    nodes = np.frombuffer(c.nodes(assembled.model.handle), spec.NODE)
    nodes = nodes[:: len(nodes) // (_NODES_FOR_A_FEATURE * count) | 1]
    places = np.flatnonzero((nodes["feature"] >= 0) & (np.abs(nodes["value"]) < 1e30))
    places = places[np.argsort(nodes["feature"][places])]
    starts = np.searchsorted(nodes["feature"][places], np.arange(count + 1))
    is_split = starts[1:] > starts[:-1]
    picks = random.integers(starts[:-1][is_split, None], starts[1:][is_split, None], (is_split.sum(), _ROWS))
    splits = nodes[places[picks]]
    codes = random.integers(0, 12, splits.shape)
    values = random.normal(size=(count, _ROWS))
    values[is_split] = np.where(
        splits["flags"] & spec.CATEGORY_SPLIT, codes, _beside(splits["value"], random)
    )
    return values


def _has_marker(step: Any) -> bool:
    return step.kind in (Kind.FILL, Kind.INDICATE) and not np.isnan(step.a)


def _beside(thresholds: NDArray[Any], random: np.random.Generator) -> NDArray[Any]:
    """Each threshold, or a neighbour of it in float64 or in float32."""
    narrow = thresholds.astype(np.float32)
    choices = [thresholds, narrow]
    choices += [
        np.nextafter(x, x.dtype.type(side)) for x in (thresholds, narrow) for side in (-np.inf, np.inf)
    ]
    return np.asarray(np.choose(random.integers(0, len(choices), thresholds.shape), choices))


def _table(assembled: Assembled, columns: _Columns, codings: dict[int, Coding]) -> Any:
    names = names_of(assembled.model.features)
    if names is None and not codings:
        return np.column_stack(columns)
    import pandas as pd

    def series(at: int) -> Any:
        if at not in codings:
            return columns[at]
        if not codings[at].is_boosters:
            return pd.Series(columns[at], dtype=columns[at].dtype)
        known = pd.Index(codings[at].categories)
        return pd.Categorical.from_codes(known.get_indexer(columns[at]), known)

    return pd.DataFrame({name: series(at) for at, name in enumerate(names or range(len(columns)))})
