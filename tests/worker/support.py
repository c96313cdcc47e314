"""Runs one function as a worker would, in this process."""

import numpy as np
import pyarrow as pa
from pyspark import cloudpickle

from volley.runtime.functions import Call, PythonFunction
from volley.worker.job import Job, Task
from volley.worker.shapes import load

ROWS, ARROW_ROWS, SERIES, ARRAYS = 100, 101, 200, 250
SERIES_ITERATOR, PANDAS_MAP, PANDAS_GROUPS, ARROW_GROUPS, AGGREGATE = 204, 205, 201, 209, 202
STRING = pa.large_string()


def runner(shape, eval_type, body, result, batch, *, arguments=None, when=None, **settings):
    arguments = tuple(range(batch.num_columns)) if arguments is None else arguments
    function = PythonFunction("f", eval_type, cloudpickle.dumps((body, None)), result)
    return load(
        Job(shape, (Call(function, arguments, (None,) * len(arguments), when),), (batch.schema,), **settings)
    )


def scalar(eval_type, body, result, *arrays, **settings):
    batch = pa.record_batch(list(arrays), names=[f"c{i}" for i in range(len(arrays))])
    returned = runner("scalar", eval_type, body, result, batch, **settings).run(Task((batch,)))
    returned.validate(full=True)
    assert returned[0].type == result
    return returned[0]


def grouped(shape, eval_type, body, result, batch, starts, **settings):
    task = Task((batch,), (memoryview(np.array(starts, np.int64)),))
    returned = runner(shape, eval_type, body, result, batch, keys=((0,),), **settings).run(task)
    returned.validate(full=True)
    return returned
