"""What the C operator is told about a step. The fields follow src/udf/plan.h."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

import pyarrow as pa

from volley.runtime.functions import Call
from volley.runtime.streams import OpenStream

UNLIMITED = 2**62


class Shape(IntEnum):
    SCALAR = 0
    MAP = 1
    STREAMED_GROUPS = 2
    GROUPED_MAP = 3
    COGROUP = 4
    AGGREGATE = 5
    WINDOW = 6


class Input(NamedTuple):
    stream: OpenStream
    keys: Sequence[int]
    arguments: Sequence[int]


class Limits(NamedTuple):
    fewest_rows: int = 1
    most_rows: int = UNLIMITED
    batch_bytes: int = UNLIMITED
    group_bytes: int = UNLIMITED


class Plan(NamedTuple):
    name: str
    shape: Shape
    inputs: tuple[Input, ...]
    results: pa.Schema
    schema: pa.Schema
    carried: Sequence[int] = ()
    outputs: Sequence[int] = ()
    limits: Limits = Limits()
    lanes: int = 1
    eager: bool = False
    by_row: bool = False


class Subset:
    """The columns of an input that are needed in one place, and their numbers there."""

    def __init__(self, schema: pa.Schema, needed: Iterable[int | None]) -> None:
        self._width = len(schema)
        self.columns = sorted({column for column in needed if column is not None and column < self._width})
        self.schema = pa.schema([schema.field(column) for column in self.columns])
        self._places = {column: place for place, column in enumerate(self.columns)}

    def number(self, column: int) -> int:
        """The results of calls come after the input's columns, there as here."""
        return self._places[column] if column < self._width else column - self._width + len(self.columns)

    def numbers(self, columns: Iterable[int]) -> tuple[int, ...]:
        return tuple(map(self.number, columns))

    def renumbered(self, calls: Iterable[Call]) -> tuple[Call, ...]:
        return tuple(
            replace(
                call,
                arguments=self.numbers(call.arguments),
                when=None if call.when is None else self.number(call.when),
            )
            for call in calls
        )


def columns_read(calls: Iterable[Call]) -> list[int | None]:
    return [column for call in calls for column in (*call.arguments, call.when)]


def results_of(calls: Iterable[Call]) -> pa.Schema:
    return pa.schema([(call.function.name, call.function.result) for call in calls])


def name_of(calls: Iterable[Call]) -> str:
    names = [f"'{name}'" for name in dict.fromkeys(call.function.name for call in calls)]
    return f"UDF{'s' * (len(names) > 1)} {', '.join(names)}"
