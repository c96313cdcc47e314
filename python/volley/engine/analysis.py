"""The questions that the client asks about a plan without running it."""

import json
from typing import Any

import pyspark
from pyspark.sql import types as T
from pyspark.sql.connect.types import pyspark_types_to_proto_types

from volley.engine.explain import explained
from volley.engine.request import Request
from volley.plan.connect.reader import Reader
from volley.plan.errors import refused
from volley.plan.frame import spelled
from volley.plan.relations.cache import Cached, cached
from volley.plan.relations.sources import Local, Scan
from volley.plan.resolve import Scope
from volley.plan.sql.types import parse_type


def analyze(request: Request, reader: Reader, call: Any) -> dict[str, Any]:
    """The fields of the response."""
    kind = call.WhichOneof("analyze")
    question = getattr(call, kind)
    match kind:
        case "spark_version":
            return {kind: {"version": pyspark.__version__}}
        case "ddl_parse":
            return {kind: {"parsed": pyspark_types_to_proto_types(parse_type(question.ddl_string))}}
        case "json_to_ddl":
            return {kind: {"ddl_string": _ddl(T.StructType.fromJson(json.loads(question.json_string)))}}
        case "persist" | "unpersist" | "get_storage_level":
            return {kind: _storage(request, kind, question)}
        case "same_semantics" | "semantic_hash":
            raise refused("sameSemantics or semanticHash")
    frame = reader.relation(question.plan.root)
    match kind:
        case "schema":
            return {kind: {"schema": pyspark_types_to_proto_types(frame.schema)}}
        case "tree_string":
            return {kind: {"tree_string": frame.schema.treeString(question.level or 2**31 - 1)}}
        case "explain":
            extended = question.explain_mode > question.EXPLAIN_MODE_SIMPLE
            return {kind: {"explain_string": explained(request.steps(frame), extended=extended)}}
        case "is_local":
            return {kind: {"is_local": isinstance(frame.plan, Local)}}
        case "is_streaming":
            return {kind: {"is_streaming": False}}
        case "input_files":
            files = (
                file for plan in frame.plan.walk() if isinstance(plan, Scan) for file in plan.source.files
            )
            return {kind: {"files": list(dict.fromkeys(files))}}
    raise refused(f"the analysis {kind}")


def _storage(request: Request, kind: str, question: Any) -> dict[str, Any]:
    persisted, plan_id = request.catalog.persisted, question.relation.common.plan_id
    frame = persisted.get(plan_id)
    store = frame.plan.store if frame and isinstance(frame.plan, Cached) else None
    if kind == "get_storage_level":
        return {"storage_level": store.level if store else {"replication": 1}}
    request.state.analysed.clear()
    if kind == "unpersist" and store:
        store.release()
        del persisted[plan_id]
    elif kind == "persist" and not store:
        level = {field.name: value for field, value in question.storage_level.ListFields()}
        persisted[plan_id] = cached(Reader(Scope(request)).relation(question.relation), level)
    return {}


def _ddl(schema: T.StructType) -> str:
    return ",".join(
        f"{spelled([f.name]) if not f.name.isidentifier() else f.name} {f.dataType.simpleString()}"
        + ("" if f.nullable else " NOT NULL")
        for f in schema
    )
