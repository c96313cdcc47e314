"""Reading and writing hold a bounded share of the memory limit, and use threads without changing rows."""

import itertools
import threading

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from tests.files.support import load, save, source
from volley.files import parts
from volley.files.buffers import Buffers
from volley.files.read_ahead import read_ahead
from volley.files.settings import FileSettings

LIMIT = 64 << 20
SMALL = FileSettings(buffers=Buffers.under(LIMIT, 2))
SCHEMA = pa.schema({"k": pa.int64()} | {f"x{number}": pa.int64() for number in range(15)})


def fresh_batches(count, note):
    numbers = pa.array(np.arange(4096))
    for _ in range(count):
        note()
        others = [pc.multiply(numbers, 1_000_003 * column) for column in range(1, len(SCHEMA))]
        yield pa.record_batch([pc.bit_wise_and(numbers, 3), *others], SCHEMA)


@pytest.mark.parametrize(("format", "keys"), [("parquet", []), ("parquet", ["k"]), ("csv", [])])
def test_a_table_larger_than_the_limit_passes_through_a_part_of_it(tmp_path, format, keys):
    before, held = pa.total_allocated_bytes(), []

    def note():
        held.append(pa.total_allocated_bytes() - before)

    batches = pa.RecordBatchReader.from_batches(SCHEMA, fresh_batches(130, note))
    save(batches, tmp_path / "out", format, by=keys, settings=SMALL)
    scan = source(tmp_path / "out", format, SCHEMA, SMALL).scan(range(len(SCHEMA)), [])
    for _ in scan:
        note()
    assert scan.rows_read * 8 * len(SCHEMA) > LIMIT and max(held) < LIMIT / 4


def test_endless_runs_stop_when_their_room_is_full():
    made, is_full = [0, 0, 0], threading.Semaphore(0)

    def run(number):
        for item in itertools.count():
            made[number] += 1
            if item == 10:
                is_full.release()
            yield item

    items = read_ahead(map(run, range(3)), 2, room=30, size=lambda item: 1)
    assert list(itertools.islice(items, 1000)) == list(range(1000))
    assert all(is_full.acquire(timeout=60) for _ in made)
    assert made[0] <= 1012 and made[1:] == [11, 11]
    items.close()


def test_threads_share_a_file_by_its_row_groups(tmp_path):
    numbers = pa.array(np.arange(600_000))
    table = pa.table({"n": numbers, "s": pc.binary_repeat(numbers.cast(pa.large_string()), 3)})
    pq.write_table(table, tmp_path / "a", row_group_size=7_001)
    assert load(tmp_path, settings=SMALL) == table


def test_parts_start_small_and_grow(tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "_FIRST_PART_BYTES", 8_000)
    monkeypatch.setattr(Buffers, "threads", 2)
    table = pa.table({"n": np.arange(100_000)})
    save(table.to_reader(100), tmp_path / "out")
    rows = [pq.read_metadata(path).num_rows for path in sorted(tmp_path.glob("out/part-*"))]
    assert rows[:2] == [1000, 1000] and rows[:-1] == sorted(rows[:-1]) and len(rows) < 25
    assert load(tmp_path / "out") == table


def test_a_file_that_changes_after_it_was_listed_is_read_as_it_is_now(tmp_path):
    pq.write_table(pa.table({"n": [1, 2]}), tmp_path / "a")
    opened = source(tmp_path)
    pq.write_table(pa.table({"m": [0], "n": [3]}), tmp_path / "a")
    assert pa.table(opened.scan([0], [])).to_pydict() == {"n": [3]}


@pytest.mark.parametrize("store_schema", [True, False])
def test_files_whose_leaves_are_alike_may_still_differ(tmp_path, store_schema):
    pq.write_table(pa.table({"a": [{"x": 1}]}), tmp_path / "1", store_schema=store_schema)
    pq.write_table(pa.table({"b": [{"x": 2}]}), tmp_path / "2", store_schema=store_schema)
    assert load(tmp_path).to_pydict() == {"a": [{"x": 1}, None]}
