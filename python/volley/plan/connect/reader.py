"""Walks a Connect plan. Each kind of relation has a function, which any file of this package may add."""

from __future__ import annotations

import dataclasses
import importlib
import pkgutil
from collections.abc import Callable, Iterable, Mapping, MutableMapping
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, TypeVar

from volley.plan import connect
from volley.plan.connect.expressions import read_expression
from volley.plan.context import Context, Seeds
from volley.plan.errors import refused
from volley.plan.frame import Frame
from volley.plan.resolve import Scope
from volley.plan.syntax import Syntax

_Function = TypeVar("_Function", bound=Callable[..., Any])
_RELATIONS: dict[str, Callable[[Reader, Any], Frame]] = {}
_EXPRESSIONS: dict[str, Callable[[Reader, Any], Syntax]] = {}


def relation(kind: str) -> Callable[[_Function], _Function]:
    """Registers a function that takes the Reader and the message in the Relation's field `kind`."""
    return partial(_register, _RELATIONS, kind)


def expression(kind: str) -> Callable[[_Function], _Function]:
    """The same for an Expression that needs SQL text or other relations."""
    return partial(_register, _EXPRESSIONS, kind)


def _register(table: dict[str, Any], kind: str, function: _Function) -> _Function:
    table[kind] = function
    return function


@cache
def _import_readers() -> None:
    for module in pkgutil.iter_modules(connect.__path__):
        importlib.import_module(f"{connect.__name__}.{module.name}")


@dataclass(frozen=True)
class Reader:
    scope: Scope
    known: MutableMapping[int, Frame] = field(default_factory=dict)  # by plan id; a subquery needs its own
    references: Mapping[int, Any] = field(default_factory=dict)  # the relations of WithRelations, by plan id

    @property
    def context(self) -> Context:
        return self.scope.context

    def relation(self, message: Any) -> Frame:
        _import_readers()
        plan_id = message.common.plan_id if message.common.HasField("plan_id") else None
        if plan_id is not None and plan_id in self.known:
            return self.known[plan_id]
        if plan_id is not None and (frame := self.context.cached(plan_id)):
            # A subquery must tell its own columns from those of the query around it.
            return self.known.setdefault(plan_id, frame.with_fresh_columns()) if self.scope.outer else frame
        kind = message.WhichOneof("rel_type")
        if kind not in _RELATIONS:
            raise refused(f"the operation {kind}")
        enclosing, self.context.seeds = self.context.seeds, Seeds(plan_id)
        frame = _RELATIONS[kind](self, getattr(message, kind))
        self.context.seeds = enclosing
        if plan_id is not None:
            own = frame if frame.plan_id is None else frame.derive(frame.plan)
            frame = self.known[plan_id] = dataclasses.replace(own, plan_id=plan_id)
        return frame

    def expression(self, message: Any) -> Syntax:
        kind = message.WhichOneof("expr_type")
        if kind in _EXPRESSIONS:
            return _EXPRESSIONS[kind](self, getattr(message, kind))
        return read_expression(self, message)

    def expressions(self, messages: Iterable[Any]) -> tuple[Syntax, ...]:
        return tuple([self.expression(message) for message in messages])
