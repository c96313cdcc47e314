"""DataFrame.collect, with its Rows made in C. The client's own loop takes longer than most queries."""

import time
from typing import Any

import pyarrow as pa
from pyspark.sql.conversion import ArrowTableToRowsConversion
from pyspark.sql.types import Row

from volley._native import values
from volley.plan.types import has_nul_in_a_name, to_arrow
from volley.runtime.streams import Exported


def _local_offset(second: int) -> int:
    """As in Spark, collected timestamps are on this machine's clock, whatever the session's zone."""
    return time.localtime(second).tm_gmtoff


def collected(df: Any) -> list[Row]:
    table, schema = df._to_table()
    as_bytes = df._get_binary_as_bytes()
    if has_nul_in_a_name(schema):
        return ArrowTableToRowsConversion.convert(table, schema, binary_as_bytes=as_bytes)
    dialect = values.Dialect(values.PICKLED_ROWS, _local_offset, row=Row, bytearrays=not as_bytes)
    names = pa.field("", to_arrow(schema))  # in the table, a struct's repeated names are numbered
    rows: list[Row] = []
    for batch in table.to_batches():
        relabelled = Exported((names.__arrow_c_schema__(), batch.__arrow_c_array__()[1]))
        values.Column(relabelled, dialect).append_to(rows)
    return rows
