"""Moves a model's answer from httpx's response through the relay, sync and async.

The relay stops at the wire's last event, but a connection is used again only if its body was read to the end. So we
read on once the client has that event and asks for more. The client then waits no longer than it would without us.
"""

from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from typing import Any

from .._proxying.exchange import Exchange
from .._relay.manner import BrokenOff
from .._relay.relay import AsyncRelay, Relay
from .._sources.source import AsyncSource, Source
from .outcome import Outcome
from .trip import Trip


class Body:
    def __init__(self, trip: Trip, upstream: Any, exchange: Exchange) -> None:
        self._read_error = trip.library.RequestError
        self._upstream = upstream
        self._exchange = exchange
        self._outcome = Outcome(trip, upstream, exchange)
        self._bytes = upstream.iter_bytes()
        approve: Any = trip.settings.approve  # `guard` has checked that it is not async.
        self._relay = Relay(Source(self._upstream_pieces(), "guard"), exchange.relayer, approve)

    def stream(self) -> Iterator[bytes]:
        outcome = self._outcome
        try:
            with outcome.relaying():
                for piece in self._relay:
                    if not outcome.keeps(piece):
                        yield piece
            yield outcome.last_piece
            outcome.raise_breakage()
            if outcome.may_reuse_connection:
                with suppress(self._read_error):
                    next(self._bytes, None)
        finally:
            self.close()

    def whole(self) -> Any:
        if self._exchange.may_be_receipt and self._exchange.is_receipt(self._upstream.read()):
            self.close()
            return self._upstream
        for _ in self.stream():
            pass
        return self._outcome.whole_response()

    def close(self) -> None:
        self._outcome.close()
        self._relay.close()
        self._upstream.close()

    def _upstream_pieces(self) -> Iterator[bytes]:
        first = last = b""
        try:
            for last in self._bytes:
                first = first or last
                yield last
        except GeneratorExit:
            if self._exchange.has_failed_fast:
                self._upstream.close()
            raise
        except self._read_error as error:
            raise BrokenOff from error
        self._outcome.check_end(first, last)


class AsyncBody:
    def __init__(self, trip: Trip, upstream: Any, exchange: Exchange) -> None:
        self._read_error = trip.library.RequestError
        self._upstream = upstream
        self._exchange = exchange
        self._outcome = Outcome(trip, upstream, exchange)
        self._bytes = upstream.aiter_bytes()
        source = AsyncSource(self._upstream_pieces(), "guard")
        self._relay = AsyncRelay(source, exchange.relayer, trip.settings.approve)

    async def stream(self) -> AsyncIterator[bytes]:
        outcome = self._outcome
        try:
            with outcome.relaying():
                async for piece in self._relay:
                    if not outcome.keeps(piece):
                        yield piece
            yield outcome.last_piece
            outcome.raise_breakage()
            if outcome.may_reuse_connection:
                with suppress(self._read_error):
                    await anext(self._bytes, None)
        finally:
            await self.aclose()

    async def whole(self) -> Any:
        if self._exchange.may_be_receipt and self._exchange.is_receipt(await self._upstream.aread()):
            await self.aclose()
            return self._upstream
        async for _ in self.stream():
            pass
        return self._outcome.whole_response()

    async def aclose(self) -> None:
        self._outcome.close()
        try:
            await self._relay.aclose()
        finally:  # Inside a cancelled scope of anyio, each wait is cancelled anew.
            await self._upstream.aclose()

    async def _upstream_pieces(self) -> AsyncIterator[bytes]:
        first = last = b""
        try:
            async for last in self._bytes:
                first = first or last
                yield last
        except GeneratorExit:
            if self._exchange.has_failed_fast:
                await self._upstream.aclose()
            raise
        except self._read_error as error:
            raise BrokenOff from error
        self._outcome.check_end(first, last)
