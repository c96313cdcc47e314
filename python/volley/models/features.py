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
    if None not in found:
        return found
    is_named = names_of(features) is not None
    # A column without a name takes the feature at its place, provided that every name is in its own place.
    if len(labels) == len(features) and all(
        not is_named or column == place or (column is None and not is_name(labels[place]))
        for place, column in enumerate(found)
    ):
        return tuple(range(len(features)))

    if not is_named or (labels and not any(map(is_name, labels))):
        names = f" ({_listed(names_of(features) or [])})" if is_named else ""
        raise DataError(
            f"the model takes {len(features)} features{names}, but got {len(labels)} columns. "
            f"They bind by position, since the {'data' if is_named else 'model'} has no names"
        )
    absent = [feature for feature, column in zip(features, found, strict=True) if column is None]
    required = [feature for feature in absent if feature.required]
    if required or len(absent) == len(features):
        lacking = _listed([feature.name for feature in required or absent], limit=len(features))
        raise DataError(f"the data lacks these features: {lacking}. Its columns are {_listed(labels)}")
    return found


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
