"""What a read or a write is told: the session's settings, and its own options."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from volley.errors import DataError, UnsupportedError
from volley.files.buffers import Buffers

if TYPE_CHECKING:
    import duckdb


@dataclass(frozen=True)
class FileSettings:
    time_zone: str = "UTC"
    conf: Mapping[str, str] = field(default_factory=dict)
    # A fresh cursor that can run the given SQL. Spark's CSV and JSON need it.
    connect: Callable[[str], duckdb.DuckDBPyConnection] | None = None
    buffers: Buffers = field(default_factory=Buffers)

    def flag(self, key: str, default: bool) -> bool:
        return self.conf.get(key, str(default)).lower() == "true"


class Options:
    """Spark's options, in any case. It notes which were asked for, so that the others can be refused."""

    def __init__(self, format: str, given: Mapping[str, str]) -> None:
        self._format = format
        self._given = {name.lower(): (name, value) for name, value in given.items()}
        self._asked: set[str] = set()

    def get(self, *names: str) -> str | None:
        """The value under the first of the synonyms that was given."""
        keys = [name.lower() for name in names]
        self._asked.update(keys)
        return next((self._given[key][1] for key in keys if key in self._given), None)

    def text(self, name: str, default: str) -> str:
        value = self.get(name)
        return default if value is None else value

    def choice(self, name: str, choices: Collection[str], default: str) -> str:
        value = self.text(name, default)
        if value.lower() not in choices:
            raise UnsupportedError(
                f"the {self._format} option {name} cannot be {value!r}; use one of: {', '.join(choices)}"
            )
        return value.lower()

    def flag(self, name: str, default: bool) -> bool:
        return self.choice(name, ("true", "false"), str(default)) == "true"

    def integer(self, name: str, default: int) -> int:
        value = self.text(name, str(default))
        try:
            return int(value)
        except ValueError:
            raise DataError(f"the {self._format} option {name} must be an integer, not {value!r}") from None

    def refuse_the_rest(self) -> None:
        if rest := [name for key, (name, _) in self._given.items() if key not in self._asked]:
            raise UnsupportedError(
                f"Volley does not support the {self._format} option {', '.join(rest)} here"
            )
