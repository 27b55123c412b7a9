"""The proxy's handler, which refuses a request, passes it through, or relays its response."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import suppress
from weakref import WeakSet

from aiohttp import (
    ClientConnectorError,
    ClientResponse,
    ClientSession,
    ClientTimeout,
    DummyCookieJar,
    TCPConnector,
    web,
)
from yarl import URL

from .._core.record import WireName
from .._proxying.endpoints import is_direct, plain_path, wire_for
from .._proxying.exchange import Exchange
from .._proxying.question import Question, read_question
from .._proxying.settings import Refused, Settings
from . import log
from .addresses import Upstream, host_in, is_local
from .headers import is_compressed, passed_on
from .relaying import READ_ERRORS, Relaying, break_connection
from .requests import read_body

BUFFER_SIZE = 2**16  # aiohttp stops reading at twice this, so a slow client slows its upstream.
HEADER_SIZE = 2**16  # Bearer tokens and cookies can outgrow aiohttp's default of 8 KB.
_CONNECT_SECONDS = 30
_CHECK_SECONDS = 3
# llama.cpp and uvicorn close an idle connection after five seconds, which would fail a request sent just then.
_IDLE_SECONDS = 4


class Proxy:
    _session: ClientSession

    def __init__(self, upstream: Upstream, settings: Settings, is_on_loopback: bool) -> None:
        self._upstream = upstream
        self._settings = settings
        self._is_on_loopback = is_on_loopback
        self._open_responses: WeakSet[ClientResponse] = WeakSet()

    def application(self) -> web.Application:
        application = web.Application()
        application.router.add_route("*", "/{path:.*}", self._handle)
        application.cleanup_ctx.append(self._keep_session)
        application.on_shutdown.append(self._break_off)
        return application

    async def _keep_session(self, _: web.Application) -> AsyncIterator[None]:
        """aiohttp's defaults would share cookies among clients, queue the 101st, and end a stream at five minutes."""
        async with ClientSession(
            connector=TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS),
            cookie_jar=DummyCookieJar(),
            timeout=ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            read_bufsize=BUFFER_SIZE,
            max_field_size=HEADER_SIZE,
        ) as self._session:
            checking = asyncio.create_task(self._check_upstream())
            yield
            checking.cancel()

    async def _check_upstream(self) -> None:
        """Say at the start if nothing listens there. We send no request, and go on, since it may be starting too."""
        origin = self._upstream.origin
        try:
            async with asyncio.timeout(_CHECK_SECONDS):
                _, writer = await asyncio.open_connection(origin.raw_host, origin.port)
            writer.close()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else type(error).__name__
            log.note(str(self._upstream), f"the upstream does not answer yet: {cause}")

    async def _break_off(self, _: web.Application) -> None:
        """Close the upstream's responses at shutdown, so that each client's connection breaks, with no call."""
        for response in list(self._open_responses):
            response.close()

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        url = self._upstream.url_for(request.rel_url)
        wire = None
        try:
            self._admit(request)
            wire = wire_for(request.method, url.raw_path, self._settings)
            upstream, question = await self._send(request, url, wire)
            async with upstream:
                self._open_responses.add(upstream)
                if question and upstream.status < 300:
                    exchange = Exchange(question, self._settings, request.path)
                    return await Relaying(upstream, exchange, self._settings.approve).answer(request)
                if wire:
                    log.note(request.path, f"the upstream answered {upstream.status}")
                return await self._pass_back(request, upstream, is_endpoint=bool(wire))
        except Refused as refusal:
            log.note(request.path, f"{refusal.status}, {refusal}")
            return web.Response(status=refusal.status, body=refusal.body(wire), content_type="application/json")

    def _admit(self, request: web.Request) -> None:
        # A web page can point its own name at the loopback address, but cannot choose the `Host` that it sends.
        if self._is_on_loopback and not is_local(host_in(request.headers.get("Host", "localhost"))):
            raise Refused(403, "the Host is not local: use 127.0.0.1 or localhost, or serve with another --host")
        path = plain_path(request.rel_url.raw_path)
        if not is_direct(path):
            raise Refused(400, "the path has a dot segment, a control character, or an escaped ? or #")
        if "websocket" in request.headers.get("Upgrade", "").lower():
            raise Refused(426, "WebSockets are not relayed: use HTTP")

    async def _send(
        self, request: web.Request, url: URL, wire: WireName | None
    ) -> tuple[ClientResponse, Question | None]:
        body = await read_body(request)
        question, is_same = None, not is_compressed(request.headers)
        if wire:
            question, mended = read_question(wire, body, self._settings)
            body, is_same = mended, is_same and mended is body
            del mended
        headers = passed_on(request.headers, same_bytes=is_same)
        data: AsyncIterator[bytes] | bytes | None = body or None
        if wire:
            headers["Accept-Encoding"] = "identity"  # The client may accept a compression that we cannot read.
            headers["Content-Length"] = str(len(body))
            data = _once(body)
        del body  # The upstream may take minutes to answer, and this name would keep the body in memory.
        try:
            response = await self._session.request(
                request.method,
                url,
                headers=headers,
                data=data,
                allow_redirects=False,
                auto_decompress=bool(wire),
            )
        except READ_ERRORS as error:
            cause = error.os_error if isinstance(error, ClientConnectorError) else type(error).__name__
            raise Refused(502, f"the upstream {self._upstream} did not answer: {cause}") from None
        return response, question

    async def _pass_back(self, request: web.Request, upstream: ClientResponse, is_endpoint: bool) -> web.StreamResponse:
        was_decompressed = is_endpoint and is_compressed(upstream.headers)
        headers = passed_on(upstream.headers, same_bytes=not was_decompressed)
        if 300 <= upstream.status < 400 and "Location" in headers:
            # A client that follows a redirect to the upstream's own address would get its calls unread.
            if target := self._target_of_redirect(upstream):
                headers["Location"] = target
            elif is_endpoint:
                raise Refused(502, f"the upstream {self._upstream} redirects elsewhere: serve that address instead")
        response = web.StreamResponse(status=upstream.status, reason=upstream.reason, headers=headers)
        try:
            await response.prepare(request)
            async for piece in upstream.content.iter_any():
                await response.write(piece)
        except READ_ERRORS:
            break_connection(request)
        return response

    def _target_of_redirect(self, upstream: ClientResponse) -> str | None:
        with suppress(ValueError):
            return self._upstream.target_for(upstream.url.join(URL(upstream.headers["Location"])))
        return None


async def _once(body: bytes) -> AsyncIterator[bytes]:
    """aiohttp keeps a body of `bytes` until the answer has ended, but lets go of what a generator has yielded."""
    yield body
