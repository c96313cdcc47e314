"""The functions that a UDF step can call.

Arrow types in a session have one layout for each Spark type: large_string, large_binary, large_list, map,
struct, decimal128, date32, timestamp[us, UTC], timestamp[us], duration[us], null, bool and the numbers.
"""

from __future__ import annotations

import pickle
import uuid
import weakref
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, eq=False)
class PythonFunction:
    name: str
    eval_type: int  # pyspark's PythonEvalType
    command: bytes  # the cloudpickled (function, Spark return type), as the client sent it
    result: pa.DataType  # a struct for the shapes that return frames
    description: str = ""  # for explain(): why a model runs in workers


@dataclass(frozen=True, eq=False)
class BoundFunction:
    """A C function that is ready for the arguments that it was bound to."""

    name: str
    capsule: object  # named "volley.function"; see volley_function in volley.h
    result: pa.DataType
    description: str  # for explain()


class NativeFunction(ABC):
    """A scalar function that an embedded session runs on threads, when a pyspark UDF wraps it.

    It pickles to a token, since the plan never leaves the process.
    """

    def __init__(self, name: str) -> None:
        self.__name__ = name
        self._token = uuid.uuid4().hex
        _alive[self._token] = self

    @abstractmethod
    def bind(self, arguments: pa.Schema, result: pa.DataType) -> BoundFunction | PythonFunction:
        """Checks the arguments, which carry Spark's column names. Runs when the query is planned."""

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError(f"{self.__name__} is a Spark UDF: call it on columns")

    def __reduce__(self) -> tuple[Any, ...]:
        return _native_function_of_token, (self._token,)


_alive: weakref.WeakValueDictionary[str, NativeFunction] = weakref.WeakValueDictionary()


def _native_function_of_token(token: str) -> NativeFunction:
    return _alive[token]


def native_function_in(command: bytes) -> NativeFunction | None:
    """Looks before it unpickles, so that users' own functions are only ever loaded in workers."""
    if _native_function_of_token.__name__.encode() not in command[:256]:
        return None
    function = pickle.loads(command)[0]
    return function if isinstance(function, NativeFunction) else None


@dataclass(frozen=True)
class Call:
    """One function in a step. Columns are numbered: the step's inputs, then the result of each call."""

    function: PythonFunction | BoundFunction
    arguments: tuple[int, ...]
    keywords: tuple[str | None, ...]  # for each argument, the name that it is passed by
    when: int | None = None  # a boolean column: other rows never reach the function, and get null
