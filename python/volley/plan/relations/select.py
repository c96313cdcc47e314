"""Choosing, adding, renaming and dropping columns."""

import dataclasses
from collections.abc import Sequence

from volley.plan import syntax as S
from volley.plan.errors import invalid
from volley.plan.expressions import Column, Expr, Generator
from volley.plan.frame import Frame
from volley.plan.relations.aggregate import aggregate, aggregates_in
from volley.plan.relations.project import project
from volley.plan.relations.settled import settled
from volley.plan.resolve import Item, Resolver, Scope


def select(scope: Scope, frame: Frame, entries: Sequence[S.Syntax]) -> Frame:
    return select_items(frame, select_list_items(scope, frame, entries))


def select_list_items(scope: Scope, frame: Frame, entries: Sequence[S.Syntax]) -> list[Item]:
    """An entry may use the alias of an earlier one, where no column has that name."""
    aliases: dict[str, S.Syntax] = {}
    resolver = Resolver(scope, frame, last=aliases)
    items: list[Item] = []
    for entry in entries:
        items += resolver.items([entry])
        if isinstance(entry, S.Alias) and not isinstance(value := items[-1].expr, Generator):
            key, reference = value.name.lower(), value.named(f"lateralAliasReference({value.name})")
            aliases[key] = _ambiguous(value.name) if key in aliases else reference
    return items


def _ambiguous(name: str) -> S.Syntax:
    def resolve(resolver: Resolver) -> Expr:
        raise invalid("AMBIGUOUS_LATERAL_COLUMN_ALIAS", f"Two earlier entries are named `{name}`.")

    return S.Deferred(resolve)


def select_items(frame: Frame, items: Sequence[Item]) -> Frame:
    if aggregates_in(item.expr for item in items):
        return aggregate(frame, [], items)
    return frame.derive(*project(settled(frame, (item.expr for item in items)), items))


def with_columns(scope: Scope, frame: Frame, aliases: Sequence[S.Alias]) -> Frame:
    items = select_list_items(scope, frame, aliases)
    if aggregates_in(item.expr for item in items):
        return aggregate(frame, [], [*map(Item, frame.columns), *items])
    plan, columns = project(settled(frame, (item.expr for item in items)), items)
    new = {column.name.lower(): column for column in columns}
    if len(new) < len(columns):
        raise invalid("COLUMN_ALREADY_EXISTS", "withColumns was given one name twice.")
    added = [column for column in columns if not frame.named(column.name)]
    return frame.derive(plan, [*(new.get(column.name.lower(), column) for column in frame.columns), *added])


def renamed(frame: Frame, renames: Sequence[tuple[str, str]]) -> Frame:
    """One after another. A name that the frame lacks is passed over, as in Spark."""
    columns: Sequence[Column] = frame.columns
    for old, new in renames:
        columns = [_relabelled(c, new) if c.name.lower() == old.lower() else c for c in columns]
    return frame.derive(frame.plan, columns)


def with_names(frame: Frame, names: Sequence[str]) -> Frame:
    if len(names) != len(frame.columns):
        raise invalid(
            "ASSIGNMENT_ARITY_MISMATCH", f"{len(names)} names were given to {len(frame.columns)} columns."
        )
    return frame.derive(frame.plan, map(_relabelled, frame.columns, names))


def drop(scope: Scope, frame: Frame, names: Sequence[str], columns: Sequence[S.Syntax]) -> Frame:
    resolver = Resolver(scope, frame)
    found = [resolver.find(column) for column in columns if isinstance(column, S.Name)]
    dropped = {(column, column.name.lower()) for column in found if column is not None}
    dropped |= {(column, name.lower()) for name in names for column in frame.named(name)}
    return frame.derive(frame.plan, (c for c in frame.columns if (c, c.name.lower()) not in dropped))


def _relabelled(column: Column, name: str) -> Column:
    return dataclasses.replace(column, name=name, qualifier=())
