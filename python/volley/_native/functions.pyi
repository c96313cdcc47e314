from collections.abc import Callable

def open_host(duckdb_path: bytes, extension_path: bytes, load: Callable[[], object], /) -> object:
    """Keeps open the database that `load` makes load the extension, for as long as the result lives."""

def add(host: object, name: str, kernel: str, result_type: object, trying: bool, helper: object, /) -> None:
    """Makes a kernel a scalar function of the database, with an Arrow type. `helper` must outlive it."""

def add_pouring(host: object, name: str, /) -> None:
    """Adds a function that pours its arguments into a funnel."""

def bind_to(query: object = ..., funnel: object = None, /) -> None:
    """The kernels of what DuckDB plans on this thread from now on stop when `query` does, and its pouring
    goes to `funnel`. No arguments end that."""
