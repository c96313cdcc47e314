"""Puts an estimator's steps together as one native model."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from volley._native import model as c
from volley.errors import UnsupportedError
from volley.models.categories import from_values
from volley.models.convert import boosters, catboost, linear, spec, transformers, trees
from volley.models.convert.columns import HAS_WIDER, Coding, Column, Frame, Kind, Program, Step, Term
from volley.models.convert.spec import Predictor, scikit_name
from volley.models.estimator import features_of, kind_of
from volley.models.features import Feature
from volley.models.native import NativeModel, Traits

_SCIKIT_LEARN = trees.CONVERTERS | linear.CONVERTERS
_OTHERS: dict[str, Callable[[Any], Predictor]] = {
    "xgboost": boosters.from_xgboost,
    "lightgbm": boosters.from_lightgbm,
    "catboost": catboost.from_catboost,
}
_SEARCHES = ("GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV")


class Assembled(NamedTuple):
    model: NativeModel
    terms: Sequence[Term]  # how each of the last step's features is made
    rounds_by_type: bool  # float32 inputs may reach the thresholds of trees as other numbers


def steps_of(estimator: Any) -> list[Any]:
    """Its transformers, then its predictor. A search stands for its best estimator."""
    name = scikit_name(estimator)
    if name == "Pipeline":
        *first, last = (step for _, step in estimator.steps)
        flat = [part for step in first for part in (steps_of(step) if scikit_name(step) == name else [step])]
        return [step for step in flat if not transformers.is_passthrough(step)] + steps_of(last)
    if name in _SEARCHES and hasattr(estimator, "best_estimator_"):
        return steps_of(estimator.best_estimator_)
    return steps_of(estimator.estimator) if name == "FrozenEstimator" else [estimator]


def predictor_of(estimator: Any) -> Predictor:
    if convert := _OTHERS.get(type(estimator).__module__.partition(".")[0]):
        return convert(estimator)
    if convert := _SCIKIT_LEARN.get(scikit_name(estimator) or ""):
        return convert(estimator)
    raise UnsupportedError(f"{type(estimator).__name__} has no native form")


def assemble(steps: Sequence[Any], predictor: Predictor, widened: Collection[str | int] = ()) -> Assembled:
    """`widened` are the names or places of the inputs that a signature makes 64 bits wide."""
    if any(map(scikit_name, steps)):
        version = sys.modules["sklearn"].__version__
        if not (1, 4) <= tuple(map(int, re.findall(r"\d+", version)[:2])) < (2, 0):
            raise UnsupportedError(f"Volley does not know scikit-learn {version}")
    features = features_of(steps[0])
    if features is None:
        raise UnsupportedError(f"its {type(steps[0]).__name__} does not say which features it takes")

    program = Program(len(features))
    wide = program.block(flags=HAS_WIDER)
    frame = Frame(
        [
            Term(Column(at), wide if at in widened or f.name in widened else at)
            for at, f in enumerate(features)
        ]
    )
    for step in (*steps[:-1], predictor.encoder):
        frame = transformers.transform(program, step, frame)
    terms, refusals = _as_predictor_reads(program, frame, predictor)

    if predictor.base is not None and len(steps) == 1:
        handle = predictor.base
    else:
        handle = _build(steps, features, program, terms, refusals, predictor)
    used = program.typed_inputs() | {term.column.input for term in terms}
    inputs = tuple(
        Feature(feature.name, "category" if is_coded else "number", feature.required and at in used)
        for at, (feature, (_, is_coded)) in enumerate(
            zip(features, c.describe(handle)["inputs"], strict=True)
        )
    )
    traits = Traits(inputs, predictor.labels, outputs=predictor.outputs, keeps_axis=predictor.keeps_axis)
    is_scaled = not widened and any(term.column.steps for term in terms)
    return Assembled(NativeModel(handle, traits), terms, is_scaled and "weights" not in predictor.fields)


def _as_predictor_reads(program: Program, frame: Frame, predictor: Predictor) -> tuple[list[Term], list[int]]:
    terms = list(frame.terms)
    refusals = [predictor.refusals | (predictor.sparse_refusals if frame.is_sparse else 0)] * len(terms)
    if predictor.base is not None:
        own_columns = c.columns(predictor.base)
        if len(own_columns) != len(terms):
            raise UnsupportedError("its last step was fitted on other columns than it is given")
        for at, (_, flags, unknown, missing, values) in enumerate(own_columns):
            refusals[at] = flags & (spec.REFUSE_MISSING | spec.REFUSE_INFINITE)
            if count := values[1]:
                column = terms[at].column
                if column.steps or column.coding:
                    raise UnsupportedError("its booster takes categories that a transformer makes")
                table = np.append(np.arange(count), [unknown, missing])
                coding = Coding(from_values(values), table, flags, is_boosters=True)
                terms[at] = replace(terms[at], column=Column(column.input, coding))

    if frame.is_sparse and predictor.gaps_are_missing:
        drop_zero = Step(Kind.FILL, 0, np.nan, program.block(), 0)
        terms = [term.then(drop_zero) if term.code < 0 else replace(term, off=np.nan) for term in terms]
    return terms, refusals


def _build(
    steps: Sequence[Any],
    features: Sequence[Feature],
    program: Program,
    terms: Sequence[Term],
    refusals: Sequence[int],
    predictor: Predictor,
) -> c.Handle:
    flags_of = {
        term.column: flags if term.code < 0 else 0 for term, flags in zip(terms, refusals, strict=True)
    }
    number_of = {column: number for number, column in enumerate(flags_of)}
    columns, transform = program.write(list(flags_of), list(flags_of.values()))

    kind = kind_of(steps[-1]) if predictor.base is None else c.describe(predictor.base)["kind"]
    fields = predictor.fields | {
        "kind": kind if len(steps) == 1 else f"Pipeline ending in {kind}",
        "transform": transform,
        "features": np.array(
            [(number_of[t.column], t.code, t.on, t.off) for t in terms], spec.FEATURE
        ).tobytes(),
    }
    names = tuple(feature.name for feature in features)
    return c.build(fields, names, columns, *([] if predictor.base is None else [predictor.base]))
