"""Starts and ends the fork server, the fresh interpreter from which the workers are forked."""

from __future__ import annotations

import os
import socket
import subprocess
import sys
import threading

from volley._native import runtime as native
from volley.runtime.context import worker_environment
from volley.runtime.relay import Relay

_BOOT = "import sys; sys.path[:] = sys.argv[3:]; from volley.worker.process import main; main()"


class WorkerPool:
    def __init__(self, size: int) -> None:
        self.size = size
        self.relay = Relay()
        self._lock = threading.Lock()
        self._start()

    def workers(self) -> native.Workers:
        with self._lock:
            if self._server.poll() is not None:
                self._start()
            return self._workers

    def close(self) -> None:
        native.close_workers(self._workers)
        self._server.terminate()  # which it heeds only while it starts; later it ends its workers first
        self._server.wait()
        del self._workers
        self.relay.close()

    def _start(self) -> None:
        ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with ours, theirs:
            ours.setblocking(True)  # whatever socket.setdefaulttimeout says
            theirs.setblocking(True)
            self._server = subprocess.Popen(
                [sys.executable, "-c", _BOOT, str(theirs.fileno()), str(os.getpid()), *map(str, sys.path)],
                stdin=subprocess.DEVNULL,
                stdout=self.relay.stdout.writer,
                stderr=self.relay.stderr.writer,
                pass_fds=[theirs.fileno()],
                env=worker_environment(),
                start_new_session=True,  # Ctrl-C is for the driver
            )
            self._workers = native.new_workers(ours.detach(), self.size)
