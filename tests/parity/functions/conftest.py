import time

import pytest


@pytest.fixture(autouse=True)
def python_in_utc(monkeypatch):
    """pyspark gives timestamps in the zone of the Python process."""
    monkeypatch.setenv("TZ", "UTC")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()
