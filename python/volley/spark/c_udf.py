"""volley.c_udf."""

from __future__ import annotations

import ctypes
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import DataType

from volley._native import runtime as native
from volley.errors import FunctionError
from volley.files.layout import session_type
from volley.files.locations import reading
from volley.models.model import Scorer
from volley.runtime.functions import BoundFunction, NativeFunction
from volley.runtime.streams import Exported
from volley.spark.cluster_udf import cluster_udf, parsed_type
from volley.spark.shipping import is_embedded, ship


def c_udf(
    library: str | os.PathLike[str], symbol: str, return_type: DataType | str, *, spark: Any = None
) -> Any:
    """Makes a Spark UDF of a `volley_function_call` in a shared library, for `spark` or the active session.

    An embedded session calls it on threads. On real Spark the library travels to the executors' workers.
    """
    spark = spark or SparkSession.active()
    with reading(os.fspath(library)):
        function = CFunction(os.fspath(library), Path(library).read_bytes(), symbol)
    embedded, type_ = _Embedded(function), parsed_type(spark, return_type)  # fails now if it cannot be loaded
    if is_embedded(spark):
        return F.udf(embedded, type_, useArrow=False)
    return cluster_udf(spark, symbol, ship(spark, function), type_)


@dataclass(frozen=True)
class CFunction:
    path: str
    code: bytes
    symbol: str

    def capsule(self) -> object:
        try:
            address = ctypes.cast(_loaded(self.code)[self.symbol], ctypes.c_void_p).value
        except (OSError, AttributeError) as error:
            cause = str(error).partition(": ")[2] if str(error).startswith("/proc/") else error
            raise FunctionError(f"cannot load {self.symbol} from {self.path}: {cause}") from None
        return native.function_at(address or 0)

    def bind(self, schema: pa.Schema, *, result_type: pa.DataType) -> Scorer:
        """The function sees and gives the layout of an embedded session, whichever one Spark uses."""
        capsule, made = self.capsule(), session_type(result_type)
        arguments = pa.schema(session_type(pa.struct(schema)))

        def call(batch: pa.RecordBatch) -> pa.Array:
            column = native.call_function(self.symbol, capsule, batch.cast(arguments), made)
            return pa.array(Exported(column)).cast(result_type)

        return Scorer(tuple(range(len(schema))), result_type, call)


@cache
def _loaded(code: bytes) -> ctypes.CDLL:
    """From memory: by its path, a library that was rebuilt would go on running its old code.

    The descriptor stays open, since the loader knows the library by it.
    """
    descriptor = os.memfd_create("volley-c-udf")
    path = Path(f"/proc/self/fd/{descriptor}")
    try:
        path.write_bytes(code)
        return ctypes.CDLL(str(path))
    except OSError:
        os.close(descriptor)
        raise


class _Embedded(NativeFunction):
    def __init__(self, function: CFunction) -> None:
        super().__init__(function.symbol)
        self._capsule, self._path = function.capsule(), function.path

    def bind(self, arguments: pa.Schema, result: pa.DataType) -> BoundFunction:
        return BoundFunction(self.__name__, self._capsule, result, f"a C function in {self._path}")
