"""Objects of Arrow's PyCapsule interface, around the runtime's capsules."""

from __future__ import annotations

from typing import Protocol

import pyarrow as pa

from volley._native import runtime as native


class Stream(Protocol):
    """Struct arrays that can be read once."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


class OpenStream:
    """A stream that can tell its schema without being used up."""

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._capsule

    def __arrow_c_schema__(self) -> object:
        return native.stream_schema(self._capsule)

    @property
    def schema(self) -> pa.Schema:
        return pa.schema(self)


def opened(stream: Stream) -> OpenStream:
    return OpenStream(stream.__arrow_c_stream__())


class Exported:
    """An array that can be imported once."""

    __slots__ = ("_pair",)

    def __init__(self, pair: native.ArrayPair) -> None:
        self._pair = pair

    def __arrow_c_array__(self, requested_schema: object = None) -> native.ArrayPair:
        return self._pair


class Spool:
    """Rows that can be read many times. Once this object is gone, only unread rows are kept."""

    def __init__(self, capsule: native.Spool) -> None:
        self._capsule = capsule

    def reader(self) -> OpenStream:
        return OpenStream(native.read_spool(self._capsule))
