"""Follows each column through a pipeline's steps, and writes the result for src/model/features/program.h."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from volley.errors import UnsupportedError
from volley.models.categories import to_values
from volley.models.convert import spec

if TYPE_CHECKING:
    from volley._native import model as c

HAS_FLOAT32, HAS_WIDER, BECOMES_FLOAT = 1, 2, 4
_MAX_STEPS, _MAX_BLOCKS = 7, 1 << 14
_STEP = np.dtype(
    [("a", "f8"), ("b", "f8"), ("column", "i4"), ("kind", "i4"), ("block", "i4"), ("refusals", "u4")]
)


class Kind(IntEnum):
    FILL = 0
    INDICATE = 1
    STANDARDISE = 2
    SHIFT_DIVIDE = 3
    MULTIPLY_ADD = 4
    CLIP = 5
    LOOK_UP = 6


class Step(NamedTuple):
    kind: Kind
    a: Any  # a fill may hold text, until an encoder absorbs it
    b: Any
    block: int
    refusals: int = spec.REFUSE_INFINITE

    def scaled(self, value: float) -> float:
        if self.kind == Kind.CLIP:
            return float(min(max(value, self.a), self.b))
        return float(value * self.a + self.b if self.kind == Kind.MULTIPLY_ADD else (value - self.a) / self.b)

    def unscaled(self, values: NDArray[Any]) -> Any:
        """Values that this step turns into about these."""
        if self.kind == Kind.MULTIPLY_ADD:
            return (values - self.b) / self.a
        return values * self.b + self.a if self.kind in (Kind.STANDARDISE, Kind.SHIFT_DIVIDE) else values


@dataclass(frozen=True, eq=False)
class Coding:
    categories: NDArray[Any]
    table: NDArray[Any]  # the number for each category, then for an unknown value, then for a missing one
    flags: int = 0
    gap: Any = np.nan  # how the training data spelled a missing value
    is_boosters: bool = False  # the categories of a pandas column that XGBoost or LightGBM trained on


@dataclass(frozen=True, eq=False)
class Column:
    input: int
    coding: Coding | None = None
    steps: tuple[Step, ...] = ()


@dataclass(frozen=True)
class Term:
    """One column of the matrix that a transformer would give. A one-hot encoding shares one Column."""

    column: Column
    block: int  # decides its type: an input, or a block of the Program
    code: int = -1  # as in volley_feature
    on: float = 1.0
    off: float = 0.0

    def then(self, step: Step) -> Term:
        column = self.column
        return Term(replace(column, steps=(*column.steps, step)), step.block)


class Frame(NamedTuple):
    terms: Sequence[Term]
    is_sparse: bool = False


def is_gap(value: Any) -> bool:
    return (
        value is None or type(value).__name__ == "NAType" or (isinstance(value, Real) and math.isnan(value))
    )


class Program:
    """The blocks that columns are typed by. Their numbers follow those of the inputs."""

    def __init__(self, n_inputs: int) -> None:
        self.n_inputs = n_inputs
        self._blocks: list[tuple[list[int], int]] = []
        self._wide: set[int] = set()

    def block(self, terms: Sequence[Term] = (), flags: int = 0) -> int:
        members = sorted({term.block for term in terms})
        number = self.n_inputs + len(self._blocks)
        self._blocks.append((members, flags))
        if flags & HAS_WIDER or not self._wide.isdisjoint(members):
            self._wide.add(number)
        return number

    def block_of_type(self, dtype: Any) -> int:
        dtype = np.dtype(dtype)
        if dtype == np.float16:
            raise UnsupportedError("an encoder gives float16")
        return self.block(
            flags=HAS_FLOAT32 if dtype == np.float32 else HAS_WIDER if dtype.itemsize > 2 else 0
        )

    def is_always_wide(self, block: int) -> bool:
        return block in self._wide

    def typed_inputs(self) -> set[int]:
        return {member for members, _ in self._blocks for member in members if member < self.n_inputs}

    def write(self, columns: Sequence[Column], refusals: Sequence[int]) -> tuple[tuple[c.Column, ...], bytes]:
        """Gives each volley_column, and the transform."""
        untyped = self.block()
        written, steps, tables = [], [], []
        n_values = 0
        for number, (column, flags) in enumerate(zip(columns, refusals, strict=True)):
            own, coding = _fewest_checks(column.steps, flags), column.coding
            if coding is None:
                written.append((column.input, flags, math.nan, math.nan, (0, 0, b"", b"")))
            else:
                count = len(coding.categories)
                unknown, missing = coding.table[count:]
                if not np.array_equal(coding.table[:count], np.arange(count)):
                    own.insert(0, Step(Kind.LOOK_UP, n_values, count + 2, untyped, 0))
                    tables.append(spec.doubles(coding.table))
                    unknown, missing, n_values = count, count + 1, n_values + count + 2
                written.append(
                    (column.input, flags | coding.flags, unknown, missing, to_values(coding.categories))
                )
            if len(own) > _MAX_STEPS or len(self._blocks) > _MAX_BLOCKS:
                raise UnsupportedError("it has too many steps")
            steps += [
                (_number(s.a), _number(s.b), number, s.kind, s.block - self.n_inputs, s.refusals) for s in own
            ]
        if not steps:
            return tuple(written), b""

        members = [member for block_members, _ in self._blocks for member in block_members]
        ends = np.cumsum([len(block_members) for block_members, _ in self._blocks])
        parts = (
            np.array([n_values, len(steps), len(self._blocks), len(members)], np.int32).tobytes(),
            *tables,
            np.array(steps, _STEP).tobytes(),
            np.column_stack([ends, [flags for _, flags in self._blocks]]).astype(np.int32).tobytes(),
            np.array(members, np.int32).tobytes(),
        )
        return tuple(written), b"".join(parts)


def _fewest_checks(steps: Sequence[Step], final_refusals: int) -> list[Step]:
    """An infinity stays one through fills and scalers, so one look finds it."""
    is_hidden = any(step.kind in (Kind.CLIP, Kind.INDICATE) for step in steps)
    checked = 0 if is_hidden else final_refusals & spec.REFUSE_INFINITE
    kept = []
    for step in steps:
        kept.append(step._replace(refusals=step.refusals & ~checked))
        checked |= step.refusals & spec.REFUSE_INFINITE
    return kept


def _number(value: Any) -> float:
    if not isinstance(value, Real | np.bool_):
        raise UnsupportedError(f"an imputer's {value!r} reaches no encoder")
    return float(value)
