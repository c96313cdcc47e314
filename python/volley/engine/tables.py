"""A table that saveAsTable wrote: a folder of the warehouse, and beside it a note of how to read it."""

from __future__ import annotations

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pyspark.sql.types import StructType

from volley.files.locations import writing
from volley.plan.errors import refused

_FORMAT_VERSION = 1


@dataclass(frozen=True)
class SavedTable:
    folder: Path
    format: str
    schema: StructType  # with the partition columns last
    partition_by: list[str]
    options: dict[str, str]

    @staticmethod
    def at(folder: Path) -> SavedTable | None:
        if not _note_of(folder).exists() or not folder.exists():
            return None
        note = json.loads(_note_of(folder).read_text())
        if note["version"] != _FORMAT_VERSION:
            raise refused(f"the table at {folder}, which a later version wrote")
        schema = StructType.fromJson(note["schema"])
        return SavedTable(folder, note["format"], schema, note["partition_by"], note["options"])

    @contextmanager
    def recorded(self) -> Iterator[None]:
        """Around the writing of the rows. The note comes first, so that a full disk cannot part them."""
        note = {
            "version": _FORMAT_VERSION,
            "format": self.format,
            "schema": self.schema.jsonValue(),
            "partition_by": self.partition_by,
            "options": self.options,
        }
        unfinished = _note_of(self.folder).with_suffix(f".{uuid.uuid4().hex[:8]}")
        try:
            with writing(str(self.folder)):
                unfinished.parent.mkdir(parents=True, exist_ok=True)
                unfinished.write_text(json.dumps(note))
            yield
            unfinished.replace(_note_of(self.folder))
        finally:
            unfinished.unlink(missing_ok=True)

    def forget(self) -> None:
        _note_of(self.folder).unlink()


def _note_of(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.table.json")
