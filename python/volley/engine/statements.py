"""Carries out SQL statements. A query is only handed back, for the client to run when it wants the rows."""

import dataclasses
from typing import Any

import pyarrow as pa
from pyspark.sql.connect import proto
from pyspark.sql.types import StructType
from sqlglot import exp

from volley.engine import writing
from volley.engine.catalog import DATABASE, GLOBAL_VIEWS, Definition, not_found
from volley.engine.catalog_calls import cache_table, matches, table_of, uncache_table
from volley.engine.errors import as_spark_errors
from volley.engine.request import Request
from volley.files.staging import SaveMode
from volley.plan.connect.reader import Reader
from volley.plan.connect.text import bindings_of
from volley.plan.errors import invalid
from volley.plan.frame import Frame, spelled
from volley.plan.functions.casts import cast
from volley.plan.functions.coercion import Widening, common_type
from volley.plan.functions.literals import null
from volley.plan.relations.select import select_items, with_names
from volley.plan.relations.sources import local
from volley.plan.resolve import Item, Scope
from volley.plan.sql import statements as Q
from volley.plan.sql.queries import plan_query
from volley.plan.sql.types import parse_schema

Result = tuple[str, list[tuple[Any, ...]]]  # a schema as text, and rows


def run_sql(request: Request, relation: Any) -> dict[str, Any]:
    """The fields of the response."""
    references = {message.common.plan_id: message for message in relation.with_relations.references}
    node = relation.with_relations.root.sql if references else relation.sql
    statement = Q.parse_statement(node.query)
    if isinstance(statement, exp.Expr):
        return {}
    runner = _Runner(Reader(Scope(request), references=references), request, node)
    ddl, rows = runner.run(statement) or ("", [])
    schema = parse_schema(ddl) if ddl else StructType()
    result = proto.Relation()
    result.local_relation.schema = schema.json()
    if rows:
        table, sink = table_of(schema, rows), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        result.local_relation.data = sink.getvalue().to_pybytes()
    return {"sql_command_result": {"relation": result}}


def _as_first_defined(request: Request, frame: Frame, schema: StructType) -> Frame:
    """A view keeps its columns and their types, whatever becomes of the tables beneath it."""
    if [(c.name, c.type) for c in frame.columns] == [(field.name, field.dataType) for field in schema]:
        return frame
    items = []
    for field in schema:
        found = frame.named(field.name)
        if len(found) != 1 or common_type([found[0].type, field.dataType], Widening.ANSI) != field.dataType:
            raise invalid(
                "INCOMPATIBLE_VIEW_SCHEMA_CHANGE",
                f"A view no longer gives {spelled([field.name])} as it did; create the view again.",
            )
        items.append(Item(cast(request, found[0], field.dataType), (field.name,)))
    return select_items(frame, items)


