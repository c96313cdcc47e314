"""From a name or a star to columns."""

import re
from collections.abc import Sequence

from volley.plan import syntax as S
from volley.plan.errors import invalid
from volley.plan.expressions import Column
from volley.plan.frame import Frame, Match, has_qualifier, spelled


def find_column(frames: Sequence[Frame], name: S.Name) -> Match | None:
    """Looks in each of `frames` in turn. The first is the relation that the name was written against."""
    if name.plan_id is None:
        return next((match for frame in frames if (match := frame.find(name.parts))), None)
    by_depth: dict[int, dict[Column, Match]] = {}
    for origin in frames[0].origins(name.plan_id):
        if match := origin.frame.find(name.parts):
            column = _as_seen_in(frames, origin.at_top(match[0]), match[0].name)
            if column is not None:
                by_depth.setdefault(origin.depth, {})[column] = (column.named(match[0].name), match[1])
    if not by_depth:
        return None
    nearest = list(by_depth[min(by_depth)].values())
    if len(nearest) > 1:
        raise invalid(
            "AMBIGUOUS_COLUMN_REFERENCE",
            f"Column {spelled(name.parts)} is ambiguous, since its DataFrame is joined to itself. "
            'Name each side with alias(), and write F.col("side.column").',
        )
    return nearest[0]


def _as_seen_in(frames: Sequence[Frame], column: Column, name: str) -> Column | None:
    """The frame's own copy of a column, which an outer join may have made nullable. One that was renamed
    counts only for a filter or a sort, which look in several frames."""
    for frame in frames:
        for copy in frame.copies.get(column, ()):
            if len(frames) > 1 or copy.name.lower() == name.lower():
                return copy
    return None


def star_columns(frame: Frame, star: S.Star) -> list[Column] | None:
    """None if the target is no qualifier, in which case it may be a struct."""
    if star.plan_id is not None and not star.pattern:
        origins = sorted(frame.origins(star.plan_id), key=lambda origin: origin.depth)
        if not origins:
            raise invalid(
                "CANNOT_RESOLVE_DATAFRAME_COLUMN", "The * is of a DataFrame that is not an input here."
            )
        seen = (
            (_as_seen_in([frame], origins[0].at_top(c), c.name), c.name) for c in origins[0].frame.columns
        )
        return [column.named(name) for column, name in seen if column is not None]
    if star.pattern is not None:
        return [column for column in frame.columns if re.fullmatch(star.pattern, column.name, re.IGNORECASE)]
    if not star.target:
        return list(frame.columns)
    candidates = (*(column for column in frame.hidden if column not in frame.columns), *frame.columns)
    return [column for column in candidates if has_qualifier(column, star.target)] or None
