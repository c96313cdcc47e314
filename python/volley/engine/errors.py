"""Turns what steps raise into pyspark's own exception classes."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
from pyspark.errors.exceptions import connect as spark

from volley import errors

_Class = type[spark.SparkConnectGrpcException]

_BY_CONDITION: list[tuple[str, _Class]] = [
    (r".*OVERFLOW|.*_BY_ZERO|NUMERIC_(VALUE_)?OUT_OF_(SUPPORTED_)?RANGE", spark.ArithmeticException),
    (r"INVALID_ARRAY_INDEX", spark.ArrayIndexOutOfBoundsException),
    (r"CANNOT_PARSE_TIMESTAMP|DATETIME_FIELD_OUT|INVALID_(TIMEZONE|FRACTION)", spark.DateTimeException),
    (r"UNABLE_TO_INFER_SCHEMA|COLUMN_ALREADY_EXISTS|ALL_PARTITION_COLUMNS", spark.AnalysisException),
    (r"PARTITION_COLUMN_NOT_FOUND|UNSUPPORTED_DATA_TYPE_FOR|DELTA_FAILED_TO_MERGE", spark.AnalysisException),
    (r"FAILED_READ_FILE|MALFORMED_RECORD", spark.SparkException),
]
_BY_CLASS: dict[type[Exception], _Class] = {
    errors.FunctionError: spark.PythonException,
    errors.PathError: spark.AnalysisException,
    errors.ModelError: spark.AnalysisException,
    errors.UnsupportedError: spark.UnsupportedOperationException,
}
# DuckDB's own checks, by the start of their messages.
_DUCKDB_CONDITIONS = {
    r"Overflow in (addition|subtraction|multiplication) of INT(8|16) ": "BINARY_ARITHMETIC_OVERFLOW",
    r"Out of Range Error|Conversion Error: (Type|Overflow|Casting|Could not cast)": "ARITHMETIC_OVERFLOW",
    r"Invalid Input Error: More than one row returned": "SCALAR_SUBQUERY_TOO_MANY_ROWS",
    r"Invalid Input Error: Map keys must be unique": "DUPLICATED_MAP_KEY",
    r"Invalid Input Error: Map keys can not be NULL": "NULL_MAP_KEY",
}
_CONDITION = re.compile(r"\[([A-Z][A-Z_.0-9]+)\] (.*?)(?:\n\nAt:|\n\nLINE|\Z)", re.DOTALL)


def from_step_text(text: str) -> Exception:
    """DuckDB and Arrow's C streams flatten every error to text."""
    if match := _CONDITION.search(text):
        return _of_condition(match[1], match[2])
    message = text.partition("\n\nLINE")[0]
    if refusal := re.search(r"Volley does not support .*", message, re.DOTALL):
        return spark.UnsupportedOperationException(message=refusal[0])
    for pattern, condition in _DUCKDB_CONDITIONS.items():
        if re.search(pattern, text):
            return _of_condition(condition, message)
    if "Out of Memory Error" in text:
        message = f"The query needs more than volley.memory.limit allows. {message.splitlines()[0]}"
    return spark.SparkException(message=message)


def _of_condition(condition: str, message: str) -> Exception:
    kind = next((kind for pattern, kind in _BY_CONDITION if re.match(pattern, condition)), None)
    if condition == "CAST_INVALID_INPUT" and not re.search(r"cast to boolean", message):
        is_time = re.search(r'to "(DATE|TIMESTAMP)', message)
        kind = spark.DateTimeException if is_time else spark.NumberFormatException
    return (kind or spark.SparkRuntimeException)(message=f"[{condition}] {message}", errorClass=condition)


@contextmanager
def as_spark_errors(*, planning: bool = False) -> Iterator[None]:
    try:
        yield
    except errors.CancelledError:
        message = "[OPERATION_CANCELED] The query was interrupted."
        raise spark.SparkException(message=message, errorClass="OPERATION_CANCELED") from None
    except (errors.VolleyError, pa.ArrowException, OSError) as error:
        kind = _BY_CLASS.get(type(error), spark.AnalysisException if planning else None)
        if kind is None:
            raise from_step_text(str(error)) from None
        condition = None if kind is spark.PythonException else _CONDITION.match(str(error))
        raise kind(message=str(error), errorClass=condition[1] if condition else None) from None
