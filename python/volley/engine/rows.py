"""DataFrame.collect, with its Rows made in C. The client's own loop takes longer than most queries."""

import time
from typing import Any

import pyarrow as pa
from pyspark.sql.types import Row

from volley._native import values
from volley.plan.types import to_arrow
from volley.runtime.streams import Exported


def _local_offset(second: int) -> int:
    """As in Spark, collected timestamps are on this machine's clock, whatever the session's zone."""
    return time.localtime(second).tm_gmtoff


def collected(df: Any) -> list[Row]:
    table, schema = df._to_table()
    dialect = values.Dialect(
        values.PICKLED_ROWS, _local_offset, row=Row, bytearrays=not df._get_binary_as_bytes()
    )
    names = pa.field("", to_arrow(schema))  # in the table, a struct's repeated names are numbered
    rows: list[Row] = []
    for batch in table.to_batches():
        relabelled = Exported((names.__arrow_c_schema__(), batch.__arrow_c_array__()[1]))
        values.Column(relabelled, dialect).append_to(rows)
    return rows
