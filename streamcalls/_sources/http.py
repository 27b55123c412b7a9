"""The bodies of HTTP responses: read as they arrive, and decompressed.

Each library's response is known by its attributes, so none of them is imported, and their forks work too.
"""

import zlib
from collections.abc import AsyncIterator, Iterable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any, Protocol

from .._core.errors import StreamError
from .._core.strings import quoted
from .status import aread_failure, read_failure

_PIECE_SIZE = 2**16


class HttpResponse(Protocol):
    """For type checkers: the little that every library's response has."""

    @property
    def headers(self) -> Any: ...


class Body:
    """Iterates over a response's pieces or, if its status is an error, raises the server's words."""

    is_sync, is_async = True, False

    def __init__(self, response: Any, status: int) -> None:
        self.response = response
        self.status = status

    def __iter__(self) -> Iterator[bytes]:
        if self.status >= 300:
            raise read_failure(self.status, self.pieces)
        return self.pieces()

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self.apieces() if self.status < 300 else _Failure(self)

    def pieces(self) -> Iterator[bytes]:
        raise NotImplementedError

    def apieces(self) -> AsyncIterator[bytes]:
        raise NotImplementedError

    def close(self) -> None:
        self.response.close()

    async def aclose(self) -> None:
        self.close()


class _Failure(AsyncIterator[bytes]):
    def __init__(self, body: Body) -> None:
        self.body = body

    async def __anext__(self) -> bytes:
        raise await aread_failure(self.body.status, self.body.apieces)


class HttpxBody(Body):
    """One class of response serves sync and async clients. Once it has been read and closed, it suits both."""

    def __init__(self, response: Any, status: int) -> None:
        super().__init__(response, status)
        self.is_sync = response.is_closed or hasattr(response.stream, "__iter__")
        self.is_async = response.is_closed or hasattr(response.stream, "__aiter__")

    def pieces(self) -> Iterator[bytes]:
        pieces: Iterator[bytes] = self.response.iter_bytes()
        return pieces

    def apieces(self) -> AsyncIterator[bytes]:
        pieces: AsyncIterator[bytes] = self.response.aiter_bytes()
        return pieces

    def close(self) -> None:
        if not self.response.is_closed:
            self.response.close()

    async def aclose(self) -> None:
        if not self.response.is_closed:
            await self.response.aclose()


class AiohttpBody(Body):
    is_sync, is_async = False, True

    async def apieces(self) -> AsyncIterator[bytes]:
        if self.response.content.at_eof():  # The caller has read it, and the response keeps it.
            yield await self.response.read()
        async for piece in self.response.content.iter_any():
            yield piece


class Urllib3Body(Body):
    def pieces(self) -> Iterator[bytes]:
        if self.response.closed:  # It was preloaded, as it is by default.
            return iter([self.response.data or b""])
        return _urllib3_pieces(self.response)

    def close(self) -> None:
        self.response.close()
        self.response.release_conn()


class RequestsBody(Body):
    def pieces(self) -> Iterator[bytes]:
        """Unless a body is chunked, `iter_content` waits for a full buffer. So it is given urllib3's pieces as they
        come, through a blank response, and still turns urllib3's exceptions into those that its callers catch.
        """
        response, raw = self.response, self.response.raw
        if hasattr(raw, "release_conn") and hasattr(raw, "read1") and not raw.closed:
            response = type(response)()
            response.raw = SimpleNamespace(stream=lambda *_, **__: _urllib3_pieces(raw))
        yield from response.iter_content(None)


class UrllibBody(Body):
    """From `urlopen` or `http.client`, neither of which decompresses."""

    def pieces(self) -> Iterator[bytes]:
        pieces = _urllib_pieces(self.response)
        encoding = self.response.headers.get("content-encoding", "").strip().lower()
        if encoding in ("", "identity"):
            return pieces
        if encoding in ("gzip", "x-gzip", "deflate"):
            return _inflated(pieces)
        raise StreamError(f"the body is compressed as {quoted(encoding)}: with urllib, accept only gzip")


# In order: urllib3's response has `read1` too.
_KINDS = {
    "aiter_bytes": HttpxBody,
    "iter_content": RequestsBody,
    "release_conn": Urllib3Body,
    "read1": UrllibBody,
    "wait_for_close": AiohttpBody,
}


def body_of(given: Any) -> Body | None:
    """The body of an HTTP response, or of an SDK's raw response around one."""
    for response in (getattr(given, "http_response", None), given, getattr(given, "response", None)):
        status = getattr(response, "status_code", None) or getattr(response, "status", None)
        if isinstance(status, int):
            for attribute, kind in _KINDS.items():
                if hasattr(response, attribute):
                    return kind(response, status)
        elif response is given:  # An SDK's stream has a `response` too, but it is never bypassed unasked.
            break
    return None


def _urllib3_pieces(response: Any) -> Iterator[bytes]:
    while piece := response.read1(_PIECE_SIZE, decode_content=True):
        yield piece


def _urllib_pieces(response: Any) -> Iterator[bytes]:
    """`read1` does not mind a body that is shorter than it was said to be, as the other libraries do."""
    while piece := response.read1(_PIECE_SIZE):
        yield piece
    if missing := getattr(response, "length", None):
        raise StreamError(f"the connection closed {missing} bytes before the end of the body")


def _inflated(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """In bounded steps, so that the parser's limits stop a small body that swells."""
    new_inflater = partial(zlib.decompressobj, zlib.MAX_WBITS | 32)  # With either gzip's header or zlib's.
    inflater = new_inflater()
    try:
        for piece in pieces:
            while (plain := inflater.decompress(piece, _PIECE_SIZE)) or inflater.eof:
                yield plain
                piece = inflater.unconsumed_tail
                if inflater.eof:  # Another gzip member may follow.
                    piece, inflater = inflater.unused_data, new_inflater()
    except zlib.error as error:
        raise StreamError(f"the body cannot be decompressed: {error}") from None
