import itertools

import pytest

from tests.parity.recorded import as_on_spark
from tests.parity.tables import names

__all__ = ["as_on_spark", "names"]


@pytest.fixture
def file(tmp_path):
    """Puts text or bytes in a new file."""
    numbers = itertools.count()

    def make(content, suffix=""):
        path = tmp_path / f"input{next(numbers)}{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return make


@pytest.fixture
def written(tmp_path):
    """The bytes of the one file that a frame is written as."""

    def write(frame, format, **options):
        frame.coalesce(1).write.mode("overwrite").format(format).options(**options).save(
            str(tmp_path / "out")
        )
        [part] = (tmp_path / "out").glob("part-*")
        return part.read_bytes()

    return write
