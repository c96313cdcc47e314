"""Which files a list of paths, folders and globs stands for."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from operator import attrgetter
from urllib.parse import unquote

from pyarrow import fs

from volley.errors import DataError, PathError
from volley.files.locations import Location, locate, reading
from volley.files.settings import FileSettings, Options

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_HIDDEN = re.compile(r"/(?:\.|_[^=/]*(?:/|\Z))|\._COPYING_(?:/|\Z)")
_WILDCARD = re.compile(r"[*?\[]")
_ALTERNATIVES = re.compile(r"\{([^{}]*)\}")


@dataclass(frozen=True)
class DataFile:
    location: Location
    size: int
    partition: tuple[tuple[str, str | None], ...] = ()  # the Hive folders above it, unescaped
    row_groups: Sequence[int] | None = None  # of a Parquet file that several tasks share


def is_hidden(name: str) -> bool:
    return bool(_HIDDEN.search(f"/{name}"))


def visible_files(folder: Location) -> list[fs.FileInfo]:
    """All the files at any depth that a reader takes for data."""
    # Hidden local folders are not entered: another writer may be busy in them.
    selector = fs.FileSelector(folder.path, recursive=not folder.is_local, allow_not_found=True)
    found = []
    for info in folder.filesystem.get_file_info(selector):
        path = info.path
        if _HIDDEN.search(path, len(folder.path.rstrip("/"))):
            continue
        if info.is_file:
            found.append(info)
        elif folder.is_local and info.type == fs.FileType.Directory:
            found += visible_files(folder.at(path))
    return sorted(found, key=attrgetter("path"))


def list_files(
    paths: Sequence[str], options: Options, settings: FileSettings, *, subfolders: bool = False
) -> list[DataFile]:
    """In the order of `paths`, then by name. All have the same partition columns.

    As in Spark, folders that are not partitions are passed over, unless `subfolders` asks for them.
    """
    recursive = options.flag("recursiveFileLookup", False)
    name_patterns = _without_alternatives(options.text("pathGlobFilter", "*"))
    base_path = options.get("basePath")
    base = locate(base_path, settings.conf) if base_path else None

    files: list[DataFile] = []
    nested: list[DataFile] = []
    for path in paths:
        pattern = locate(path, settings.conf)
        with reading(pattern):
            for root, infos in _roots(pattern):
                if base and not f"{root.path}/".startswith(base.path.rstrip("/") + "/"):
                    raise PathError(f"the basePath {base} is not above {root}")
                for info in infos if name_patterns == ["*"] else _named(infos, name_patterns):
                    name = info.path
                    folders = "" if recursive else name[len((base or root).path) :].rpartition("/")[0]
                    file = DataFile(root.at(name), info.size, _partition(folders))
                    is_direct = "/" not in name[len(root.path) + 1 :]
                    (files if recursive or subfolders or is_direct or file.partition else nested).append(file)
    if nested and not files:
        raise PathError(
            f"{nested[0].location} is in a subfolder: use a glob, or the option recursiveFileLookup"
        )
    _check_same_partition_columns(files)
    return files


def _roots(pattern: Location) -> Iterator[tuple[Location, list[fs.FileInfo]]]:
    """A path that exists is taken as it is, whatever characters it has."""
    literal = pattern.filesystem.get_file_info(pattern.path)
    matches = [literal] if literal.type != fs.FileType.NotFound else _glob(pattern)
    if not matches:
        raise PathError(f"[PATH_NOT_FOUND] Path does not exist: {pattern}")
    for info in matches:
        root = pattern.at(info.path)
        yield root, [info] if info.is_file else visible_files(root)


def _glob(pattern: Location) -> list[fs.FileInfo]:
    found: dict[str, fs.FileInfo] = {}
    for path in _without_alternatives(pattern.path):
        first, *parts = path.split("/")
        level = [first]
        for part in parts:
            level = [child for folder in level for child in _children(pattern.at(folder), part)]
        found |= {info.path: info for info in pattern.filesystem.get_file_info(level)}
    return [info for _, info in sorted(found.items()) if info.type != fs.FileType.NotFound]


def _children(folder: Location, pattern: str) -> list[str]:
    literal = f"{folder.path}/{pattern}"
    if not _WILDCARD.search(pattern) or folder.at(literal).exists():
        return [literal]
    if folder.filesystem.get_file_info(folder.path or "/").type != fs.FileType.Directory:
        return []
    infos = folder.filesystem.get_file_info(fs.FileSelector(folder.path or "/"))
    return [
        info.path for info in infos if _matches(info.base_name, pattern) and not is_hidden(info.base_name)
    ]


def _named(infos: Sequence[fs.FileInfo], patterns: Sequence[str]) -> list[fs.FileInfo]:
    return [info for info in infos if any(_matches(info.base_name, pattern) for pattern in patterns)]


def _matches(name: str, pattern: str) -> bool:
    return fnmatchcase(name, re.sub(r"\\(.)", r"[\1]", pattern.replace("[^", "[!")))


def _without_alternatives(pattern: str) -> list[str]:
    group = _ALTERNATIVES.search(pattern)
    if not group:
        return [pattern]
    before, after = pattern[: group.start()], pattern[group.end() :]
    return [each for choice in group[1].split(",") for each in _without_alternatives(before + choice + after)]


@lru_cache(1)  # the files of a folder come together
def _partition(folders: str) -> tuple[tuple[str, str | None], ...]:
    pairs = (folder.split("=", 1) for folder in folders.split("/") if "=" in folder[1:])
    return tuple(
        (unquote(name), None if text in ("", NULL_PARTITION) else unquote(text)) for name, text in pairs
    )


def _check_same_partition_columns(files: Sequence[DataFile]) -> None:
    folders = {file.partition: file for file in files}
    examples = {tuple(name.lower() for name, _ in keys): file for keys, file in folders.items()}
    if len(examples) > 1:
        first, second, *_ = examples.values()
        raise DataError(f"{first.location} and {second.location} are under different partition columns")
