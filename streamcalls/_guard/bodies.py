"""Moves a model's answer from httpx's response through the relay, sync and async."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

from .._core.errors import StreamError
from .._proxying.exchange import Exchange, ends_by_closing
from .._relay.manner import BrokenOff
from .._relay.relay import AsyncRelay, Relay
from .._sources.source import AsyncSource, Source, drain
from .trip import Trip, logger


class _Outcome:
    """What the two bodies share: how the upstream's body ended, and what the client gets for a failure."""

    def __init__(self, trip: Trip, upstream: Any, exchange: Exchange) -> None:
        self._trip = trip
        self._upstream = upstream
        self._exchange = exchange
        self._is_over = False

    def check_end(self, first_piece: bytes, last_piece: bytes) -> None:
        if self._upstream.http_version.startswith("HTTP/1") and ends_by_closing(self._upstream.headers):
            self._exchange.check_end(first_piece, last_piece)

    def fail(self, error: Exception) -> int:
        """Return the status for a whole answer, or raise what the client would have met without us."""
        library, status = self._trip.library, self._exchange.fail(error)
        if isinstance(error, BrokenOff):
            cause = error.__cause__ or library.RemoteProtocolError(str(error), request=self._upstream.request)
            if self._exchange.wants_stream or isinstance(cause, library.TimeoutException):
                raise cause from cause.__cause__
        elif not isinstance(error, StreamError):  # The client is told only its type.
            logger.error("a guarded client's turn failed, so none of its calls was sent", exc_info=error)
        return status

    def end(self) -> None:
        if not self._is_over:
            self._is_over = True
            self._exchange.log()
            self._trip.stop_the_clock()


class Body:
    def __init__(self, trip: Trip, upstream: Any, exchange: Exchange) -> None:
        self._trip = trip
        self._upstream = upstream
        self._exchange = exchange
        self._outcome = _Outcome(trip, upstream, exchange)
        approve: Any = trip.settings.approve  # `guard` has checked that it is not async.
        self._relay = Relay(Source(self._pieces(), "guard"), exchange.relayer, approve)

    def stream(self) -> Iterator[bytes]:
        try:
            yield from self._relay
        except Exception as error:
            self._outcome.fail(error)
        else:
            self._exchange.succeed()
        finally:
            self.close()

    def whole(self) -> Any:
        status, body = self._upstream.status_code, b""
        try:
            if self._exchange.may_be_receipt and self._exchange.is_receipt(self._upstream.read()):
                return self._upstream
            for piece in self._relay:
                body = piece
            self._exchange.succeed()
        except self._trip.library.RequestError:  # The receipt broke off.
            raise
        except Exception as error:
            status = self._outcome.fail(error)
        finally:
            self.close()
        return self._trip.whole(self._upstream, status, body)

    def close(self) -> None:
        self._relay.close()
        self._upstream.close()
        self._outcome.end()

    def _pieces(self) -> Iterator[bytes]:
        first = last = b""
        try:
            for last in self._upstream.iter_bytes():
                first = first or last
                yield last
        except self._trip.library.RequestError as error:
            raise BrokenOff from error
        self._outcome.check_end(first, last)


class AsyncBody:
    def __init__(self, trip: Trip, upstream: Any, exchange: Exchange) -> None:
        self._trip = trip
        self._upstream = upstream
        self._exchange = exchange
        self._outcome = _Outcome(trip, upstream, exchange)
        self._relay = AsyncRelay(AsyncSource(self._pieces(), "guard"), exchange.relayer, trip.settings.approve)

    async def stream(self) -> AsyncIterator[bytes]:
        try:
            async for piece in self._relay:
                yield piece
        except Exception as error:
            self._outcome.fail(error)
        else:
            self._exchange.succeed()
        finally:
            await self.aclose()

    async def whole(self) -> Any:
        status, body = self._upstream.status_code, b""
        try:
            if self._exchange.may_be_receipt and self._exchange.is_receipt(await self._upstream.aread()):
                return self._upstream
            async for piece in self._relay:
                body = piece
            self._exchange.succeed()
        except self._trip.library.RequestError:  # The receipt broke off.
            raise
        except Exception as error:
            status = self._outcome.fail(error)
        finally:
            await self.aclose()
        return self._trip.whole(self._upstream, status, body)

    async def aclose(self) -> None:
        await self._relay.aclose()
        await self._upstream.aclose()
        self._outcome.end()

    async def _pieces(self) -> AsyncIterator[bytes]:
        first = last = b""
        pieces = self._upstream.aiter_bytes()
        try:
            async for last in pieces:
                first = first or last
                yield last
        except GeneratorExit:
            if self._exchange.relayer.pipeline.is_over:
                await drain(pieces)
            raise
        except self._trip.library.RequestError as error:
            raise BrokenOff from error
        self._outcome.check_end(first, last)
