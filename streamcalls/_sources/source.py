"""Turning what a caller gives into chunks to feed a parser, with one way to close it.

A source is an iterable of chunks, the dict that boto3 returns around one, or an HTTP response. Reading a response that
has failed raises a `StreamError` with no `turn` yet. Whoever reads the source adds that.
"""

from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from inspect import isawaitable
from typing import Any

from .http import Body, HttpResponse, body_of

__all__ = ["AsyncSource", "HttpResponse", "Source", "is_whole", "whole_response"]
_DRAIN_SECONDS = 0.1


class Source:
    """A sync source. Raises `TypeError` for anything else, with advice that names the public `function` in use.

    With `keep_open`, closing this leaves the caller's connection open.
    """

    def __init__(self, given: Any, function: str, keep_open: bool = False) -> None:
        self._held = _Held(_iterable_in(given, "__iter__", function, keep_open), keep_open)
        self.is_closed = False

    def __iter__(self) -> Iterator[Any]:
        """Return the source's own iterator, so that a chunk costs nothing here. It is the same one until `close`."""
        if self._held.iterator is None:
            self._held.iterator = iter(self._held.iterable)
        iterator: Iterator[Any] = self._held.iterator
        return iterator

    def close(self) -> None:
        self.is_closed = True
        for resource in self._held.release():
            if hasattr(resource, "close"):
                resource.close()


class AsyncSource:
    """The async twin of `Source`."""

    def __init__(self, given: Any, function: str, keep_open: bool = False) -> None:
        self._held = _Held(_iterable_in(given, "__aiter__", function, keep_open), keep_open)
        self.is_closed = False

    def __aiter__(self) -> AsyncIterator[Any]:
        if self._held.iterator is None:
            self._held.iterator = aiter(self._held.iterable)
        iterator: AsyncIterator[Any] = self._held.iterator
        return iterator

    async def drain(self) -> None:
        if isinstance(self._held.iterable, Body) and self._held.iterator is not None:
            await drain(self._held.iterator)

    async def aclose(self) -> None:
        self.is_closed = True
        for resource in self._held.release():
            close = getattr(resource, "aclose", None) or getattr(resource, "close", None)
            closing = close() if close else None
            if isawaitable(closing):
                await closing


async def drain(pieces: AsyncIterator[Any]) -> None:
    """After `[DONE]`, wait a moment for the end of an HTTP body: only then can its connection be used again."""
    import asyncio  # At the top, this would add a third to the time that importing streamcalls takes.

    with suppress(Exception):  # The turn is whole, so nothing here may fail it.
        async with asyncio.timeout(_DRAIN_SECONDS):
            await anext(pieces, None)


class _Held:
    """The caller's iterable and the iterator that we took from it. Either may hold a connection."""

    def __init__(self, iterable: Any, keep_open: bool) -> None:
        self.iterable = iterable
        self.iterator: Any = None
        self._keep_open = keep_open

    def release(self) -> tuple[Any, ...]:
        """Let go of both, and return what has to be closed now. Each thing is returned only once."""
        iterable, iterator = self.iterable, self.iterator
        # Python cannot close a generator that is running. We keep it, and its reader closes the source again.
        is_running = getattr(iterator, "gi_running", False) or getattr(iterator, "ag_running", False)
        self.iterable = None
        self.iterator = iterator if is_running else None
        if self._keep_open:
            return ()
        if iterable is iterator:
            return () if is_running else (iterable,)
        return (iterable,) if is_running else (iterator, iterable)


def _iterable_in(given: Any, protocol: str, function: str, keep_open: bool) -> Any:
    """Return the part of `given` that yields chunks by this protocol, which is `__iter__` or `__aiter__`."""
    source = _boto3_stream(given)
    if source is None:
        source = given
    body = body_of(source) if hasattr(source, "headers") else None
    if body:
        if keep_open:
            raise TypeError("keep_open= is for a WebSocket connection: an HTTP response has only one turn")
        source = body
    if _is_one_value(source) or not _offers(source, protocol):
        raise TypeError(f"{function}() cannot read this {type(given).__name__}: {_advice(source, function)}")
    return source


def is_whole(given: Any) -> bool:
    """Say whether this is one whole response, body or text, and not a source of chunks."""
    return _is_one_value(given) and _boto3_stream(given) is None


def whole_response(given: Any) -> Source | None:
    """Return the source that `parse` must read to its end, or None if `given` is its one chunk. A stream raises."""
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
    """Return the stream in boto3's answer, or None. Converse has it under `stream`, and InvokeModel under `body`."""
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
