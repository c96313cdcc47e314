"""Random values of random types come back from a pass-through function unchanged."""

import datetime as dt
import gc
import random
import tracemalloc
from decimal import Decimal
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest

from tests.worker.support import ARRAYS, ARROW_GROUPS, PANDAS_GROUPS, ROWS, SERIES, STRING, grouped, scalar

INSTANT = pa.timestamp("us", "UTC")
ATOMS = {
    pa.bool_(): lambda r: r.random() < 0.5,
    pa.int8(): lambda r: r.randrange(-128, 128),
    pa.int32(): lambda r: r.randrange(-(2**31), 2**31),
    pa.int64(): lambda r: r.randrange(-(2**63), 2**63) >> r.choice([0, 40]),
    pa.float32(): lambda r: r.uniform(-1, 1),
    pa.float64(): lambda r: r.choice([r.uniform(-1e300, 1e300), float("inf")]),
    STRING: lambda r: "".join(r.choices("ab\0é🏐", k=r.randrange(4))),
    pa.large_binary(): lambda r: r.randbytes(r.randrange(4)),
    pa.decimal128(38, 7): lambda r: Decimal(f"{r.randrange(-(10**38) + 1, 10**38) >> r.choice([0, 99])}E-7"),
    pa.date32(): lambda r: dt.date.fromordinal(r.randrange(1, 3_652_059)),
    INSTANT: lambda r: r.randrange(-(2**55), 2**55) >> r.choice([0, 5]),
    pa.timestamp("us"): lambda r: r.randrange(-(2**50), 2**50),
    pa.duration("us"): lambda r: r.randrange(-(2**62), 2**62) >> r.choice([0, 20]),
    pa.null(): lambda r: None,
}


def random_type(r, depth):
    kind = r.randrange(5) if depth else None
    if kind == 0:
        return pa.large_list(random_type(r, depth - 1))
    if kind == 1:
        return pa.map_(r.choice([STRING, pa.int32(), pa.date32()]), random_type(r, depth - 1))
    if kind == 2:
        return pa.struct([(name, random_type(r, depth - 1)) for name in "xyz"[: r.randrange(1, 4)]])
    return r.choice(list(ATOMS))


def random_value(r, kind, nulls):
    if r.random() < nulls:
        return None
    if pa.types.is_map(kind):
        keys = sorted({ATOMS[kind.key_type](r) for _ in range(r.randrange(3))})
        return [(key, random_value(r, kind.item_type, nulls)) for key in keys]
    if pa.types.is_large_list(kind):
        return [random_value(r, kind.value_type, nulls) for _ in range(r.randrange(4))]
    if pa.types.is_struct(kind):
        return {field.name: random_value(r, field.type, nulls) for field in kind}
    return ATOMS[kind](r)


def random_array(r, length):
    kind, nulls, offset = random_type(r, 3), r.choice([0, 0.2]), r.randrange(11)
    return pa.array([random_value(r, kind, nulls) for _ in range(offset + length)], kind)[offset:]


@pytest.mark.parametrize("eval_type", [ROWS, SERIES, ARRAYS])
def test_scalar_functions(eval_type):
    r = random.Random(eval_type)
    for _ in range(250):
        array = random_array(r, r.randrange(1, 30))
        if eval_type == SERIES and pa.types.is_struct(array.type):  # a frame has no null rows
            array = pa.StructArray.from_arrays(array.flatten(), fields=list(array.type))
        assert scalar(eval_type, lambda x: x, array.type, array, time_zone="+05:30").equals(array), array.type


@pytest.mark.parametrize("eval_type", [PANDAS_GROUPS, ARROW_GROUPS])
@pytest.mark.parametrize(("rows", "groups"), [(9, 3), (100, 40), (500, 1)])
def test_grouped_functions(eval_type, rows, groups):
    r = random.Random(rows)
    for _ in range(20):
        batch = pa.record_batch({name: random_array(r, rows) for name in "abc"})
        starts = [0, *sorted(r.sample(range(1, rows), groups - 1)), rows]
        result = grouped("grouped_map", eval_type, lambda key, x: x, pa.struct(batch.schema), batch, starts)
        assert result.equals(batch), batch.schema


@pytest.mark.parametrize("zone", ["America/New_York", "Australia/Lord_Howe", "Pacific/Apia"])
def test_wall_clocks_agree_with_zoneinfo(zone):
    seconds = [*range(1_293_840_000, 1_325_500_000, 1799), *range(-(10**10), 10**10, 10**7)]
    instants = pa.array([second * 10**6 for second in seconds], INSTANT)
    walls = [dt.datetime.fromtimestamp(second, ZoneInfo(zone)).replace(tzinfo=None) for second in seconds]
    for eval_type in (ROWS, SERIES):
        assert (
            scalar(eval_type, lambda t: t, pa.timestamp("us"), instants, time_zone=zone).to_pylist() == walls
        )
    assert scalar(ROWS, lambda t: t, INSTANT, instants, time_zone=zone).equals(instants)


def test_conversions_keep_no_objects():
    r = random.Random(0)
    arrays = [random_array(r, 300) for _ in range(40)]

    def convert_all():
        for array in arrays:
            scalar(ROWS, lambda x: x, array.type, array)
            scalar(SERIES, lambda x: x, array.type, array)

    convert_all()
    tracemalloc.start()
    try:
        convert_all()
        gc.collect()
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert kept < 100_000


def test_one_accent_is_seen_anywhere_in_a_string():
    texts = ["x" * before + "é" + "x" * after for before in range(20) for after in range(20)]
    lengths = scalar(ROWS, len, pa.int64(), pa.array(texts, pa.large_string()))
    assert lengths.to_pylist() == list(map(len, texts))
