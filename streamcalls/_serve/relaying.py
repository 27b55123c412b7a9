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
_SECONDS_TO_END = 0.1  # For the end of a body, after its `[DONE]`.
_QUEUED_SIZE = 2**25  # A queued response repeats the request's instructions and tools.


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
        self._request, self._upstream, self._wire, self._question = request, upstream, wire, question
        self._approve = approve
        self._refused: set[str] = set()
        self._head = b""  # What was read of the body before the relay began.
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
                except ConnectionError:  # The client's, since the upstream's become `BrokenOff`.
                    return self._response
                except Exception as error:
                    failure = f"failed: {_cause(error)}"
                    return self._response if self._response.prepared else self._bad_gateway(error)
                failure = ""
                return response
        finally:
            log.note(self._request.path, log.summary(self._relay.turn, self._refused, failure))

    async def _send(self) -> web.StreamResponse:
        """The first piece tells a whole response from a stream, since an upstream's content type may not."""
        relay, response = self._relay, self._response
        head = self._head = await anext(relay)
        is_whole = head.startswith(b"{")
        if is_whole or not self._question.wants_stream:
            head += await anext(relay, b"")  # This raises if the first was an error, while the status can still say so.
        if is_whole:
            return self._whole(head)
        response.headers["Content-Type"] = "text/event-stream; charset=utf-8"
        response.headers["X-Accel-Buffering"] = "no"  # Else nginx would gather the pieces.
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
        """Whether this is the receipt for a background response. Some servers ignore the wish, and answer at once."""
        if self._question.wants_stream:
            return False
        body = bytearray()
        with suppress(*READ_ERRORS):  # The relay meets the failure again.
            while len(body) < _QUEUED_SIZE and (piece := await self._upstream.content.readany()):
                body += piece
        self._head = bytes(body)
        with suppress(ValueError, RecursionError):
            return fields(json.loads(body)).get("status") in ("queued", "in_progress")
        return False

    async def _pieces(self) -> AsyncIterator[bytes]:
        read, headers = self._upstream.content.readany, self._upstream.headers
        try:
            last = piece = self._head or await read()
            is_whole = piece.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
            while piece:
                yield piece
                last, piece = piece, await read()
        except READ_ERRORS:
            raise BrokenOff from None
        except GeneratorExit:  # The relay stops at `[DONE]`, and only a connection that was read to its end is reused.
            with suppress(*READ_ERRORS):  # A timeout is one of them.
                await asyncio.wait_for(read(), _SECONDS_TO_END)
            raise
        if not (is_whole or "Content-Length" in headers or "Transfer-Encoding" in headers):
            # HTTP cannot tell the end of such a body from the server's death. A cut line or no stop reason can.
            if last and not last.endswith((b"\n", b"\r", b"}", b"]")):  # A line with cut JSON fails in the relay.
                raise BrokenOff
            yield b"\n\n"
            if self._relay.turn.finish is None:
                raise BrokenOff

    async def _ask(self, call: ToolCall) -> bool | str | None:
        assert self._approve
        verdict = await policy.ask(self._approve, call)
        if verdict is not True:
            self._refused.add(call.id)
        return verdict


def _cause(error: Exception) -> str:
    """For the log. Another error's text may quote the response."""
    if isinstance(error, BrokenOff | policy.PolicyError):
        return str(error)
    if not isinstance(error, StreamError):
        return type(error).__name__
    return "the upstream's response cannot be read" if error.body is None else "the upstream reported an error"
