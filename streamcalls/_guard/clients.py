"""The clients that `guard` returns. SDKs insist on an instance of their library's class, so these are subclasses.

httpx and httpx2 have one API, and neither is a dependency of ours. So we take the library from the given client.
"""

import sys
from collections.abc import AsyncIterator, Iterator
from functools import cache
from types import ModuleType, SimpleNamespace
from typing import Any, Self

from .._proxying.settings import Refused, Settings
from .._tools.functions.signatures import is_async
from .bodies import AsyncBody, Body
from .trip import Trip


def guarded(client: Any, settings: Settings) -> Any:
    if isinstance(client, _Front):  # The outer guard would take the inner one's stand-ins for unknown tools.
        raise TypeError("this client is guarded already: give all the options to one guard")
    for library in filter(None, map(sys.modules.get, ("httpx", "httpx2"))):
        if isinstance(client, library.AsyncClient):
            return _async_class(library)(client, settings, library.AsyncBaseTransport())
        if isinstance(client, library.Client):
            if settings.approve and is_async(settings.approve):
                raise TypeError("approve is async, so it needs an async client")
            return _sync_class(library)(client, settings, library.BaseTransport())
    raise TypeError(
        f"guard takes a client of httpx or httpx2, such as openai.DefaultHttpxClient(), not {type(client).__name__}"
    )


class _Shared:
    """An attribute that is read from the given client, and set on it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, front: "_Front | None", owner: type) -> Any:
        return self if front is None else getattr(front._given, self._name)

    def __set__(self, front: "_Front", value: Any) -> None:
        setattr(front._given, self._name, value)


class _Front:
    """A guarded client has no settings of its own, so a later change to either client holds for both."""

    auth = _Shared()
    base_url = _Shared()
    cookies = _Shared()
    event_hooks = _Shared()
    follow_redirects = _Shared()
    headers = _Shared()
    is_closed = _Shared()
    max_redirects = _Shared()
    params = _Shared()
    timeout = _Shared()
    trust_env = _Shared()

    def __init__(self, given: Any, settings: Settings, unused_transport: Any) -> None:
        self._given: Any = (
            SimpleNamespace()
        )  # httpx's constructor sets defaults, which must not reach the given client.
        super().__init__(transport=unused_transport)  # type: ignore[call-arg]
        self._given = given
        self._settings = settings

    def build_request(self, *arguments: Any, **options: Any) -> Any:
        return self._given.build_request(*arguments, **options)


@cache
def _sync_class(library: ModuleType) -> type:
    class Stream(library.SyncByteStream):  # type: ignore[name-defined, misc]
        def __init__(self, body: Body) -> None:
            self._body = body

        def __iter__(self) -> Iterator[bytes]:
            return self._body.stream()

        def close(self) -> None:
            self._body.close()

    class GuardedClient(_Front, library.Client):  # type: ignore[name-defined, misc]
        def send(self, request: Any, *, stream: bool = False, **options: Any) -> Any:
            trip = Trip(library, request, self._settings)
            try:
                if not trip.is_to_a_model():
                    return self._given.send(request, stream=stream, **options)
                to_send = trip.request_to_send(request.read())
            except Refused as refusal:
                return trip.refused(refusal)
            response = upstream = self._given.send(to_send, stream=True, **options)
            try:
                if exchange := trip.exchange_for(upstream):
                    body = Body(trip, upstream, exchange)
                    response = trip.streamed(upstream, Stream(body)) if exchange.wants_stream else body.whole()
                if not stream:
                    response.read()
            except BaseException:
                response.close()
                raise
            return response

        def close(self) -> None:
            self._given.close()

        def __enter__(self) -> Self:
            self._given.__enter__()
            return self

        def __exit__(self, *exception: Any) -> None:
            self._given.__exit__(*exception)

    return GuardedClient


@cache
def _async_class(library: ModuleType) -> type:
    class Stream(library.AsyncByteStream):  # type: ignore[name-defined, misc]
        def __init__(self, body: AsyncBody) -> None:
            self._body = body

        def __aiter__(self) -> AsyncIterator[bytes]:
            return self._body.stream()

        async def aclose(self) -> None:
            await self._body.aclose()

    class GuardedAsyncClient(_Front, library.AsyncClient):  # type: ignore[name-defined, misc]
        async def send(self, request: Any, *, stream: bool = False, **options: Any) -> Any:
            trip = Trip(library, request, self._settings)
            try:
                if not trip.is_to_a_model():
                    return await self._given.send(request, stream=stream, **options)
                to_send = trip.request_to_send(await request.aread())
            except Refused as refusal:
                return trip.refused(refusal)
            response = upstream = await self._given.send(to_send, stream=True, **options)
            try:
                if exchange := trip.exchange_for(upstream):
                    body = AsyncBody(trip, upstream, exchange)
                    response = trip.streamed(upstream, Stream(body)) if exchange.wants_stream else await body.whole()
                if not stream:
                    await response.aread()
            except BaseException:
                await response.aclose()
                raise
            return response

        async def aclose(self) -> None:
            await self._given.aclose()

        async def __aenter__(self) -> Self:
            await self._given.__aenter__()
            return self

        async def __aexit__(self, *exception: Any) -> None:
            await self._given.__aexit__(*exception)

    return GuardedAsyncClient
