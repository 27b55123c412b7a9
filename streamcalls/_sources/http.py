"""Reading the body of an HTTP response as it arrives. A response whose status is an error raises a `StreamError`.

Each library's response is known by its attributes, so none of them is imported, and their forks work too.
"""

import zlib
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from typing import Any, Protocol

from .._core.errors import StreamError
from .._core.framing.decoding import NOT_JSON, decode
from .._core.framing.noise import title_of
from .._core.strings import quoted
from .._wires.errors import server_error

_PIECE_SIZE = 2**16
_MAX_ERROR_SIZE = 2**20  # We read this much of a failed response's body to find the server's message.


class HttpResponse(Protocol):
    """A response of httpx, requests, urllib3, urllib or aiohttp. For type checkers, this is what they all have."""

    @property
    def headers(self) -> Any:
        """The response's headers, in its own library's type."""


class Body:
    """Iterates over a response's pieces. A subclass for each library gives `pieces`, `apieces` or both."""

    is_sync, is_async = True, False

    def __init__(self, response: Any, status: int) -> None:
        self.response = response
        self.status = status

    def __iter__(self) -> Iterator[bytes]:
        if self.status >= 300:
            raise _read_failure(self)
        return self.pieces()

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self.apieces() if self.status < 300 else _AsyncFailure(self)

    def pieces(self) -> Iterator[bytes]:
        raise NotImplementedError

    def apieces(self) -> AsyncIterator[bytes]:
        raise NotImplementedError

    def close(self) -> None:
        self.response.close()

    async def aclose(self) -> None:
        self.close()


class _AsyncFailure(AsyncIterator[bytes]):
    """`__aiter__` cannot await the body of a failed response, so this raises at the first `__anext__`."""

    def __init__(self, body: Body) -> None:
        self.body = body

    async def __anext__(self) -> bytes:
        raise await _aread_failure(self.body)


class HttpxBody(Body):
    """httpx has one class of response for sync and async clients. One that has been read and closed suits both."""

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
        """Unless a body is chunked, `iter_content` waits for a full buffer.

        So we feed it urllib3's pieces as they come, through a blank response. We still go through `iter_content`,
        because it turns urllib3's exceptions into those that the users of requests catch.
        """
        response, raw = self.response, self.response.raw
        if hasattr(raw, "release_conn") and hasattr(raw, "read1") and not raw.closed:
            response = type(response)()
            response.raw = SimpleNamespace(stream=lambda *_, **__: _urllib3_pieces(raw))
        yield from response.iter_content(None)


class UrllibBody(Body):
    """Neither `urlopen` nor `http.client` decompresses a body, so we do."""

    def pieces(self) -> Iterator[bytes]:
        pieces = _urllib_pieces(self.response)
        encoding = self.response.headers.get("content-encoding", "").strip().lower()
        if encoding in ("", "identity"):
            return pieces
        if encoding in ("gzip", "x-gzip", "deflate"):
            return _inflated(pieces)
        raise StreamError(f"the body is compressed as {quoted(encoding)}: with urllib, accept only gzip")


# The first attribute that a response has decides. The order matters, since urllib3's response has `read1` too.
_BODY_BY_ATTRIBUTE = {
    "aiter_bytes": HttpxBody,
    "iter_content": RequestsBody,
    "release_conn": Urllib3Body,
    "read1": UrllibBody,
    "wait_for_close": AiohttpBody,
}


def body_of(given: Any) -> Body | None:
    """Return the body of an HTTP response, or of an SDK's raw response around one. Anything else gives None."""
    for response in (getattr(given, "http_response", None), given, getattr(given, "response", None)):
        status = getattr(response, "status_code", None) or getattr(response, "status", None)
        if isinstance(status, int):
            for attribute, kind in _BODY_BY_ATTRIBUTE.items():
                if hasattr(response, attribute):
                    return kind(response, status)
        elif response is given:  # An SDK's stream has a `response` too, but the caller chose to read the SDK's objects.
            break
    return None


def _urllib3_pieces(response: Any) -> Iterator[bytes]:
    while piece := response.read1(_PIECE_SIZE, decode_content=True):
        yield piece


def _urllib_pieces(response: Any) -> Iterator[bytes]:
    """The other libraries raise if a body is shorter than its `Content-Length`, but urllib's `read1` does not."""
    while piece := response.read1(_PIECE_SIZE):
        yield piece
    missing = getattr(response, "length", None)
    if missing:
        raise StreamError(f"the connection closed {missing} bytes before the end of the body")


def _inflated(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Decompress in bounded steps, so that the parser's limits stop a small body that swells."""
    new_inflater = partial(zlib.decompressobj, zlib.MAX_WBITS | 32)  # It takes either gzip's header or zlib's.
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


def _read_failure(body: Body) -> StreamError:
    content = bytearray()
    with suppress(Exception):  # We report the status even if the body cannot be read.
        for piece in body.pieces():
            content += piece
            if len(content) > _MAX_ERROR_SIZE:
                break
    return _failure(body.status, bytes(content))


async def _aread_failure(body: Body) -> StreamError:
    content = bytearray()
    with suppress(Exception):
        async for piece in body.apieces():
            content += piece
            if len(content) > _MAX_ERROR_SIZE:
                break
    return _failure(body.status, bytes(content))


def _failure(status: int, content: bytes) -> StreamError:
    """Return the error for a failed response. Its code is the server's own if there is one, and else the status."""
    _, is_event, data = (b"\n" + content).partition(b"\ndata:")
    try:
        value = decode(data.partition(b"\n")[0] if is_event else content)
    except StreamError:  # It is nested too deeply.
        value = NOT_JSON
    if value is NOT_JSON or not value:
        page = content.decode(errors="replace").strip()
        said = f"the server answered {quoted(title_of(page) or page)}" if page else "the server gave no reason"
        return StreamError(f"HTTP {status}: {said}", status)
    error = server_error(_error_object(value))
    return StreamError(f"HTTP {status}: {error}", status if error.code is None else error.code, error.body)


def _error_object(value: Any) -> Any:
    if type(value) is list:  # Gemini sends a list when it is not asked for SSE.
        value = value[0]
    if type(value) is not dict or not value.get("error"):
        return value
    # In `{"error": "Bad Request", "message": ...}`, the `error` is only a heading.
    is_only_a_heading = type(value["error"]) is not dict and "message" in value
    return value if is_only_a_heading else value["error"]
