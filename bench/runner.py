"""Runs each contender in a process of its own, one at a time, under caps on memory and time."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path

from bench.race import OUTPUT, Race

Outcome = tuple[float, object] | str  # seconds and answer, or why there is none

MEMORY_CAP = os.sysconf("SC_PHYS_PAGES") * 2 // 3  # pages
TIME_CAP = 300  # seconds
QUIET = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "DAFT_ANALYTICS_ENABLED": "0",
    "DAFT_PROGRESS_BAR": "0",
    "DO_NOT_TRACK": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "ORT_DISABLE_TELEMETRY": "1",
    "SCARF_NO_ANALYTICS": "true",
    "SPARK_LOCAL_IP": "127.0.0.1",
}
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


@contextlib.contextmanager
def contender_process(suite: str, name: str, one_thread: bool) -> Iterator[tuple[int, Connection]]:
    ours, theirs = Pipe()
    with (OUTPUT / "contenders.log").open("a") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "bench.contender", suite, name, str(theirs.fileno())],
            env=os.environ | (ONE_THREAD if one_thread else {}),
            pass_fds=[theirs.fileno()],
            stdout=log,
            stderr=log,
            process_group=0,
        )
    theirs.close()
    if one_thread:
        os.sched_setaffinity(process.pid, {max(os.sched_getaffinity(0))})
    try:
        yield process.pid, ours
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            ours.send(None)
            process.wait(3)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def wait_for_outcome(pid: int, connection: Connection) -> Outcome:
    deadline = time.monotonic() + TIME_CAP
    while not connection.poll(0.2):
        if int(Path(f"/proc/{pid}/statm").read_text().split()[1]) > MEMORY_CAP:
            raise ChildProcessError("passed the memory cap")
        if time.monotonic() > deadline:
            raise ChildProcessError(f"took over {TIME_CAP} s")
    try:
        return connection.recv()
    except (EOFError, ConnectionError):
        raise ChildProcessError("crashed") from None


def run_contender(suite: str, name: str, races: list[Race]) -> dict[str, Outcome]:
    """One process serves many races, so that Spark starts once and is warm."""
    outcomes: dict[str, Outcome] = {}
    waiting = [race for race in races if name in race.contenders]
    while waiting:
        one_thread = waiting[0].one_thread
        with contender_process(suite, name, one_thread) as (pid, connection):
            for race in [race for race in waiting if race.one_thread == one_thread]:
                waiting.remove(race)
                connection.send(race.title)
                try:
                    outcomes[race.title] = wait_for_outcome(pid, connection)
                except ChildProcessError as error:
                    outcomes[race.title] = str(error)
                    break
    return outcomes