@dataclasses.dataclass(frozen=True)
class _Runner:
    reader: Reader
    request: Request
    message: Any

    def run(self, statement: Q.Statement) -> Result | None:
        request, catalog = self.request, self.request.catalog
        match statement:
            case Q.CreateView():
                self._create_view(statement)
            case Q.CreateTable():
                self._create_table(statement)
            case Q.Insert():
                self._insert(statement)
            case Q.Drop(name, is_view, if_present):
                if is_view and not catalog.view(name) and catalog.saved_table(name):
                    raise invalid(
                        "WRONG_COMMAND_FOR_OBJECT_TYPE", f"{spelled(name)} is a table; use DROP TABLE."
                    )
                if not (catalog.drop_view(name) or catalog.drop_table(name) or if_present):
                    raise not_found(name)
            case Q.Set(key, value):
                if value is not None:
                    request.state.configure(key, value)
                return "key string not null, value string not null", [
                    (key, request.state.conf.get(key, "<undefined>"))
                ]
            case Q.Reset(key):
                request.state.configure(key, None)
            case Q.Cache(name, query, lazy):
                if query:
                    self._create_view(Q.CreateView(name, query))
                cache_table(request, name)
                if not lazy and (view := catalog.view(name)):
                    for _ in request.run(view):
                        pass
            case Q.Uncache(None):
                catalog.uncache_under()
            case Q.Uncache(tuple() as name, if_present):
                if not if_present or catalog.view(name):
                    uncache_table(request, name)
            case Q.Refresh(name):
                request.table(name)  # its files are listed for each query
            case Q.ShowTables(database, pattern):
                return self._show_tables((database or DATABASE).lower(), pattern)
            case Q.Describe(subject):
                return self._describe(subject)
        return None

    def _planned(self, query: exp.Expr) -> Frame:
        with as_spark_errors(planning=True), self.request.planning():
            return plan_query(self.reader.scope, bindings_of(self.reader, self.message), query)

    def _create_view(self, statement: Q.CreateView) -> None:
        source, bindings = statement.source, bindings_of(self.reader, self.message)

        def plan(request: Request) -> Frame:
            if isinstance(source, Q.Files):
                options = dict(source.options)
                return request.read(source.format, [options.pop("path", "")], source.schema, options)
            return plan_query(Scope(request), bindings, source)

        def labelled(frame: Frame) -> Frame:
            return with_names(frame, statement.columns) if statement.columns else frame

        with as_spark_errors(planning=True):
            first = plan(self.request)
        schema = first.schema
        definition = Definition(
            lambda request: labelled(_as_first_defined(request, plan(request), schema)),
            frozenset(self.request.views_read),
        )
        name = (GLOBAL_VIEWS,) * statement.is_global + statement.name
        self.request.catalog.create_view(
            name, labelled(first), replace=statement.replace, definition=definition
        )

    def _create_table(self, statement: Q.CreateTable) -> None:
        if isinstance(source := statement.source, StructType):
            frame = local(pa.table([pa.nulls(0)] * len(source), names=source.names), source)
        else:
            frame = self._planned(source)
        mode: SaveMode = "overwrite" if statement.replace else "ignore" if statement.if_absent else "error"
        writing.save_table(
            self.request,
            frame,
            statement.name,
            statement.format,
            mode,
            statement.partition_by,
            statement.options,
        )

    def _insert(self, statement: Q.Insert) -> None:
        frame, name = self._planned(statement.query), statement.name
        if self.request.catalog.view(name):
            raise invalid("UNSUPPORTED_INSERT.NOT_ALLOWED", f"{spelled(name)} is a view, not a table.")
        if statement.columns:
            frame = with_names(frame, statement.columns)
        if statement.columns or statement.by_name:
            table = self.request.table(name)
            for column in frame.columns:
                if not table.named(column.name):
                    raise table.unresolved([column.name])
            found = (frame.find([column.name]) for column in table.columns)
            frame = select_items(frame, [Item(match[0] if match else null()) for match in found])
        writing.insert(self.request, frame, name, overwrite=statement.overwrite)

    def _show_tables(self, database: str, pattern: str | None) -> Result:
        if database not in (DATABASE, GLOBAL_VIEWS):
            raise invalid("SCHEMA_NOT_FOUND", f"The database `{database}` cannot be found.")
        catalog = self.request.catalog
        saved = [(DATABASE, table, False) for table in catalog.saved_tables() if database == DATABASE]
        views = [
            ("".join(view[:-1]), view[-1], True)
            for view in sorted(catalog.views)
            if view[:-1] in ((), (database,))
        ]
        rows = [row for row in (*saved, *views) if matches(row[1], pattern)]
        return "namespace string not null, tableName string not null, isTemporary boolean not null", rows

    def _describe(self, subject: Q.Name | exp.Expr) -> Result:
        catalog = self.request.catalog
        frame = self.request.table(subject) if isinstance(subject, tuple) else self._planned(subject)
        rows = [(c.name, c.type.simpleString(), (c.metadata or {}).get("comment")) for c in frame.columns]
        table = (
            catalog.saved_table(subject) if isinstance(subject, tuple) and not catalog.view(subject) else None
        )
        if table and table.partition_by:
            keys = rows[-len(table.partition_by) :]
            rows += [("# Partition Information", "", ""), ("# col_name", "data_type", "comment"), *keys]
        return "col_name string not null, data_type string not null, comment string", rows
