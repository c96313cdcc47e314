"""Each shape's contract, in workers and on the calling thread."""

import itertools
import math
import os
import queue
import random
import threading
import time

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyspark import TaskContext

from tests.runtime import steps
from tests.runtime.steps import (
    call,
    collect,
    column,
    function,
    in_batches,
    mapped,
    numbers,
    start,
    with_column,
)
from volley.errors import DataError, FunctionError

LONG = pa.int64()


def test_series_results_keep_their_order_when_early_batches_are_slow(runtime):
    def double(x):
        time.sleep(0.02 * (x.iloc[0] < 30))
        return x * 2

    assert column(runtime, in_batches(numbers(5000), 777), double) == list(range(0, 10000, 2))


@pytest.mark.parametrize("source_rows", [1, 7, 10, 33, 1000])
def test_batches_are_neither_too_large_nor_needlessly_small(runtime, source_rows):
    sizes = column(runtime, in_batches(numbers(200), source_rows), lambda x: x * 0 + len(x))
    assert max(sizes) <= 10
    assert min(sizes[:-10]) > 5


def test_batches_obey_the_byte_cap(runtime):
    table = pa.table({"s": pa.array(["x" * 1000] * 100, pa.large_string())})
    with start(runtime, 10_000, **{"spark.sql.execution.arrow.maxBytesPerBatch": "10k"}) as query:
        sizes = collect(query, with_column(query, table, lambda s: s.map(lambda _: len(s)), steps.SERIES))[
            "y"
        ]
    assert max(sizes.to_pylist()) == 11


