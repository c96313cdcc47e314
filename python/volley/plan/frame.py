"""A relation with the names that users see, and the search for a name in it."""

from __future__ import annotations

import dataclasses
import difflib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from pyspark.sql.types import StructField, StructType

from volley.plan.errors import invalid
from volley.plan.expressions import Column, Expr
from volley.plan.nodes import Plan, Rename

Match = tuple[Column, tuple[str, ...]]  # a column, and the names of the fields to take from it


class Origin(NamedTuple):
    frame: Frame
    depth: int  # in DataFrames
    renames: tuple[Mapping[Column, Column], ...]

    def at_top(self, column: Column) -> Column:
        for renamed in self.renames:
            column = renamed.get(column, column)
        return column


@dataclass(frozen=True, eq=False)
class Frame:
    plan: Plan
    columns: tuple[Column, ...]  # the same column may stand here twice, under two names
    hidden: tuple[Column, ...] = ()  # found when no visible one matches, as a join's original keys are
    inputs: tuple[Frame, ...] = ()  # where to look for the DataFrame of df["x"]
    plan_id: int | None = None
    selects: bool = False  # the plan still has its one input's columns, which a filter or a sort may read
    renamed: Mapping[Column, Column] = field(default_factory=dict)  # from its inputs' columns to its own
    grouped_by: Mapping[Expr, Column] | None = None  # on an aggregate: its keys, over its one input

    def derive(self, plan: Plan, columns: Iterable[Column] | None = None, *, selects: bool = True) -> Frame:
        visible = self.columns if columns is None else tuple(columns)
        return Frame(plan, visible, self.hidden if selects else (), (self,), selects=selects)

    def with_fresh_columns(self) -> Frame:
        """For a relation that may stand twice in one query."""
        fresh = {column: column.fresh() for column in (*self.columns, *self.hidden)}

        def relabel(columns: Sequence[Column]) -> tuple[Column, ...]:
            return tuple(dataclasses.replace(column, id=fresh[column].id) for column in columns)

        plan = Rename(self.plan, {new: old for old, new in fresh.items()})
        return Frame(plan, relabel(self.columns), relabel(self.hidden), (self,), renamed=fresh)

    def qualified(self, qualifier: Sequence[str]) -> Frame:
        columns = (dataclasses.replace(column, qualifier=tuple(qualifier)) for column in self.columns)
        return self.derive(self.plan, columns, selects=False)

    @property
    def schema(self) -> StructType:
        return StructType(
            [StructField(c.name, c.type, c.nullable, dict(c.metadata or {})) for c in self.columns]
        )

    @cached_property
    def _by_name(self) -> dict[str, list[Column]]:
        index: dict[str, list[Column]] = {}
        for column in self.columns:
            index.setdefault(column.name.lower(), []).append(column)
        return index

    @cached_property
    def copies(self) -> dict[Column, list[Column]]:
        index: dict[Column, list[Column]] = {}
        for column in (*self.columns, *self.hidden):
            index.setdefault(column, []).append(column)
        return index

    def named(self, name: str) -> list[Column]:
        return self._by_name.get(name.lower(), [])

    def find(self, parts: Sequence[str]) -> Match | None:
        """The longest qualifier wins, so `a.b` is column b of table a before it is field b of column a."""
        for hidden in (False, True):
            for at in reversed(range(len(parts))):
                name = parts[at].lower()
                named = [c for c in self.hidden if c.name.lower() == name] if hidden else self.named(name)
                found = list(dict.fromkeys(c for c in named if has_qualifier(c, parts[:at])))
                if len(found) > 1:
                    options = ", ".join(spelled((*column.qualifier, column.name)) for column in found)
                    raise invalid(
                        "AMBIGUOUS_REFERENCE",
                        f"Reference {spelled(parts)} is ambiguous, could be: [{options}].",
                    )
                if found:
                    return found[0].named(parts[at]), tuple(parts[at + 1 :])
        return None

    def selected_from(self) -> Iterator[Frame]:
        """This frame, then each beneath it whose columns its plan still has."""
        frame = self
        yield frame
        while frame.selects:
            frame = frame.inputs[0]
            yield frame

    def origins(self, plan_id: int) -> list[Origin]:
        """Each place of the DataFrame `plan_id`, at or beneath this one."""
        found = []
        pending = [Origin(self, 0, ())]
        while pending:
            frame, depth, renames = origin = pending.pop()
            if frame.plan_id == plan_id:
                found.append(origin)
                continue
            depth += frame.plan_id is not None
            renames = (frame.renamed, *renames) if frame.renamed else renames
            pending.extend(Origin(source, depth, renames) for source in frame.inputs)
        return found

    def unresolved(self, parts: Sequence[str]) -> Exception:
        names = [column.name for column in self.columns]
        nearest = difflib.get_close_matches(parts[-1], names, n=5, cutoff=0)
        return invalid(
            "UNRESOLVED_COLUMN.WITH_SUGGESTION",
            f"A column, variable, or function parameter with name {spelled(parts)} cannot be resolved. "
            f"Did you mean one of the following? [{', '.join(spelled([name]) for name in nearest)}].",
        )


def has_qualifier(column: Column, qualifier: Sequence[str]) -> bool:
    tail = column.qualifier[-len(qualifier) :] if qualifier else ()
    return [part.lower() for part in tail] == [part.lower() for part in qualifier]


def spelled(parts: Iterable[str]) -> str:
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts)


_NAME_PART = r"`(?:[^`]|``)*`|[^.`]+"


def split_name(name: str) -> tuple[str, ...]:
    """Splits at the dots that are outside backticks."""
    if name and not re.fullmatch(rf"(?:{_NAME_PART})(?:\.(?:{_NAME_PART}))*", name):
        raise invalid("INVALID_ATTRIBUTE_NAME_SYNTAX", f"Syntax error in the attribute name: {name}.")
    parts = re.findall(_NAME_PART, name) or [""]
    return tuple(part[1:-1].replace("``", "`") if part.startswith("`") else part for part in parts)
