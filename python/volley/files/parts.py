"""Part files, written on threads while the next rows are being made."""

from __future__ import annotations

import uuid
from collections import Counter
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from types import TracebackType
from typing import Self

import pyarrow as pa

from volley.files.buffers import Buffers
from volley.files.formats import Encoder, FormatWriter
from volley.files.locations import Location, writing
from volley.files.staging import create_file

PART_BYTES = 128 << 20
_FIRST_PART_BYTES = 4 << 20
_THREADS_FROM_BYTES = 1 << 18
_MOST_OPEN_FILES = 200


class PartFile:
    """One file, made when its first rows come. `shown` is the name that errors give it."""

    def __init__(
        self, writer: FormatWriter, location: Location, shown: Location, *, makes_folder: bool = True
    ) -> None:
        self._writer, self._location, self._shown = writer, location, shown
        self._makes_folder = makes_folder
        self._encoder: Encoder | None = None
        self._open = ExitStack()

    def write(self, table: pa.Table) -> None:
        with writing(self._shown):
            if self._encoder is None:
                self._encoder = self._writer.start(
                    self._open.enter_context(create_file(self._location, self._makes_folder)), table
                )
                self._open.callback(self._encoder.close)
            self._encoder.write_table(table)

    def close(self) -> None:
        with writing(self._shown):
            self._open.close()

    def abandon(self) -> None:
        with suppress(Exception):
            self._open.close()


@dataclass
class _OpenPart:
    file: PartFile
    thread: ThreadPoolExecutor  # of one thread, which keeps the file's rows in order
    share: int
    rows: int = 0
    size: int = 0


@dataclass
class Parts:
    """Writes tables into the folders under `root`. In a folder, the files' names keep the rows' order."""

    writer: FormatWriter
    root: Location
    shown: Location
    most_rows: int | None
    most_bytes: int | None
    buffers: Buffers
    _written: int = 0
    _open: dict[str, _OpenPart] = field(default_factory=dict)
    _pending: dict[Future[None], tuple[int, ThreadPoolExecutor]] = field(default_factory=dict)
    _unclosed: set[PartFile] = field(default_factory=set)

    def __enter__(self) -> Self:
        self._threads = [ThreadPoolExecutor(1, "volley-write") for _ in range(self.buffers.threads)]
        self._numbers = count()
        self._job = uuid.uuid4()
        return self

    def share(self) -> int:
        """The bytes to give one thread before the next gets its turn. They grow with the output, so that a
        small one keeps all threads busy, and a large one has few files."""
        return max(_FIRST_PART_BYTES, self._written // (2 * len(self._threads)))

    def _is_full(self, part: _OpenPart, folder: str) -> bool:
        if self.most_bytes is None:
            return part.rows == self.most_rows
        # Partitions, and formats that use threads for one file, are parallel as they are.
        is_cut_early = not folder and len(self._threads) > 1 and not self.writer.uses_threads
        size = min(self.most_bytes, part.share) if is_cut_early else self.most_bytes
        return part.rows == self.most_rows or part.size >= size

    def write(self, folder: str, table: pa.Table) -> None:
        while True:
            part = self._open.get(folder) or self._start(folder)
            piece = table.slice(0, self.most_rows - part.rows) if self.most_rows else table
            size = piece.nbytes
            part.rows += piece.num_rows
            part.size += size
            self._written += size
            self._do(part, partial(part.file.write, piece), size)
            if self._is_full(part, folder):
                self._finish(folder)
            # Running a whole part ahead of a slow writer is what sets the next thread to work.
            ahead = min(PART_BYTES * len(self._threads), self.buffers.size // 2)
            self._wait_until_pending(ahead, _MOST_OPEN_FILES)
            table = table.slice(piece.num_rows)
            if not table.num_rows:
                return

    def finish_files(self) -> None:
        for folder in list(self._open):
            self._finish(folder)

    def _start(self, folder: str) -> _OpenPart:
        if len(self._open) == _MOST_OPEN_FILES:
            # The newest: keys come round in cycles, which defeat closing the oldest.
            self._finish(next(reversed(self._open)))
        number = next(self._numbers)
        file = PartFile(
            self.writer, self.root / folder / part_name(number, self._job, self.writer), self.shown
        )
        self._unclosed.add(file)
        self._open[folder] = _OpenPart(file, self._least_busy(number), self.share())
        return self._open[folder]

    def _backlog(self) -> Counter[ThreadPoolExecutor]:
        sizes: Counter[ThreadPoolExecutor] = Counter()
        for size, thread in self._pending.values():
            sizes[thread] += size
        return sizes

    def _least_busy(self, turn: int) -> ThreadPoolExecutor:
        """Equals take turns."""
        first = turn % len(self._threads)
        return min(self._threads[first:] + self._threads[:first], key=self._backlog().__getitem__)

    def _finish(self, folder: str) -> None:
        part = self._open.pop(folder)
        self._do(part, partial(self._close, part.file), 0)

    def _do(self, part: _OpenPart, work: Callable[[], None], size: int) -> None:
        if self._written < _THREADS_FROM_BYTES and self.root.is_local:
            work()
        else:
            self._pending[part.thread.submit(work)] = size, part.thread

    def _close(self, file: PartFile) -> None:
        file.close()
        self._unclosed.discard(file)

    def _wait_until_pending(self, size: int, tasks: int) -> None:
        while True:
            for done in [future for future in self._pending if future.done()]:
                del self._pending[done]
                done.result()
            if len(self._pending) <= tasks and self._backlog().total() <= size:
                return
            wait(self._pending, return_when=FIRST_COMPLETED)

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        try:
            if error is None:
                self.finish_files()
                self._wait_until_pending(0, 0)
        finally:
            for thread in self._threads:
                thread.shutdown(cancel_futures=True)
            for file in self._unclosed:
                file.abandon()


def part_name(number: int, job: uuid.UUID, writer: FormatWriter) -> str:
    """Sorts by `number`: past five digits a letter comes first."""
    digits = f"{number:05}" if number < 100_000 else f"x{number:010}"
    return f"part-{digits}-{job}-c000{writer.suffix}"
