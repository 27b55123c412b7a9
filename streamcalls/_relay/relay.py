"""`relay` and `arelay`, which do the I/O around a `Relayer`: they read the source, ask `approve`, and yield bytes."""

from __future__ import annotations

from collections.abc import AsyncIterable, Generator, Iterable, Iterator, Mapping
from inspect import isawaitable, iscoroutine
from time import monotonic
from typing import TYPE_CHECKING, Any, Self, Unpack

from .._reading.options import Options
from .._running.options import Approve, AsyncApprove, check_approve, refusal_in
from .._sources.source import AsyncSource, HttpResponse, Source, is_whole
from .._tools.functions.signatures import is_async
from .._tools.toolset import Tools
from .._turns.turn import Turn
from .encoding import error_body as error_body
from .manner import Manner, check_validate

if TYPE_CHECKING:
    from asyncio import Task

    from .outgoing import Outgoing
    from .relayer import Relayer

_NEEDS_ARELAY = "approve is async: use arelay()"


def _relayer_for(
    source: Any, tools: Tools | None, approve: AsyncApprove | None, validate: bool, options: Options
) -> Relayer:
    from .relayer import Relayer  # Only those who relay pay for the import.

    check_approve(approve)
    check_validate(validate, approve, options.get("fail_fast", False))
    is_one_object = is_whole(source) and not isinstance(source, (str, bytes, bytearray, memoryview))
    return Relayer(tools, is_one_object, options, Manner(validate))


class Relay:
    """A response that `relay` is passing on. Iterate over it for the pieces of the clean body, as `bytes`.

    It can be read once, and then closes its source. To stop early, use `with` or `close`. If reading fails, it yields
    the wire's error as its last piece, and then raises the `StreamError`, or the source's or `approve`'s own exception.
    """

    def __init__(self, source: Source, relayer: Relayer, approve: Approve | None) -> None:
        self._source = source
        self._relayer = relayer
        # The generator has no reference to `self`, so dropping the relay closes the source at once.
        self._pieces = _pieces(self._source, self._relayer, approve)

    @property
    def turn(self) -> Turn:
        """A snapshot of the turn so far, as the server gave it. A call that `approve` refused is still valid here."""
        return self._relayer.pipeline.turn

    def __iter__(self) -> Generator[bytes, None, None]:
        return self._pieces

    def __next__(self) -> bytes:
        return next(self._pieces)

    def close(self) -> None:
        """Stop reading and close the source. No more is sent. What was read stays in `turn`."""
        self._relayer.stop()
        self._source.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _pieces(source: Source, relayer: Relayer, approve: Approve | None) -> Generator[bytes, None, None]:
    try:
        if not source.is_closed:
            for chunk in source:
                if piece := relayer.step(chunk):
                    yield piece
                    relayer.asked_at = monotonic()
                if relayer.pipeline.is_over:
                    break
        calls = relayer.conclude()
        source.close()  # `approve` may wait for a person, and the server's connection should not wait with it.
        if approve:
            yield from _ask_about(calls, approve, relayer)
        if piece := relayer.finish():
            yield piece
    except Exception as error:
        piece = relayer.failure(error)
        source.close()
        if piece:
            yield piece
        raise
    finally:
        relayer.stop()
        source.close()


def _ask_about(calls: list[Outgoing], approve: Approve, relayer: Relayer) -> Iterator[bytes]:
    """Ask `approve` about each valid call, and yield a keep-alive after an answer that was slow to come."""
    for call in calls:
        if not call.valid or relayer.is_stopped:
            continue
        verdict = approve(call.valid)
        if iscoroutine(verdict):
            verdict.close()  # Python would otherwise warn that it was never awaited.
            raise TypeError(_NEEDS_ARELAY)
        _apply_verdict(call, verdict)
        if piece := relayer.keep_alive_if_due():
            yield piece
            relayer.asked_at = monotonic()


def _apply_verdict(call: Outgoing, verdict: object) -> None:
    if reason := refusal_in(verdict):
        call.refuse(reason)


