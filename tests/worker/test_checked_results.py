"""A result that fits its declared type converts; one that would be lost is an error."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.worker.support import ARRAYS, PANDAS_GROUPS, ROWS, SERIES, STRING, grouped, scalar
from volley.errors import FunctionError

ONE_ROW = pa.array([0])
CENTS = pa.decimal128(5, 2)
NTZ = pa.timestamp("us")
PAIR = pa.struct([("a", pa.int32()), ("b", STRING)])
NUMBERS = pa.large_list(pa.float32())
NOON = dt.datetime(2024, 1, 2, 12)

FITS = [
    (2.0, pa.int8(), 2),
    (Decimal("2.00"), pa.int64(), 2),
    ("-12", pa.int16(), -12),
    (np.uint64(2**63 - 1), pa.int64(), 2**63 - 1),
    (np.float16(0.5), pa.float64(), 0.5),
    (2**70, pa.float64(), 2.0**70),
    (Decimal("0.1"), pa.float64(), 0.1),
    (0.1, pa.float32(), float(np.float32(0.1))),
    (1, pa.bool_(), True),
    ("False", pa.bool_(), False),
    (2.345, CENTS, Decimal("2.35")),
    (-7, CENTS, Decimal("-7.00")),
    (12, STRING, "12"),
    (b"caf\xc3\xa9", STRING, "café"),
    (bytearray(b"a"), pa.large_binary(), b"a"),
    (NOON, pa.date32(), NOON.date()),
    ("2024-01-02", pa.date32(), NOON.date()),
    (NOON.date(), NTZ, NOON.replace(hour=0)),
    (np.datetime64("2024-01-02T12"), NTZ, NOON),
    (np.timedelta64(2, "D"), pa.duration("us"), dt.timedelta(2)),
    (pd.NA, pa.int32(), None),
    (pd.NaT, NTZ, None),
    (range(2), NUMBERS, [0, 1]),
    (np.arange(6.0)[::-3], NUMBERS, [5, 2]),
    (np.arange(2, dtype=">i4"), NUMBERS, [0, 1]),
    (np.ma.masked_equal([1, 2], 2), NUMBERS, [1, None]),
    (np.eye(2), pa.large_list(NUMBERS), [[1, 0], [0, 1]]),
    (np.array(["a", "bc"]), pa.large_list(STRING), ["a", "bc"]),
    ({np.int64(1): np.float32(2)}, pa.map_(pa.int8(), pa.int8()), [(1, 2)]),
    ([1, "x"], PAIR, {"a": 1, "b": "x"}),
]

MISFITS = [
    (128, pa.int8()),
    (2**63, pa.int64()),
    (np.uint64(2**63), pa.int64()),
    (float("inf"), pa.int64()),
    (Decimal("1.5"), pa.int32()),
    ("1.5", pa.int32()),
    ("1e999999999", pa.int64()),
    (Decimal(2**63), pa.int64()),
    (2**53 + 1, pa.float64()),
    (10**400, pa.float64()),
    (Decimal("1e400"), pa.float64()),
    (2**24 + 1, pa.float32()),
    (1e39, pa.float32()),
    (1j, pa.float64()),
    (2, pa.bool_()),
    (0.7, pa.bool_()),
    (999.995, CENTS),
    ("1\0", CENTS),
    (b"\xff", STRING),
    (1, pa.large_binary()),
    (1.5, NTZ),
    ("soon", pa.date32()),
    (pd.Timestamp(1), NTZ),
    (NOON, pa.int64()),
    (NOON, pa.duration("us")),
    (1, pa.null()),
    ("abc", pa.large_list(STRING)),
    (1, NUMBERS),
    ([1, "word"], NUMBERS),
    ([None], pa.large_list(pa.field("item", pa.int8(), nullable=False))),
    ({None: 1}, pa.map_(STRING, pa.int8())),
    ((1,), PAIR),
    (1, PAIR),
]


def from_a_row(value, kind):
    return scalar(ROWS, lambda _: value, kind, ONE_ROW)


def from_a_series(value, kind):
    cells = np.empty(1, object)
    cells[0] = value
    return scalar(SERIES, lambda _: pd.Series(cells, dtype=object), kind, ONE_ROW)


@pytest.mark.parametrize("source", [from_a_row, from_a_series])
def test_values_that_fit(source):
    for value, kind, expected in FITS:
        assert source(value, kind).to_pylist() == [expected], value


@pytest.mark.parametrize("source", [from_a_row, from_a_series])
def test_values_that_would_be_lost(source):
    for value, kind in [*MISFITS, ("\ud800", STRING), (dt.timedelta.max, pa.duration("us"))]:
        with pytest.raises(FunctionError, match=r"UDF 'f' returned .*, which does not fit its declared type"):
            source(value, kind)
            pytest.fail(f"{value!r} passed as {kind}")


def test_whole_arrays_are_checked_as_single_values_are():
    for value, kind in MISFITS:
        if isinstance(value, float | np.uint64) or (isinstance(value, int) and 1 < value < 2**63):
            values = np.array([value])
            for eval_type, array in ((SERIES, values), (ARRAYS, pa.array(values))):
                with pytest.raises(FunctionError, match="does not fit"):
                    scalar(eval_type, lambda _, array=array: array, kind, ONE_ROW)
                    pytest.fail(f"{value!r} passed as {kind}")


@pytest.mark.parametrize(
    ("array", "kind", "expected"),
    [
        (pa.array(["a"]).dictionary_encode(), STRING, "a"),
        (pa.chunked_array([[], ["a"]], pa.string_view()), STRING, "a"),
        (pa.array([[1, 2]], pa.list_(pa.int8(), 2)), NUMBERS, [1, 2]),
        (pa.array([{"b": "x", "a": 1}]), PAIR, {"a": 1, "b": "x"}),
        (pa.array([NOON], pa.timestamp("ns")), NTZ, NOON),
        (pa.nulls(1), PAIR, None),
    ],
)
def test_other_arrow_layouts(array, kind, expected):
    assert scalar(ARRAYS, lambda _: array, kind, ONE_ROW).to_pylist() == [expected]


def test_an_arrow_struct_with_other_names_is_not_read_as_nulls():
    with pytest.raises(FunctionError, match=r"returned a struct of \['x'\] where \['a', 'b'\] were declared"):
        scalar(ARRAYS, lambda _: pa.array([{"x": 1}]), PAIR, ONE_ROW)


def test_a_matrix_is_a_column_of_arrays():
    assert scalar(SERIES, lambda _: np.eye(2), NUMBERS, pa.array([0, 0])).to_pylist() == [[1, 0], [0, 1]]


def test_a_value_that_contains_itself_is_an_error():
    def endless_list(_):
        items = []
        items.append(items)
        return items

    def endless_array(_):
        cell = np.empty((), object)
        cell[()] = cell
        return cell

    for body in (endless_list, endless_array):
        with pytest.raises(FunctionError, match="UDF 'f'"):
            scalar(ROWS, body, STRING, ONE_ROW)


def test_groups_may_differ_in_dtypes_and_column_order():
    def body(frame):
        return [
            pd.DataFrame({"a": [1], "b": ["x"]}),
            pd.DataFrame({"b": pd.array(["y"] * 500, "string[pyarrow]"), "a": 2.0}),
            pd.DataFrame({"b": [None], "a": [np.nan]}),
        ][frame.k[0]]

    result = grouped("grouped_map", PANDAS_GROUPS, body, PAIR, pa.record_batch({"k": [0, 1, 2]}), range(4))
    assert result.to_pydict() == {"a": [1, *[2] * 500, None], "b": ["x", *["y"] * 500, None]}


def test_a_null_in_a_column_declared_not_null():
    declared = pa.struct([pa.field("n", pa.int64(), nullable=False)])
    batch = pa.record_batch({"k": [3]})
    with pytest.raises(FunctionError) as failure:
        grouped("grouped_map", PANDAS_GROUPS, lambda _: pd.DataFrame({"n": [None]}), declared, batch, [0, 1])
    assert str(failure.value) == (
        "UDF 'f' returned None, which does not fit column 'n' of type bigint not null, on the group (k=3)"
    )
