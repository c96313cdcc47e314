import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.files.faults import NEW, OLD, WRITES, start
from tests.files.support import load, save, source, tree
from volley.errors import PathError
from volley.files import partitions, sinks

# Mounts a 2 MB file system that only the child process sees.
ON_SMALL_DISK = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=2m none "$0" && exec "$@"']


def cause(fault, folder, prefix=()):
    subprocess.run([*prefix, sys.executable, "-m", "tests.files.faults", fault, folder], check=True)


@pytest.fixture
def small_disk(tmp_path):
    prefix = [*ON_SMALL_DISK, tmp_path]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("this machine allows no private mounts")
    return prefix


def stream(*steps):
    """Yields the tables, and calls the functions."""

    def batches():
        for step in steps:
            yield from step.to_batches() if isinstance(step, pa.Table) else step() or ()

    return pa.RecordBatchReader.from_batches(NEW.schema, batches())


def test_the_layout_is_sparks(tmp_path):
    save(OLD, tmp_path / "out")
    success, part = sorted(tree(tmp_path / "out"))
    assert success == "_SUCCESS" and re.fullmatch(r"part-00000-[-0-9a-f]{36}-c000\.snappy\.parquet", part)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_rows_keep_their_order_over_many_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(sinks, "ROW_GROUP_BYTES", 10_000)
    monkeypatch.setattr(sinks, "PART_BYTES", 30_000)
    table = pa.table({"n": np.arange(100_000)})
    save(table.to_reader(1000), tmp_path / "out")
    assert len(source(tmp_path / "out").files) > 10 and load(tmp_path / "out") == table


def test_each_column_gets_the_encoding_that_suits_it(tmp_path):
    noise = np.random.default_rng(0).normal(size=9000)
    table = pa.table({"a.noise": noise, "rounded": noise.round(), "id": np.arange(9000)}).slice(3)
    save(table, tmp_path / "out")
    group = pq.read_metadata(next(tmp_path.glob("out/part-*"))).row_group(0)
    chosen = [(group.column(at).compression, group.column(at).has_dictionary_page) for at in range(3)]
    assert chosen == [("UNCOMPRESSED", False), ("SNAPPY", True), ("SNAPPY", False)]
    assert load(tmp_path / "out") == table


def test_each_spark_partition_gets_one_file(tmp_path, monkeypatch):
    monkeypatch.setattr(sinks, "ROW_GROUP_BYTES", 1)
    table = pa.table({"p": pa.array([0, 0, 0, 2, 2, 5], pa.int32()), "n": range(6)})
    save(table.to_reader(2), tmp_path / "out", partition=0)
    parts = [pq.read_table(path).to_pydict() for path in sorted((tmp_path / "out").glob("part*"))]
    assert parts == [{"n": [0, 1, 2]}, {"n": [3, 4]}, {"n": [5]}]


def test_a_partition_column_may_be_named_as_a_hidden_file_is(tmp_path):
    save(pa.table({"n": [1], "..": ["a"], "_k": ["b"]}), tmp_path / "out", by=["..", "_k"])
    assert load(tmp_path / "out").to_pylist() == [{"n": 1, "..": "a", "_k": "b"}]


def test_a_partition_keeps_its_rows_in_order_when_threads_split_them(tmp_path, monkeypatch):
    monkeypatch.setattr(partitions, "_LEAST_STRETCH", 1)
    keys = {
        "k": pa.array(np.arange(999) % 3, pa.int32()),
        "j": pa.array(["a", None] * 499 + ["b"], "large_string"),
    }
    table = pa.table({"n": np.arange(999)} | keys)
    save(table.to_reader(100), tmp_path / "out", by=["k", "j"])
    assert load(tmp_path / "out").sort_by([("k", "ascending"), ("j", "ascending")]) == table.sort_by(
        [("k", "ascending"), ("j", "ascending")]
    )


def test_more_partitions_than_open_files(tmp_path):
    table = pa.table({"n": np.arange(900), "k": np.arange(900, dtype=np.int32) % 450})
    save(table, tmp_path / "out", by=["k"])
    assert load(tmp_path / "out").sort_by("n") == table


@pytest.mark.parametrize("write", WRITES, ids=str)
@pytest.mark.parametrize("fault", [ZeroDivisionError, KeyboardInterrupt])
def test_an_exception_changes_nothing(tmp_path, monkeypatch, write, fault):
    def fail():
        raise fault

    monkeypatch.setattr(sinks, "ROW_GROUP_BYTES", 1)
    monkeypatch.setattr(sinks, "PART_BYTES", 1)
    start(tmp_path, write)
    before = tree(tmp_path)
    with pytest.raises(fault):
        batches = stream(NEW, NEW, fail)
        options = {key: value for key, value in write.items() if key not in ("mode", "by")}
        arguments = {"mode": write["mode"], "partition_by": write.get("by", ()), "options": options}
        sinks.write(batches, "parquet", str(tmp_path / "out"), settings=sinks.FileSettings(), **arguments)
    assert tree(tmp_path) == before


def test_a_kill_at_any_step_leaves_the_old_output_or_the_new(tmp_path):
    cause("killed", tmp_path)


def test_a_quota_changes_nothing(tmp_path):
    cause("over_quota", tmp_path)


def test_a_full_disk_changes_nothing(tmp_path, small_disk):
    cause("out_of_space", tmp_path, small_disk)


def test_the_output_may_be_a_mount_point(tmp_path, small_disk):
    cause("on_mount_point", tmp_path, small_disk)


def test_the_stage_is_private_and_the_output_is_not(tmp_path):
    modes = []
    save(
        stream(NEW, lambda: modes.extend(path.stat().st_mode for path in tmp_path.iterdir())),
        tmp_path / "out",
    )
    (tmp_path / "plain").mkdir()
    assert [mode & 0o777 for mode in modes] == [0o700]
    assert (tmp_path / "out").stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_overwriting_the_path_being_read(tmp_path):
    save(OLD, tmp_path / "out", maxRecordsPerFile="1")
    save(source(tmp_path / "out").scan([0, 1], []), tmp_path / "out", mode="overwrite")
    assert load(tmp_path / "out").to_pylist() == OLD.to_pylist()


def test_an_overwrite_keeps_a_link_and_permissions(tmp_path):
    save(OLD, tmp_path / "real")
    (tmp_path / "real").chmod(0o750)
    (tmp_path / "link").symlink_to("real")
    save(NEW, tmp_path / "link", mode="overwrite")
    assert load(tmp_path / "real").to_pylist() == NEW.to_pylist()
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").stat().st_mode & 0o777 == 0o750


def test_a_writer_that_comes_first_is_not_overwritten(tmp_path):
    with pytest.raises(PathError, match="already exists"):
        save(stream(NEW, lambda: save(OLD, tmp_path / "out")), tmp_path / "out")
    assert load(tmp_path / "out").to_pylist() == OLD.to_pylist()


def test_appends_at_the_same_time_all_arrive(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: save(NEW, tmp_path / "out", mode="append", by=["k"]), range(16)))
    assert sorted(load(tmp_path / "out")["n"].to_pylist()) == [4] * 16 + [5] * 16 + [6] * 16
