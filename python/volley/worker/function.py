"""A user's function, and the words for each way in which it can fail."""

from __future__ import annotations

import inspect
import pickle
import reprlib
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from types import TracebackType
from typing import Any

import pyarrow as pa

from volley._native.values import Column, Misfit
from volley.errors import FunctionError
from volley.runtime.functions import Call, PythonFunction
from volley.worker.dialects import row_dialect
from volley.worker.forms import FORMS
from volley.worker.job import Job


class ContractError(Exception):
    """Its text goes on from the function's name, as in "returned 3 rows for 4"."""


_shortener = reprlib.Repr()
_shortener.maxstring = _shortener.maxother = 100
_shortener.maxlevel = 3


def misfit_error(value: object, declared: pa.Field) -> ContractError:
    from pyspark.sql.pandas.types import from_arrow_type

    type_name = from_arrow_type(declared.type, prefer_timestamp_ntz=True).simpleString()
    type_name += "" if declared.nullable else " not null"
    place = f"column '{declared.name}' of" if declared.name else "its declared"
    return ContractError(f"returned {_shortener.repr(value)}, which does not fit {place} type {type_name}")


class UserFunction:
    def __init__(self, call: Call, job: Job) -> None:
        assert isinstance(call.function, PythonFunction)
        self.job = job
        self.name = call.function.name
        self.form = FORMS[call.function.eval_type]
        self.result = pa.field("", call.function.result)
        self.when = call.when
        # Named arguments go last, as they do in a call.
        named = list(zip(call.arguments, call.keywords or [None] * len(call.arguments), strict=True))
        self.arguments = [column for column, keyword in sorted(named, key=lambda pair: pair[1] is not None)]
        self.keywords = tuple(keyword for _, keyword in named if keyword is not None)
        with self.blamed(lambda: "while it was being loaded"):
            self.body: Callable[..., Any] = pickle.loads(call.function.command)[0]

    def call(self, arguments: Sequence[Any]) -> Any:
        if not self.keywords:
            return self.body(*arguments)
        unnamed = len(arguments) - len(self.keywords)
        return self.body(*arguments[:unnamed], **dict(zip(self.keywords, arguments[unnamed:], strict=True)))

    def takes_key(self, frames: int) -> bool:
        parameters = inspect.signature(self.body).parameters.values()
        return sum(parameter.kind <= parameter.POSITIONAL_OR_KEYWORD for parameter in parameters) > frames

    def blamed(self, where: Callable[[], str] = str) -> Blame:
        """Turns whatever goes wrong inside a `with` block into this function's FunctionError."""
        return Blame(self, where)

    def on_row(self, arguments: Sequence[pa.Array], row: int) -> str:
        labels = [""] * (len(arguments) - len(self.keywords)) + [f"{keyword}=" for keyword in self.keywords]
        texts = (label + self._text_of(array, row) for label, array in zip(labels, arguments, strict=True))
        return f"on the arguments ({', '.join(texts)})"

    def on_group(self, batch: pa.RecordBatch, keys: Sequence[int], row: int) -> str:
        texts = (f"{batch.field(key).name}={self._text_of(batch.column(key), row)}" for key in keys)
        return f"on the group ({', '.join(texts)})" if keys else ""

    def _text_of(self, array: pa.Array, row: int) -> str:
        try:
            return _shortener.repr(Column(array, row_dialect(self.job))[row])
        except (TypeError, ValueError):  # such as a year that Python's dates lack
            return f"<{array.type}>"


class Blame:
    def __init__(self, function: UserFunction, where: Callable[[], str]) -> None:
        self._function = function
        self._where = where

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if isinstance(error, Misfit):
            error = misfit_error(error.args[0], self._function.result)
        if not isinstance(error, Exception | SystemExit):
            return
        subject, where = f"UDF '{self._function.name}'", self._where()
        if isinstance(error, ContractError):
            raise FunctionError(f"{subject} {error}{where and ', '}{where}") from None
        report = traceback.TracebackException(type(error), error, trace, compact=True)
        report.stack[:] = [frame for frame in report.stack if Path(frame.filename).parent != _OWN_FOLDER]
        text = "".join(report.format()).rstrip()
        raise FunctionError(f"{subject} failed{where and ' '}{where}:\n{text}") from error


_OWN_FOLDER = Path(__file__).parent
