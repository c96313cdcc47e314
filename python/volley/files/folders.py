"""Locking, comparing, linking and swapping local folders."""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from volley.files.listing import is_hidden


def can_rename(folder: Path) -> bool:
    # A bind mount has the device of its source, so only the kernel's own table tells of it.
    mounts = Path("/proc/self/mountinfo").read_bytes().splitlines()
    is_mount = os.fsencode(folder).replace(b" ", rb"\040") in {line.split()[4] for line in mounts}
    return not is_mount and os.access(folder.parent, os.W_OK) and folder != Path.cwd()


@contextmanager
def exclusively(lock: Path) -> Iterator[None]:
    """Holds a lock file, which is there only while it is held."""
    while True:
        with lock.open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if os.fstat(file.fileno()).st_nlink:
                try:
                    yield
                finally:
                    lock.unlink(missing_ok=True)
                return


def exchange(new: Path, old: Path) -> None:
    """Swaps two paths in one step where the file system can, and in three where it cannot (NFS)."""
    at_current_directory, rename_exchange = -100, 2
    rename = ctypes.CDLL(None, use_errno=True).renameat2
    if rename(at_current_directory, bytes(new), at_current_directory, bytes(old), rename_exchange) == 0:
        return
    number = ctypes.get_errno()
    if number not in (errno.EINVAL, errno.ENOSYS, errno.EOPNOTSUPP):
        raise OSError(number, os.strerror(number))
    aside = old.rename(new.with_name("new.aside"))
    try:
        new.rename(old)
    except BaseException:
        aside.rename(old)
        raise
    aside.rename(new)


def copy_access(old: Path, new: Path) -> None:
    status = old.stat()
    with suppress(PermissionError):
        os.chown(new, status.st_uid if os.geteuid() == 0 else -1, status.st_gid)
    shutil.copystat(old, new)
    os.utime(new)


def differences(new: Path, old: Path, replace_partitions: bool) -> Iterator[tuple[Path, Path]]:
    """The fewest moves that put all that is in `new` into `old`."""
    for entry in list(new.iterdir()):
        place = old / entry.name
        if not os.path.lexists(place):
            yield entry, place
        elif entry.is_dir() and not entry.is_symlink():
            if replace_partitions and any(
                each.is_file() and not is_hidden(each.name) for each in entry.iterdir()
            ):
                yield entry, place
            else:
                yield from differences(entry, place, replace_partitions)


def link_tree(old: Path, new: Path, leave_out: set[Path]) -> None:
    new.mkdir()
    for entry in old.iterdir():
        if entry in leave_out:
            continue
        if entry.is_dir() and not entry.is_symlink():
            link_tree(entry, new / entry.name, leave_out)
        else:
            os.link(entry, new / entry.name, follow_symlinks=False)
    copy_access(old, new)
