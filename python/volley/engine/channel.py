"""A gRPC channel whose calls go straight to the service: no port, no server and no serializing."""

from collections.abc import Callable
from typing import Any

from pyspark.sql.connect.client import ChannelBuilder

from volley.engine.service import Service
from volley.plan.errors import refused


class Channel:
    def __init__(self, service: Service) -> None:
        self._service = service

    def _method(self, path: str, *_: Any, **__: Any) -> Callable[..., Any]:
        name = path.rpartition("/")[2]

        def call(request: Any, **_: Any) -> Any:
            if not hasattr(self._service, name):
                raise refused(f"the Connect call {name}")
            return getattr(self._service, name)(request)

        return call

    unary_unary = unary_stream = stream_unary = _method

    def close(self) -> None:
        self._service.state.close()


class InProcess(ChannelBuilder):
    def __init__(self, service: Service) -> None:
        super().__init__()
        self._service = service

    @property
    def host(self) -> str:
        return "volley"

    def toChannel(self) -> Any:
        return Channel(self._service)
