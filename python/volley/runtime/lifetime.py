"""A query's life: its first error, its cancellation and its teardown."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

from volley._native import functions
from volley._native import runtime as native
from volley.errors import DataError, ResourceError, VolleyError
from volley.runtime.profile import StepProfile, profile_of


class StreamError(DataError):
    """A stream that is not the runtime's failed, and all that it could pass on was this text."""


class Lifetime:
    def __init__(self, budget: native.Budget) -> None:
        self._query = native.new_query(budget)
        self._steps: list[tuple[native.Step, str, str, str]] = []
        self._cleanup = ExitStack()  # runs once no step does
        self._interrupters: list[Callable[[], object]] = []
        self._error: BaseException | None = None
        self._closing = threading.RLock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if error is not None and not isinstance(error, GeneratorExit):
            self.cancel()
        self.close()

    def on_stop(self, interrupt: Callable[[], object]) -> None:
        """Registers a way to unblock a foreign stream that a step reads. Any thread may call it, at each
        cancellation and at the close."""
        self._interrupters.append(interrupt)

    @contextmanager
    def stopping_kernels(self, funnel: native.Funnel | None = None) -> Iterator[None]:
        """Volley's functions in the SQL that DuckDB plans within the block end when the query does."""
        functions.bind_to(self._query, funnel)
        try:
            yield
        finally:
            functions.bind_to()

    def cancel(self) -> None:
        native.abort_query(self._query, "the query was cancelled")
        self._interrupt()

    def fail(self, error: BaseException) -> None:
        """Makes `error` the query's own, unless it has one. For a source whose error would become text."""
        if native.query_failure(self._query) is None:
            self._error = self._error or error
        native.abort_query(self._query, "the query failed")

    def raise_if_failed(self) -> None:
        if error := self._failure():
            raise error

    def profile(self) -> list[StepProfile]:
        """One for each UDF step, in the order in which they were made."""
        return [profile_of(*step) for step in self._steps]

    def close(self) -> None:
        """Stops what still runs, and waits while functions clean up. Ctrl-C shortens the wait."""
        with self._closing:
            native.stop_query(self._query)
            self._interrupt()
            self._interrupters = []
            try:
                native.close_query(self._query)
            except BaseException:
                self.cancel()
                native.close_query(self._query)
                self._cleanup.close()
                raise
            self._cleanup.close()

    def _interrupt(self) -> None:
        for interrupt in self._interrupters:
            interrupt()

    def _failure(self) -> BaseException | None:
        if self._error or not (failure := native.query_failure(self._query)):
            return self._error
        kind, text, foreign = failure
        return StreamError(text) if foreign else self._explained(kind(text))

    def _explained(self, error: VolleyError) -> VolleyError:
        refused = [step for step in self.profile() if step.largest_group_refused]
        if not (refused and isinstance(error, ResourceError)):
            return error
        key = refused[0].largest_group_key
        return ResourceError(
            f"{error}. {f'Its key is ({key})' if key else 'It is the whole input'}. "
            "Raise volley.memory.limit, or use the iterator form of applyInPandas or applyInArrow, "
            "which takes a group in pieces."
        )
