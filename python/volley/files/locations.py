"""Paths and URIs, as places on a file system."""

from __future__ import annotations

import errno
import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import quote

import pyarrow as pa
from pyarrow import fs

from volley.errors import DataError, PathError, ResourceError, UnsupportedError

_SCHEME = re.compile(r"(file):(?://(?:localhost)?(?=/))?|([a-z][a-z0-9+]*)://|(dbfs):", re.IGNORECASE)
_NOT_IN_URI = re.compile(r'[\x00-\x20\x7f"#%<>?\[\\\]^`{|}]')
S3A_KEYS = {
    "AWS_ENDPOINT_URL": "endpoint",
    "AWS_REGION": "endpoint.region",
    "AWS_ACCESS_KEY_ID": "access.key",
    "AWS_SECRET_ACCESS_KEY": "secret.key",
    "AWS_SESSION_TOKEN": "session.token",
}
_LOCAL = fs.LocalFileSystem()
_EXHAUSTED = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EMFILE, errno.ENFILE, errno.ENOMEM}


@dataclass(frozen=True)
class Location:
    filesystem: fs.FileSystem
    path: str  # absolute, or "bucket/key"
    scheme: str = "file"

    @property
    def is_local(self) -> bool:
        return self.scheme == "file"

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def parent(self) -> Location:
        return self.at(posixpath.dirname(self.path))

    @property
    def uri(self) -> str:
        """As Spark's input_file_name gives it."""
        return f"{self.scheme}://" + _NOT_IN_URI.sub(lambda match: quote(match[0]), self.path)

    def exists(self) -> bool:
        return bool(self.filesystem.get_file_info(self.path).type != fs.FileType.NotFound)

    def at(self, path: str) -> Location:
        return Location(self.filesystem, path, self.scheme)

    def __truediv__(self, relative: str) -> Location:
        return self.at(posixpath.join(self.path, relative)) if relative else self

    def __str__(self) -> str:
        return self.path if self.is_local else f"{self.scheme}://{self.path}"


def locate(path: str | os.PathLike[str], conf: Mapping[str, str]) -> Location:
    text = os.fspath(path)
    if not text or "\0" in text:
        raise PathError(f"{text!r} is not a path")
    prefix = _SCHEME.match(text)
    scheme = next(filter(None, prefix.groups())).lower() if prefix else "file"
    rest = text[prefix.end() :] if prefix else text
    if scheme == "file":
        return Location(_LOCAL, posixpath.abspath(rest))
    if scheme in ("s3", "s3a"):
        rest = rest.strip("/")
        return Location(_s3(rest.partition("/")[0], conf), rest, scheme)
    raise UnsupportedError(f"Volley does not support {scheme}: paths ({text}); it has local files and s3://")


def s3_settings(conf: Mapping[str, str]) -> dict[str, str]:
    """The session's S3A keys under the names of AWS's variables, over those variables."""
    found = {
        "AWS_ENDPOINT_URL": os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL"),
        "AWS_REGION": os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION"),
    }
    for name, key in S3A_KEYS.items():
        found[name] = conf.get(f"spark.hadoop.fs.s3a.{key}") or conf.get(f"fs.s3a.{key}") or found.get(name)
    return {name: value for name, value in found.items() if value}


def _s3(bucket: str, conf: Mapping[str, str]) -> fs.FileSystem:
    settings = s3_settings(conf)
    endpoint = settings.get("AWS_ENDPOINT_URL")
    with reading(f"s3://{bucket}"):
        return fs.S3FileSystem(
            endpoint_override=endpoint,
            region=settings.get("AWS_REGION") or ("us-east-1" if endpoint else fs.resolve_s3_region(bucket)),
            access_key=settings.get("AWS_ACCESS_KEY_ID"),
            secret_key=settings.get("AWS_SECRET_ACCESS_KEY"),
            session_token=settings.get("AWS_SESSION_TOKEN"),
        )


def _cause(error: BaseException) -> str:
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno)
    return " ".join(str(error).split())


READ_ERRORS = (pa.ArrowException, OSError, UnicodeError)


def unreadable(place: Location | str, error: Exception) -> Exception:
    number = getattr(error, "errno", None)
    is_exhausted = isinstance(error, MemoryError) or number in _EXHAUSTED
    kind = ResourceError if is_exhausted else PathError if number else DataError
    return kind(f"cannot read {place}: {_cause(error)}")


@contextmanager
def reading(place: Location | str) -> Iterator[None]:
    """Names `place` in the errors of the libraries that read it."""
    try:
        yield
    except READ_ERRORS as error:
        raise unreadable(place, error) from None


@contextmanager
def writing(place: Location | str) -> Iterator[None]:
    """Names `place` in the errors of the libraries that write it."""
    try:
        yield
    except OSError as error:
        kind = ResourceError if error.errno in _EXHAUSTED else PathError
        raise kind(f"cannot write {place}: {_cause(error)}") from None
    except (pa.ArrowException, UnicodeError) as error:
        raise DataError(f"cannot write {place}: {_cause(error)}") from None
