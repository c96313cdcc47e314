"""Sources, and the relations that choose columns or rows."""

import json
from typing import Any

import pyarrow as pa
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_schema

from volley.plan.connect.expressions import read_alias, read_order
from volley.plan.connect.reader import Reader, relation
from volley.plan.errors import refused
from volley.plan.frame import Frame, split_name
from volley.plan.relations import arrange, select, sources
from volley.plan.relations.filter import where
from volley.plan.sql.types import parse_schema


def _schema(text: str) -> T.StructType:
    return T.StructType.fromJson(json.loads(text)) if text.startswith("{") else parse_schema(text)


@relation("read")
def _read(reader: Reader, node: Any) -> Frame:
    if node.is_streaming:
        raise refused("streaming")
    if node.HasField("named_table"):
        if node.named_table.options:
            raise refused("options on a table that is read by name")
        return reader.context.table(split_name(node.named_table.unparsed_identifier))
    source = node.data_source
    if source.predicates:
        raise refused("JDBC")
    schema = _schema(source.schema) if source.schema else None
    return reader.context.read(source.format or "parquet", list(source.paths), schema, dict(source.options))


@relation("local_relation")
def _local(reader: Reader, node: Any) -> Frame:
    table = pa.ipc.open_stream(node.data).read_all() if node.HasField("data") else None
    if table is None:
        schema = _schema(node.schema)
        return sources.local(pa.table([pa.nulls(0)] * len(schema), names=schema.names), schema)
    return sources.local(table, _schema(node.schema) if node.schema else from_arrow_schema(table.schema))


@relation("range")
def _range(reader: Reader, node: Any) -> Frame:
    return sources.range_of(node.start, node.end, node.step)


@relation("project")
def _project(reader: Reader, node: Any) -> Frame:
    frame = reader.relation(node.input) if node.HasField("input") else sources.one_row()
    return select.select(reader.scope, frame, reader.expressions(node.expressions))


@relation("with_columns")
def _with_columns(reader: Reader, node: Any) -> Frame:
    frame = reader.relation(node.input)
    return select.with_columns(reader.scope, frame, [read_alias(reader, alias) for alias in node.aliases])


@relation("with_columns_renamed")
def _renamed(reader: Reader, node: Any) -> Frame:
    return select.renamed(reader.relation(node.input), [(r.col_name, r.new_col_name) for r in node.renames])


@relation("to_df")
def _to_df(reader: Reader, node: Any) -> Frame:
    return select.with_names(reader.relation(node.input), node.column_names)


@relation("drop")
def _drop(reader: Reader, node: Any) -> Frame:
    return select.drop(
        reader.scope, reader.relation(node.input), node.column_names, reader.expressions(node.columns)
    )


@relation("subquery_alias")
def _alias(reader: Reader, node: Any) -> Frame:
    return reader.relation(node.input).qualified([*node.qualifier, node.alias])


@relation("filter")
def _filter(reader: Reader, node: Any) -> Frame:
    return where(reader.scope, reader.relation(node.input), reader.expression(node.condition))


@relation("sort")
def _sort(reader: Reader, node: Any) -> Frame:
    keys = [read_order(reader, key) for key in node.order]
    return arrange.sort(reader.scope, reader.relation(node.input), keys, within_partitions=not node.is_global)


@relation("limit")
def _limit(reader: Reader, node: Any) -> Frame:
    return arrange.limit(reader.relation(node.input), node.limit)


@relation("offset")
def _offset(reader: Reader, node: Any) -> Frame:
    return arrange.limit(reader.relation(node.input), None, node.offset)


@relation("tail")
def _tail(reader: Reader, node: Any) -> Frame:
    return arrange.tail(reader.relation(node.input), node.limit)


@relation("repartition")
def _repartition(reader: Reader, node: Any) -> Frame:
    return arrange.repartition(
        reader.scope, reader.relation(node.input), node.num_partitions, shuffle=node.shuffle
    )


@relation("repartition_by_expression")
def _repartition_by(reader: Reader, node: Any) -> Frame:
    count = node.num_partitions if node.HasField("num_partitions") else None
    keys = reader.expressions(node.partition_exprs)
    return arrange.repartition(reader.scope, reader.relation(node.input), count, keys)


@relation("hint")
def _hint(reader: Reader, node: Any) -> Frame:
    frame = reader.relation(node.input)
    return arrange.hinted(reader.scope, frame, node.name, reader.expressions(node.parameters))
