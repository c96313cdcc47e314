import itertools
import re
import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.files.support import load, source
from volley.errors import DataError, PathError, UnsupportedError
from volley.files import parquet_file
from volley.files.hints import Comparison

NAN = float("nan")


def put(path, row_group_size=None, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, row_group_size=row_group_size)
    return path


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (pa.array([255, None], pa.uint8()), pa.int16()),
        (pa.array([2**32 - 1], pa.uint32()), pa.int64()),
        (pa.array([2**64 - 1], pa.uint64()), pa.decimal128(20, 0)),
        (pa.array(["a", None, "a"]).dictionary_encode(), pa.large_string()),
        (pa.array(["a"], pa.string_view()), pa.large_string()),
        (pa.array([b"ab"], pa.binary(2)), pa.large_binary()),
        (pa.array([Decimal("1.5")], pa.decimal32(5, 1)), pa.decimal128(5, 1)),
        (pa.array([datetime(2020, 1, 1)], pa.timestamp("ns")), pa.timestamp("us")),
        (pa.array([0], pa.timestamp("ms", "Asia/Tokyo")), pa.timestamp("us", "UTC")),
        (pa.array([[1.0, 2.0]], pa.list_(pa.float32(), 2)), pa.large_list(pa.float32())),
        (pa.array([{"s": ["x"]}, None]), pa.struct([("s", pa.large_list(pa.large_string()))])),
        (pa.array([[("k", 1)]], pa.map_(pa.string(), pa.uint8())), pa.map_(pa.large_string(), pa.int16())),
    ],
    ids=str,
)
def test_types_arrive_in_the_sessions_layout(tmp_path, array, expected):
    table = load(put(tmp_path / "a.parquet", x=array))
    assert table.schema.types == [expected]
    assert table["x"].to_pylist() == array.to_pylist()


def test_int96_is_an_instant_at_any_depth(tmp_path):
    moment = datetime(1500, 1, 1, tzinfo=UTC)
    table = pa.table({"n": [1], "t": [moment], "s": [{"a": 1, "t": [moment]}]})
    pq.write_table(table, tmp_path / "a", use_deprecated_int96_timestamps=True, store_schema=False)
    assert load(tmp_path).to_pylist() == table.to_pylist()


def test_nanoseconds_are_never_dropped(tmp_path):
    with pytest.raises(DataError, match=r"a\.parquet.*would lose data"):
        load(put(tmp_path / "a.parquet", t=pa.array([1], pa.timestamp("ns"))))


def test_a_type_that_spark_lacks_can_be_left_out(tmp_path):
    path = put(tmp_path / "a", t=pa.array([1], pa.time64("us")), n=[1])
    with pytest.raises(UnsupportedError, match="column t has the type time64"):
        load(path)
    assert load(path, schema=pa.schema({"N": pa.int64()})).to_pylist() == [{"N": 1}]


def test_columns_come_as_asked(tmp_path):
    opened = source(put(tmp_path / "k=1/a b", a=[{"b": 1}], **{"a.b": [2]}).parent.parent)
    table = pa.table(opened.scan([1, 2, 0, 1], [], file_name=True))
    expected = [2, 1, {"b": 1}, 2, f"file://{tmp_path}/k=1/a%20b"]
    assert [column[0].as_py() for column in table.columns] == expected
    assert pa.table(opened.scan([], [])).num_rows == opened.row_count() == 1


def test_rows_keep_their_order_over_large_and_small_files(tmp_path):
    cuts = np.cumsum([0, 5, 400_000, 0, 7, 300_000, *[3] * 50])
    for number in range(len(cuts) - 1):
        put(tmp_path / f"{number:02}", 150_000, n=np.arange(cuts[number], cuts[number + 1]))
    assert np.array_equal(load(tmp_path)["n"], np.arange(cuts[-1]))


def test_a_dictionary_of_long_strings_comes_in_small_batches(tmp_path):
    words = pa.DictionaryArray.from_arrays(np.zeros(2000, np.int32), ["x" * 100_000])
    pq.write_table(pa.table({"s": words}), tmp_path / "a", store_schema=False)
    sizes = [batch.nbytes for batch in source(tmp_path).scan([0], [])]
    assert sum(sizes) > 200e6 and max(sizes) < 20e6


@pytest.mark.parametrize("store_schema", [True, False])
@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()], ids=str)
def test_repetitive_strings_survive_nulls_and_a_change_of_encoding(tmp_path, monkeypatch, kind, store_schema):
    expand, expanded = parquet_file._strings, []
    monkeypatch.setattr(
        parquet_file, "_strings", lambda column: expanded.append(len(column)) or expand(column)
    )
    words = np.array(["", None, "é", "sixteen bytes...", "seventeen bytes..", "x" * 300], object)
    repeated = pa.array(np.random.default_rng(0).choice(words, 50_000), kind)
    column = pa.chunked_array([repeated, pa.nulls(20_000, kind), pa.array(np.arange(30_000)).cast(kind)])
    table = pa.table(
        {"n": np.arange(100_000), "s": column, "distinct": pa.array(np.arange(100_000)).cast(kind)}
    )
    options = {"store_schema": store_schema, "dictionary_pagesize_limit": 5000}
    pq.write_table(table, tmp_path / "a", row_group_size=20_000, **options)
    found = load(tmp_path)
    found.validate(full=True)
    assert found == table.cast(found.schema) and sum(expanded) == 100_000


