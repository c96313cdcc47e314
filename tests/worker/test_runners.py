"""What a runner promises the runtime."""

import gc
import subprocess
import sys
import weakref

import pandas as pd
import pyarrow as pa
import pytest

from tests.worker.support import (
    AGGREGATE,
    PANDAS_MAP,
    ROWS,
    SERIES,
    SERIES_ITERATOR,
    STRING,
    grouped,
    runner,
    scalar,
)
from volley.errors import CancelledError, FunctionError
from volley.worker.job import Task

BATCH = pa.record_batch({"x": [1, 2]})
FRAME = pa.struct(BATCH.schema)


def test_a_guarded_iterator_stays_aligned_when_it_reads_ahead():
    guards = [[False, None], [True, False], [False, False], [True, True], [False, False]]
    batches = [BATCH.append_column("guard", pa.array(guard)) for guard in guards]

    def body(series):
        series = list(series)
        assert [len(s) for s in series] == [1, 2]
        joined = pd.concat(series) * 10
        return iter([joined[:2], joined[2:]])

    guarded = runner("scalar", SERIES_ITERATOR, body, pa.int64(), batches[0], arguments=(0,), when=1)
    results = pa.concat_batches(guarded.stream(Task((batch,)) for batch in batches))
    assert results[0].to_pylist() == [None, None, 10, None, None, None, 10, 20, None, None]


def test_a_failure_of_the_input_survives_a_function_that_catches_it():
    def tasks():
        yield Task((BATCH,))
        raise CancelledError("interrupted")

    def body(frames):
        try:
            yield from frames
        except Exception:
            return

    with pytest.raises(CancelledError):
        list(runner("map", PANDAS_MAP, body, FRAME, BATCH).stream(tasks()))


def test_closing_a_stream_runs_the_functions_finally_and_reports_its_error():
    def body(frames):
        try:
            yield from frames
        finally:
            raise OSError("could not flush")

    stream = runner("map", PANDAS_MAP, body, FRAME, BATCH).stream(iter([Task((BATCH,))] * 2))
    assert next(stream).equals(BATCH)
    with pytest.raises(FunctionError, match="could not flush"):
        stream.close()


def test_a_frame_in_place_of_an_iterator_is_named():
    with pytest.raises(FunctionError, match="must return an iterator, but returned DataFrame"):
        list(runner("map", PANDAS_MAP, next, FRAME, BATCH).stream(iter([Task((BATCH,))])))


def test_the_traceback_is_the_users_own():
    def body(x):
        try:
            return {1: 1}[x]
        except KeyError as error:
            raise SystemExit(3) from error

    with pytest.raises(FunctionError) as failure:
        scalar(ROWS, body, pa.int64(), BATCH[0])
    text = str(failure.value)
    assert text.startswith("UDF 'f' failed on the arguments (2):\nTraceback")
    assert "KeyError: 2" in text
    assert text.endswith("SystemExit: 3")
    assert text.count("File ") == text.count(__file__) == 2


def test_a_window_names_the_group_that_failed():
    batch = pa.record_batch({"k": [7, 7, 8], "start": [0, 0, 0], "end": [1, 2, 0]})

    def first(s):
        return s.iloc[0]

    with pytest.raises(FunctionError, match=r"(?s)on the group \(k=8\).*IndexError"):
        grouped("window", AGGREGATE, first, pa.int64(), batch, [0, 2, 3], arguments=(0,), frames=((1, 2),))


def test_a_function_that_cannot_be_loaded_is_named():
    class Unloadable:
        def __reduce__(self):
            return __import__, ("a_module_that_workers_lack",)

    with pytest.raises(FunctionError, match=r"(?s)UDF 'f' failed while it was being loaded.*workers_lack"):
        scalar(ROWS, Unloadable(), pa.int64(), BATCH[0])


def test_loading_the_runners_does_not_import_pandas():
    code = "import sys, volley.worker.shapes; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("in_struct", [False, True])
def test_a_batch_is_freed_without_the_garbage_collector(in_struct):
    def body(argument):
        series = argument["word"] if in_struct else argument
        sys.seen_by_the_function = weakref.ref(series)
        return series.str.len()

    words = pa.array(["a", "bc"], STRING)
    gc.disable()
    try:
        lengths = scalar(
            SERIES, body, pa.int64(), pa.StructArray.from_arrays([words], ["word"]) if in_struct else words
        )
        assert lengths.to_pylist() == [1, 2]
        assert vars(sys).pop("seen_by_the_function")() is None
    finally:
        gc.enable()
