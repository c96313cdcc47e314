"""volley.spark_udf."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_type
from pyspark.sql.types import DataType

from volley.errors import DataError
from volley.models.features import name_pattern, names_of
from volley.models.loading import load_model
from volley.models.model import Model, Output
from volley.models.native import NativeModel
from volley.runtime.functions import BoundFunction, NativeFunction, PythonFunction
from volley.spark.cluster_udf import cluster_udf, on_arrow, parsed_type
from volley.spark.shipping import is_connect, is_embedded, pickled, ship

_SCALAR_ARROW_UDF = 250  # pyspark's PythonEvalType

# What Spark calls an expression that has no alias: `(a * 2)`, `CASE WHEN ...`, a literal.
_EXPRESSION = re.compile(r"[\w.]*\(.*\)|CASE .* END|-?\d+(\.\d+)?|NULL|true|false", re.DOTALL)
_CAST_OF_COLUMN = re.compile(r"Column<'(?:TRY_)?CAST\(`?([^`()]+)`? AS [\w<>(), ]+\)'>")


def spark_udf(
    spark: Any,
    source: Any,
    result_type: DataType | str | None = None,
    *,
    output: Output = "predict",
    params: Mapping[str, Any] | None = None,
) -> ModelUdf:
    """Makes a Spark UDF of anything that `load_model` takes. An alias is resolved now, once.

    `output` is "predict", "proba" or "raw". Call the UDF on a struct of features, on separate columns, on one
    array column, or on nothing, to take the columns that the model's features name.
    """
    model = load_model(source, threads=1, params=params)
    inferred = (
        None if result_type is not None else from_arrow_type(_with_small_offsets(model.result_type(output)))
    )
    type_ = inferred or parsed_type(spark, result_type)
    if isinstance(model, NativeModel):
        model.leaves(output, to_arrow_type(type_))  # refuses a type that cannot fit, before any job starts
    name = "predict" if output == "predict" else f"predict_{output}"

    if is_embedded(spark):
        return ModelUdf(
            spark, model, F.udf(_Embedded(name, model, output, type_), type_, useArrow=False), False
        )
    return ModelUdf(spark, model, cluster_udf(spark, name, ship(spark, model), type_, output=output), True)


class ModelUdf:
    """A pyspark UDF, which `spark.udf.register` takes too."""

    def __init__(self, spark: Any, model: Model, udf: Any, needs_struct: bool) -> None:
        self.model = model
        self._spark = spark
        self._udf = udf
        self._needs_struct = needs_struct

    def __call__(self, *columns: Any) -> Any:
        columns = tuple(map(self._named, columns))
        is_one_column = len(columns) == 1 and not repr(columns[0]).endswith("*'>")
        columns = columns or (self._own_columns(),)
        # Real Spark tells a UDF no names but those of a struct's fields.
        return (
            self._udf(F.struct(*columns)) if self._needs_struct and not is_one_column else self._udf(*columns)
        )

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_udf"), name)

    def _named(self, column: Any) -> Any:
        """A cast keeps its column's name, which Spark would drop inside a struct."""
        if isinstance(column, str):
            return F.col(column)
        cast = _CAST_OF_COLUMN.fullmatch(repr(column))
        return column.alias(cast[1]) if cast and self._needs_struct else column

    def _own_columns(self) -> Any:
        """A pattern, unlike a list of names, lets the model itself list all the features that are absent."""
        features = self.model.features or ()
        if names_of(features) is None:
            raise DataError("this model has no feature names, so its UDF needs the columns as arguments")
        is_pyfunc = self.model.describe().kind.startswith("MLflow")
        pattern = f"`{name_pattern(f.name for f in features if f.name and (f.required or is_pyfunc))}`"
        if not is_connect(self._spark):
            return self._spark.range(0).colRegex(pattern)
        from pyspark.sql.connect.column import Column
        from pyspark.sql.connect.expressions import UnresolvedRegex

        return Column(UnresolvedRegex(pattern))


class _Embedded(NativeFunction):
    def __init__(self, name: str, model: Model, output: Output, type_: DataType) -> None:
        super().__init__(name)
        self._model, self._output, self._type = model, output, type_
        self._description = str(model.describe())
        self._load = None if model.native else ship(None, model)

    def bind(self, arguments: pa.Schema, result: pa.DataType) -> BoundFunction | PythonFunction:
        features = {feature.name for feature in self._model.features or ()}
        arguments = pa.schema(
            field.with_name(f"_{at}")
            if field.name not in features and _EXPRESSION.fullmatch(field.name)
            else field
            for at, field in enumerate(arguments)
        )
        scorer = self._model.bind(arguments, self._output, result)
        if self._load is None:
            return BoundFunction(self.__name__, scorer.function, result, self._description)
        function = on_arrow(self.__name__, self._load, self._type, arguments.names, output=self._output)
        command = pickled((function, self._type))
        return PythonFunction(self.__name__, _SCALAR_ARROW_UDF, command, result, self._description)


def _with_small_offsets(type_: pa.DataType) -> pa.DataType:
    """Spark 3.5 does not know large lists."""
    if pa.types.is_large_list(type_):
        return pa.list_(_with_small_offsets(type_.value_type))
    if pa.types.is_struct(type_):
        return pa.struct([field.with_type(_with_small_offsets(field.type)) for field in type_])
    return type_
