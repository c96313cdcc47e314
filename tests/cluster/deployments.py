"""Real Spark on loopback, whose executors have a Python environment of their own."""

import os
import signal
import socket
import subprocess
import sysconfig
import time
import venv
from contextlib import suppress
from pathlib import Path

import pyspark

SPARK_BIN = Path(pyspark.__file__).parent / "bin"
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
BASE_INSTALL = ["numpy*", "pyarrow*", "*volley*"]
# Spark's own worker imports these to run any Arrow UDF.
SPARKS_NEEDS = ["pandas*", "dateutil", "pytz", "six.py", "tzdata"]


def python_with(folder, patterns):
    """An interpreter that has only those of this environment's packages."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    for pattern in patterns:
        for package in Path(sysconfig.get_path("purelib")).glob(pattern):
            (packages / package.name).symlink_to(package)
    return str(folder / "bin" / "python")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)


class Daemon:
    """A JVM, in a process group with whatever it starts."""

    def __init__(self, folder, name, command, ready):
        self._log = folder / f"{name}.log"
        self._ready = ready
        options = f"{QUICK_JVM} -Dspark.master.rest.enabled=false"
        environment = os.environ | {"SPARK_DAEMON_JAVA_OPTS": options, "SPARK_HOME": str(SPARK_BIN.parent)}
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                list(map(str, command)),
                cwd=folder,
                env=environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def wait_until_ready(self):
        def is_ready():
            assert self._process.poll() is None, self._log.read_text()
            return self._ready in self._log.read_text()

        wait_for(is_ready, self._log.stem)

    def kill(self):
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()


def _standalone(role, *arguments):
    main = f"org.apache.spark.deploy.{role.lower()}.{role}"
    return [SPARK_BIN / "spark-class", main, "--host", "127.0.0.1", "--webui-port", free_port(), *arguments]


def master(folder, port):
    return Daemon(folder, "master", _standalone("Master", "--port", port), "New state: ALIVE")


def worker(folder, name, url):
    command = _standalone("Worker", "--cores", 1, "--memory", "1g", "--work-dir", folder / name, url)
    return Daemon(folder, name, command, "Successfully registered with master")


def connect_server(folder, port, settings):
    settings = settings | {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
    }
    flags = [flag for key, value in settings.items() for flag in ("--conf", f"{key}={value}")]
    main = "org.apache.spark.sql.connect.service.SparkConnectServer"
    command = [SPARK_BIN / "spark-submit", "--master", "local[2]", *flags, "--class", main, "spark-internal"]
    return Daemon(folder, "connect", command, "Spark Connect server started")
