"""A model that libvolley scores."""

from __future__ import annotations

import os
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from volley._native import model as c
from volley.errors import DataError
from volley.models import results
from volley.models.categories import from_values
from volley.models.features import Feature, match
from volley.models.model import OUTPUTS, Description, Model, Output, Scorer, lacks_output
from volley.models.tables import Arguments, as_table, column_for_c, is_from, is_list, readable_schema

if TYPE_CHECKING:
    from volley._native.model import Handle

PREDICT, PROBA, RAW = range(3)  # volley_output
_BINDINGS_KEPT = 32


@dataclass(frozen=True)
class Traits:
    """What Python knows of a native model, beyond its bytes."""

    features: tuple[Feature, ...]  # in the order of a call by position
    labels: NDArray[Any] | None = None  # what a prediction of PREDICT indexes
    sources: tuple[int | None, ...] | None = None  # each C input's feature, if they are not in step
    outputs: tuple[int | None, ...] = (PREDICT, PROBA, RAW)  # what stands behind each of OUTPUTS
    keeps_axis: bool = False  # the library predicts one value a row as a matrix


class NativeModel(Model):
    native = True
    features: tuple[Feature, ...]

    def __init__(self, handle: Handle, traits: Traits | None = None, threads: int | None = None) -> None:
        self.handle = handle
        self._facts = facts = c.describe(handle)
        self.traits = traits = traits or Traits(
            tuple(Feature(name, "category" if coded else "number") for name, coded in facts["inputs"]),
            np.arange(facts["classes"]) if facts["classes"] else None,
        )
        self.features = traits.features
        self.threads = threads
        # A Spark task, or a worker, is told its share of the machine this way.
        share = os.environ.get("OMP_NUM_THREADS", "")
        self._default_threads = int(share) if share.isdecimal() else 0
        self._outputs = {
            name: (code, facts["widths"][code])
            for name, code in zip(OUTPUTS, traits.outputs, strict=True)
            if code is not None and facts["widths"][code]
        }
        self._bindings: dict[tuple[Any, ...], tuple[list[int], bytes]] = {}
        self._last_schema: tuple[pa.Schema, bytes | None, pa.Schema | None] | None = None

    def with_traits(self, **changes: Any) -> NativeModel:
        return NativeModel(self.handle, replace(self.traits, **changes), self.threads)

    def __copy__(self) -> NativeModel:
        twin = object.__new__(NativeModel)
        twin.__dict__.update(self.__dict__)
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_bytes, (c.to_bytes(self.handle), self.traits, self.threads)

    def describe(self) -> Description:
        facts, labels = self._facts, self.traits.labels
        features = list(self.features)
        for source, *_, values in c.columns(self.handle):
            at = self.traits.sources[source] if self.traits.sources else source
            if values[1] and at is not None:
                features[at] = replace(features[at], categories=tuple(from_values(values).tolist()))
        return Description(
            facts["kind"],
            tuple(features),
            None if labels is None else tuple(labels.tolist()),
            native=True,
            kernel=facts["kernel"],
            trees=facts["trees"],
            leaves=facts["leaves"],
            size=facts["size"],
        )

    def gives(self, output: Output) -> bool:
        return output in self._outputs

    def _output(self, output: Output) -> tuple[int, int]:
        try:
            return self._outputs[output]
        except KeyError:
            raise lacks_output(self._facts["kind"], output) from None

    def _picks(self, found: Sequence[int | None]) -> list[int]:
        """From a column for each feature to a column for each input of the C model, or -1."""
        sources = self.traits.sources or range(len(self.features))
        columns = [None if at is None or not self.features[at].required else found[at] for at in sources]
        return [-1 if column is None else column for column in columns]

    # ---- To NumPy ----

    def score(self, data: Any, output: Output) -> NDArray[Any]:
        code, width = self._output(output)
        table = as_table(data)
        is_matrix = width > 1 or output == "proba" or (output == "predict" and self.traits.keeps_axis)
        scores = np.empty((len(table), width) if is_matrix else len(table))
        call = code, self.threads or self._default_threads, scores
        if isinstance(table, np.ndarray):
            self._score_matrix(table, call)
        elif isinstance(table, pa.RecordBatch | pa.Table):
            self._score_arrow(table, call)
        elif is_from(table, "pandas", "DataFrame"):
            self._score_pandas(table, call)
        else:
            self._score_polars(table, call)
        labels = self.traits.labels
        return labels.take(scores.astype(np.intp)) if code == PREDICT and labels is not None else scores

    def _bound(self, labels: Sequence[Any]) -> tuple[list[int], bytes]:
        """The columns to fetch, and the picks among those."""
        key = tuple(labels)
        if (binding := self._bindings.get(key)) is None:
            picks = self._picks(match(self.features, [str(label) for label in labels]))
            used = [column for column in picks if column >= 0]
            places = iter(range(len(used)))
            binding = used, array("i", [column if column < 0 else next(places) for column in picks]).tobytes()
            if len(self._bindings) >= _BINDINGS_KEPT:
                self._bindings.clear()
            self._bindings[key] = binding
        return binding

    def _score_matrix(self, matrix: NDArray[Any], call: tuple[int, int, NDArray[Any]]) -> None:
        if matrix.dtype.kind in "fiub" and not self.traits.sources and matrix.shape[1] == len(self.features):
            c.score_matrix(self.handle, matrix, *call)
        else:
            used, picks = self._bound([""] * matrix.shape[1])
            c.score_columns(self.handle, [column_for_c(matrix[:, at], at) for at in used], *call, picks)

    def _score_pandas(self, frame: Any, call: tuple[int, int, NDArray[Any]]) -> None:
        labels = frame.columns.tolist()
        # A Series for each column would cost more than scoring a small batch does.
        values_of = frame._get_column_array
        if len(labels) == 1 and not self._takes_codes:
            sole = column_for_c(values_of(0), labels[0])
            if isinstance(sole, pa.Array):
                return self._score_arrow(pa.record_batch([sole], names=[str(labels[0])]), call)
        used, picks = self._bound(labels)
        columns = [values_of(at) for at in used]
        if self._takes_codes:
            columns = [np.where(x.isna(), np.nan, x.codes) if x.dtype == "category" else x for x in columns]
        c.score_columns(
            self.handle, list(map(column_for_c, columns, (labels[at] for at in used))), *call, picks
        )

    @cached_property
    def _takes_codes(self) -> bool:
        """Before 3.1 XGBoost stored no categories, and read a pandas category as its code."""
        facts = self._facts
        is_bare = facts["kind"].startswith("XGBoost") and not any(coded for _, coded in facts["inputs"])
        return is_bare and c.has_category_splits(self.handle)

    def _score_polars(self, frame: Any, call: tuple[int, int, NDArray[Any]]) -> None:
        labels = frame.columns
        if len(labels) > len(self.features):
            frame = frame[:, sorted(self._bound(labels)[0])]
        self._score_arrow(pa.RecordBatchReader.from_stream(frame).read_all(), call)

    def _score_arrow(self, table: Any, call: tuple[int, int, NDArray[Any]]) -> None:
        code, threads, scores = call
        schema, last = table.schema, self._last_schema
        if last is None or not last[0].equals(schema):
            arguments = Arguments(self.features, schema)
            picks = None if arguments.nested else self._picks_in(arguments)
            last = self._last_schema = schema, picks, readable_schema(schema)
        _, picks, readable = last
        if picks is None:
            struct = table.column(0)
            return self._score_arrow(pa.table(struct.flatten(), schema=_nullable(struct.type)), call)
        if readable is not None:
            table = table.cast(readable)
        start = 0
        for batch in table.to_batches() if isinstance(table, pa.Table) else (table,):
            c.score_batch(self.handle, batch, code, threads, scores[start : start + len(batch)], picks)
            start += len(batch)

    def _picks_in(self, arguments: Arguments) -> bytes:
        if arguments.found is None and self.traits.sources:
            raise DataError(
                "this model's signature reorders its features: pass them as columns, not one array"
            )
        return array("i", [0] if arguments.found is None else self._picks(arguments.found)).tobytes()

    # ---- To Arrow ----

    def _labels(self, output: Output) -> pa.Array | None:
        labels = self.traits.labels
        return (
            results.label_array(labels) if labels is not None and self._output(output)[0] == PREDICT else None
        )

    def result_type(self, output: Output = "predict") -> pa.DataType:
        labels = self._labels(output)
        item = pa.float64() if labels is None else labels.type
        return results.inferred_type(item, self._output(output)[1], output)

    def leaves(self, output: Output, type_: pa.DataType) -> list[tuple[int, object | None]]:
        """Where each leaf of a result column comes from. Raises if the scores cannot have that type."""
        code, width = self._output(output)
        labels, classes = self._labels(output), self.traits.labels
        is_by_class = code != PREDICT and classes is not None and len(classes) == width
        names = [str(name) for name in (classes if is_by_class and classes is not None else range(width))]
        leaves: list[tuple[int, object | None]] = []
        for place, leaf in zip(results.places(type_, names, output), results.leaf_types(type_), strict=True):
            is_number = pa.types.is_signed_integer(leaf) or leaf in (pa.float64(), pa.float32(), pa.bool_())
            if (labels is None and not is_number) or is_list(leaf):
                raise DataError(f"the model gives numbers, not {leaf}: ask for double, and cast that")
            leaves.append((place, None if labels is None else results.checked_cast(labels, leaf)))
        return leaves

    def bind(
        self, schema: pa.Schema, output: Output = "predict", result_type: pa.DataType | None = None
    ) -> Scorer:
        type_ = self.result_type(output) if result_type is None else result_type
        arguments, readable = Arguments(self.features, schema), readable_schema(schema)
        function = c.bind(
            self.handle,
            schema if readable is None else readable,
            self._picks_in(arguments),
            arguments.nested,
            self._output(output)[0],
            type_,
            self.leaves(output, type_),
            self.threads or self._default_threads,
        )

        def score(batch: pa.RecordBatch) -> pa.Array:
            if not batch.schema.equals(schema):
                raise DataError(f"expected a batch of\n{schema}\nbut got one of\n{batch.schema}")
            column = c.call(function, batch if readable is None else batch.cast(readable))
            return pa.array(_Exported(type_.__arrow_c_schema__(), column))

        return Scorer(arguments.columns, type_, score, function)


@dataclass
class _Exported:
    schema: object
    array: object

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self.schema, self.array


def _nullable(struct: pa.StructType) -> pa.Schema:
    return pa.schema([field.with_nullable(True) for field in struct])


def _from_bytes(data: bytes, traits: Traits, threads: int | None) -> NativeModel:
    return NativeModel(c.from_bytes(data), traits, threads)