def test_chained_and_guarded_calls_share_a_trip(runtime):
    table = pa.table({"unused": [0.5] * 4, "x": [1, 2, None, 4], "go": [True, False, None, True]})
    calls = [
        call(lambda x: 12 // x, steps.ROW, LONG, 1, when=2),
        call(lambda y: y.fillna(0), steps.SERIES, LONG, 3),
    ]
    with start(runtime) as query:
        result = collect(query, query.scalar(table, calls, [4, 1], pa.schema({"z": LONG, "x": LONG})))
    assert result.to_pydict() == {"z": [12, 0, 0, 3], "x": [1, 2, None, 4]}


def test_a_function_of_no_columns_is_called_for_each_row(runtime):
    with start(runtime) as query:
        stream = query.scalar(numbers(25), [call(lambda: 7, steps.ROW, LONG)], [1], pa.schema({"y": LONG}))
        assert collect(query, stream)["y"].to_pylist() == [7] * 25


@pytest.mark.parametrize("eval_type", [steps.SERIES, steps.ITERATOR])
def test_no_rows_mean_no_call(runtime, eval_type):
    empty = pa.RecordBatchReader.from_batches(numbers(0).schema, [pa.record_batch({"x": pa.array([], LONG)})])
    assert column(runtime, empty, lambda _: 1 / 0, eval_type) == []


def test_a_function_may_keep_its_input(runtime):
    def late(batches):
        yield from list(batches)

    assert column(runtime, numbers(600_000), late, steps.ITERATOR, batch_rows=5000) == list(range(600_000))


def test_a_function_may_change_its_input(runtime):
    def wipe(x):
        x[:] = -1
        return x

    with start(runtime) as query:
        result = collect(query, with_column(query, numbers(30), wipe, steps.SERIES))
    assert result.to_pydict() == {"x": list(range(30)), "y": [-1] * 30}


def test_a_function_may_reuse_the_buffer_that_it_yielded(runtime):
    def recycle(batches):
        buffer = np.empty(10, "int64")
        for x in batches:
            buffer[:] = x
            yield pd.Series(buffer, copy=False)

    assert column(runtime, numbers(1000), recycle, steps.ITERATOR) == list(range(1000))


def test_an_iterator_may_yield_other_sizes_than_it_read(runtime):
    def sevens(batches):
        values = itertools.chain.from_iterable(batches)
        while piece := list(itertools.islice(values, 7)):
            yield pd.Series(piece)

    assert column(runtime, numbers(1003), sevens, steps.ITERATOR) == list(range(1003))


def test_an_iterator_may_be_read_on_another_thread(runtime):
    def prefetching(batches):
        ready = queue.Queue(2)
        threading.Thread(target=lambda: [*map(ready.put, batches), ready.put(None)]).start()
        while (x := ready.get()) is not None:
            yield x

    assert column(runtime, numbers(2000), prefetching, steps.ITERATOR) == list(range(2000))


@pytest.mark.parametrize("pieces", [slice(0, 1), slice(0, -1)])
def test_an_iterator_that_returns_too_few_rows_fails(runtime, pieces):
    def short(batches):
        yield from itertools.islice(batches, 1) if pieces.stop == 1 else list(batches)[pieces]

    with pytest.raises(FunctionError, match="short"):
        column(runtime, numbers(100), short, steps.ITERATOR)


def calls_seen(frames):
    """A row for each call: its partition, its process and its values."""
    values = pd.concat(frames)["x"].tolist()
    yield pd.DataFrame({"partition": [TaskContext.get().partitionId()], "pid": [os.getpid()], "xs": [values]})


SEEN = pa.schema({"partition": LONG, "pid": LONG, "xs": pa.large_list(LONG)})


def test_an_iterator_is_called_once_in_each_worker(runtime):
    with start(runtime) as query:
        seen = collect(query, mapped(query, numbers(5000), calls_seen, SEEN)).to_pydict()
    assert len(set(seen["pid"])) == len(set(seen["partition"])) == len(seen["pid"]) <= 2
    assert sorted(itertools.chain(*seen["xs"])) == list(range(5000))


def test_one_call_sees_every_row_in_order(runtime):
    with start(runtime) as query:
        seen = collect(query, mapped(query, numbers(5000), calls_seen, SEEN, one_call=True))
    assert seen["xs"].to_pylist() == [list(range(5000))]


def test_an_iterator_is_called_once_for_each_partition(runtime):
    parts = [0] * 1500 + [3] + [4] * 10 + [7] * 989
    table = numbers(2500).append_column("p", pa.array(parts, pa.int32()))
    with start(runtime) as query:
        seen = collect(query, mapped(query, in_batches(table, 64), calls_seen, SEEN, partition=1))
    assert seen["partition"].to_pylist() == [0, 3, 4, 7]
    assert seen["xs"].to_pylist() == [
        list(range(*ends)) for ends in itertools.pairwise([0, 1500, 1501, 1511, 2500])
    ]


def test_partitions_run_side_by_side(pooled, tmp_path):
    def meet(frames):
        first = next(frames)
        (tmp_path / str(TaskContext.get().partitionId())).touch()
        while len(list(tmp_path.iterdir())) < 2:
            time.sleep(0.01)
        yield first
        yield from frames

    table = numbers(2000).append_column("p", pa.array([0] * 1000 + [1] * 1000, pa.int32()))
    with start(pooled) as query:
        assert collect(query, mapped(query, table, meet, partition=1)) == table


def test_a_map_may_leave_part_of_each_partition_unread(runtime):
    def first_row(frames):
        yield next(frames).head(1)

    table = numbers(300).append_column("p", pa.array([x // 100 for x in range(300)], pa.int32()))
    with start(runtime) as query:
        assert collect(query, mapped(query, table, first_row, partition=1))["x"].to_pylist() == [0, 100, 200]


def test_a_map_keeps_the_order_of_its_batches(runtime):
    def evens_twice(frames):
        for frame in frames:
            for x in frame["x"][frame["x"] % 50 == 0]:
                yield pd.DataFrame({"x": [x, x]})

    with start(runtime) as query:
        result = collect(query, mapped(query, numbers(5000), evens_twice))
    assert result["x"].to_pylist() == [x for x in range(0, 5000, 50) for _ in range(2)]


def test_three_stacked_iterators_finish_on_one_worker(new_runtime):
    def increment(frames):
        for frame in frames:
            yield frame + 1

    with start(new_runtime(1)) as query:
        stream = numbers(2000)
        for _ in range(3):
            stream = mapped(query, stream, increment)
        assert collect(query, stream)["x"].to_pylist() == list(range(3, 2003))


def random_groups(seed, count):
    """Keys in Spark's order, with groups of every size."""
    rng = random.Random(seed)
    keys = [None, *sorted(rng.sample(range(2 * count), count)), math.nan]
    rows = [key for key in keys for _ in range(rng.choice([1, 1, 2, 5, 40]))]
    return pa.table({"k": pa.array(rows, pa.float64()), "x": range(len(rows))})


def lists_by_key(table):
    runs = itertools.groupby(table.to_pylist(), lambda row: repr(row["k"]))
    return {key: [row["x"] for row in rows] for key, rows in runs}


LISTS = pa.schema({"xs": pa.large_list(LONG)})


@pytest.mark.parametrize("source_rows", [3, 50, 10_000])
@pytest.mark.parametrize("eval_type", [steps.GROUPED, steps.STREAMED_GROUP])
def test_each_group_arrives_whole(runtime, eval_type, source_rows):
    def whole(frame):
        return pd.DataFrame({"xs": [frame["x"].tolist()]})

    def streamed(frames):
        pieces = list(frames)
        assert max(map(len, pieces)) <= 10
        yield whole(pd.concat(pieces))

    table = random_groups(source_rows, 60)
    body = function(whole if eval_type == steps.GROUPED else streamed, eval_type, LISTS)
    with start(runtime) as query:
        result = collect(query, query.grouped_map(in_batches(table, source_rows), body, [0], [1], LISTS))
    assert result["xs"].to_pylist() == list(lists_by_key(table).values())
    assert query.profile()[0].groups == 62


def test_a_few_slow_groups_are_spread_over_the_workers(pooled):
    def slow(frame):
        time.sleep(0.05)
        return pd.DataFrame({"x": [os.getpid()]})

    schema = numbers(0).schema
    with start(pooled) as query:
        result = collect(
            query, query.grouped_map(numbers(6), function(slow, steps.GROUPED, schema), [0], [0], schema)
        )
    assert len(set(result["x"].to_pylist())) == 2


def pairs(query, left, right):
    def both(ours, theirs):
        return pd.DataFrame({"left": [ours["x"].tolist()], "right": [theirs["x"].tolist()]})

    schema = pa.schema({"left": pa.large_list(LONG), "right": pa.large_list(LONG)})
    stream = query.cogroup(left, right, function(both, steps.COGROUP, schema), ([0], [0]), ([1], [1]), schema)
    return [(row["left"], row["right"]) for row in collect(query, stream).to_pylist()]


@pytest.mark.parametrize("right_rows", [0, 10_000])
def test_a_cogroup_pairs_equal_keys(runtime, right_rows):
    left, right = random_groups(1, 50), random_groups(2, 50).slice(0, right_rows)
    ours, theirs = lists_by_key(left), lists_by_key(right)
    with start(runtime) as query:
        found = pairs(query, in_batches(left, 17), in_batches(right, 29))
    assert sorted(found) == sorted((ours.get(key, []), theirs.get(key, [])) for key in ours | theirs)


def test_a_cogroup_refuses_keys_out_of_order(runtime):
    table = pa.table({"k": [2, 1], "x": [0, 0]})
    with start(runtime) as query, pytest.raises(DataError, match="not sorted"):
        pairs(query, table, table)


@pytest.mark.parametrize("keys", [[], [0], [1, 0]])
def test_an_aggregate_gives_keys_then_results(runtime, keys):
    table = pa.table(
        {
            "a": [x // 30 for x in range(500)],
            "b": pa.array([str(x // 20) for x in range(500)], pa.large_string()),
            "x": range(500),
        }
    )
    names = [table.column_names[key] for key in keys]
    expected = table.group_by(names, use_threads=False).aggregate([("x", "sum")]).sort_by("x_sum")
    with start(runtime) as query:
        calls = [call(lambda x: x.sum(), steps.AGGREGATE, LONG, 2)]
        result = collect(query, query.aggregate(in_batches(table, 37), calls, keys, expected.schema))
    assert result.sort_by("x_sum") == expected


def test_a_window_sees_each_rows_frame(runtime):
    table = pa.table(
        {"k": [1, 1, 1, 2, 2], "x": [1, 2, 4, 8, 16], "start": [0, 0, 1, 0, 0], "end": [1, 2, 3, 1, 2]}
    )
    calls = [call(lambda x: x.sum(), steps.AGGREGATE, LONG, 1)] * 2
    schema = pa.schema({"x": LONG, "sliding": LONG, "all": LONG})
    with start(runtime) as query:
        result = collect(
            query, query.window(in_batches(table, 2), calls, [0], [(2, 3), None], [1, 4, 5], schema)
        )
    assert result.to_pydict() == {
        "x": [1, 2, 4, 8, 16],
        "sliding": [1, 3, 6, 8, 24],
        "all": [7, 7, 7, 24, 24],
    }
