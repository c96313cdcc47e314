"""volley.session()."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from volley.engine.embedded import EmbeddedSession


def session(conf: Mapping[str, object] | None = None) -> EmbeddedSession:
    """A new pyspark SparkSession, served in this process with no JVM. `conf` sets its configuration."""
    from volley.engine.conf import Conf
    from volley.engine.resources import Resources
    from volley.runtime import usable_cores, usable_memory

    settings = Conf(usable_cores(), usable_memory())
    for key, value in (conf or {}).items():
        settings.set(key, value)
    # First, so that the workers start while pyspark is imported.
    resources = Resources(settings)
    # With no main file, as under `python -c`, pyspark-client 4.3 thinks it is in its own doctests, and exits.
    main = vars(sys.modules["__main__"])
    has_file = "__file__" in main
    main.setdefault("__file__", "-c")
    try:
        from volley.engine.embedded import EmbeddedSession
        from volley.engine.state import State
    except ImportError as error:
        resources.close()
        message = f"volley.session() needs pyspark 4.1 or newer: pip install 'volley-udf[embedded]' ({error})"
        raise ImportError(message) from error
    finally:
        if not has_file:
            del main["__file__"]
    return EmbeddedSession(State(settings, resources))


def is_embedded(spark: object) -> bool:
    return hasattr(type(spark), "volley_state")
