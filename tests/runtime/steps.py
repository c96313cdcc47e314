"""Short ways to run one step of the runtime, with no session."""

import pyarrow as pa
from pyspark import cloudpickle

from volley.runtime.functions import Call, PythonFunction

ROW, SERIES, GROUPED, AGGREGATE, ITERATOR, MAP, COGROUP, MAP_ARROW = 100, 200, 201, 202, 204, 205, 206, 207
STREAMED_GROUP = 216


def function(body, eval_type, result):
    if isinstance(result, pa.Schema):
        result = pa.struct(result)
    return PythonFunction(body.__name__, eval_type, cloudpickle.dumps((body, None)), result)


def call(body, eval_type, result, *arguments, when=None):
    return Call(function(body, eval_type, result), arguments, (None,) * len(arguments), when)


def start(runtime, batch_rows=10, **conf):
    return runtime.query(batch_rows=batch_rows, time_zone="UTC", conf=conf)


def numbers(count):
    return pa.table({"x": pa.array(range(count), pa.int64())})


def in_batches(table, rows):
    return pa.RecordBatchReader.from_batches(table.schema, table.to_batches(rows))


def collect(query, stream):
    schema = stream.schema
    table = pa.Table.from_batches(query.read(stream), schema)
    table.validate(full=True)
    return table


def with_column(query, source, body, eval_type, result=None, **options):
    """Adds the column y, a function of the first one."""
    result, width = result or pa.int64(), len(source.schema)
    schema = source.schema.append(pa.field("y", result))
    return query.scalar(source, [call(body, eval_type, result, 0)], range(width + 1), schema, **options)


def mapped(query, source, body, schema=None, eval_type=MAP, **options):
    schema = schema or source.schema
    return query.map(source, function(body, eval_type, schema), range(len(source.schema)), schema, **options)


def column(runtime, source, body, eval_type=SERIES, result=None, batch_rows=10, **options):
    with start(runtime, batch_rows) as query:
        return collect(query, with_column(query, source, body, eval_type, result, **options))["y"].to_pylist()
