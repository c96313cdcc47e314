"""A model's inputs, and which column of the data feeds each."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from volley.errors import DataError

# What Spark, pandas and LightGBM call a column that nobody named.
_PLACEHOLDER = re.compile(r"(_|_c|col|column_|Column_)?\d+")
# What Spark calls an expression: `(a * 2)`, `CASE WHEN ...`, a literal.
_EXPRESSION = re.compile(r"[\w.]*\(.*\)|CASE .* END|-?\d+\.\d+|NULL|true|false", re.DOTALL)


@dataclass(frozen=True)
class Feature:
    name: str | None
    type: str = "number"  # or "category"; a signature's type, such as "long"; "any" if only the library knows
    required: bool = True  # False for a column that the model drops, or can do without
    categories: tuple[Any, ...] | None = None  # those of training; only a Description has them


def is_name(label: str | None) -> bool:
    return bool(label and not _PLACEHOLDER.fullmatch(label))


def names_of(features: Iterable[Feature]) -> list[str] | None:
    """The features' names, if they have real ones."""
    names = [feature.name or "" for feature in features]
    return names if all(names) and any(map(is_name, names)) else None


def match(features: Sequence[Feature], labels: Sequence[str | None]) -> tuple[int | None, ...]:
    """For each feature, the number of its column; None for one that is absent and not required."""
    found = _by_name(features, labels)
    missing = [f for f, column in zip(features, found, strict=True) if column is None and f.required]
    named = names_of(features) is not None
    if not missing and (named or None not in found):
        return found

    has_name = [is_name(label) and not _EXPRESSION.fullmatch(label or "") for label in labels]
    if named and any(has_name):
        # An expression has no name. It takes the feature at its place, if every name is in its own place.
        in_place = len(labels) == len(features) and all(
            column == place or (column is None and not has_name[place]) for place, column in enumerate(found)
        )
        if not in_place:
            lacking = _listed([feature.name for feature in missing], limit=len(missing))
            raise DataError(f"the data lacks these features: {lacking}. Its columns are {_listed(labels)}")
    elif len(labels) != len(features):
        names = f" ({_listed(names_of(features) or [])})" if named else ""
        raise DataError(
            f"the model takes {len(features)} features{names}, but got {len(labels)} columns. "
            f"They bind by position, since the {'data' if named else 'model'} has no names"
        )
    return tuple(range(len(features)))


def name_pattern(names: Iterable[str]) -> str:
    """A regular expression, for Python and for Java, of the labels that `match` accepts for these names."""

    def spell(character: str) -> str:
        if character == "_":
            return "[ _]"
        return character if character.isalnum() or not character.isascii() else f"\\x{ord(character):02x}"

    choices = ("".join(map(spell, name.strip().replace(" ", "_"))) for name in names)
    return rf"(?iu)\s*(?:{'|'.join(choices)})\s*"


def _loosely(label: str) -> str:
    """Spark ignores case, spreadsheets add stray spaces, and LightGBM stores a space as an underscore."""
    return label.strip().replace(" ", "_").casefold()


def _by_name(features: Sequence[Feature], labels: Sequence[str | None]) -> tuple[int | None, ...]:
    names = {feature.name for feature in features}
    exact: dict[str, list[int]] = defaultdict(list)
    loose: dict[str, list[int]] = defaultdict(list)
    for column, label in enumerate(labels):
        if label is not None:
            (exact[label] if label in names else loose[_loosely(label)]).append(column)

    found: list[int | None] = []
    for feature in features:
        columns = [] if feature.name is None else exact[feature.name] or loose.pop(_loosely(feature.name), [])
        if len(columns) > 1 and feature.required:
            twins = _listed([labels[column] for column in columns])
            raise DataError(f"more than one column could be the feature {feature.name!r}: {twins}")
        found.append(columns[0] if columns else None)
    return tuple(found)


def _listed(labels: Sequence[str | None], limit: int = 40) -> str:
    more = f" and {len(labels) - limit} more" if len(labels) > limit else ""
    return (", ".join(map(repr, labels[:limit])) or "none") + more