class AsyncRelay:
    """A response that `arelay` is passing on. Use `async for` on it for the pieces of the clean body, as `bytes`.

    It can be read once. Leaving the loop early does not close the source, so use `async with`. If reading fails, it
    yields the wire's error as its last piece, and then raises the `StreamError`, or the source's or `approve`'s own
    exception.
    """

    # We read the source in the caller's task for as long as every chunk goes on at once. While something is withheld,
    # we read it in a task of our own, so that we can give the caller a keep-alive without cancelling a read.

    def __init__(self, source: AsyncSource, relayer: Relayer, approve: AsyncApprove | None) -> None:
        self._source = source
        self._relayer = relayer
        self._approve = approve
        self._calls: list[Outgoing] | None = None  # This is None until the input has ended.
        self._task: Task[bytes] | None = None
        self._is_caller_waiting = False
        self._error: Exception | None = None  # We raise this once the caller has taken its error event.

    @property
    def turn(self) -> Turn:
        """A snapshot of the turn so far, as the server gave it. A call that `approve` refused is still valid here."""
        return self._relayer.pipeline.turn

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        relayer = self._relayer
        self._is_caller_waiting = True
        relayer.asked_at = monotonic()
        try:
            while self._task or not relayer.is_stopped:
                if self._task or relayer.is_withholding:
                    piece = await self._next_piece_or_keep_alive()
                else:
                    piece = await self._next_piece()
                if piece:
                    return piece
        except BaseException:  # A web server cancels us when its client has left, and may never call `aclose`.
            await self.aclose()
            raise
        finally:
            self._is_caller_waiting = False
        error, self._error = self._error, None
        raise error or StopAsyncIteration

    async def _next_piece_or_keep_alive(self) -> bytes:
        import asyncio  # At the top of the file, this would be a third of the package's import time.

        if self._task is None:
            self._task = asyncio.create_task(self._next_piece())
        task = self._task
        await asyncio.wait([task], timeout=self._relayer.seconds_to_keep_alive())
        is_asking = self._calls is not None
        if not (task.done() or is_asking or self._relayer.owes_keep_alive):  # The next chunk will bring its own.
            await asyncio.wait([task])
        if self._task is not task:  # Another task has closed the relay.
            return b""
        if not task.done():
            return self._relayer.keep_alive()
        self._task = None
        return task.result()

    async def _next_piece(self) -> bytes:
        """Return the next piece, or `b""` when `__anext__` has to choose again in which task to wait for it."""
        relayer = self._relayer
        try:
            if self._calls is not None:
                await self._ask_about(self._calls)
                return relayer.finish()
            if not relayer.pipeline.is_over:
                async for chunk in self._source:
                    piece = relayer.step(chunk)
                    if relayer.is_stopped:  # Another task closed the relay, but could not close a source in use.
                        break
                    if piece or relayer.pipeline.is_over:
                        return piece
                    if not self._is_caller_waiting:  # We do not read ahead of a caller who has taken a keep-alive.
                        return b""
                    if not self._task and relayer.is_withholding:  # The next read needs a task, for keep-alives.
                        return b""
            self._calls = relayer.conclude()
            if not relayer.pipeline.has_failed_fast:
                await self._source.drain()
            await self._source.aclose()
            return b""
        except Exception as error:
            piece = relayer.failure(error)
            self._error = error
            await self._source.aclose()
            return piece

    async def _ask_about(self, calls: list[Outgoing]) -> None:
        for call in calls:
            if self._approve and call.valid and not self._relayer.is_stopped:
                verdict = self._approve(call.valid)
                if isawaitable(verdict):
                    verdict = await verdict
                _apply_verdict(call, verdict)

    async def aclose(self) -> None:
        """Stop reading and close the source. No more is sent. What was read stays in `turn`."""
        self._relayer.stop()
        task = self._task
        self._task = None
        self._error = None
        try:
            if task and task.cancel():
                import asyncio

                await asyncio.wait([task])
        finally:
            await self._source.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()


def relay(
    source: Iterable[Any] | HttpResponse,
    tools: Tools | None = None,
    *,
    approve: Approve | None = None,
    validate: bool = True,
    **options: Unpack[Options],
) -> Relay:
    """Pass a response on as the bytes of a clean body in the same wire: Chat Completions, Responses or Anthropic.

    Text and reasoning go on at once. The calls follow when the turn has ended: whole, validated and approved, or else
    as calls to `invalid_tool_call`. On a failure the `Relay` yields the wire's error, and then raises the exception.

    Args:
        source: What `wrap` takes, or a whole response, which comes out as a whole response.
        tools: A `Toolset`, or the list (or whole request) that was sent to the provider.
        approve: A function that is asked about each valid call. Only `True` allows the call, and a `str` is the reason
            that the model is told.
        validate: With False, a whole call also goes on if it does not fit its schema or names no declared tool.
        **options: Those of `wrap`.

    Raises:
        TypeError: The source or `approve` is async. Those are for `arelay`.
        ValueError: An option or the tool list is wrong, or `approve` or `fail_fast` is given without validation.

    Example:
        >>> call = {"index": 0, "id": "c1", "function": {"name": "write", "arguments": '{"text": "Half a fi'}}
        >>> body = b"".join(relay([{"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "length"}]}]))
        >>> b"Half a fi" in body, b'"name":"invalid_tool_call"' in body
        (False, True)
    """
    chunks = Source([source] if is_whole(source) else source, "relay", options.get("keep_open", False))
    relayer = _relayer_for(source, tools, approve, validate, options)
    if approve and is_async(approve):
        raise TypeError(_NEEDS_ARELAY)
    return Relay(chunks, relayer, approve)


def arelay(
    source: AsyncIterable[Any] | Mapping[str, Any] | HttpResponse,
    tools: Tools | None = None,
    *,
    approve: AsyncApprove | None = None,
    validate: bool = True,
    **options: Unpack[Options],
) -> AsyncRelay:
    """Pass a response from an async source on as the bytes of a clean body in the same wire. It needs asyncio.

    This is `relay` for async programs. It also sends keep-alives while `approve` waits.

    Args:
        source: What `awrap` takes, or a whole response, which comes out as a whole response.
        tools: A `Toolset`, or the list (or whole request) that was sent to the provider.
        approve: A function, sync or async, that is asked about each valid call. Only `True` allows the call, and a
            `str` is the reason that the model is told.
        validate: With False, a whole call also goes on if it does not fit its schema or names no declared tool.
        **options: Those of `wrap`.

    Raises:
        TypeError: The source is sync, and so is for `relay`.
        ValueError: An option or the tool list is wrong, or `approve` or `fail_fast` is given without validation.

    Example:
        >>> import asyncio
        >>> async def chunks():
        ...     call = {"index": 0, "id": "c1", "function": {"name": "erase", "arguments": "{}"}}
        ...     yield {"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]}
        >>> async def main():
        ...     async with arelay(chunks(), approve=lambda call: "Not today.") as pieces:
        ...         return b"".join([piece async for piece in pieces])
        >>> body = asyncio.run(main())
        >>> b'"name":"invalid_tool_call"' in body, b"Not today." in body
        (True, True)
    """
    given = _as_one_chunk(source) if is_whole(source) else source
    chunks = AsyncSource(given, "arelay", options.get("keep_open", False))
    return AsyncRelay(chunks, _relayer_for(source, tools, approve, validate, options), approve)


async def _as_one_chunk(response: Any) -> AsyncIterable[Any]:
    yield response
