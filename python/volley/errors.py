"""What Volley raises. A session turns these into pyspark's own exception classes."""


class VolleyError(Exception):
    pass


class ModelError(VolleyError, ValueError):
    """A model is missing, corrupt or past a limit."""


class DataError(VolleyError, ValueError):
    """Rows or files cannot be used as they are."""


class PathError(VolleyError):
    """An input is absent, or an output is in the way."""


class UnsupportedError(VolleyError, NotImplementedError):
    """Valid, but not something that Volley does exactly."""


class FunctionError(VolleyError):
    """A user's function raised, crashed or broke its contract."""


class CancelledError(VolleyError):
    """The query was interrupted."""


class ResourceError(VolleyError):
    """Memory, disk or another resource of the machine ran out."""
