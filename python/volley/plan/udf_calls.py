"""A call of a user's function, as an expression."""

import itertools
from collections.abc import Iterable, Sequence
from weakref import WeakKeyDictionary, WeakValueDictionary

import pyarrow as pa
from pyspark.sql.types import DataType

from volley.plan.errors import invalid, refused
from volley.plan.expressions import Expr, UdfCall
from volley.plan.syntax import Udf
from volley.plan.types import has_nul_in_a_name, to_arrow
from volley.runtime.functions import BoundFunction, NativeFunction, PythonFunction

_occurrences = itertools.count(1)

# Two calls are merged only if they have the same function object, so equal bindings are kept.
_Bindings = WeakValueDictionary[tuple[pa.Schema, pa.DataType], BoundFunction | PythonFunction]
_bindings: WeakKeyDictionary[NativeFunction, _Bindings] = WeakKeyDictionary()


def call_udf(udf: Udf, arguments: Sequence[tuple[str | None, Expr]], names: Sequence[str]) -> Expr:
    """An argument is a keyword, or None, and a value. A model finds its features by `names`."""
    keywords = tuple(key for key, _ in arguments)
    _check_keywords(udf.name, keywords)
    check_field_names(udf, (value.type for _, value in arguments))
    function = udf.function
    labels = (value.name if key is None else f"{key} => {value.name}" for key, value in arguments)
    fields = (
        (key or name, to_arrow(value.type)) for name, (key, value) in zip(names, arguments, strict=True)
    )
    return UdfCall(
        type=udf.type,
        name=f"{udf.name}({', '.join(labels)})",
        args=tuple(value for _, value in arguments),
        function=(
            _bound(function, pa.schema(fields), to_arrow(udf.type))
            if isinstance(function, NativeFunction)
            else function
        ),
        keywords=keywords,
        occurrence=0 if udf.deterministic else next(_occurrences),
    )


def check_field_names(udf: Udf, arguments: Iterable[DataType]) -> None:
    if any(map(has_nul_in_a_name, [*arguments, udf.type])):
        raise refused(f"a NUL character in the name of a field that `{udf.name}` takes or returns")


def _bound(
    function: NativeFunction, arguments: pa.Schema, result: pa.DataType
) -> BoundFunction | PythonFunction:
    known = _bindings.setdefault(function, WeakValueDictionary())
    bound = known.get((arguments, result))
    if bound is None:
        bound = known[arguments, result] = function.bind(arguments, result)
    return bound


def _check_keywords(name: str, keywords: Sequence[str | None]) -> None:
    for before, key in itertools.pairwise(keywords):
        if before is not None and key is None:
            raise invalid(
                "UNEXPECTED_POSITIONAL_ARGUMENT",
                f"In a call of `{name}`, a positional argument follows `{before}`.",
            )
        if key is not None and keywords.count(key) > 1:
            raise invalid(
                "DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT.DOUBLE_NAMED_ARGUMENT_REFERENCE",
                f"A call of `{name}` gives `{key}` twice.",
            )
