"""The Python face of the C runtime."""

from volley._native.runtime import usable_cores, usable_memory
from volley.runtime.runtime import Runtime

__all__ = ["Runtime", "usable_cores", "usable_memory"]
