"""What scikit-learn's transformers do to each column."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from volley.errors import UnsupportedError
from volley.models.convert import encoders, spec
from volley.models.convert.columns import BECOMES_FLOAT, HAS_WIDER, Frame, Kind, Program, Step, Term, is_gap
from volley.models.convert.spec import scikit_name

# For each column the kind of step, and its two numbers.
_Scaling = tuple[Kind, Any, Any]


def is_passthrough(transformer: Any) -> bool:
    return transformer is None or (isinstance(transformer, str) and transformer == "passthrough")


def transform(program: Program, transformer: Any, frame: Frame) -> Frame:
    if is_passthrough(transformer):
        return frame
    name = scikit_name(transformer)
    if name is None or name not in _TRANSFORMERS:
        raise UnsupportedError(f"the step {type(transformer).__name__} has no native form")
    apply, known = _TRANSFORMERS[name]
    if unknown := transformer.get_params(deep=False).keys() - known.split():
        raise UnsupportedError(
            f"its {name} has a setting that Volley does not know: {', '.join(sorted(unknown))}"
        )
    if getattr(transformer, "n_features_in_", len(frame.terms)) != len(frame.terms):
        raise UnsupportedError(f"its {name} was fitted on other columns than it is given")
    return apply(program, transformer, frame)


def _pipeline(program: Program, pipeline: Any, frame: Frame) -> Frame:
    for _, step in pipeline.steps:
        frame = transform(program, step, frame)
    return frame


def _function(program: Program, transformer: Any, frame: Frame) -> Frame:
    """This is how a fitted ColumnTransformer says "passthrough", and histogram boosting checks numbers."""
    from sklearn.utils import check_array

    function = transformer.func
    if getattr(function, "func", None) is check_array and function.keywords.get("dtype") == [np.float64]:
        block = program.block(flags=HAS_WIDER)
        return frame._replace(terms=[replace(term, block=block) for term in frame.terms])
    if function is not None or transformer.validate:
        raise UnsupportedError(f"a step calls the function {getattr(function, '__name__', function)}")
    return frame


def _column_transformer(program: Program, transformer: Any, frame: Frame) -> Frame:
    from sklearn import get_config

    if transformer.transformer_weights:
        raise UnsupportedError("its ColumnTransformer has transformer_weights")
    terms: list[Term] = []
    for name, step, _ in transformer.transformers_:
        chosen = [frame.terms[at] for at in transformer._transformer_to_input_indices[name]]
        if chosen and not (isinstance(step, str) and step == "drop"):
            terms += transform(program, step, Frame(chosen, frame.is_sparse)).terms

    container = getattr(transformer, "_sklearn_output_config", {}).get("transform")
    if (container or get_config()["transform_output"]) == "default":
        block = program.block(terms)  # one matrix has one type
        terms = [replace(term, block=block) for term in terms]
    return Frame(terms, bool(transformer.sparse_output_))


def _imputer(program: Program, imputer: Any, frame: Frame) -> Frame:
    is_object = imputer._fit_dtype.kind == "O"
    keeps_type = imputer.strategy in ("most_frequent", "constant")
    block = program.block(frame.terms, HAS_WIDER if is_object else 0 if keeps_type else BECOMES_FLOAT)

    marker = imputer.missing_values
    refusals = spec.REFUSE_INFINITE | (0 if is_gap(marker) else spec.REFUSE_MISSING)
    marker = np.nan if is_gap(marker) else marker
    kept = [
        at for at, value in enumerate(imputer.statistics_) if imputer.keep_empty_features or not is_gap(value)
    ]
    fills = imputer.statistics_[kept].astype(getattr(imputer, "_fill_dtype", imputer.statistics_.dtype))
    terms = []
    for at, fill in zip(kept, fills, strict=True):
        term = frame.terms[at]
        if term.code >= 0 and is_gap(marker):
            terms.append(replace(term, block=block))  # an indicator is never missing
        elif term.code >= 0 or (frame.is_sparse and fill == 0):
            raise UnsupportedError("an imputer changes the zeros or ones of a one-hot or sparse matrix")
        else:
            terms.append(term.then(Step(Kind.FILL, marker, fill, block, refusals)))
    if imputer.add_indicator:
        if is_object and len(imputer.indicator_.features_):
            raise UnsupportedError("an imputer adds indicators to text")
        step = Step(Kind.INDICATE, marker, 0, block, refusals)
        terms += [frame.terms[at].then(step) for at in imputer.indicator_.features_]
    return Frame(terms, frame.is_sparse)


def _scale(program: Program, frame: Frame, *scalings: _Scaling) -> Frame:
    block = program.block(frame.terms, BECOMES_FLOAT)
    terms = list(frame.terms)
    for kind, a, b in scalings:
        numbers = zip(
            *(np.broadcast_to(np.asarray(x, np.float64), len(terms)).tolist() for x in (a, b)), strict=True
        )
        terms = list(_scaled(program, terms, (Step(kind, x, y, block) for x, y in numbers)))
    return Frame(terms, frame.is_sparse)


def _scaled(program: Program, terms: Sequence[Term], steps: Iterable[Step]) -> Iterable[Term]:
    for term, step in zip(terms, steps, strict=True):
        if term.code < 0:
            yield term.then(step)
        elif program.is_always_wide(step.block):
            yield replace(term, block=step.block, on=step.scaled(term.on), off=step.scaled(term.off))
        else:
            raise UnsupportedError("a scaler follows a one-hot encoding that is not float64")


def _divide(frame: Frame, kind: Kind, centre: Any, scale: Any) -> _Scaling:
    if frame.is_sparse:
        return Kind.MULTIPLY_ADD, 1 / scale, 0
    return kind, centre, scale


@cache
def _standardising() -> Kind:
    """Newer versions round the mean and the scale to float32 along with the data."""
    from sklearn.preprocessing import StandardScaler

    sample = np.linspace(0.1, 0.9, 64).reshape(-1, 1)
    scaler, narrow = StandardScaler().fit(sample**2), sample.astype(np.float32)
    rounded = (narrow - scaler.mean_.astype(np.float32)) / scaler.scale_.astype(np.float32)
    return Kind.STANDARDISE if np.array_equal(scaler.transform(narrow), rounded) else Kind.SHIFT_DIVIDE


def _standard(program: Program, scaler: Any, frame: Frame) -> Frame:
    centre, scale = scaler.mean_ if scaler.with_mean else 0, scaler.scale_ if scaler.with_std else 1
    return _scale(program, frame, _divide(frame, _standardising(), centre, scale))


def _robust(program: Program, scaler: Any, frame: Frame) -> Frame:
    centre, scale = (
        scaler.center_ if scaler.with_centering else 0,
        scaler.scale_ if scaler.with_scaling else 1,
    )
    return _scale(program, frame, _divide(frame, Kind.SHIFT_DIVIDE, centre, scale))


def _max_abs(program: Program, scaler: Any, frame: Frame) -> Frame:
    clip = [(Kind.CLIP, -1, 1)] if getattr(scaler, "clip", False) else []
    return _scale(program, frame, _divide(frame, Kind.SHIFT_DIVIDE, 0, scaler.scale_), *clip)


def _min_max(program: Program, scaler: Any, frame: Frame) -> Frame:
    low, high = scaler.feature_range
    clip = [(Kind.CLIP, low, high)] if scaler.clip else []
    return _scale(program, frame, (Kind.MULTIPLY_ADD, scaler.scale_, scaler.min_), *clip)


# Each with the settings that it is known to have.
_TRANSFORMERS: dict[str, tuple[Callable[[Program, Any, Frame], Frame], str]] = {
    "Pipeline": (_pipeline, "steps memory verbose transform_input"),
    "ColumnTransformer": (
        _column_transformer,
        "transformers remainder sparse_threshold n_jobs transformer_weights verbose "
        "verbose_feature_names_out force_int_remainder_cols",
    ),
    "FunctionTransformer": (
        _function,
        "func inverse_func validate accept_sparse check_inverse feature_names_out kw_args inv_kw_args",
    ),
    "SimpleImputer": (_imputer, "missing_values strategy fill_value copy add_indicator keep_empty_features"),
    "StandardScaler": (_standard, "copy with_mean with_std"),
    "RobustScaler": (_robust, "with_centering with_scaling quantile_range copy unit_variance"),
    "MaxAbsScaler": (_max_abs, "copy clip"),
    "MinMaxScaler": (_min_max, "feature_range copy clip"),
    "OneHotEncoder": (
        encoders.one_hot,
        "categories drop sparse_output dtype handle_unknown min_frequency max_categories "
        "feature_name_combiner",
    ),
    "OrdinalEncoder": (
        encoders.ordinal,
        "categories dtype handle_unknown unknown_value encoded_missing_value min_frequency max_categories",
    ),
    "TargetEncoder": (encoders.target, "categories target_type smooth cv shuffle random_state"),
}
