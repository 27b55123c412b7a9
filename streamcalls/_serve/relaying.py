"""Moves a model's answer from aiohttp's client, through the relay, to aiohttp's server."""

from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial

from aiohttp import ClientError, ClientResponse, web
from aiohttp.http import HttpProcessingError

from .._proxying.exchange import RECEIPT_SIZE, Exchange, ends_by_closing
from .._relay.manner import BrokenOff
from .._relay.relay import AsyncRelay
from .._running.options import AsyncApprove
from .._sources.source import AsyncSource, drain
from . import policy
from .headers import passed_on

READ_ERRORS = (ClientError, HttpProcessingError, OSError)
_START_SIZE = 64  # This much of a body's start shows whether it is whole JSON.


class Relaying:
    def __init__(self, upstream: ClientResponse, exchange: Exchange, approve: AsyncApprove | None) -> None:
        self._upstream = upstream
        self._exchange = exchange
        self._head = b""  # We have read this much of the body already, to see whether it is a receipt.
        self._headers = passed_on(upstream.headers, same_bytes=False)
        self._headers.update(exchange.headers)
        ask = partial(policy.ask, approve) if approve else None
        self._relay = AsyncRelay(AsyncSource(self._pieces(), "serve"), exchange.relayer, ask)

    async def answer(self, request: web.Request) -> web.StreamResponse:
        try:
            async with self._relay:
                if self._exchange.wants_stream:
                    return await self._stream(request)
                status, body = await self._whole()
                return web.Response(body=body, status=status, headers=self._headers)
        finally:
            self._exchange.log()

    async def _stream(self, request: web.Request) -> web.StreamResponse:
        response = web.StreamResponse(status=self._upstream.status, headers=self._headers)
        try:
            await response.prepare(request)
            async for piece in self._relay:
                await response.write(piece)
        except ConnectionError:  # The client has left. A lost upstream raises `BrokenOff` instead.
            return response
        except Exception as error:  # The relay's error event has gone out, if this error has one.
            self._exchange.fail(error)
            if isinstance(error, BrokenOff):
                break_connection(request)
            return response
        self._exchange.succeed()
        return response

    async def _whole(self) -> tuple[int, bytes]:
        if self._exchange.may_be_receipt:
            await self._read_head()
            if self._exchange.is_receipt(self._head):
                return self._upstream.status, self._head
        body = b""
        try:
            async for piece in self._relay:
                body = piece
        except Exception as error:
            return self._exchange.fail(error), body
        self._exchange.succeed()
        return self._upstream.status, body

    async def _read_head(self) -> None:
        head = bytearray()
        with suppress(*READ_ERRORS):  # The relay will meet the same failure, and report it.
            while len(head) < RECEIPT_SIZE and (piece := await self._upstream.content.readany()):
                head += piece
        self._head = bytes(head)

    async def _pieces(self) -> AsyncIterator[bytes]:
        pieces = self._upstream.content.iter_any()
        first = last = self._head
        try:
            if first:
                yield first
            async for last in pieces:
                first = first or last[:_START_SIZE]
                yield last
        except READ_ERRORS:
            raise BrokenOff from None
        except GeneratorExit:
            if self._exchange.has_failed_fast:
                self._upstream.close()
            elif self._exchange.relayer.pipeline.is_over:
                await drain(pieces)
            raise
        if ends_by_closing(self._upstream.headers):
            self._exchange.check_end(first, last)


def break_connection(request: web.Request) -> None:
    """If we ended the body properly, the client would take it for whole."""
    if request.transport:
        request.transport.close()
