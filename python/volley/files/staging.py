"""Outputs that are built out of sight, and then take their place."""

from __future__ import annotations

import errno
import fcntl
import hashlib
import os
import shutil
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal

import pyarrow as pa
from pyarrow import fs

from volley.errors import PathError
from volley.files import folders
from volley.files.listing import visible_files
from volley.files.locations import Location, writing

SaveMode = Literal["error", "append", "overwrite", "ignore"]
SUCCESS = "_SUCCESS"
_CANNOT_LINK = (errno.EPERM, errno.EOPNOTSUPP, errno.EMLINK, errno.EXDEV, errno.ENOSYS)


class Stage(ABC):
    """Build the output at `location`, which does not exist yet, as a folder or as one file. Then commit."""

    location: Location

    def __init__(self, target: Location, mode: SaveMode) -> None:
        self.target = target
        self.mode = mode

    def scratch(self) -> Location:
        """A folder for files that may or may not become part of the output."""
        folder = self.location.parent / "attempts"
        with writing(self.target):
            _make_folder_for(folder / "file")
        return folder

    def commit(self, *, replace_partitions: bool = False) -> None:
        """With `replace_partitions`, an overwrite keeps the folders for which nothing was written."""
        with writing(self.target):
            self._commit(replace_partitions and self.mode == "overwrite")

    @abstractmethod
    def _commit(self, replace_partitions: bool) -> None: ...


@contextmanager
def staged(target: Location, mode: SaveMode, *, private: bool = True) -> Iterator[Stage | None]:
    """Gives None if the mode says to leave `target` alone. Whatever was not committed is removed.

    A stage that is not `private` has ordinary permissions, for executors that run as other users.
    """
    with ExitStack() as cleanup:
        stage: Stage | None
        with writing(target):
            if not _may_write(target, mode):
                stage = None
            elif target.is_local:
                stage = _LocalStage(target, mode, private, cleanup)
            else:
                stage = _ObjectStage(target, mode, cleanup)
        yield stage


def _may_write(target: Location, mode: SaveMode) -> bool:
    info = target.filesystem.get_file_info(target.path)
    if info.type == fs.FileType.Unknown:
        raise PathError(f"cannot write {target}: it is neither a file nor a folder")
    if mode == "append" and info.is_file:
        raise PathError(f"cannot append to {target}: it is a file, not a folder")
    if mode in ("append", "overwrite") or info.type == fs.FileType.NotFound:
        return True
    if not target.is_local and not info.is_file and not visible_files(target):
        return True  # only the traces of a write that failed
    if mode == "ignore":
        return False
    raise already_exists(target)


def already_exists(target: Location) -> PathError:
    return PathError(f'[PATH_ALREADY_EXISTS] Path {target} already exists. The mode "overwrite" replaces it.')


