"""The fork server's main, and a worker's.

The server imports what every worker needs, once, and never runs a user's code. So a new worker costs only a
fork, and is as clean as the first.
"""

from __future__ import annotations

import atexit
import faulthandler
import gc
import io
import logging
import os
import pickle
import select
import signal
import socket
import sys
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from volley._native import runtime as native
from volley.errors import FunctionError

_PRELOADED = (
    "volley.worker.freshness",
    "volley.worker.serving",
    "pyspark.sql.types",
    "pyspark.cloudpickle",
    "volley.worker.pandas_library",
)
_TICK_MILLISECONDS = 200
_SECONDS_TO_EXIT = 0.3


def main() -> None:
    control, driver = socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2])
    del sys.argv[1:]
    for output in (sys.stdout, sys.stderr):
        assert isinstance(output, io.TextIOWrapper)
        output.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    gc.disable()
    for name in _PRELOADED:
        with suppress(ImportError):  # the job that needs it will say so
            import_module(name)
    gc.freeze()  # or a collection in a worker would copy every page that it shares
    gc.enable()
    _Server(control, driver).run()
    os._exit(0)


@dataclass
class _Child:
    line: int  # the worker's end of its socket, kept to see the driver hang up and to report a death
    deadline: float | None = None  # to exit by, once the driver has hung up


class _Server:
    def __init__(self, control: socket.socket, driver: int) -> None:
        self._control = control
        self._driver = driver
        self._children: dict[int, _Child] = {}
        self._signals, self._signal_writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._watched = select.poll()
        self._watched.register(control, select.POLLIN)
        self._watched.register(self._signals, select.POLLIN)
        self._serving = True

    def run(self) -> None:
        signal.set_wakeup_fd(self._signal_writer, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: None)
        while self._serving or self._children:
            ready = dict(self._watched.poll(_TICK_MILLISECONDS))
            if self._signals in ready:
                os.read(self._signals, 4096)
            # A fork of the driver can hold the sockets open after the driver has died.
            if self._serving and (
                os.getppid() != self._driver or (self._control.fileno() in ready and not self._fork())
            ):
                self._serving = False
                self._watched.unregister(self._control)
            for pid, child in list(self._children.items()):
                self._tend(pid, child, hung_up=child.line in ready or not self._serving)

    def _fork(self) -> bool:
        """False once the driver has hung up."""
        _, files, _, _ = socket.recv_fds(self._control, 1, 2)
        if not files:
            return False
        line, crash_log = files
        if (pid := os.fork()) == 0:
            self._leave()
            _work(line, crash_log)
        os.close(crash_log)
        self._children[pid] = _Child(line)
        self._watched.register(line, select.POLLRDHUP)
        return True

    def _leave(self) -> None:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        self._control.close()
        for file in (self._signals, self._signal_writer, *(child.line for child in self._children.values())):
            os.close(file)

    def _tend(self, pid: int, child: _Child, *, hung_up: bool) -> None:
        if hung_up and child.deadline is None:
            child.deadline = time.monotonic() + _SECONDS_TO_EXIT
            self._watched.unregister(child.line)
        exited = os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if exited or (child.deadline and time.monotonic() > child.deadline):
            with suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGKILL)  # with whatever its functions started
            os.kill(pid, signal.SIGKILL)
        if exited:
            native.report_death(child.line, os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
            if child.deadline is None:
                self._watched.unregister(child.line)
            os.close(self._children.pop(pid).line)


def _work(line: int, crash_log: int) -> NoReturn:
    code = 0
    try:
        _prepare(line, crash_log)
        _serve_jobs(native.open_channel(line))
        atexit._run_exitfuncs()  # a full shutdown would only spend time on the server's modules
    except KeyboardInterrupt:  # the driver's, come late
        pass
    except BaseException:
        os.write(crash_log, traceback.format_exc().encode(errors="replace"))
        code = 1
    finally:
        os._exit(code)


def _prepare(line: int, crash_log: int) -> None:
    native.become_worker()
    os.setpgid(0, 0)
    os.set_inheritable(line, False)
    os.set_inheritable(crash_log, False)
    faulthandler.enable(crash_log, all_threads=False)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    if logging.lastResort:  # the loggers' levels, which follow the driver's, decide alone
        logging.lastResort.setLevel(logging.NOTSET)
    if numpy_random := sys.modules.get("numpy.random"):  # or every worker would draw the same numbers
        numpy_random.seed()


def _serve_jobs(channel: native.Channel) -> None:
    from volley.worker.freshness import Freshness
    from volley.worker.serving import serve

    freshness = Freshness()
    while message := native.await_job(channel):
        context, job, results, keyed = pickle.loads(message)
        if not freshness.allows(context):
            native.refuse_job(channel)
            return
        began = time.time_ns()
        with suppress(OSError):
            Path("/proc/self/clear_refs").write_bytes(b"5")  # so that the peak memory is this job's
        try:
            context.apply()
            serve(channel, job, results, keyed)
        except BaseException as error:
            text = str(error) if isinstance(error, FunctionError) else _unexpected(job.calls[0].function.name)
            native.fail_job(channel, text.replace("\0", r"\0").encode(errors="backslashreplace"))
        freshness.record(context, began)


def _unexpected(name: str) -> str:
    return f"UDF '{name}' failed:\n{traceback.format_exc().rstrip()}"
