"""pyspark's own Connect session, with what classic scripts also expect of one."""

from __future__ import annotations

import os
import weakref
from functools import wraps
from typing import Any, Self

import pyspark.sql
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.connect.readwriter import DataFrameWriter
from pyspark.sql.connect.session import SparkSession
from pyspark.sql.types import Row

from volley.engine.channel import InProcess
from volley.engine.commands import resolve
from volley.engine.request import Request
from volley.engine.rows import collected
from volley.engine.service import Service
from volley.engine.session import session
from volley.engine.spark_context import SparkContext
from volley.engine.state import State

_CONNECT_MODE = "SPARK_CONNECT_MODE_ENABLED"
_always_embedded = False
_live: weakref.WeakSet[EmbeddedSession] = weakref.WeakSet()
_users_mode = os.environ.get(_CONNECT_MODE)
_pysparks_get_or_create = pyspark.sql.SparkSession.Builder.getOrCreate
_pysparks_mode = DataFrameWriter.mode
_pysparks_collect = DataFrame.collect


class EmbeddedSession(SparkSession):
    def __init__(self, state: State) -> None:
        self._state = state
        self._context = SparkContext(state)
        # pyspark.sql.functions looks at this to choose between its two implementations.
        os.environ[_CONNECT_MODE] = "1"
        super().__init__(InProcess(Service(state)))  # type: ignore[arg-type]
        self.client.disable_reattachable_execute()
        weakref.finalize(self, state.close)
        _live.add(self)
        SparkSession._set_default_and_active_session(self)
        pyspark.sql.SparkSession.Builder.getOrCreate = _get_or_create  # type: ignore[method-assign,assignment]
        DataFrameWriter.mode = _mode  # type: ignore[method-assign,assignment]
        DataFrame.collect = _collect  # type: ignore[method-assign,assignment]

    @property
    def volley_state(self) -> State:
        return self._state

    @property
    def sparkContext(self) -> SparkContext:
        return self._context

    def serve_builders(self) -> None:
        """From now on SparkSession.builder gives an embedded session even after this one has stopped."""
        global _always_embedded
        _always_embedded = True

    def sql(self, *args: Any, **kwargs: Any) -> Any:
        return self._bound(super().sql(*args, **kwargs))

    def table(self, tableName: str) -> Any:
        return self._bound(super().table(tableName))

    def _bound(self, df: Any) -> Any:
        """Binds names now, as classic Spark does, so that replacing a view later does not change `df`."""
        relation = df._plan.plan(self.client)
        # The catalog holds it weakly: it lives as long as the plan does.
        df._plan.volley_frame = frame = resolve(Request(self._state), relation)
        self._state.catalog.bound[relation.common.plan_id] = frame
        return df

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        super().stop()
        _live.discard(self)
        if others := list(_live):
            SparkSession._set_default_and_active_session(others[0])
        elif _users_mode is None:
            os.environ.pop(_CONNECT_MODE, None)


def _mode(writer: DataFrameWriter, saveMode: str | None) -> DataFrameWriter:
    """The Connect client lacks two of classic Spark's names for the default save mode."""
    return _pysparks_mode(
        writer, "error" if str(saveMode).lower() in ("errorifexists", "default") else saveMode
    )


@wraps(_pysparks_collect)
def _collect(df: DataFrame) -> list[Row]:
    return collected(df) if isinstance(df.sparkSession, EmbeddedSession) else _pysparks_collect(df)


def _get_or_create(builder: Any) -> Any:
    """A plain builder gives the embedded session while there is one."""
    active = SparkSession.getActiveSession() or SparkSession._get_default_session()
    if "spark.remote" in builder._options or not (_always_embedded or isinstance(active, EmbeddedSession)):
        return _pysparks_get_or_create(builder)
    active = active or session()
    for key, value in builder._options.items():
        active.conf.set(key, value)
    return active