class _LocalStage(Stage):
    """A hidden folder beside the target, so that one rename or one exchange publishes everything."""

    def __init__(self, target: Location, mode: SaveMode, private: bool, cleanup: ExitStack) -> None:
        super().__init__(target, mode)
        self._path = Path(target.path).resolve()  # a link to the output stays a link
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._is_fixed = self._path.is_dir() and not folders.can_rename(self._path)
        home = self._path if self._is_fixed else self._path.parent
        prefix = f".volley-{hashlib.sha256(os.fsencode(self._path.name)).hexdigest()[:12]}-"
        self._lock = home / f"{prefix}lock"
        self._folder = home / f"{prefix}{uuid.uuid4().hex}"
        with folders.exclusively(self._lock):
            with suppress(PermissionError):  # one may be allowed to write where one may not look
                for other in home.iterdir():
                    if other.name.startswith(prefix):
                        self._clear_if_abandoned(other)
            self._folder.mkdir(0o700 if private else 0o777)
            owner = cleanup.enter_context((self._folder / "owner").open("w"))
            cleanup.callback(shutil.rmtree, self._folder, ignore_errors=True)
            fcntl.flock(owner, fcntl.LOCK_EX)
        self._new = self._folder / "new"
        self.location = target.at(str(self._new))

    def _clear_if_abandoned(self, folder: Path) -> None:
        with suppress(OSError), (folder / "owner").open("r+") as owner:
            fcntl.flock(owner, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if (folder / "new.aside").exists() and not self._path.exists():
                (folder / "new.aside").rename(self._path)
            shutil.rmtree(folder)

    def _commit(self, replace_partitions: bool) -> None:
        with folders.exclusively(self._lock):
            if not _may_write(self.target, self.mode):  # another writer came first
                return
            if not self._path.exists():
                self._new.rename(self._path)
            elif self._path.is_dir() and (self.mode == "append" or replace_partitions):
                self._merge(replace_partitions)
            elif self._is_fixed:
                self._replace_contents()
            else:
                if self._path.is_dir() == self._new.is_dir():
                    folders.copy_access(self._path, self._new)
                folders.exchange(self._new, self._path)

    def _merge(self, replace_partitions: bool) -> None:
        moves = list(folders.differences(self._new, self._path, replace_partitions))
        if sum(new.name != SUCCESS for new, _ in moves) > 1 and not self._is_fixed:
            # Several renames would be seen half done. So link all that stays into a whole new tree.
            whole = self._folder / "whole"
            replaced = {old for _, old in moves}
            try:
                folders.link_tree(self._path, whole, replaced)
            except OSError as error:
                if error.errno not in _CANNOT_LINK:
                    raise
            else:
                for new, old in moves:
                    new.rename(whole / old.relative_to(self._path))
                folders.exchange(whole, self._path)
                # What another program has added meanwhile.
                for late, place in folders.differences(whole, self._path, False):
                    if replaced.isdisjoint([place, *place.parents]):
                        late.rename(place)
                return
        for new, old in sorted(moves, key=lambda move: move[0].name == SUCCESS):
            if old.exists():
                folders.exchange(new, old)
            else:
                new.rename(old)

    def _replace_contents(self) -> None:
        """For a mount point. The new entries go in before the old ones go out, so a kill loses nothing."""
        if not self._new.is_dir():
            raise PathError(f"cannot replace the folder {self.target} with a file")
        (self._path / SUCCESS).unlink(missing_ok=True)
        fresh = {entry.name for entry in self._new.iterdir()}
        stale = [old for old in self._path.iterdir() if old.name not in fresh and old.name[:8] != ".volley-"]
        for name in fresh - {SUCCESS}:
            (folders.exchange if (self._path / name).exists() else os.rename)(
                self._new / name, self._path / name
            )
        for old in stale:
            old.rename(self._new / old.name)
        if SUCCESS in fresh:
            (self._new / SUCCESS).rename(self._path / SUCCESS)


class _ObjectStage(Stage):
    """A hidden prefix. An object store cannot rename, so new objects are copied in before old ones go."""

    def __init__(self, target: Location, mode: SaveMode, cleanup: ExitStack) -> None:
        super().__init__(target, mode)
        self._folder = target / f".volley-{uuid.uuid4().hex}"
        self.location = self._folder / "new"
        cleanup.callback(self._remove)

    def _remove(self) -> None:
        with suppress(OSError):
            self.target.filesystem.delete_dir(self._folder.path)

    def _objects(self, folder: Location) -> list[str]:
        selector = fs.FileSelector(folder.path, recursive=True, allow_not_found=True)
        return [
            info.path[len(folder.path) + 1 :]
            for info in folder.filesystem.get_file_info(selector)
            if info.is_file
        ]

    def _commit(self, replace_partitions: bool) -> None:
        store, target = self.target.filesystem, self.target
        if not _may_write(target, self.mode):
            return
        is_single = store.get_file_info(self.location.path).is_file
        was_single = store.get_file_info(target.path).is_file
        fresh = [""] if is_single else [name for name in self._objects(self.location) if name != SUCCESS]
        stale = [
            name for name in self._objects(target) if not name.startswith(".volley-") and name != SUCCESS
        ]
        if was_single and not is_single:
            stale.append("")
        if replace_partitions:
            prefixes = tuple({name.rpartition("/")[0] + "/" for name in fresh})
            stale = [name for name in stale if name.startswith(prefixes)]
        if store.get_file_info((target / SUCCESS).path).is_file:
            store.delete_file((target / SUCCESS).path)
        copied = []
        try:
            for name in fresh:
                store.copy_file((self.location / name).path, (target / name).path)
                copied.append(name)
        except BaseException:
            for name in copied:
                store.delete_file((target / name).path)
            raise
        for name in stale if self.mode == "overwrite" else ():
            store.delete_file((target / name).path)
        if not is_single:
            store.copy_file((self.location / SUCCESS).path, (target / SUCCESS).path)


def _make_folder_for(location: Location) -> None:
    if location.is_local:
        Path(location.path).parent.mkdir(parents=True, exist_ok=True)


def move_file(old: Location, new: Location) -> None:
    _make_folder_for(new)
    old.filesystem.move(old.path, new.path)


def create_file(location: Location, makes_folder: bool = True) -> pa.NativeFile:
    if makes_folder:
        _make_folder_for(location)
    return location.filesystem.open_output_stream(location.path, compression=None)


def mark_success(stage: Stage) -> None:
    with writing(stage.target):
        create_file(stage.location / SUCCESS).close()
