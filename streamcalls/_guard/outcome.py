"""How one answer ends for a guarded client. It does no I/O, so the sync and the async body share it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .._core.errors import StreamError
from .._proxying.exchange import Exchange, ends_by_closing
from .._relay.manner import BrokenOff
from .trip import Trip, logger


class Outcome:
    def __init__(self, trip: Trip, upstream: Any, exchange: Exchange) -> None:
        self._trip = trip
        self._upstream = upstream
        self._exchange = exchange
        self._status: int = upstream.status_code
        self._is_closed = False
        self._breakage: BaseException | None = None  # We raise this error of the upstream's again for the client.
        self._has_succeeded = False
        self.last_piece = b""

    @contextmanager
    def relaying(self) -> Iterator[None]:
        """Record how the relay ends. Its exception stops here, since its last piece tells the client."""
        try:
            yield
        except Exception as error:
            self._fail(error)
        else:
            self._has_succeeded = True
            self._exchange.succeed()

    def keeps(self, piece: bytes) -> bool:
        """Keep the last piece until the relay has ended: an SDK that has read it closes us, and asks for no more."""
        is_last = self._exchange.relayer.is_stopped
        if is_last:
            self.last_piece = piece
        return is_last

    def check_end(self, first_piece: bytes, last_piece: bytes) -> None:
        if self._upstream.http_version.startswith("HTTP/1") and ends_by_closing(self._upstream.headers):
            self._exchange.check_end(first_piece, last_piece)

    def raise_breakage(self) -> None:
        if self._breakage:
            raise self._breakage

    @property
    def may_reuse_connection(self) -> bool:
        return self._has_succeeded and not (self._is_closed or self._exchange.has_failed_fast)

    def whole_response(self) -> Any:
        return self._trip.whole(self._upstream, self._status, self.last_piece)

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            self._exchange.log()
            self._trip.stop_the_clock()

    def _fail(self, error: Exception) -> None:
        library = self._trip.library
        self._status = self._exchange.fail(error)
        if isinstance(error, BrokenOff):
            cause = error.__cause__ or library.RemoteProtocolError(str(error), request=self._upstream.request)
            if self._exchange.wants_stream or isinstance(cause, library.TimeoutException):
                self._breakage = cause
        elif not isinstance(error, StreamError):  # The client is told only its type.
            logger.error("a guarded client's turn failed, so none of its calls was sent", exc_info=error)
