"""The clients that `guard` returns. SDKs insist on an instance of their library's class, so these are subclasses.

httpx and httpx2 have one API, and neither is a dependency of ours. So we take the library from the given client.
"""

import sys
from collections.abc import AsyncIterator, Iterator
from functools import cache
from types import ModuleType
from typing import Any

from .._proxying.settings import Refused, Settings
from .._tools.functions.signatures import is_async
from .bodies import AsyncBody, Body
from .trip import Trip

_SETTINGS = ("auth", "params", "headers", "timeout", "follow_redirects", "max_redirects", "base_url", "trust_env")


def guarded(client: Any, settings: Settings) -> Any:
    for library in filter(None, map(sys.modules.get, ("httpx", "httpx2"))):
        if isinstance(client, library.AsyncClient):
            return _async_class(library)(client, settings)
        if isinstance(client, library.Client):
            if settings.approve and is_async(settings.approve):
                raise TypeError("approve is async, so it needs an async client")
            return _sync_class(library)(client, settings)
    raise TypeError(
        f"guard takes a client of httpx or httpx2, such as openai.DefaultHttpxClient(), not {type(client).__name__}"
    )


def _settings_of(client: Any) -> dict[str, Any]:
    """A guarded client builds requests as the given one would, and shares its cookies."""
    return {name: getattr(client, name) for name in _SETTINGS} | {"cookies": client.cookies.jar}


def _with_defaults(client: Any, library: ModuleType, options: dict[str, Any]) -> dict[str, Any]:
    """The default that `send` falls back on is the guarded client's, which its user may have changed."""
    given = {name: value for name, value in options.items() if value is not library.USE_CLIENT_DEFAULT}
    return {"auth": client.auth, "follow_redirects": client.follow_redirects} | given


@cache
def _sync_class(library: ModuleType) -> type:
    class Stream(library.SyncByteStream):  # type: ignore[name-defined, misc]
        def __init__(self, body: Body) -> None:
            self._body = body

        def __iter__(self) -> Iterator[bytes]:
            return self._body.stream()

        def close(self) -> None:
            self._body.close()

    class GuardedClient(library.Client):  # type: ignore[name-defined, misc]
        def __init__(self, client: Any, settings: Settings) -> None:
            super().__init__(transport=library.BaseTransport(), **_settings_of(client))
            self._client, self._settings = client, settings
            self.event_hooks.update(client.event_hooks)  # The given client runs them, so the lists are its own.

        def send(self, request: Any, *, stream: bool = False, **options: Any) -> Any:
            options = _with_defaults(self, library, options)
            trip = Trip(library, request, self._settings)
            try:
                if not trip.is_to_a_model():
                    return self._client.send(request, stream=stream, **options)
                upstream = self._client.send(trip.request_to_send(request.read()), stream=True, **options)
            except Refused as refusal:
                return trip.refused(refusal)
            response = upstream
            if exchange := trip.exchange_for(upstream):
                body = Body(trip, upstream, exchange)
                response = trip.streamed(upstream, Stream(body)) if exchange.wants_stream else body.whole()
            try:
                if not stream:
                    response.read()
            except BaseException:
                response.close()
                raise
            return response

        def close(self) -> None:
            super().close()
            self._client.close()

        def __exit__(self, *exception: Any) -> None:
            self.close()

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

    class GuardedAsyncClient(library.AsyncClient):  # type: ignore[name-defined, misc]
        def __init__(self, client: Any, settings: Settings) -> None:
            super().__init__(transport=library.AsyncBaseTransport(), **_settings_of(client))
            self._client, self._settings = client, settings
            self.event_hooks.update(client.event_hooks)

        async def send(self, request: Any, *, stream: bool = False, **options: Any) -> Any:
            options = _with_defaults(self, library, options)
            trip = Trip(library, request, self._settings)
            try:
                if not trip.is_to_a_model():
                    return await self._client.send(request, stream=stream, **options)
                to_send = trip.request_to_send(await request.aread())
                upstream = await self._client.send(to_send, stream=True, **options)
            except Refused as refusal:
                return trip.refused(refusal)
            response = upstream
            if exchange := trip.exchange_for(upstream):
                body = AsyncBody(trip, upstream, exchange)
                response = trip.streamed(upstream, Stream(body)) if exchange.wants_stream else await body.whole()
            try:
                if not stream:
                    await response.aread()
            except BaseException:
                await response.aclose()
                raise
            return response

        async def aclose(self) -> None:
            await super().aclose()
            await self._client.aclose()

        async def __aexit__(self, *exception: Any) -> None:
            await self.aclose()

    return GuardedAsyncClient
