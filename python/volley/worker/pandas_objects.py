"""Series and frames around ready arrays, and their arrays back.

pandas' constructors can take longer than the user's function does on a small group. So this is the one place
where a worker touches pandas' internals. The tests run on both the oldest pandas and the newest.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import pandas as pd
from pandas._libs.internals import BlockPlacement
from pandas.core.internals.blocks import maybe_coerce_values, new_block
from pandas.core.internals.managers import BlockManager, SingleBlockManager

# A matrix with a line for each of its columns, or one extension array; and where those columns stand.
Block = tuple[Any, BlockPlacement]

_COPIES_ON_WRITE = not pd.__version__.startswith("2.")


def block_of(values: Any, positions: Sequence[int]) -> Block:
    return maybe_coerce_values(values), BlockPlacement(list(positions))


def rows_of(block: Block, start: int, end: int) -> Block:
    values, placement = block
    return values[:, start:end] if values.ndim == 2 else values[start:end], placement


def _around(manager: SingleBlockManager, name: object) -> pd.Series:
    series = pd.Series._from_mgr(manager, manager.axes)
    object.__setattr__(series, "_name", name)
    return series


def series_of(values: Any, name: str, first: int = 0) -> pd.Series:
    index = pd.RangeIndex._simple_new(range(first, first + len(values)))
    return _around(SingleBlockManager.from_array(values, index), name)


def series_of_groups(values: Any, name: str, starts: Sequence[int]) -> Iterator[pd.Series]:
    """What `series_of` gives for each slice, with the kind of block found only once."""
    whole = series_of(values, name)._mgr.blocks[0]
    kind, values, index_of = type(whole), whole.values, pd.RangeIndex._simple_new
    placement_of = cache(lambda rows: BlockPlacement(slice(0, rows)))
    for start, end in pairwise(starts):
        block = kind(values[start:end], placement_of(end - start), 1)
        yield _around(SingleBlockManager(block, index_of(range(end - start))), name)


def slice_of(series: pd.Series, rows: slice) -> pd.Series:
    """series.iloc[rows], which may be changed without changing `series`."""
    part = series._mgr.get_slice(rows)
    if not _COPIES_ON_WRITE:
        part.blocks[0].values = part.blocks[0].values.copy()
    return _around(part, series._name)


def frame_of(blocks: Sequence[Block], labels: pd.Index, rows: int) -> pd.DataFrame:
    made = tuple([new_block(values, placement, ndim=2) for values, placement in blocks])
    axes = [labels.view(), pd.RangeIndex._simple_new(range(rows))]
    return pd.DataFrame._from_mgr(BlockManager(made, axes, verify_integrity=False), axes)


def forget_accessors(data: pd.Series | pd.DataFrame) -> None:
    """pandas 2 caches these in a cycle, which would keep dozens of batches until a garbage collection."""
    cached = vars(data)
    for column in cached.get("_item_cache", {}).values():
        forget_accessors(column)
    for name in ("str", "dt", "cat"):
        cached.pop(name, None)


def array_of_series(series: pd.Series) -> Any:
    """A NumPy array or an extension array, as pandas holds it."""
    return series._values


def array_of_column(frame: pd.DataFrame, position: int) -> Any:
    return frame._get_column_array(position)
