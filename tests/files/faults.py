"""Writes that die, each in a process of its own: `python -m tests.files.faults FAULT FOLDER`."""

import itertools
import os
import resource
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa

from tests.files.support import load, save, tree
from volley.errors import ResourceError

OLD = pa.table({"n": [1, 2, 3], "k": ["a", "b", "c"]})
NEW = pa.table({"n": [4, 5, 6], "k": ["b", "c", "d"]})
WRITES = [
    {"mode": "error", "by": ["k"]},
    {"mode": "ignore"},
    *({"mode": mode, "by": by} for mode in ("overwrite", "append") for by in ([], ["k"])),
    {"mode": "append", "maxRecordsPerFile": "1"},
    {"mode": "overwrite", "by": ["k"], "partitionOverwriteMode": "dynamic"},
]


def start(folder, write):
    shutil.rmtree(folder / "out", ignore_errors=True)
    if write["mode"] in ("append", "overwrite"):
        save(OLD, folder / "out", by=write.get("by", ()))


def rows(folder):
    return sorted(load(folder / "out")["n"].to_pylist()) if (folder / "out").exists() else None


def survives(step, write, folder):
    """Whether the write ends before its file operation number `step`, at which it is killed."""
    if child := os.fork():
        status = os.waitpid(child, 0)[1]
        assert os.waitstatus_to_exitcode(status) in (0, -signal.SIGKILL)
        return status == 0
    steps = itertools.count()

    def watch(event, arguments):
        changes = ("os.rename", "os.link", "os.mkdir", "os.remove", "os.rmdir", "ctypes.dlsym")
        if event in changes and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)
    save(NEW, folder / "out", **write)
    os._exit(0)


def killed(folder):
    for write in WRITES:
        start(folder, write)
        before = rows(folder)
        save(NEW, folder / "out", **write)
        after = rows(folder)
        seen = []
        for step in itertools.count():
            start(folder, write)
            finished = survives(step, write, folder)
            seen.append(rows(folder))
            assert seen[-1] in (before, after), (write, step, seen)
            if finished or seen[-1] == after:
                break
        assert before in seen and after in seen
    save(NEW, folder / "out", mode="overwrite")
    assert [path.name for path in folder.iterdir()] == ["out"], "a later write clears what a killed one left"


def out_of_space(folder):
    large = pa.table({"n": np.random.default_rng(0).integers(2**62, size=600_000), "k": ["b", "d"] * 300_000})
    for write in WRITES:
        start(folder, write)
        before = tree(folder)
        try:
            save(large, folder / "out", **write | {"maxRecordsPerFile": "200000"})
        except ResourceError as error:
            assert f"cannot write {folder}/out: " in str(error)
        else:
            raise AssertionError(f"{write} found room")
        assert tree(folder) == before


def over_quota(folder):
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
    out_of_space(folder)


def on_mount_point(folder):
    save(OLD, folder, mode="overwrite", by=["k"])
    save(NEW, folder, mode="append", by=["k"])
    assert sorted(load(folder)["n"].to_pylist()) == [1, 2, 3, 4, 5, 6]
    save(NEW, folder, mode="overwrite", by=["k"])
    assert load(folder).to_pylist() == NEW.to_pylist()
    assert sorted(path.name for path in folder.iterdir()) == ["_SUCCESS", "k=b", "k=c", "k=d"]


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]))
