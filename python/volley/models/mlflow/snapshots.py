"""Private copies of a model's files, which outlive its folder and travel with it."""

from __future__ import annotations

import io
import os
import shutil
import sys
import tempfile
import weakref
import zipfile
from pathlib import Path
from typing import Any

_PREFIX = "volley-model-"


def executor_scratch() -> Path | None:
    """One of Spark's workers may end with no clean-up, but its executor clears this folder."""
    scratch = os.environ.get("SPARK_LOCAL_DIRS", "").partition(",")[0]
    return Path(scratch) if scratch and Path(scratch).is_dir() else None


class Snapshot:
    """It pickles to its content, so executors need no access to the registry."""

    def __init__(self, source: Path | bytes) -> None:
        root = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=executor_scratch()))
        weakref.finalize(self, shutil.rmtree, root, ignore_errors=True)
        self.path = root / "files"
        if isinstance(source, Path):
            shutil.copytree(source, self.path)
        else:
            with zipfile.ZipFile(io.BytesIO(source)) as archive:
                archive.extractall(self.path)

    def __reduce__(self) -> tuple[Any, ...]:
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", strict_timestamps=False) as archive:
            for path in sorted(self.path.rglob("*")):
                if "__pycache__" not in path.parts:
                    archive.write(path, path.relative_to(self.path))
        return type(self), (content.getvalue(),)


class Code(Snapshot):
    """The modules that were logged with a model. Making or unpickling this lets them be imported."""

    def __init__(self, source: Path | bytes) -> None:
        super().__init__(source)
        forget_other_versions(self.path)
        sys.path.insert(0, str(self.path))


def forget_other_versions(code: Path) -> None:
    """Python would otherwise reuse the modules of the same names that came with another model."""
    names = {path.stem for path in code.glob("*")}
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in names and _PREFIX in (getattr(module, "__file__", None) or ""):
            del sys.modules[name]
