"""What a caller gives as a source, as chunks to feed a parser and one way to close it.

A source is an iterable of chunks, what boto3 returns around one, or an HTTP response. Reading a response that has
failed raises a `StreamError` with no `turn` yet: `Driver.fail` gives it one.
"""

from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from inspect import isawaitable
from typing import Any, ClassVar

from .http import Body, HttpResponse, body_of

__all__ = ["AsyncSource", "HttpResponse", "Source", "is_whole", "whole_response"]
_DRAIN_SECONDS = 0.1


class _Source:
    """`function` is the public one that was called, for the advice in a `TypeError`. `keep_open` closes nothing."""

    protocol: ClassVar[str]

    def __init__(self, given: Any, function: str, keep_open: bool = False) -> None:
        source = given if type(given) is not dict or (inner := _boto3_stream(given)) is None else inner
        if hasattr(source, "headers") and (body := body_of(source)):
            if keep_open:
                raise TypeError("keep_open= is for a WebSocket connection: an HTTP response has only one turn")
            source = body
        if _is_one_value(source) or not _offers(source, self.protocol):
            raise TypeError(f"{function}() cannot read this {type(given).__name__}: {_advice(source, function)}")
        self._source = source
        self._iterator: Any = None
        self._keep_open = keep_open
        self.is_closed = False

    def _let_go(self) -> tuple[Any, ...]:
        """What has to be closed, each thing once. A generator that is running is left for its reader to close."""
        iterator, source = self._iterator, self._source
        is_busy = getattr(iterator, "gi_running", False) or getattr(iterator, "ag_running", False)
        self._source, self._iterator, self.is_closed = None, iterator if is_busy else None, True
        if self._keep_open:
            return ()
        if source is iterator:
            return () if is_busy else (source,)
        return (source,) if is_busy else (iterator, source)


class Source(_Source):
    protocol = "__iter__"

    def __iter__(self) -> Iterator[Any]:
        """The source's own iterator, so that a chunk costs nothing here. It is the same one until `close`."""
        if self._iterator is None:
            self._iterator = iter(self._source)
        iterator: Iterator[Any] = self._iterator
        return iterator

    def close(self) -> None:
        for held in self._let_go():
            if hasattr(held, "close"):
                held.close()


class AsyncSource(_Source):
    protocol = "__aiter__"

    def __aiter__(self) -> AsyncIterator[Any]:
        """As `Source.__iter__`."""
        if self._iterator is None:
            self._iterator = aiter(self._source)
        iterator: AsyncIterator[Any] = self._iterator
        return iterator

    async def drain(self) -> None:
        """After `[DONE]`, wait a moment for the end of an HTTP body: only then can its connection be used again."""
        if isinstance(self._source, Body) and self._iterator is not None:
            import asyncio  # Its import would be a third of this package's.

            with suppress(Exception):  # The turn is whole, so nothing here may fail it.
                async with asyncio.timeout(_DRAIN_SECONDS):
                    await anext(self._iterator, None)

    async def aclose(self) -> None:
        for held in self._let_go():
            close = getattr(held, "aclose", None) or getattr(held, "close", None)
            if close and isawaitable(closing := close()):
                await closing


def is_whole(given: Any) -> bool:
    """Whether this is one whole response, body or text, and not a source of chunks."""
    return _is_one_value(given) and _boto3_stream(given) is None


def whole_response(given: Any) -> Source | None:
    """For `parse`: the source to read to its end, or None if `given` is the one chunk. A stream is a `TypeError`."""
    if is_whole(given):
        return None
    inner = _boto3_stream(given)
    body = body_of(given) if hasattr(given, "headers") else None
    if hasattr(inner, "read") or (body and body.is_sync):
        return Source(given, "parse")
    if body:
        raise TypeError("parse() cannot wait for an async response: give it to awrap(), or pass the body once read")
    if hasattr(inner or given, "__aiter__"):
        raise TypeError("parse() takes a whole response: give an async stream to awrap()")
    if hasattr(inner or given, "__iter__"):
        raise TypeError("parse() takes a whole response: give a stream to wrap()")
    return None


def _boto3_stream(given: Any) -> Any:
    """Converse has its events under `stream`, and InvokeModel under `body`."""
    if type(given) is not dict:
        return None
    inner = given.get("stream", given.get("body"))
    is_stream = hasattr(inner, "__iter__") or hasattr(inner, "__aiter__")
    return inner if is_stream and not _is_one_value(inner) else None


def _is_one_value(value: Any) -> bool:
    if hasattr(value, "model_dump") or hasattr(value, "keys"):  # A mock has every attribute, but its type does not.
        return hasattr(type(value), "model_dump") or hasattr(type(value), "keys")
    return isinstance(value, (str, bytes, bytearray, memoryview))


def _offers(source: Any, protocol: str) -> bool:
    if isinstance(source, Body):
        return source.is_sync if protocol == "__iter__" else source.is_async
    return hasattr(type(source), protocol)


def _advice(source: Any, function: str) -> str:
    kind = type(source)
    sync_function = function.removeprefix("a")
    if _is_one_value(source):
        return "give a whole response to parse(), and single chunks to Parser.feed()"
    if _offers(source, "__aiter__"):
        return f"give an async one to a{sync_function}()"
    if _offers(source, "__iter__"):
        return f"give a sync one to {sync_function}()"
    if hasattr(kind, "__await__"):
        return f"await the request, and give its result to a{sync_function}()"
    if hasattr(kind, "__enter__") or hasattr(kind, "__aenter__"):
        return "enter it with `with`, and pass the stream that it gives"
    return "pass what the request returned with stream=True"
