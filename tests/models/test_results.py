"""Scores as Arrow columns of a declared type. Both paths must give the same column, or the same refusal."""

import numpy as np
import pyarrow as pa
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import volley
from tests.models.samples import classes, numbers
from volley.errors import DataError

FRAME, SIGNAL = numbers(rows=40)
BATCH = pa.record_batch(FRAME)


class OwnClassifier(DecisionTreeClassifier):
    pass


class OwnRegressor(DecisionTreeRegressor):
    pass


@pytest.fixture(params=[True, False], ids=["native", "fallback"])
def fit(request):
    def fit(target, is_classifier=True):
        kinds = (
            (DecisionTreeRegressor, DecisionTreeClassifier)
            if request.param
            else (OwnRegressor, OwnClassifier)
        )
        estimator = kinds[is_classifier](max_depth=2 if is_classifier else None).fit(FRAME, target)
        model = volley.load_model(estimator)
        assert model.native == request.param
        return model, estimator

    return fit


def column_of(model, output="predict", type_=None, batch=BATCH):
    scorer = model.bind(batch.schema, output, type_)
    column = scorer.score(batch)
    column.validate(full=True)
    assert column.type == scorer.type == (type_ or column.type)
    return column


@pytest.mark.parametrize(
    ("labels", "type_"),
    [
        (["no", "sí"], pa.large_string()),
        ([-4, 9], pa.int64()),
        ([False, True], pa.bool_()),
        ([1.0, 3.0], pa.float64()),
    ],
)
def test_labels_keep_their_type(fit, labels, type_):
    model, estimator = fit(classes(SIGNAL, 2, labels))
    assert column_of(model).equals(pa.array(estimator.predict(FRAME).tolist(), type_))


@pytest.mark.parametrize("type_", [pa.int8(), pa.float32(), pa.string(), pa.bool_()])
def test_labels_convert_when_nothing_is_lost(fit, type_):
    model, estimator = fit(classes(SIGNAL, 2))
    assert column_of(model, type_=type_).equals(pa.array(estimator.predict(FRAME)).cast(type_))


def test_probabilities_as_an_array_a_struct_or_the_positive_class(fit):
    model, estimator = fit(classes(SIGNAL, 2, ["no", "yes"]))
    expected = estimator.predict_proba(FRAME)
    assert column_of(model, "proba").to_pylist() == expected.tolist()
    assert column_of(model, "proba", pa.list_(pa.float32())).to_pylist() == expected.astype("f4").tolist()
    assert column_of(model, "proba", pa.float64()).to_pylist() == expected[:, 1].tolist()
    for names, places in ((["yes", "no"], [1, 0]), (["p0", "p1"], [0, 1]), (["yes"], [1])):
        fields = column_of(model, "proba", pa.struct(dict.fromkeys(names, pa.float64()))).flatten()
        assert np.array_equal(np.column_stack(fields), expected[:, places])


def test_several_targets_are_an_array(fit):
    model, estimator = fit(np.column_stack([SIGNAL, -SIGNAL]), False)
    assert column_of(model).to_pylist() == estimator.predict(FRAME).tolist()


def test_whole_scores_fit_integers(fit):
    model, _ = fit(np.round(SIGNAL * 10), False)
    assert column_of(model, type_=pa.int16()).to_pylist() == np.round(SIGNAL * 10).tolist()


@pytest.mark.parametrize(
    ("target", "is_classifier", "output", "type_", "message"),
    [
        (np.full(40, 0.75), False, "predict", pa.int32(), r"0\.75"),
        (np.full(40, 5e9), False, "predict", pa.int32(), "5000000000"),
        (np.full(40, 1e100), False, "predict", pa.float32(), "not fit"),
        (np.full(40, 2.0), False, "predict", pa.bool_(), "not fit"),
        (classes(SIGNAL, 2, ["no", "yes"]), True, "predict", pa.float64(), "do not fit"),
        (classes(SIGNAL, 3), True, "proba", pa.float64(), "3 values for each row"),
        (classes(SIGNAL, 3), True, "proba", pa.struct({"a": pa.float64()}), "has the fields"),
    ],
)
def test_a_type_that_would_lose_the_value_is_an_error(fit, target, is_classifier, output, type_, message):
    with pytest.raises(DataError, match=message):
        column_of(fit(target, is_classifier)[0], output, type_)


def test_a_sliced_struct_with_a_null_row(fit):
    model, estimator = fit(SIGNAL, False)
    is_null = np.arange(40) == 20
    struct = pa.StructArray.from_arrays(BATCH.columns[::-1], BATCH.schema.names[::-1], mask=pa.array(is_null))
    expected = estimator.predict(FRAME.mask(np.broadcast_to(is_null[:, None], FRAME.shape)))
    assert column_of(model, batch=pa.record_batch([struct], ["s"])[11:]).to_pylist() == expected[11:].tolist()
    assert len(column_of(model, batch=BATCH[:0])) == 0
