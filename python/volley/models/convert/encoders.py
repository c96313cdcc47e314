"""scikit-learn's encoders. Each becomes a table from an input's categories to numbers."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volley.errors import UnsupportedError
from volley.models.convert import spec
from volley.models.convert.columns import Coding, Column, Frame, Kind, Program, Term, is_gap

_NO_INDICATOR = -1


def one_hot(program: Program, encoder: Any, frame: Frame) -> Frame:
    block = program.block_of_type(encoder.dtype)
    dropped = encoder._drop_idx_after_grouping
    terms = []
    for at, term in enumerate(frame.terms):
        codes, infrequent = _grouped(encoder, at)
        joins_infrequent = (
            encoder.handle_unknown in ("infrequent_if_exist", "warn") and infrequent is not None
        )
        unknown = codes[infrequent] if joins_infrequent else _NO_INDICATOR
        column = _encode(
            term, encoder.categories_[at], codes, None if encoder.handle_unknown == "error" else unknown
        )
        kept = (code for code in range(int(codes.max()) + 1) if dropped is None or code != dropped[at])
        terms += [Term(column, block, code) for code in kept]
    return Frame(terms, bool(encoder.sparse_output))


def ordinal(program: Program, encoder: Any, frame: Frame) -> Frame:
    block = program.block_of_type(encoder.dtype)
    unknown = None if encoder.handle_unknown == "error" else np.array(encoder.unknown_value, encoder.dtype)
    terms = []
    for at, term in enumerate(frame.terms):
        codes = _grouped(encoder, at)[0]
        if at in encoder._missing_indices:
            codes = np.append(codes[: encoder._missing_indices[at]], encoder.encoded_missing_value)
        terms.append(
            Term(_encode(term, encoder.categories_[at], codes.astype(encoder.dtype), unknown), block)
        )
    return Frame(terms)


def target(program: Program, encoder: Any, frame: Frame) -> Frame:
    block = program.block_of_type(np.float64)
    means = np.ravel(encoder.target_mean_)
    terms = []
    for place, numbers in enumerate(encoder.encodings_):
        at, label = divmod(place, len(means))
        terms.append(Term(_encode(frame.terms[at], encoder.categories_[at], numbers, means[label]), block))
    return Frame(terms)


def _grouped(encoder: Any, at: int) -> tuple[NDArray[Any], int | None]:
    """The code of each category once the infrequent ones share one, and the place of one of those."""
    mapping = encoder._default_to_infrequent_mappings[at] if encoder._infrequent_enabled else None
    if mapping is None:
        return np.arange(len(encoder.categories_[at])), None
    return mapping, int(encoder._infrequent_indices[at][0])


def _encode(term: Term, categories: NDArray[Any], numbers: NDArray[Any], unknown: Any) -> Column:
    """`numbers` has one for each category. With `unknown` None, other values are refused."""
    column = term.column
    if term.code >= 0 or any(step.kind != Kind.FILL for step in column.steps):
        raise UnsupportedError("an encoder follows a scaler, an indicator or a one-hot encoding")
    values = categories.tolist()
    gaps = [at for at, value in enumerate(values[-2:], max(len(values) - 2, 0)) if is_gap(value)]
    is_filled = any(is_gap(step.a) for step in column.steps)
    if len(gaps) > 1 or (gaps and is_filled):
        raise UnsupportedError("an encoder tells None from NaN, and Arrow has one missing value")
    place_of = dict(zip(values, range(len(values)), strict=True))

    def number_for(value: Any) -> Any:
        for step in column.steps:
            if is_gap(value) if is_gap(step.a) else value == step.a:
                value = step.b
        at = next(iter(gaps), None) if is_gap(value) else place_of.get(value)
        return unknown if at is None else numbers[at]

    if column.coding is not None:
        return Column(
            column.input, _recoded(column.coding, [number_for(x) for x in column.coding.table.tolist()])
        )

    # A marker such as "?" becomes a category, which stands for the value that fills it.
    markers = [step.a for step in column.steps if not is_gap(step.a) and number_for(step.a) is not None]
    known = np.delete(categories, gaps)
    table = np.delete(numbers, gaps).astype(np.float64)
    for marker in markers:
        if marker not in place_of:
            known = np.append(known.astype(object) if isinstance(marker, str) else known, marker)
            table = np.append(table, 0)
        table[known.tolist().index(marker)] = number_for(marker)
    if not len(known):
        raise UnsupportedError("an encoder saw only missing values in a column")
    missing = number_for(np.nan)
    flags = (spec.REFUSE_UNKNOWN if unknown is None else 0) | (
        spec.MISSING_IS_UNKNOWN if missing is None else 0
    )
    table = np.append(table, np.array([unknown, missing], np.float64))
    gap = values[gaps[0]] if gaps else np.nan
    return Column(column.input, Coding(known, table, flags, gap))


def _recoded(coding: Coding, numbers: list[Any]) -> Coding:
    """An encoder behind an encoder. None is a number that the second one refuses."""
    *known, unknown, missing = numbers
    flags = coding.flags | (spec.REFUSE_UNKNOWN if unknown is None else 0)
    if any(number is None for number in known) or (missing is None and not flags & spec.REFUSE_UNKNOWN):
        raise UnsupportedError("an encoder refuses some of what the encoder before it gives")
    flags |= spec.MISSING_IS_UNKNOWN if missing is None else 0
    return replace(coding, table=np.array(numbers, np.float64), flags=flags)
