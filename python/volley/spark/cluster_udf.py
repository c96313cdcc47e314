"""A model or a C function as a UDF of real Spark, on the leanest Arrow path that its version has."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql import functions as F
from pyspark.sql.pandas import functions as pandas_functions
from pyspark.sql.pandas.types import to_arrow_type
from pyspark.sql.types import DataType, StructType


def cluster_udf(spark: Any, name: str, load: Callable[[], Any], type_: DataType, **binding: Any) -> Any:
    """`load` gives an object with a model's `bind`, which is also passed `binding`."""
    makers: Any = pandas_functions  # its overloads lack the form that takes a function and a type
    if _has_arrow_udfs(spark):
        return makers.arrow_udf(on_arrow(name, load, type_, **binding), type_)
    return makers.pandas_udf(_on_pandas(name, load, type_, **binding), type_)


# The next two make functions that pickle by value and name nothing of Volley's: see `ship`.


def on_arrow(
    name: str, load: Callable[[], Any], type_: DataType, names: Sequence[str] | None = None, **binding: Any
) -> Any:
    result = to_arrow_type(type_)
    bound: list[Any] = [None, None]

    def score(*columns: Any) -> Any:
        arrays = [c.combine_chunks() if isinstance(c, pa.ChunkedArray) else c for c in columns]
        batch = pa.RecordBatch.from_arrays(arrays, names=names or [f"_{at}" for at in range(len(arrays))])
        if bound[0] is None or not batch.schema.equals(bound[0]):
            bound[:] = batch.schema, load().bind(batch.schema, result_type=result, **binding)
        return bound[1].score(batch)

    score.__name__, score.__annotations__ = name, {}
    return score


def _on_pandas(name: str, load: Callable[[], Any], type_: DataType, **binding: Any) -> Any:
    on_arrays, is_struct = on_arrow(name, load, type_, **binding), isinstance(type_, StructType)

    def to_arrow(data: Any) -> Any:
        if data.ndim == 1:
            return pa.array(data)
        fields = [pa.array(data.iloc[:, at].array) for at in range(data.shape[1])]
        return (
            pa.StructArray.from_arrays(fields, list(data.columns)) if fields else pa.array([], pa.struct([]))
        )

    def score(*columns: Any) -> Any:
        scores = on_arrays(*map(to_arrow, columns))
        return (pa.RecordBatch.from_struct_array(scores) if is_struct else scores).to_pandas()

    score.__name__, score.__annotations__ = name, {}
    return score


def _has_arrow_udfs(spark: Any) -> bool:
    return hasattr(pandas_functions, "arrow_udf") and tuple(map(int, spark.version.split(".")[:2])) >= (4, 1)


def parsed_type(spark: Any, type_: DataType | str | None) -> DataType:
    parsed: DataType = F.udf(lambda: None, type_, useArrow=False).returnType  # type: ignore[arg-type]
    if type(parsed).__name__ == "UnparsedDataType":  # from a Connect client of Spark 3.5
        parsed = spark.range(0).select(F.lit(None).cast(parsed)).schema[0].dataType
    return parsed
