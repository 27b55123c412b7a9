"""An HTTP response whose status is an error, as a `StreamError`."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from typing import Any

from .._core.errors import StreamError
from .._core.framing.decoding import NOT_JSON, decode
from .._core.framing.noise import title_of
from .._core.strings import quoted
from .._wires.errors import server_error

_MAX_SIZE = 2**20  # Of the body that is read for the message.


def read_failure(status: int, pieces: Callable[[], Iterator[bytes]]) -> StreamError:
    body = bytearray()
    with suppress(Exception):  # The status is the news, also if its body cannot be read.
        for piece in pieces():
            body += piece
            if len(body) > _MAX_SIZE:
                break
    return _failure(status, bytes(body))


async def aread_failure(status: int, pieces: Callable[[], AsyncIterator[bytes]]) -> StreamError:
    body = bytearray()
    with suppress(Exception):
        async for piece in pieces():
            body += piece
            if len(body) > _MAX_SIZE:
                break
    return _failure(status, bytes(body))


def _failure(status: int, body: bytes) -> StreamError:
    """The code is the server's own where it gives one, and else the status."""
    _, is_event, data = (b"\n" + body).partition(b"\ndata:")
    try:
        value = decode(data.partition(b"\n")[0] if is_event else body)
    except StreamError:  # It is nested too deeply.
        value = NOT_JSON
    if value is NOT_JSON or not value:
        page = body.decode(errors="replace").strip()
        said = f"the server answered {quoted(title_of(page) or page)}" if page else "the server gave no reason"
        return StreamError(f"HTTP {status}: {said}", status)
    error = server_error(_error_object(value))
    return StreamError(f"HTTP {status}: {error}", status if error.code is None else error.code, error.body)


def _error_object(value: Any) -> Any:
    if type(value) is list:  # Gemini without SSE.
        value = value[0]
    if type(value) is not dict or not value.get("error"):
        return value
    is_only_a_heading = type(value["error"]) is not dict and "message" in value  # As in "Bad Request".
    return value if is_only_a_heading else value["error"]
