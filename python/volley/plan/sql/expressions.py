"""SQL expressions as syntax. This imports sqlglot, so import it only when there is SQL to read."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial, reduce
from typing import Any

from sqlglot import exp

from volley.plan import syntax as S
from volley.plan.errors import invalid, refused, unparsable
from volley.plan.expressions import Expr, Literal, columns_in
from volley.plan.frame import Frame, split_name
from volley.plan.functions.literals import literal
from volley.plan.relations import subqueries
from volley.plan.resolve import Resolver
from volley.plan.sql.dialect import DIALECT, Parser, TypedLiteral, described, parts
from volley.plan.sql.literals import interval, number
from volley.plan.sql.types import parse_lone_type
from volley.plan.syntax import Syntax
from volley.plan.types import BINARY, BOOLEAN, INT, NULL, STRING


@dataclass(frozen=True)
class Bindings:
    """What the text around an expression has given names to."""

    parameters: Mapping[str, Syntax] = field(default_factory=dict)  # by name, or as ?0, ?1 and so on
    windows: Mapping[str, exp.Window] = field(default_factory=dict)
    tables: Mapping[str, Frame] = field(default_factory=dict)
    computed: Mapping[exp.Expr, Syntax] = field(default_factory=dict)  # what stands for a piece of the text
    in_query: bool = True  # as against the text of F.expr

    def read(self, node: exp.Expr) -> Syntax:
        if self.computed and node in self.computed:
            return self.computed[node]
        if type(node) not in _READERS:
            raise refused(described(node))
        reader, names = _READERS[type(node)]
        return reader(self, *parts(node, names))

    def read_all(self, nodes: Iterable[exp.Expr] | None) -> tuple[Syntax, ...]:
        return tuple(self.read(node) for node in nodes or ())

    def call(self, name: str, *nodes: exp.Expr) -> S.Call:
        return S.Call(name, self.read_all(nodes))

    def order(self, clause: exp.Expr | None) -> tuple[S.Order, ...]:
        """The keys of an ORDER BY or SORT BY."""
        keys = (
            parts(key, "this desc nulls_first") for key in (parts(clause, "expressions")[0] if clause else ())
        )
        return tuple(S.Order(self.read(value), not desc, bool(first)) for value, desc, first in keys)


@lru_cache(maxsize=4096)  # the client sends a plan again for each action and each look at its schema
def parse_expression(text: str) -> Syntax:
    parser = Parser(dialect=DIALECT)
    with parser.reading(text):
        node = parser.named_expression()
    return Bindings(in_query=False).read(node)


Reader = Callable[..., Syntax]
_READERS: dict[type[exp.Expr], tuple[Reader, str]] = {}


def _reads(kind: type[exp.Expr], names: str) -> Callable[[Reader], Reader]:
    """The reader is given the bindings, then the arguments of the node that `names` lists."""

    def register(reader: Reader) -> Reader:
        _READERS[kind] = reader, names
        return reader

    return register


def _operator(name: str) -> Reader:
    return lambda bindings, *nodes: bindings.call(name, *nodes)


def _cast(bindings: Bindings, node: exp.Expr, to: exp.Expr, *, trying: bool) -> Syntax:
    value = inner = bindings.read(node)
    if bindings.in_query and isinstance(inner, S.Cast):  # there a column keeps its name through only one
        value = S.Deferred(lambda resolver: resolver(inner))
    return S.Cast(value, parse_lone_type(to.name), trying)


def _not(value: Syntax) -> Syntax:
    return S.Call("not", (value,))


for _kind, _name in {
    exp.Add: "+",
    exp.Sub: "-",
    exp.Mul: "*",
    exp.Div: "/",
    exp.Mod: "%",
    exp.IntDiv: "div",
    exp.DPipe: "concat",
    exp.EQ: "==",
    exp.NullSafeEQ: "<=>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.And: "and",
    exp.Or: "or",
}.items():
    _reads(_kind, "this expression")(_operator(_name))

_reads(exp.Not, "this")(_operator("not"))
_reads(exp.Pos, "this")(_operator("+"))
_reads(exp.BitwiseNot, "this")(_operator("~"))
_reads(exp.Between, "this low high")(_operator("between"))
_reads(exp.NEQ, "this expression")(lambda bindings, *nodes: _not(bindings.call("==", *nodes)))
_reads(exp.RegexpLike, "this expression")(_operator("rlike"))
_reads(exp.Paren, "this")(Bindings.read)
_reads(exp.RespectNulls, "this")(Bindings.read)
_reads(exp.Null, "")(lambda _: literal(None, NULL))
_reads(exp.Boolean, "this")(lambda _, value: literal(value, BOOLEAN))
_reads(exp.Literal, "this is_string")(
    lambda _, text, quoted: literal(text, STRING) if quoted else number(text)
)
_reads(exp.Cast, "this to")(partial(_cast, trying=False))
_reads(exp.TryCast, "this to")(partial(_cast, trying=True))
_reads(exp.Alias, "this alias")(lambda bindings, value, name: S.Alias(bindings.read(value), names_of([name])))
_reads(exp.Aliases, "this expressions")(
    lambda bindings, value, names: S.Alias(bindings.read(value), names_of(names))
)
_reads(exp.Kwarg, "this expression")(lambda bindings, key, value: S.Keyword(key.name, bindings.read(value)))
_reads(exp.Lambda, "this expressions")(
    lambda bindings, body, names: S.Lambda(names_of(names), bindings.read(body))
)


def names_of(nodes: Iterable[exp.Expr | None] | None) -> tuple[str, ...]:
    present = [node for node in nodes or () if node]
    for node in present:
        if not isinstance(node, exp.Identifier):
            raise unparsable(f"Syntax error: expected a name, found {described(node)}.")
    return tuple(node.name for node in present)


@_reads(exp.Tuple, "expressions")
def _row(bindings: Bindings, items: list[exp.Expr] | None) -> Syntax:
    args: list[Syntax] = []
    for at, value in enumerate(bindings.read_all(items), 1):
        names = (
            value.parts if isinstance(value, S.Name) else value.names if isinstance(value, S.Alias) else ()
        )
        args += [literal(names[-1] if names else f"col{at}", STRING), value]
    return S.Call("named_struct", tuple(args))


@_reads(exp.Neg, "this")
def _negative(bindings: Bindings, value: exp.Expr) -> Syntax:
    if isinstance(value, exp.Literal) and not value.is_string:
        return number(f"-{value.name}")
    return bindings.call("-", value)


@_reads(exp.HexString, "this")
def _binary(bindings: Bindings, digits: str) -> Syntax:
    return literal(bytes.fromhex("0" * (len(digits) % 2) + digits), BINARY)


@_reads(TypedLiteral, "this kind")
def _typed_literal(bindings: Bindings, text: Any, kind: str) -> Syntax:
    if kind == "INTERVAL":
        return interval(text)
    type_ = parse_lone_type(kind)

    def resolve(resolver: Resolver) -> Expr:
        value = resolver.context.constant(resolver(S.Cast(literal(text, STRING), type_, trying=True)))
        if value is None:
            raise unparsable(
                f"The value of the {kind} literal is invalid: '{text}'.", "INVALID_TYPED_LITERAL"
            )
        return literal(value, type_, resolver.context.time_zone)

    return S.Deferred(resolve)


@_reads(exp.Placeholder, "this")
def _parameter(bindings: Bindings, name: str) -> Syntax:
    if name not in bindings.parameters:
        raise invalid(
            "UNBOUND_SQL_PARAMETER", f"Found the unbound parameter: {name}. Give its value in `args`."
        )
    return bindings.parameters[name]


@_reads(exp.Star, "except_")
def _star(bindings: Bindings, excluded: list[exp.Expr] | None, target: tuple[str, ...] = ()) -> Syntax:
    names = bindings.read_all(excluded)
    if not all(isinstance(name, S.Name) for name in names):
        raise unparsable("Syntax error: EXCEPT after * takes column names.")
    return S.Star(target, excluded=tuple(name for name in names if isinstance(name, S.Name)))


@_reads(exp.Column, "catalog db table this")
def _column(bindings: Bindings, *path: exp.Expr | None) -> Syntax:
    if isinstance(last := path[-1], exp.Star):
        return _star(bindings, *parts(last, "except_"), names_of(path[:-1]))
    return S.Name(names_of(path))


@_reads(exp.Dot, "this expression")
def _field(bindings: Bindings, value: exp.Expr, name: exp.Expr) -> Syntax:
    struct = bindings.read(value)
    if isinstance(struct, S.Name):
        return S.Name(struct.parts + names_of([name]))
    return S.Extract(struct, literal(names_of([name])[0], STRING))


@_reads(exp.Bracket, "this expressions")
def _subscript(bindings: Bindings, value: exp.Expr, keys: list[exp.Expr]) -> Syntax:
    return S.Extract(bindings.read(value), bindings.read(keys[0]))


@_reads(exp.Case, "this ifs default")
def _case(
    bindings: Bindings, subject: exp.Expr | None, branches: list[exp.Expr], default: exp.Expr | None
) -> Syntax:
    args: list[Syntax] = []
    for test, value in (parts(branch, "this true") for branch in branches):
        args += [bindings.call("==", subject, test) if subject else bindings.read(test), bindings.read(value)]
    return S.Call("when", (*args, *bindings.read_all([default] if default else [])))


def _like(name: str) -> Reader:
    def read(
        bindings: Bindings, value: exp.Expr, pattern: exp.Expr, negate: bool, *escape: exp.Expr
    ) -> Syntax:
        patterns = [pattern]
        if isinstance(pattern, exp.Any | exp.All):
            patterns = pattern.this.expressions if isinstance(pattern.this, exp.Tuple) else [pattern.this]
        tests: list[Syntax] = [bindings.call(name, value, each, *escape) for each in patterns]
        joiner = "or" if isinstance(pattern, exp.Any) else "and"
        return reduce(lambda a, b: S.Call(joiner, (a, b)), map(_not, tests) if negate else tests)

    return read


_reads(exp.Like, "this expression negate")(_like("like"))
_reads(exp.ILike, "this expression negate")(_like("ilike"))


@_reads(exp.Escape, "this expression")
def _like_with_escape(bindings: Bindings, test: exp.Expr, escape: exp.Expr) -> Syntax:
    if not isinstance(test, exp.Like | exp.ILike):
        raise unparsable("Syntax error: ESCAPE follows only LIKE and ILIKE.")
    return _like(test.key)(bindings, *parts(test, "this expression negate"), escape)


# These take a bare word first, as in timestampadd(HOUR, 1, t).
_TAKE_A_UNIT = dict.fromkeys(("timestampadd", "dateadd", "date_add"), "timestampadd") | dict.fromkeys(
    ("timestampdiff", "datediff", "date_diff", "timediff"), "timestampdiff"
)
# What comes before the argument that says to ignore nulls, and the defaults of those that may be left out.
_BEFORE_IGNORE_NULLS: dict[str, tuple[Literal | None, ...]] = {
    **dict.fromkeys(("first", "first_value", "last", "last_value", "any_value"), (None,)),
    **dict.fromkeys(("lag", "lead"), (None, literal(1, INT), literal(None, NULL))),
    "nth_value": (None, None),
}


@_reads(exp.Anonymous, "this expressions")
def _function(bindings: Bindings, word: str | exp.Expr, args: list[exp.Expr] | None) -> Syntax:
    name = word if isinstance(word, str) else word.name
    match args or []:
        case [exp.Distinct() as distinct]:
            return S.Call(name, bindings.read_all(*parts(distinct, "expressions")), distinct=True)
        case [exp.IgnoreNulls() as marked]:
            return _ignoring_nulls(bindings.call(name, marked.this))
        case [argument] if name.lower() == "identifier":
            return S.Deferred(
                lambda resolver: resolver(S.Name(identifier(resolver, bindings.read(argument))))
            )
        case [exp.Column() as unit, first, second] if name.lower() in _TAKE_A_UNIT:
            return S.Call(
                _TAKE_A_UNIT[name.lower()], (literal(unit.name, STRING), *bindings.read_all([first, second]))
            )
    return S.Call(name, bindings.read_all(args))


def identifier(resolver: Resolver, argument: Syntax) -> tuple[str, ...]:
    """The name in IDENTIFIER('name')."""
    value = resolver(argument)
    name = resolver.context.constant(value) if value.type == STRING and not columns_in([value]) else None
    if name is None:
        raise invalid(
            "NOT_A_CONSTANT_STRING.NOT_CONSTANT", f'IDENTIFIER needs constant text, but got "{value.name}".'
        )
    return split_name(name)


def _as_call(value: Syntax, clause: str) -> S.Call:
    if not isinstance(value, S.Call):
        raise unparsable(f"Syntax error: {clause} must follow a function.")
    return value


def _ignoring_nulls(value: Syntax) -> Syntax:
    call = _as_call(value, "IGNORE NULLS")
    before = _BEFORE_IGNORE_NULLS.get(call.name.lower())
    if before is None:
        raise invalid(
            "INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX", f"{call.name} cannot IGNORE NULLS."
        )
    defaults = [default for default in before[len(call.args) :] if default]
    return dataclasses.replace(call, args=(*call.args[: len(before)], *defaults, literal(True, BOOLEAN)))


_reads(exp.IgnoreNulls, "this")(lambda bindings, call: _ignoring_nulls(bindings.read(call)))


@_reads(exp.Filter, "this expression")
def _filtered(bindings: Bindings, call: exp.Expr, where: exp.Where) -> Syntax:
    return dataclasses.replace(_as_call(bindings.read(call), "FILTER"), where=bindings.read(where.this))


@_reads(exp.WithinGroup, "this expression")
def _within_group(bindings: Bindings, function: exp.Expr, order: exp.Expr) -> Syntax:
    call, keys = _as_call(bindings.read(function), "WITHIN GROUP"), bindings.order(order)
    if call.name.lower() != "percentile_cont" or len(keys) != 1 or not keys[0].ascending:
        raise refused("WITHIN GROUP, except for percentile_cont in ascending order")
    return dataclasses.replace(call, name="percentile", args=(keys[0].value, *call.args))


def _bound(
    bindings: Bindings, value: str | exp.Expr, side: str | None, unbounded: str
) -> Syntax | int | None:
    side = (side or "").upper()
    if value == "CURRENT ROW" and not side:
        return 0
    if value == "UNBOUNDED" and side == unbounded:
        return None
    if not isinstance(value, exp.Expr) or not side:
        raise unparsable("Syntax error in the bounds of a window's frame.")
    return bindings.call("-", value) if side == "PRECEDING" else bindings.read(value)


@_reads(exp.Window, "this alias partition_by order spec over")
def _window(bindings: Bindings, function: exp.Expr, name: exp.Expr | None, *definition: Any) -> Syntax:
    seen = set()
    while name:
        key = name.name.lower()
        if any(definition[:3]):
            raise unparsable("Syntax error: a named window cannot be added to.")
        if key not in bindings.windows or key in seen:
            raise invalid("MISSING_WINDOW_SPECIFICATION", f"The window {name.name} is not defined.")
        seen.add(key)
        _, name, *rest = parts(bindings.windows[key], "this alias partition_by order spec")
        definition = tuple(rest)
    partition, order, spec = definition[:3]
    frame = None
    if spec:
        kind, start, start_side, end, end_side = parts(spec, "kind start start_side end end_side")
        if kind.upper() == "GROUPS":
            raise unparsable("Syntax error: a window's frame is of ROWS or of RANGE.")
        lower = _bound(bindings, start, start_side, "PRECEDING")
        frame = S.Frame(
            kind.upper() == "ROWS", lower, _bound(bindings, end or "CURRENT ROW", end_side, "FOLLOWING")
        )
    return S.Over(bindings.read(function), bindings.read_all(partition), bindings.order(order), frame)


def _inner(bindings: Bindings, query: exp.Expr) -> subqueries.Inner:
    from volley.plan.sql.queries import plan_query  # queries and expressions hold each other

    return lambda scope: plan_query(scope, bindings, query)


_reads(exp.Subquery, "this")(lambda bindings, query: subqueries.scalar(_inner(bindings, query)))
_reads(exp.Exists, "this")(lambda bindings, query: subqueries.exists(_inner(bindings, query)))


@_reads(exp.In, "this expressions query")
def _in(bindings: Bindings, value: exp.Expr, items: list[exp.Expr] | None, query: exp.Expr | None) -> Syntax:
    if query:
        values = value.expressions if isinstance(value, exp.Tuple) else [value]
        return subqueries.is_in(bindings.read_all(values), _inner(bindings, query))
    if not items:
        raise unparsable("Syntax error: IN needs at least one value.")
    return bindings.call("in", value, *items)
