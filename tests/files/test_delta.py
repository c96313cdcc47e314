import json
from datetime import UTC, date, datetime

import deltalake
import pyarrow as pa
import pytest

from tests.files.support import load, save, source
from volley.errors import DataError, PathError, UnsupportedError
from volley.files.hints import Comparison

ROWS = pa.table(
    {
        "k": ["a/../b %41'", None],
        "day": [date(2020, 1, 2)] * 2,
        "at": [datetime(2020, 1, 2, 3, 4, 5, 6, UTC)] * 2,
        "n": [1, 2],
        "s": [{"x": [1.5]}, None],
    }
)


def numbers(path, **options):
    return sorted(load(path, "delta", **options)["n"].to_pylist())


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a table%20"


@pytest.mark.parametrize("by", [[], ["k", "day", "at"]])
def test_both_ways_with_deltalake(path, tmp_path, by):
    save(ROWS, path, "delta", by=by)
    deltalake.write_deltalake(tmp_path / "theirs", ROWS, partition_by=by)
    read = [
        load(path, "delta"),
        load(tmp_path / "theirs", "delta"),
        pa.table(deltalake.DeltaTable(path.as_uri()).scan()),
    ]
    for table in read:
        assert sorted(table.to_pylist(), key=lambda row: row["n"]) == ROWS.to_pylist()


def test_modes_and_versions(path):
    for number, mode in enumerate(["error", "ignore", "append", "overwrite"]):
        save(pa.table({"n": [number]}), path, "delta", mode)
    assert [numbers(path, versionAsOf=str(version)) for version in range(3)] == [[0], [0, 2], [3]]
    assert numbers(path, timestampAsOf="2999-01-01") == [3]
    with pytest.raises(PathError, match="already exists"):
        save(pa.table({"n": [9]}), path, "delta")
    with pytest.raises(PathError, match="not a Delta table"):
        source(path.parent, "delta")


def test_an_empty_table_has_its_schema(path):
    save(ROWS.slice(0, 0), path, "delta", by=["k"])
    assert (load(path, "delta").num_rows, source(path, "delta").schema.names) == (0, ROWS.schema.names)


def test_a_failed_write_changes_nothing(path):
    def batches():
        yield from ROWS.to_batches()
        raise ZeroDivisionError

    save(ROWS, path, "delta")
    with pytest.raises(ZeroDivisionError):
        save(pa.RecordBatchReader.from_batches(ROWS.schema, batches()), path, "delta", "overwrite")
    assert numbers(path) == [1, 2] and deltalake.DeltaTable(path.as_uri()).version() == 0


def test_the_schema_changes_only_when_asked(path):
    save(pa.table({"n": [1]}), path, "delta")
    for other in ({"n": [0.7]}, {"n": [2], "m": [3]}):
        with pytest.raises(DataError, match="mergeSchema"):
            save(pa.table(other), path, "delta", "append")
    save(pa.table({"n": [2], "m": [3]}), path, "delta", "append", mergeSchema="true")
    save(pa.table({"n": [4]}), path, "delta", "append")
    assert load(path, "delta").sort_by("n").to_pydict() == {"n": [1, 2, 4], "m": [None, 3, None]}
    save(pa.table({"n": [0.7]}), path, "delta", "overwrite", overwriteSchema="true")
    assert numbers(path) == [0.7]


def test_replace_where(path):
    save(pa.table({"n": [1, 2], "k": ["a", "b"]}), path, "delta", by=["k"])
    save(pa.table({"n": [3], "k": ["b"]}), path, "delta", "overwrite", replaceWhere="k in ('b') AND n > 0")
    assert numbers(path) == [1, 3]
    assert numbers(path, hints=[Comparison(1, "=", pa.scalar("b", pa.large_string()))]) == [3]
    with pytest.raises(UnsupportedError, match="replaceWhere"):
        save(pa.table({"n": [3], "k": ["b"]}), path, "delta", "overwrite", replaceWhere="n / 2 > 1")


def test_a_renamed_column_is_read_under_its_new_name(tmp_path):
    deltalake.write_deltalake(tmp_path, pa.table({"stored": [1, 2]}))
    mapping = {"delta.columnMapping.id": 1, "delta.columnMapping.physicalName": "stored"}
    schema = {
        "type": "struct",
        "fields": [{"name": "n", "type": "long", "nullable": True, "metadata": mapping}],
    }
    metadata = {
        "id": deltalake.DeltaTable(tmp_path).metadata().id,
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps(schema),
        "partitionColumns": [],
        "configuration": {"delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": "1"},
    }
    commit = [{"protocol": {"minReaderVersion": 2, "minWriterVersion": 5}}, {"metaData": metadata}]
    (tmp_path / f"_delta_log/{1:020}.json").write_text("\n".join(map(json.dumps, commit)))
    assert numbers(tmp_path) == [1, 2]
