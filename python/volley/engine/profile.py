"""volley.last_profile: where a query's time went."""

from __future__ import annotations

import html
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from volley.engine.session import is_embedded
from volley.errors import VolleyError

if TYPE_CHECKING:
    from volley.runtime.profile import StepProfile

_REREAD_BYTES_A_BATCH = 10_000  # less than any model file
_SKEW = 10  # times the rows of an average group
_SKEWED_SHARE = 0.2  # of all rows
_COLOURS = {"set-up": "#e69f00", "function": "#0072b2", "conversion": "#009e73"}


def _times(step: StepProfile) -> dict[str, float]:
    return {
        "set-up": step.setup_seconds,
        "function": step.function_seconds,
        "conversion": step.conversion_seconds,
    }


@dataclass(frozen=True, repr=False)
class Profile:
    """A step's times are summed over its workers or threads, so they can add up to more than `seconds`."""

    seconds: float
    rows: int
    plan: str
    steps: tuple[StepProfile, ...]  # those that ran a UDF

    @property
    def advice(self) -> list[str]:
        return [line for step in self.steps for line in _advice(step)]

    def __repr__(self) -> str:
        table = [["step", "on", "rows in", "rows out", "batches", *_COLOURS, "peak memory"]]
        for step in self.steps:
            counts = (f"{count:,}" for count in (step.rows_in, step.rows_out, step.batches))
            times = (f"{seconds:.3f} s" for seconds in _times(step).values())
            table.append([step.name, step.runs_on, *counts, *times, f"{step.peak_bytes / 2**20:,.0f} MiB"])
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  ".join(map(str.rjust, row, widths)) for row in table] if self.steps else []
        return "\n".join([self._headline, self.plan, *lines, *self.advice])

    def _repr_html_(self) -> str:
        longest = max((sum(_times(step).values()) for step in self.steps), default=0) or 1
        rows = []
        for step in self.steps:
            bars = "".join(
                f'<div title="{part}: {seconds:.3f} s" style="background:{_COLOURS[part]};'
                f'width:{100 * seconds / longest:.1f}%;height:1.2em"></div>'
                for part, seconds in _times(step).items()
            )
            rows.append(
                f"<tr><td>{html.escape(step.name)}</td>"
                f'<td><div style="display:flex;width:24em">{bars}</div></td>'
                f"<td>{sum(_times(step).values()):.3f} s</td></tr>"
            )
        legend = " ".join(
            f'<span style="color:{colour}">■</span> {part}' for part, colour in _COLOURS.items()
        )
        chart = f"<table>{''.join(rows)}</table><p>{legend}</p>" if rows else ""
        return f"{chart}<pre>{html.escape(repr(self))}</pre>"

    @property
    def _headline(self) -> str:
        return f"{self.rows:,} rows in {self.seconds:.3f} s"


def _advice(step: StepProfile) -> Iterator[str]:
    later_batches = step.batches - step.lanes
    if later_batches > 0 and step.reread_bytes >= _REREAD_BYTES_A_BATCH * later_batches:
        yield (
            f"{step.name} reads about {step.reread_bytes // later_batches:,} bytes of files a batch. If that "
            "is a model being reloaded, load it once: with volley.load_model, or in an iterator UDF."
        )
    if step.groups and step.largest_group_rows >= max(_SKEW / step.groups, _SKEWED_SHARE) * step.rows_in:
        yield (
            f"{step.name} is skewed: the group {step.largest_group_key} has {step.largest_group_rows:,} of "
            f"{step.rows_in:,} rows, and one worker takes it alone."
        )


def last_profile(spark: Any) -> Profile:
    """Where the time of the session's last query went. Print it, or let a notebook draw it."""
    if not is_embedded(spark):
        raise VolleyError("last_profile takes a session from volley.session(); real Spark has its own UI")
    profile: Profile | None = spark.volley_state.last_profile
    if profile is None:
        raise VolleyError("this session has not run a query yet")
    return profile
