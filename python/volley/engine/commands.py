"""The commands of the protocol: what changes the session or the disk."""

from typing import Any

from volley.engine.catalog import GLOBAL_VIEWS
from volley.engine.depth import deep_recursion
from volley.engine.errors import as_spark_errors
from volley.engine.request import Request
from volley.engine.writing import write
from volley.plan.connect.expressions import read_udf
from volley.plan.connect.reader import Reader
from volley.plan.errors import refused
from volley.plan.frame import Frame, split_name
from volley.plan.resolve import Scope


def resolve(request: Request, relation: Any) -> Frame:
    with as_spark_errors(planning=True), request.planning():
        return Reader(Scope(request)).relation(relation)


def carry_out(request: Request, message: Any) -> dict[str, Any]:
    """The fields of the response."""
    kind = message.WhichOneof("command_type")
    command = getattr(message, kind)
    request.state.analysed.clear()
    match kind:
        case "register_function":
            request.catalog.functions[command.function_name.lower()] = read_udf(command)
        case "create_dataframe_view":
            name = (GLOBAL_VIEWS,) * command.is_global + split_name(command.name)
            request.catalog.create_view(name, resolve(request, command.input), replace=command.replace)
        case "write_operation":
            write(request, resolve(request, command.input), command)
        case "sql_command":
            from volley.engine.statements import run_sql

            with deep_recursion():
                return run_sql(request, command.input)
        case _:
            raise refused(f"the command {kind}")
    return {}
