"""volley.last_profile: where a query's time went."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from volley.engine.execution import Execution


@dataclass(frozen=True)
class Profile:
    seconds: float
    rows: int


def profile_of(execution: Execution, seconds: float, rows: int) -> Profile:
    return Profile(seconds, rows)
