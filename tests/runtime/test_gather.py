"""Gathering groups, against pyarrow's stable sort."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from volley.runtime import Runtime

KEYS = {
    "long": pa.array([3, -1, 2**62, 0, None]),
    "whole": pa.array(range(-500, 500), pa.int32()),
    "text": pa.array(["", "a", "\0a", "abcdefgh", "abcdefghi", "é", None], pa.large_string()),
    "flag": pa.array([True, False, None]),
    "decimal": pa.array([Decimal("-1.5"), Decimal("0"), Decimal("1e20"), None], pa.decimal128(30, 2)),
}


def gathered(table, keys, memory_limit, folder):
    runtime = Runtime(0, 1, memory_limit, folder)
    with runtime.query(batch_rows=100, time_zone="UTC", conf={}) as query:
        batches = list(query.read(query.gather(table.to_reader(333), keys)))
    runtime.close()
    return pa.Table.from_batches(batches, table.schema)


@pytest.mark.parametrize("memory_limit", [1 << 30, 100_000], ids=["in memory", "merged"])
@pytest.mark.parametrize("names", [*([name] for name in KEYS), ["flag", "text", "long"]], ids="+".join)
@pytest.mark.parametrize("rows", [0, 1, 3_330])
def test_rows_come_in_a_stable_sort(names, rows, memory_limit, tmp_path):
    random = np.random.default_rng(rows)
    columns = {name: KEYS[name].take(random.integers(len(KEYS[name]), size=rows)) for name in names}
    table = pa.table(columns | {"place": pa.array([[row] for row in range(rows)], pa.large_list(pa.int64()))})
    expected = table.sort_by([(name, "ascending", "at_start") for name in names])
    assert gathered(table, range(len(names)), memory_limit, tmp_path).equals(expected)


def test_both_zeros_are_one_key_and_so_is_every_nan(tmp_path):
    keys = np.array([np.nan, 0.0, np.inf, -np.nan, -0.0, 0.0])
    table = pa.table({"key": keys, "place": range(6)})
    assert gathered(table, [0], 1 << 20, tmp_path)["place"].to_pylist() == [1, 4, 5, 2, 0, 3]
