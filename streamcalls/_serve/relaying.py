"""One model's response on its way to the client."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import suppress

from aiohttp import ClientError, ClientResponse, web
from aiohttp.http import HttpProcessingError

from .._core.errors import StreamError
from .._core.events import ToolCall
from .._core.record import WireName
from .._core.shapes import fields
from .._relay.relay import arelay, error_body
from .._running.options import AsyncApprove
from . import log, policy
from .headers import passed_on
from .requests import Question

READ_ERRORS = (ClientError, HttpProcessingError, OSError)
_SECONDS_TO_END = 0.1  # We wait this long after `[DONE]` for the body to end.
_QUEUED_SIZE = 2**25  # OpenAI's receipt for a queued response repeats the request's instructions and tools.


class BrokenOff(StreamError):
    def __init__(self) -> None:
        super().__init__("the upstream's response broke off")


class Exchange:
    def __init__(
        self,
        request: web.Request,
        upstream: ClientResponse,
        wire: WireName,
        question: Question,
        approve: AsyncApprove | None,
    ) -> None:
        self._request = request
        self._upstream = upstream
        self._wire = wire
        self._question = question
        self._approve = approve
        self._refused: set[str] = set()
        self._head = b""  # This is what `_is_queued` read of the body, and later the relay's first piece.
        self._response = web.StreamResponse(
            status=upstream.status, headers=passed_on(upstream.headers, same_bytes=False)
        )
        self._relay = arelay(
            self._pieces(), question.tools, approve=self._ask if approve else None, wire=wire, syntax=question.syntax
        )

    async def run(self) -> web.StreamResponse:
        failure = "closed early"  # The client has left, or the proxy is stopping.
        try:
            async with self._relay:
                if self._question.is_background and await self._is_queued():
                    failure = "queued"
                    return self._whole(self._head)
                try:
                    response = await self._send()
                except ConnectionError:  # The client has left. A lost upstream raises `BrokenOff` instead.
                    return self._response
                except Exception as error:
                    failure = f"failed: {_cause(error)}"
                    if self._response.prepared:  # The status has gone out, and so has the relay's error event.
                        return self._response
                    return self._bad_gateway(error)
                failure = ""
                return response
        finally:
            log.note(self._request.path, log.summary(self._relay.turn, self._refused, failure))

    async def _send(self) -> web.StreamResponse:
        """We tell a whole response from a stream by its first piece, since an upstream's content type may be wrong."""
        relay, response = self._relay, self._response
        head = self._head = await anext(relay)
        is_whole = head.startswith(b"{")
        if is_whole or not self._question.wants_stream:
            # If the first piece was an error, the next read raises, and we can still answer with a 502.
            head += await anext(relay, b"")
        if is_whole:
            return self._whole(head)
        response.headers["Content-Type"] = "text/event-stream; charset=utf-8"
        response.headers["X-Accel-Buffering"] = "no"  # Without this, nginx would hold the pieces back.
        await response.prepare(self._request)
        await response.write(head)
        async for piece in relay:
            await response.write(piece)
        return response

    def _whole(self, body: bytes, status: int | None = None) -> web.Response:
        headers = self._response.headers
        headers["Content-Type"] = "application/json"
        return web.Response(body=body, status=status or self._upstream.status, headers=headers)

    def _bad_gateway(self, error: Exception) -> web.Response:
        if self._head.startswith(b"{"):
            return self._whole(self._head, 502)
        message = str(error) if isinstance(error, StreamError) else f"the relay failed: {type(error).__name__}"
        return self._whole(error_body(self._wire, message), 502)

    async def _is_queued(self) -> bool:
        """Whether the body is only a receipt for a background response. A server may ignore `background`."""
        if self._question.wants_stream:
            return False
        body = bytearray()
        with suppress(*READ_ERRORS):  # The relay will meet the same failure, and report it.
            while len(body) < _QUEUED_SIZE and (piece := await self._upstream.content.readany()):
                body += piece
        self._head = bytes(body)
        with suppress(ValueError, RecursionError):
            return fields(json.loads(body)).get("status") in ("queued", "in_progress")
        return False

    async def _pieces(self) -> AsyncIterator[bytes]:
        read = self._upstream.content.readany
        headers = self._upstream.headers
        try:
            last = piece = self._head or await read()
            is_whole = piece.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
            while piece:
                yield piece
                last, piece = piece, await read()
        except READ_ERRORS:
            raise BrokenOff from None
        except GeneratorExit:
            # The relay stops at `[DONE]`, but aiohttp reuses only a connection that was read to its end.
            with suppress(*READ_ERRORS):  # These include `TimeoutError`, which is an `OSError`.
                await asyncio.wait_for(read(), _SECONDS_TO_END)
            raise
        if is_whole or "Content-Length" in headers or "Transfer-Encoding" in headers:
            return
        # This body ends when its connection closes, which also happens if the server dies. So we take a cut line, or a
        # turn with no stop reason, for a death. If cut JSON happens to end in a bracket, the relay fails on it.
        if last and not last.endswith((b"\n", b"\r", b"}", b"]")):
            raise BrokenOff
        yield b"\n\n"  # This ends the last event, which may hold the stop reason.
        if self._relay.turn.finish is None:
            raise BrokenOff

    async def _ask(self, call: ToolCall) -> bool | str | None:
        assert self._approve
        verdict = await policy.ask(self._approve, call)
        if verdict is not True:
            self._refused.add(call.id)
        return verdict


def _cause(error: Exception) -> str:
    """Name a failure for the log. We show only the texts that we wrote, since any other may quote the response."""
    if isinstance(error, BrokenOff | policy.PolicyError):
        return str(error)
    if not isinstance(error, StreamError):
        return type(error).__name__
    return "the upstream's response cannot be read" if error.body is None else "the upstream reported an error"
