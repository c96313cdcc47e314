"""SQL text inside a Connect plan. sqlglot is slow to import, so that waits until there is some."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from volley.plan import syntax as S
from volley.plan.connect.reader import Reader, expression, relation
from volley.plan.frame import Frame
from volley.plan.relations.generated import table_function

if TYPE_CHECKING:
    from volley.plan.sql.expressions import Bindings


def bindings_of(reader: Reader, node: Any) -> Bindings:
    """The parameters of spark.sql(), and the DataFrames that were formatted into its text."""
    from volley.plan.sql.expressions import Bindings

    parameters = {name: reader.expression(value) for name, value in node.named_arguments.items()}
    parameters |= {f"?{at}": value for at, value in enumerate(reader.expressions(node.pos_arguments))}
    views = (
        message
        for message in reader.references.values()
        if message.subquery_alias.alias.startswith("_pyspark")
    )
    return Bindings(
        parameters, tables={view.subquery_alias.alias.lower(): reader.relation(view) for view in views}
    )


@relation("sql")
def _sql(reader: Reader, node: Any) -> Frame:
    from volley.plan.sql.queries import plan_query
    from volley.plan.sql.statements import Statement, parse_statement

    query = parse_statement(node.query)
    assert not isinstance(query, Statement)  # those were carried out when spark.sql() was called
    return plan_query(reader.scope, bindings_of(reader, node), query)


@expression("expression_string")
def _expression(reader: Reader, node: Any) -> S.Syntax:
    from volley.plan.sql.expressions import parse_expression

    return parse_expression(node.expression)


@relation("unresolved_table_valued_function")
def _table_function(reader: Reader, node: Any) -> Frame:
    return table_function(reader.scope, S.Call(node.function_name, reader.expressions(node.arguments)))
