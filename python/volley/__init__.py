"""Score models over tables: PySpark UDFs with no JVM, and common models in C."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from volley.engine.session import session as session
    from volley.models.loading import load_model as load_model
    from volley.models.model import Model as Model
    from volley.spark.model_udf import spark_udf as spark_udf

__version__ = "0.1.0"

# Imported on first use: executors and the command have no pyspark or DuckDB, and workers must start fast.
_HOMES = {
    "Model": "volley.models.model",
    "c_udf": "volley.spark.c_udf",
    "last_profile": "volley.engine.profile",
    "load_ipython_extension": "volley.engine.notebook",
    "load_model": "volley.models.loading",
    "score_files": "volley.spark.score_files",
    "session": "volley.engine.session",
    "spark_udf": "volley.spark.model_udf",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'volley' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
