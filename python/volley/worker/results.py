"""Gathers what a function returns into Arrow arrays of exactly the declared types."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import pyarrow as pa
from pyarrow import types

from volley._native.values import Builder, Dialect, Misfit
from volley.worker.function import ContractError, misfit_error


def _is_list(kind: pa.DataType) -> bool:
    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))


def _is_text(kind: pa.DataType) -> bool:
    return bool(types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind))


def _is_number(kind: pa.DataType) -> bool:
    return bool(types.is_integer(kind) or types.is_floating(kind))


def _field_casts(source: pa.Field, target: pa.Field) -> bool:
    if types.is_null(source.type):  # pyarrow's cast gives such a field the wrong length
        return False
    return _casts(source.type, target.type) and (target.nullable or not source.nullable)


@lru_cache(maxsize=1024)
def _casts(source: pa.DataType, target: pa.DataType) -> bool:
    """Whether pyarrow's safe cast, where it succeeds, gives what the checked conversion would."""
    if types.is_dictionary(source):
        return _casts(source.value_type, target)
    if types.is_struct(source) and types.is_struct(target):
        if sorted(source.names) != sorted(target.names):
            raise ContractError(f"returned a struct of {source.names} where {target.names} were declared")
        return bool(source.names == target.names) and all(map(_field_casts, source, target))
    if types.is_map(source) and types.is_map(target):
        return _casts(source.key_type, target.key_type) and _field_casts(source.item_field, target.item_field)
    if _is_list(source) and _is_list(target):
        return _field_casts(source.value_field, target.value_field)
    if _is_number(source) and _is_number(target):
        return (source, target) != (pa.float64(), pa.float32())  # which overflows unchecked
    if types.is_timestamp(source) and types.is_timestamp(target):
        return source.tz is not None or target.tz is None
    if _is_text(source) or types.is_binary(source):
        return bool(_is_text(target) or types.is_large_binary(target))
    same_kind = source.id == target.id and (types.is_decimal(source) or types.is_duration(source))
    return bool(same_kind or source == target or types.is_null(source))


class ColumnResults:
    def __init__(self, declared: pa.Field, dialect: Dialect) -> None:
        self.declared = declared
        self._builder = Builder(declared, dialect)
        self._chunks: list[pa.Array] = []

    def add_values(self, values: Iterable[Any]) -> None:
        try:
            self._builder.extend(values)
        except Misfit as misfit:
            raise misfit_error(misfit.args[0], self.declared) from None

    def add_arrow(self, array: pa.Array | pa.ChunkedArray) -> None:
        if not self.declared.nullable and array.null_count:
            raise misfit_error(None, self.declared)
        if array.type != self.declared.type and _casts(array.type, self.declared.type):
            # If it fails, the checked conversion rounds the value or names it.
            with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
                array = array.cast(self.declared.type)
        if array.type == self.declared.type:
            self._end_chunk()
            self._chunks += array.chunks if isinstance(array, pa.ChunkedArray) else [array]
        elif _is_number(array.type) and not array.null_count:
            self.add_values(array.to_numpy())
        else:
            self.add_values(array.to_pylist())

    def finish(self) -> pa.Array:
        if not self._chunks:
            return pa.array(self._builder)
        self._end_chunk()
        chunks, self._chunks = self._chunks, []
        return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)

    def _end_chunk(self) -> None:
        if len(self._builder):
            self._chunks.append(pa.array(self._builder))


class FrameResults:
    def __init__(self, declared: pa.StructType, dialect: Dialect) -> None:
        self.schema = pa.schema(declared)
        self.names: list[str] = self.schema.names
        self.columns = [ColumnResults(field, dialect) for field in declared]

    def positions_by_name(self, labels: Sequence[Any]) -> Sequence[int]:
        """Where each declared column is, in a frame that must have exactly their names."""
        if labels == self.names:
            return range(len(labels))
        position_of = {label: position for position, label in enumerate(labels)}
        missing = [name for name in self.names if name not in position_of]
        unused = set(range(len(labels))).difference(map(position_of.get, self.names))
        if missing or unused:
            unexpected = [labels[position] for position in sorted(unused)]
            raise ContractError(
                "returned columns that do not match its schema. "
                + ". ".join(
                    f"{heading}: {', '.join(map(str, names))}"
                    for heading, names in (("Missing", missing), ("Unexpected", unexpected))
                    if names
                )
            )
        return [position_of[name] for name in self.names]

    def positions_in_order(self, count: int) -> Sequence[int]:
        if count != len(self.names):
            raise ContractError(f"returned {count} columns where its schema has {len(self.names)}")
        return range(count)

    def finish(self) -> pa.RecordBatch:
        return pa.RecordBatch.from_arrays([column.finish() for column in self.columns], schema=self.schema)
