"""A private folder that goes away even if this process is killed."""

import os
import subprocess
import tempfile
from pathlib import Path


class Scratch:
    def __init__(self, parent: str) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="volley-", dir=parent)).absolute()
        self._owner = os.getpid()
        # Its read ends when `remove` sends a line, or when this process dies.
        self._janitor = subprocess.Popen(
            ["/bin/sh", "-c", 'read -r line; rm -rf -- "$0"', self.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.defpath},
            start_new_session=True,
        )

    def remove(self) -> None:
        if os.getpid() == self._owner:
            self._janitor.communicate(b"\n")
