"""`relay` and `arelay`: a source read through a relayer, as the bytes of a clean body."""

from __future__ import annotations

from collections.abc import AsyncIterable, Generator, Iterable, Mapping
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

if TYPE_CHECKING:
    from asyncio import Task

    from .outgoing import Outgoing
    from .relayer import Relayer

_NEEDS_ARELAY = "approve is async: use arelay()"


def _relayer_for(source: Any, tools: Tools | None, approve: AsyncApprove | None, options: Options) -> Relayer:
    from .relayer import Relayer  # Only those who relay pay for the import.

    check_approve(approve)
    is_one_object = is_whole(source) and not isinstance(source, (str, bytes, bytearray, memoryview))
    return Relayer(tools, is_one_object, options)


class Relay:
    """The pieces of a clean body, as `bytes`. It can be read once, and then closes its source."""

    def __init__(self, source: Any, tools: Tools | None, approve: Approve | None, options: Options) -> None:
        self._source = Source([source] if is_whole(source) else source, "relay", options.get("keep_open", False))
        self._relayer = _relayer_for(source, tools, approve, options)
        if approve and is_async(approve):
            raise TypeError(_NEEDS_ARELAY)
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
        for chunk in () if source.is_closed else source:
            if piece := relayer.step(chunk):
                yield piece
                relayer.asked_at = monotonic()
            if relayer.pipeline.is_over:
                break
        calls = relayer.conclude()
        source.close()
        for call in calls:
            if approve and call.valid and not relayer.is_stopped:
                if iscoroutine(verdict := approve(call.valid)):
                    verdict.close()
                    raise TypeError(_NEEDS_ARELAY)
                _heed(call, verdict)
                if piece := relayer.keep_alive_if_due():
                    yield piece
                    relayer.asked_at = monotonic()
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


def _heed(call: Outgoing, verdict: object) -> None:
    if reason := refusal_in(verdict):
        call.refuse(reason)


class AsyncRelay:
    """`Relay` for an async source. Leaving `async for` early does not close it: use `async with`.

    The source is read in the caller's task while all goes on. While something is held it is read in a task of ours,
    one for each stretch of silence, so that the caller can be given a keep-alive without a read being cancelled.
    """

    def __init__(self, source: Any, tools: Tools | None, approve: AsyncApprove | None, options: Options) -> None:
        chunks = _alone(source) if is_whole(source) else source
        self._source = AsyncSource(chunks, "arelay", options.get("keep_open", False))
        self._relayer = _relayer_for(source, tools, approve, options)
        self._approve = approve
        self._calls: list[Outgoing] | None = None  # Once the input has ended.
        self._task: Task[bytes] | None = None
        self._is_awaited = False  # The caller is waiting for a piece.
        self._error: Exception | None = None  # To raise once its event has been taken.

    @property
    def turn(self) -> Turn:
        """A snapshot of the turn so far, as the server gave it. A call that `approve` refused is still valid here."""
        return self._relayer.pipeline.turn

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        relayer, self._is_awaited = self._relayer, True
        relayer.asked_at = monotonic()
        try:
            while self._task or not relayer.is_stopped:
                if piece := await (self._work_with_timer() if self._task or relayer.is_withholding else self._work()):
                    return piece
        except BaseException:  # Cancelled. A server does that when its client has left, and may close nothing.
            await self.aclose()
            raise
        finally:
            self._is_awaited = False
        error, self._error = self._error, None
        raise error or StopAsyncIteration

    async def _work_with_timer(self) -> bytes:
        import asyncio  # Its import would be a third of this package's.

        task = self._task = self._task or asyncio.create_task(self._work())
        await asyncio.wait([task], timeout=self._relayer.seconds_to_keep_alive())
        if self._task is not task:  # It was closed from another task.
            return b""
        if not task.done():
            return self._relayer.keep_alive()
        self._task = None
        return task.result()

    async def _work(self) -> bytes:
        """The next piece; or none, when the caller has to choose anew how to wait for it."""
        relayer = self._relayer
        try:
            if self._calls is not None:
                await self._ask(self._calls)
                return relayer.finish()
            if not relayer.pipeline.is_over:
                async for chunk in self._source:
                    piece = relayer.step(chunk)
                    if relayer.is_stopped:  # From another task, which had to leave a running source open.
                        break
                    if (
                        piece
                        or relayer.pipeline.is_over
                        or not self._is_awaited
                        or (not self._task and relayer.is_withholding)
                    ):
                        return piece
            self._calls = relayer.conclude()
            await self._source.drain()
            await self._source.aclose()
            return b""
        except Exception as error:
            piece, self._error = relayer.failure(error), error
            await self._source.aclose()
            return piece

    async def _ask(self, calls: list[Outgoing]) -> None:
        for call in calls:
            if self._approve and call.valid and not self._relayer.is_stopped:
                verdict = self._approve(call.valid)
                _heed(call, await verdict if isawaitable(verdict) else verdict)

    async def aclose(self) -> None:
        """Stop reading and close the source. No more is sent. What was read stays in `turn`."""
        self._relayer.stop()
        task, self._task, self._error = self._task, None, None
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
    **options: Unpack[Options],
) -> Relay:
    """Pass a response on as the bytes of a clean body in the same wire: Chat Completions, Responses or Anthropic.

    All but the calls goes on at once. The calls follow when the turn has ended: whole, validated and approved, or else
    as calls to `invalid_tool_call`. On a failure the wire's error is yielded, and then the exception is raised.

    Args:
        source: What `wrap` takes, or a whole response, which comes out as a whole response.
        tools: As for `wrap`, and so are the options.
        approve: Is asked about each valid call. Only `True` allows, and a `str` is the reason that the model is told.

    Raises:
        TypeError: The source or `approve` is async. Those are for `arelay`.
        ValueError: An option or the tool list is wrong.

    Example:
        >>> call = {"index": 0, "id": "c1", "function": {"name": "write", "arguments": '{"text": "Half a fi'}}
        >>> body = b"".join(relay([{"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "length"}]}]))
        >>> b"Half a fi" in body, b'"name":"invalid_tool_call"' in body
        (False, True)
    """
    return Relay(source, tools, approve, options)


def arelay(
    source: AsyncIterable[Any] | Mapping[str, Any] | HttpResponse,
    tools: Tools | None = None,
    *,
    approve: AsyncApprove | None = None,
    **options: Unpack[Options],
) -> AsyncRelay:
    """`relay` for an async source, under asyncio. `approve` may be async, and keep-alives go on a timer."""
    return AsyncRelay(source, tools, approve, options)


async def _alone(response: Any) -> AsyncIterable[Any]:
    yield response
