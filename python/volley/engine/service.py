"""The Spark Connect service. Its methods have the names of the protocol's calls."""

from __future__ import annotations

import dataclasses
import uuid
from collections import ChainMap
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import pyarrow as pa
from pyspark.errors.exceptions import connect as spark
from pyspark.sql.connect import proto
from pyspark.sql.connect.types import pyspark_types_to_proto_types
from pyspark.sql.pandas.types import _deduplicate_field_names

from volley.engine import catalog_calls
from volley.engine.analysis import analyze
from volley.engine.commands import carry_out, resolve
from volley.engine.depth import deep_recursion
from volley.engine.errors import as_spark_errors
from volley.engine.request import Request
from volley.engine.state import State
from volley.plan.connect.reader import Reader
from volley.plan.frame import Frame
from volley.plan.resolve import Scope
from volley.plan.steps import arrow_schema
from volley.plan.types import inner_types

_MESSAGE_BYTES = 256 << 20  # a protobuf message cannot pass 2 GiB


class Service:
    def __init__(self, state: State) -> None:
        self.state = state
        self._id = str(uuid.uuid4())

    def ExecutePlan(self, call: Any) -> Iterator[Any]:
        def response(**fields: Any) -> Any:
            return proto.ExecutePlanResponse(operation_id=request.operation_id, **self._ids(call), **fields)

        request = self._request(call.operation_id or str(uuid.uuid4()), call.tags)
        self.state.running.add(request)
        try:
            with as_spark_errors():
                if call.plan.HasField("command"):
                    yield response(**carry_out(request, call.plan.command))
                else:
                    root = call.plan.root
                    is_catalog = root.HasField("catalog")
                    frame = (
                        catalog_calls.answer(request, root.catalog) if is_catalog else resolve(request, root)
                    )
                    yield response(schema=pyspark_types_to_proto_types(frame.schema))
                    frame = _with_distinct_fields(frame)
                    with closing(request.run(frame)) as batches:
                        for rows, data in _serialized(batches, arrow_schema(frame.columns)):
                            message = response()
                            message.arrow_batch.row_count, message.arrow_batch.data = rows, data
                            yield message
            yield response(result_complete={})
        finally:
            self.state.running.discard(request)

    def AnalyzePlan(self, call: Any) -> Any:
        known: dict[int, Frame] = {}
        reader = Reader(Scope(request := self._request()), ChainMap(known, *list(self.state.analysed)))
        with deep_recursion(), as_spark_errors(planning=True):
            answer = analyze(request, reader, call)
        if known and not call.HasField("persist") and not call.HasField("unpersist"):
            self.state.analysed.append(known)
        return proto.AnalyzePlanResponse(**self._ids(call), **answer)

    def Config(self, call: Any) -> Any:
        kind = call.operation.WhichOneof("op_type")
        operation, conf = getattr(call.operation, kind), self._request().state.conf
        pairs: list[tuple[str, str | None]] = []
        match kind:
            case "set":
                for pair in operation.pairs:
                    self._configure(pair.key, pair.value)
            case "unset":
                for key in operation.keys:
                    self._configure(key, None)
            case "get" if missing := [key for key in operation.keys if key not in conf]:
                message = f'[SQL_CONF_NOT_FOUND] The SQL config "{missing[0]}" cannot be found.'
                raise spark.SparkNoSuchElementException(message=message, errorClass="SQL_CONF_NOT_FOUND")
            case "get" | "get_option":
                pairs = [(key, conf.get(key)) for key in operation.keys]
            case "get_with_default":
                defaults = ((p.key, p.value if p.HasField("value") else None) for p in operation.pairs)
                pairs = [(key, conf.given.get(key, default)) for key, default in defaults]
            case "get_all":
                prefix = operation.prefix
                pairs = [(key.removeprefix(prefix), conf[key]) for key in conf if key.startswith(prefix)]
            case "is_modifiable":
                pairs = [(key, str(conf.is_modifiable(key)).lower()) for key in operation.keys]
        return proto.ConfigResponse(
            **self._ids(call), pairs=[proto.KeyValue(key=k, value=v) for k, v in pairs]
        )

    def Interrupt(self, call: Any) -> Any:
        chosen = [
            request
            for request in list(self.state.running)
            if call.interrupt_type == call.INTERRUPT_TYPE_ALL
            or call.operation_tag in request.tags
            or call.operation_id == request.operation_id
        ]
        for request in chosen:
            request.cancel()
        return proto.InterruptResponse(**self._ids(call), interrupted_ids=[r.operation_id for r in chosen])

    def ReleaseSession(self, call: Any) -> Any:
        self.state.close()
        return proto.ReleaseSessionResponse(**self._ids(call))

    def _request(self, *args: Any) -> Request:
        if self.state.closed:
            raise spark.SparkConnectException(errorClass="NO_ACTIVE_SESSION", messageParameters={})
        return Request(self.state, *args)

    def _configure(self, key: str, value: str | None) -> None:
        try:
            with as_spark_errors():
                self.state.configure(key, value)
        except ValueError as error:
            raise spark.IllegalArgumentException(message=str(error)) from None

    def _ids(self, call: Any) -> dict[str, Any]:
        return {"session_id": call.session_id, "server_side_session_id": self._id}


def _with_distinct_fields(frame: Frame) -> Frame:
    """The client expects a struct's repeated field names to be numbered in the Arrow data."""
    columns = (
        dataclasses.replace(c, type=_deduplicate_field_names(c.type)) if inner_types(c.type) else c
        for c in frame.columns
    )
    return frame.derive(frame.plan, columns)


def _serialized(batches: Iterator[pa.RecordBatch], schema: pa.Schema) -> Iterator[tuple[int, bytes]]:
    """The client expects a batch even when there are no rows."""
    header = schema.serialize()
    is_empty = True
    for batch in batches:
        is_empty = False
        for piece in _pieces(batch):
            yield piece.num_rows, b"".join([header, piece.serialize()])
    if is_empty:
        yield 0, b"".join([header, pa.RecordBatch.from_pylist([], schema).serialize()])


def _pieces(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    if (
        batch.num_rows > 1
        and batch.get_total_buffer_size() > _MESSAGE_BYTES
        and batch.nbytes > _MESSAGE_BYTES
    ):
        half = batch.num_rows // 2
        yield from _pieces(batch.slice(0, half))
        yield from _pieces(batch.slice(half))
    else:
        yield batch
