import pytest

from volley.runtime import Runtime

GIB = 1 << 30


@pytest.fixture(scope="session")
def pooled(tmp_path_factory):
    """Two workers."""
    runtime = Runtime(2, 2, GIB, tmp_path_factory.mktemp("spools"))
    yield runtime
    runtime.close()


@pytest.fixture
def new_runtime(tmp_path):
    made = []

    def make(workers, memory_limit=GIB):
        made.append(Runtime(workers, 2, memory_limit, tmp_path))
        return made[-1]

    yield make
    for runtime in made:
        runtime.close()


@pytest.fixture(params=["workers", "no workers"])
def runtime(request, new_runtime):
    return request.getfixturevalue("pooled") if request.param == "workers" else new_runtime(0)
