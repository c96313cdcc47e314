"""What an MLmodel file says of a model's inputs, outputs and parameters."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from volley.errors import DataError, ModelError
from volley.models.features import Feature, match, names_of

_ARROW_TYPES = {
    "boolean": pa.bool_(),
    "integer": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "string": pa.large_string(),
    "binary": pa.large_binary(),
    "datetime": pa.timestamp("us", "UTC"),
}


@dataclass(frozen=True)
class Signature:
    inputs: Sequence[dict[str, Any]] = ()
    outputs: Sequence[dict[str, Any]] = ()
    params: Sequence[dict[str, Any]] = ()

    @classmethod
    def of(cls, metadata: Mapping[str, Any]) -> Signature:
        parts = metadata.get("signature") or {}
        return cls(*(json.loads(parts.get(key) or "[]") for key in ("inputs", "outputs", "params")))

    @property
    def features(self) -> tuple[Feature, ...] | None:
        """None unless the inputs are columns."""
        if not self.inputs or any(
            column["type"] == "tensor" and "name" not in column for column in self.inputs
        ):
            return None
        return tuple(
            Feature(
                None if (name := column.get("name")) is None else str(name),
                column["type"],
                column.get("required", True),
            )
            for column in self.inputs
        )

    @property
    def widened(self) -> set[str | int]:
        """The inputs that MLflow makes 64 bits wide before the model sees them."""
        wide = [(at, f.name) for at, f in enumerate(self.features or ()) if f.type in ("double", "long")]
        return {at if name is None else name for at, name in wide}

    def around(
        self, own: Sequence[Feature]
    ) -> tuple[tuple[Feature, ...], tuple[int | None, ...] | None] | None:
        """The signature's columns in place of a model's own features, and where each of those is among them.

        None if the signature does not describe them.
        """
        columns = self.features
        if columns is None:
            return None
        try:
            found = match(own, [column.name for column in columns])
        except DataError:
            if len(columns) != len(own):
                return None
            found = tuple(range(len(own)))
        # A signature calls a column optional if it had a gap in training, but the model cannot do without it.
        features = [replace(column, required=False) for column in columns]
        for feature, at in zip(own, found, strict=True):
            if at is not None:
                name = columns[at].name if names_of(columns) else feature.name
                features[at] = Feature(name, columns[at].type, feature.required)
        return tuple(features), None if found == tuple(range(len(columns))) else found

    def result_type(self) -> pa.DataType:
        if len(self.outputs) > 1:
            return pa.struct(
                [(str(out.get("name", at)), _arrow_type(out)) for at, out in enumerate(self.outputs)]
            )
        return _arrow_type(self.outputs[0]) if self.outputs else pa.float64()

    def check_params(self, given: Mapping[str, Any]) -> None:
        known = [param["name"] for param in self.params]
        if unknown := [name for name in given if name not in known]:
            raise ModelError(f"its signature has no params {unknown}; it has {known or 'none'}")


def _arrow_type(column: Mapping[str, Any]) -> pa.DataType:
    kind = column["type"]
    if kind == "tensor":
        dtype = np.dtype(column["tensor-spec"]["dtype"])
        numbers = {"f": pa.float64(), "i": pa.int64(), "u": pa.int64(), "b": pa.bool_()}
        type_ = numbers.get(dtype.kind, pa.large_string())
        for _ in column["tensor-spec"]["shape"][1:]:
            type_ = pa.large_list(type_)
        return type_
    if kind == "array":
        return pa.large_list(_arrow_type(column["items"]))
    if kind == "map":
        return pa.map_(pa.large_string(), _arrow_type(column["values"]))
    if kind == "object":
        return pa.struct([(name, _arrow_type(field)) for name, field in column["properties"].items()])
    if kind not in _ARROW_TYPES:
        raise ModelError(f"the signature's output type {kind!r} has no Spark type: pass result_type")
    return _ARROW_TYPES[kind]
