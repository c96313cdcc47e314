"""What a session knows by name: views, saved tables and functions; and what it has cached."""

from __future__ import annotations

import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakValueDictionary

from volley.engine.conf import WAREHOUSE, Conf
from volley.engine.tables import SavedTable
from volley.plan.errors import invalid, refused
from volley.plan.frame import Frame, spelled
from volley.plan.relations.cache import Cached, caches_in
from volley.plan.syntax import Udf

if TYPE_CHECKING:
    from volley.engine.request import Request

CATALOG = "spark_catalog"
DATABASE = "default"
GLOBAL_VIEWS = "global_temp"


class Definition(NamedTuple):
    """Of a view that SQL made. As in Spark, it follows the views that it reads when they are replaced."""

    plan: Callable[[Request], Frame]
    reads: frozenset[tuple[str, ...]]


class Catalog:
    """Names are held in lower case."""

    def __init__(self, conf: Conf) -> None:
        self._conf = conf
        self.functions: dict[str, Udf] = {}
        self.views: dict[tuple[str, ...], Frame] = {}
        self.definitions: dict[tuple[str, ...], Definition] = {}
        self.persisted: dict[int, Frame] = {}  # by plan id
        self.bound: WeakValueDictionary[int, Frame] = WeakValueDictionary()  # see EmbeddedSession.sql

    def view(self, name: Sequence[str]) -> Frame | None:
        return self.views.get(_lowered(name))

    def create_view(
        self, name: Sequence[str], frame: Frame, *, replace: bool, definition: Definition | None = None
    ) -> None:
        key = _lowered(name)
        if key[:-1] not in ((), (GLOBAL_VIEWS,)):
            raise invalid("TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS", f"A view cannot be named {spelled(name)}.")
        if key in self.views and not replace:
            raise invalid("TEMP_TABLE_OR_VIEW_ALREADY_EXISTS", f"The view {spelled(name)} already exists.")
        if definition and key in definition.reads:
            raise invalid("RECURSIVE_VIEW", f"The view {spelled(name)} would read itself.")
        self._forget(key)
        self.views[key] = frame
        if definition:
            self.definitions[key] = definition

    def _forget(self, key: tuple[str, ...]) -> None:
        """Drops a view's definition, and what was cached by way of it."""
        self.definitions.pop(key, None)
        for reader, definition in self.definitions.items():
            if key in definition.reads and isinstance(plan := self.views[reader].plan, Cached):
                plan.store.release()

    def drop_view(self, name: Sequence[str]) -> bool:
        self._forget(_lowered(name))
        frame = self.views.pop(_lowered(name), None)
        if frame is not None and isinstance(frame.plan, Cached):
            frame.plan.store.release()
        return frame is not None

    def table_folder(self, name: Sequence[str]) -> Path:
        *namespace, table = _lowered(name)
        if namespace not in ([], [DATABASE], [CATALOG, DATABASE]):
            raise refused(f"the database {spelled(name[:-1])}; tables are in `{DATABASE}`")
        if not re.fullmatch(r"\w+", table, re.ASCII):
            raise invalid(
                "INVALID_SCHEMA_OR_RELATION_NAME", f"{spelled(name)} may hold only letters, digits and _."
            )
        return self._warehouse / table

    def saved_table(self, name: Sequence[str]) -> SavedTable | None:
        if _lowered(name)[:-1] == (GLOBAL_VIEWS,) or not re.fullmatch(r"\w+", name[-1], re.ASCII):
            return None
        return SavedTable.at(self.table_folder(name))

    def saved_tables(self) -> list[str]:
        folders = self._warehouse.glob("[!.]*")
        return sorted(folder.name for folder in folders if SavedTable.at(folder))

    def drop_table(self, name: Sequence[str]) -> bool:
        table = self.saved_table(name)
        if table is not None:
            table.forget()
            shutil.rmtree(table.folder)
            self.uncache_under(table.folder.as_uri())
        return table is not None

    def uncache_under(self, uri: str = "") -> None:
        """Drops what was cached from the files at `uri` and beneath it; by default, everything."""
        for frame in (*self.persisted.values(), *self.views.values()):
            for cached in caches_in(frame.plan):
                if not uri or cached.reads_under(uri):
                    cached.store.release()
        self.persisted = {
            plan_id: frame
            for plan_id, frame in self.persisted.items()
            if isinstance(frame.plan, Cached) and not frame.plan.store.released
        }

    @property
    def _warehouse(self) -> Path:
        return Path(re.sub("^file:(//)?", "", self._conf[WAREHOUSE])).absolute()


def not_found(name: Sequence[str]) -> Exception:
    return invalid("TABLE_OR_VIEW_NOT_FOUND", f"The table or view {spelled(name)} cannot be found.")


def _lowered(name: Sequence[str]) -> tuple[str, ...]:
    return tuple(part.lower() for part in name)
