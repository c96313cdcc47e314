"""The one table of functions. What is not in it is refused by name."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from pyspark.sql.types import DataType

from volley.plan.context import Context
from volley.plan.errors import invalid
from volley.plan.expressions import Apply, Expr, Lambda, Literal, RowContext, columns_in, walk
from volley.plan.types import STRING, quoted, to_duckdb


@dataclass(frozen=True, kw_only=True)
class UnboundLambda(Expr):
    """A lambda as an argument. The function that takes it says what its parameters are."""

    n_parameters: int
    bind: Callable[[Sequence[tuple[DataType, bool]]], Lambda] = field(compare=False)  # types, nullable


@dataclass(frozen=True)
class Invocation:
    name: str
    args: tuple[Expr, ...]
    context: Context
    distinct: bool = False

    def constant(self, index: int) -> Any:
        """The value of an argument that must be the same for every row."""
        arg = self.args[index]
        if columns_in([arg]) or any(isinstance(part, RowContext) for part in walk([arg])):
            raise invalid(
                "DATATYPE_MISMATCH.NON_FOLDABLE_INPUT",
                f'Argument {index + 1} of {self.name} must be a constant, but is "{arg.name}".',
            )
        return self.context.constant(arg)

    def mismatch(self, index: int, expected: str) -> Exception:
        arg = self.args[index]
        return invalid(
            "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE",
            f"Argument {index + 1} of {self.name} must be {expected}, "
            f'but "{arg.name}" is {quoted(arg.type)}.',
        )


Rule = Callable[[Invocation], Expr]
Label = Callable[[Invocation], str]


def call_label(call: Invocation) -> str:
    return f"{call.name}({'DISTINCT ' if call.distinct else ''}{', '.join(arg.name for arg in call.args)})"


def as_label(label: str | Label) -> Label:
    """Text is formatted with the arguments' names, and with `name`."""
    if not isinstance(label, str):
        return label
    return lambda call: label.format(*(arg.name for arg in call.args), name=call.name)


@dataclass(frozen=True)
class Function:
    rule: Rule
    arity: tuple[int, int | None]
    label: Label | None  # None: the rule names its own result
    family: str  # the module that defines it


FUNCTIONS: dict[str, Function] = {}
LIMITS: dict[str, str] = {}


def limit(names: str, sentences: str) -> None:
    """Says in docs/functions.md what these functions refuse, or how they differ from Spark's."""
    LIMITS[names] = sentences


def function(
    names: str, least: int, most: int | None = -1, *, label: str | Label | None = call_label
) -> Callable[[Rule], Rule]:
    """Adds a rule under each of `names`, which spaces separate. `most` is None for any number."""

    def register(rule: Rule) -> Rule:
        arity = (least, least if most == -1 else most)
        family = rule.__module__.rpartition(".")[2]
        for name in names.split():
            # Ctrl-C during an import leaves some of a family's entries, and the next import repeats them.
            assert name not in FUNCTIONS or FUNCTIONS[name].family == family, name
            FUNCTIONS[name] = Function(rule, arity, as_label(label) if label else None, family)
        return rule

    return register


def lookup(name: str) -> Function | None:
    importlib.import_module("volley.plan.functions.families")
    return FUNCTIONS.get(name.lower())


def invoke(context: Context, name: str, *args: Expr, distinct: bool = False) -> Expr:
    """Calls a function of the table, as a user would."""
    entry = lookup(name)
    if entry is None:
        raise invalid(
            "UNRESOLVED_ROUTINE",
            f"The function `{name}` is not registered, and is not one that Volley supports.",
        )
    least, most = entry.arity
    if len(args) < least or (most is not None and len(args) > most):
        expected = (
            f"at least {least}" if most is None else f"{least}" if most == least else f"{least} to {most}"
        )
        raise invalid(
            "WRONG_NUM_ARGS.WITHOUT_SUGGESTION", f"`{name}` takes {expected} arguments, but got {len(args)}."
        )
    call = Invocation(name.lower(), args, context, distinct)
    result = entry.rule(call)
    return result.named(entry.label(call)) if entry.label else result


def sql(template: str, type_: DataType, *args: Expr, nullable: bool | None = None) -> Expr:
    """Unless told otherwise, the result is nullable when an argument is."""
    if nullable is None:
        nullable = any(arg.nullable for arg in args)
    return Apply(template=template, type=type_, args=args, nullable=nullable)


def text(value: str) -> Literal:
    return Literal(value=value, type=STRING, name=value)


def failure(condition: str, message: str | Expr, type_: DataType) -> Expr:
    """Raises Spark's error `condition` for each row that evaluates it. engine/errors.py picks the class."""
    detail = text(message) if isinstance(message, str) else message
    template = f"CAST(error('[{condition}] ' || coalesce({{0}}, 'NULL')) AS {to_duckdb(type_)})"
    return sql(template, type_, detail, nullable=False)