def test_later_files_may_lack_reorder_and_narrow_columns(tmp_path):
    put(tmp_path / "1", a=[1], s=[{"x": 1, "y": 2}], b=["x"])
    put(tmp_path / "2", s=[{"Y": 3}], A=pa.array([2], pa.int32()))
    assert load(tmp_path).to_pylist()[1] == {"a": 2, "s": {"x": None, "y": 3}, "b": None}
    put(tmp_path / "3", a=[0.5])
    with pytest.raises(DataError, match="/3: the column a is double, not int64"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("values", "op", "value", "groups"),
    [
        ([1, 2, 3, 4], ">", 2, [1]),
        ([1, 2, 3, 4], ">=", 2, [0, 1]),
        ([1, 2, 3, 4], "<", 3, [0]),
        ([1, 2, 3, 4], "<=", 3, [0, 1]),
        ([1, 2, 3, 4], "in", [0, 4], [1]),
        ([1, 2, None, None], "is_null", None, [1]),
        ([1, 2, None, None], "is_not_null", None, [0]),
        ([1.0, NAN, 8.0, 9.0], ">", 5.0, [0, 1]),
        ([1.0, NAN, 8.0, 9.0], "=", NAN, [0, 1]),
        ([1.0, NAN, 8.0, 9.0], "<", NAN, [0, 1]),
        ([1.0, NAN, 8.0, 9.0], "<", 5.0, [0]),
        (["a", "z", "é", "ü"], "=", "ñ", [1]),
        ([date(2020, 1, day) for day in (1, 2, 3, 4)], "=", date(2020, 1, 3), [1]),
        (
            [datetime(2020, 1, day, tzinfo=UTC) for day in (1, 2, 3, 4)],
            "<",
            datetime(2020, 1, 3, tzinfo=UTC),
            [0],
        ),
        (pa.array([1, 2, 2**31, 2**31 + 1], pa.uint32()), ">", 5, [0, 1]),
    ],
)
def test_hints_skip_only_row_groups_without_a_match(tmp_path, values, op, value, groups):
    path = put(tmp_path / "a", 2, x=values, group=[0, 0, 1, 1])
    literal = (pa.array if op == "in" else pa.scalar)(value, source(path).schema.types[0])
    assert load(path, hints=[Comparison(0, op, literal)])["group"].unique().to_pylist() == groups


def test_a_skipped_partition_is_not_opened(tmp_path):
    put(tmp_path / "k=1/a", n=[1])
    put(tmp_path / "k=2/a", n=[2]).write_bytes(b"junk")
    assert load(tmp_path, hints=[Comparison(1, "=", pa.scalar(1))]).to_pylist() == [{"n": 1, "k": 1}]


@pytest.mark.parametrize("damage", ["empty", "truncated", "header", "flipped"])
def test_a_damaged_file_is_named(tmp_path, damage):
    put(tmp_path / "1", n=[1])
    bad = tmp_path / "2"
    pq.write_table(pa.table({"n": np.arange(5000)}), bad, compression="none", write_page_checksum=True)
    data = bad.read_bytes()
    damaged = {
        "empty": b"",
        "truncated": data[:-100],
        "header": data[:4] + b"\xff" * 50 + data[54:],
        "flipped": data[:1000] + b"\xff" + data[1001:],
    }
    bad.write_bytes(damaged[damage])
    scan = source(tmp_path).scan([0], [])
    with pytest.raises(pa.ArrowException):
        pa.table(scan)
    with pytest.raises(DataError, match=re.escape(f"cannot read {bad}: ")):
        scan.raise_if_failed()


def test_a_name_with_wildcards_is_taken_as_it_is(tmp_path):
    put(tmp_path / "a[1]/x", n=[1])
    put(tmp_path / "a1/x", n=[2])
    assert load(tmp_path / "a[1]")["n"].to_pylist() == load(tmp_path / "a[1]/*")["n"].to_pylist() == [1]
    assert load(tmp_path / "a[0-9]")["n"].to_pylist() == [2]


def test_other_schemes_and_options_are_refused_by_name(tmp_path):
    with pytest.raises(UnsupportedError, match="dbfs:"):
        source("dbfs:/a")
    with pytest.raises(UnsupportedError, match="modifiedAfter"):
        source(put(tmp_path / "a", n=[1]), modifiedAfter="2020-01-01")
    with pytest.raises(PathError, match="does not exist"):
        source(tmp_path / "b*")


def test_parquet_needs_no_other_library():
    code = "import sys, volley.files.parquet, volley.files.sinks, volley.files.sources; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"duckdb", "pandas", "pyspark"} & set(modules)


@pytest.mark.parametrize("is_nested", [False, True])
def test_categoricals_beside_repetitive_strings(tmp_path, is_nested):
    words = pa.array([f"{number:0200}" for number in range(60_000)])
    codes = words.dictionary_encode()
    other = pa.StructArray.from_arrays([codes], ["c"]) if is_nested else codes
    path = put(tmp_path / "a", 20_000 if is_nested else None, region=["EU"] * len(words), other=other)
    batches = list(itertools.islice(source(path).scan([0, 1], []), 100))
    table = pa.Table.from_batches(batches).flatten()
    assert (table[0].to_pylist(), table[1].to_pylist()) == (["EU"] * len(words), words.to_pylist())
