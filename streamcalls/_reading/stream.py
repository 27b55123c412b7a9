"""`wrap` and `awrap`: a source read through a parser, as calls, as live events or as a run."""

from __future__ import annotations

from collections import deque
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    AsyncIterator,
    Callable,
    Generator,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from contextlib import aclosing
from itertools import chain
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, Unpack

from .._core.events import Call, Event, ToolResult
from .._running.options import Approve, AsyncApprove, Functions
from .._sources.source import AsyncSource, HttpResponse, Source
from .._tools.toolset import Tools
from .._turns.turn import Turn, check_stored
from .driver import Driver, LiveDriver
from .pipeline import Options

if TYPE_CHECKING:
    from .._running.async_runner import AsyncRunner
    from .._running.plan import Plan
    from .._running.runner import Runner

_Output = TypeVar("_Output")
_Runner = TypeVar("_Runner")


class _Wrapper:
    """What `Stream` and `AsyncStream` share."""

    def __init__(self, source: Source | AsyncSource, tools: Tools | None, options: Options) -> None:
        self._source = source
        self._options = options
        self._parser: Driver = Driver(tools, **options)
        self._used = False
        self._plan: Plan | None = None
        self._is_closed = False  # By the caller. The end of the source lets go of it too, but stops no run.

    @property
    def results(self) -> dict[str, Any]:
        """What each tool that has run to its end returned or raised, by call id."""
        return self._parser.ledger.results

    @property
    def turn(self) -> Turn:
        """A snapshot of the turn so far."""
        return self._parser.turn

    def preview(self, index: int) -> dict[str, Any]:
        """A copy of a call's arguments so far, while reading `events()`."""
        if not isinstance(self._parser, LiveDriver):
            raise RuntimeError("previews exist only for a stream that is read through events()")
        return self._parser.preview(index)

    def _claim(self, live: bool = False, raw: bool = False) -> None:
        self._parser = self._parser_for(live, raw)
        self._used = True

    def _parser_for(self, live: bool, raw: bool) -> Driver:
        if self._used:
            raise RuntimeError("a stream can be read only once: its calls are in `turn`, and `turn.run` runs them")
        return LiveDriver(self._parser._toolset, raw=raw, **self._options) if live else self._parser

    def _claim_for_run(
        self,
        make_runner: Callable[[Plan], _Runner],
        functions: Functions | None,
        approve: AsyncApprove | None,
        concurrency: int,
        stored: bool,
        live: bool,
        raw: bool = False,
    ) -> _Runner:
        """A mistake in the arguments raises here, and leaves the stream unread."""
        from .._running.plan import Plan

        def check_reply() -> None:
            if stored:
                check_stored(self.turn.wire, stored)

        parser = self._parser_for(live, raw)
        plan = Plan(parser.builder, parser.ledger, functions, approve, concurrency, self._is_cut_short, check_reply)
        runner = make_runner(plan)
        self._parser, self._plan, self._used = parser, plan, True
        return runner

    def _is_cut_short(self) -> bool:
        return self._is_closed or self._parser.is_interrupted

    def _stop_run(self) -> None:
        if self._plan:
            self._plan.stop()

    def _require_whole(self) -> None:
        if self._is_cut_short():
            raise RuntimeError("the stream was closed before its end: what had run by then is in `results`")


class Stream(_Wrapper):
    """Calls from a source, each as soon as it is safe to run. It can be read once, and then closes the source."""

    _source: Source

    def __iter__(self) -> Iterator[Call]:
        self._claim()
        return chain.from_iterable(self._batches(salvage=True))

    def events(self, *, raw: bool = False) -> Iterator[Event]:
        """Iterate over the live events as well as the calls. With `raw`, arguments come as their JSON text."""
        self._claim(live=True, raw=raw)
        return chain.from_iterable(self._batches(salvage=True))

    def run(
        self,
        functions: Functions | None = None,
        *,
        approve: Approve | None = None,
        concurrency: int = 1,
        eager: bool = False,
        stored: bool = False,
    ) -> list[Any]:
        """Read the stream, run its calls as `Turn.run` does, and return the messages to append.

        Nothing runs if the stream raises. With `eager=True` each tool starts, in a thread, as its call is released.
        """
        from .._running.runner import Runner

        runner = self._claim_for_run(Runner, functions, approve, concurrency, stored, live=False)
        deque(self._run(runner, eager, live=False), maxlen=0)
        return self.turn.messages(stored=stored)

    def run_events(
        self,
        functions: Functions | None = None,
        *,
        approve: Approve | None = None,
        concurrency: int = 1,
        eager: bool = False,
        stored: bool = False,
        raw: bool = False,
    ) -> Generator[Event | ToolResult, None, None]:
        """`run`, yielding the live events and a `ToolResult` as each call is answered. Then ask `turn.messages()`."""
        from .._running.runner import Runner

        runner = self._claim_for_run(Runner, functions, approve, concurrency, stored, live=True, raw=raw)
        return self._run(runner, eager, live=True)

    def _run(self, runner: Runner, eager: bool, live: bool) -> Generator[Any, None, None]:
        batches = self._batches(salvage=live)
        try:
            if eager:
                yield from runner.run_eagerly(batches)
            else:
                yield from chain.from_iterable(batches)
                yield from runner.run(self._parser.builder.calls)
        finally:
            self._stop_run()
            self._close_source()
        self._require_whole()

    def close(self) -> None:
        """Stop reading and close the source. A run starts no more calls. What was read stays in `turn`."""
        self._is_closed = True
        self._stop_run()
        self._close_source()

    def _close_source(self) -> None:
        self._used = True
        self._parser.abandon()
        self._source.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _batches(self, salvage: bool) -> Iterator[Sequence[Any]]:
        try:
            if self._source.is_closed:
                return
            yield from self._parser.feed_all(iter(self._source))
            last = self._parser.close()
        except Exception as error:
            self._parser.fail(error)
            self._close_source()
            if salvage:
                yield self._parser.salvage(error)
            raise
        finally:
            self._close_source()
        yield last


class AsyncStream(_Wrapper):
    """`Stream` for an async source. Leaving `async for` early does not close it: use `async with`."""

    _source: AsyncSource
    _runner: AsyncRunner | None = None  # That of `run_events`, whose loop the caller may leave.

    def __aiter__(self) -> AsyncIterator[Call]:
        self._claim()
        return _AsyncReader(self)

    def events(self, *, raw: bool = False) -> AsyncIterator[Event]:
        """Iterate over the live events as well as the calls. With `raw`, arguments come as their JSON text."""
        self._claim(live=True, raw=raw)
        return _AsyncReader(self)

    async def run(
        self,
        functions: Functions | None = None,
        *,
        approve: AsyncApprove | None = None,
        concurrency: int = 1,
        eager: bool = False,
        stored: bool = False,
    ) -> list[Any]:
        """As `Stream.run`. Async functions are awaited, and the others run in a thread. `approve` may be async."""
        from .._running.async_runner import AsyncRunner

        runner = self._claim_for_run(AsyncRunner, functions, approve, concurrency, stored, live=False)
        async for _ in self._run(runner, eager, live=False):
            pass
        return self.turn.messages(stored=stored)

    def run_events(
        self,
        functions: Functions | None = None,
        *,
        approve: AsyncApprove | None = None,
        concurrency: int = 1,
        eager: bool = False,
        stored: bool = False,
        raw: bool = False,
    ) -> AsyncGenerator[Event | ToolResult, None]:
        """As `Stream.run_events`. To leave early, use `async with`: it also ends the tools that are running."""
        from .._running.async_runner import AsyncRunner

        self._runner = self._claim_for_run(AsyncRunner, functions, approve, concurrency, stored, live=True, raw=raw)
        return self._run(self._runner, eager, live=True)

    async def _run(self, runner: AsyncRunner, eager: bool, live: bool) -> AsyncGenerator[Any, None]:
        from .._running.async_runner import require_asyncio

        next_batch = _AsyncReader[Event](self).next_batch if live else self._next_batch
        try:
            require_asyncio()
            while not eager and (batch := await next_batch()):
                for event in batch:
                    yield event
            running = runner.run(next_batch=next_batch) if eager else runner.run(self._parser.builder.calls)
            async with aclosing(running):
                async for event in running:
                    yield event
        finally:
            self._runner = None
            self._stop_run()
            await self._close_source()
        self._require_whole()

    async def aclose(self) -> None:
        """Stop reading and close the source. A run starts no more calls. What was read stays in `turn`."""
        self._is_closed = True
        self._stop_run()
        await self._close_source()

    async def _close_source(self) -> None:
        self._used = True
        self._parser.abandon()
        await self._source.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        try:
            await self.aclose()
        finally:
            if self._runner:
                await self._runner.wind_down()

    async def _next_batch(self) -> Sequence[Any]:
        """Empty once the stream is over."""
        if self._source.is_closed:
            return ()
        parser = self._parser
        try:
            if not parser.is_over:
                async for chunk in self._source:
                    if batch := parser.feed(chunk):
                        return batch
                    if parser.is_over:  # At `[DONE]`, or closed from another task.
                        break
            last = parser.close()
            await self._source.drain()
        except BaseException as error:
            parser.fail(error)
            await self._close_source()
            raise
        await self._close_source()
        return last


class _AsyncReader(Generic[_Output]):
    """Not an async generator, so that leaving the loop early leaves nothing to be finalised."""

    def __init__(self, stream: AsyncStream) -> None:
        self._stream = stream
        self._ready: deque[_Output] = deque()
        self._error: Exception | None = None

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> _Output:
        if not self._ready:
            self._ready.extend(await self.next_batch())
        if self._ready:
            return self._ready.popleft()
        raise StopAsyncIteration

    async def next_batch(self) -> Sequence[_Output]:
        """Empty once the stream is over. After a failure, what was still held comes before the exception."""
        if self._error is None:
            try:
                return await self._stream._next_batch()
            except Exception as error:
                self._error = error
                if held := self._stream._parser.salvage(error):
                    return held
        failure, self._error = self._error, None
        raise failure


def wrap(source: Iterable[Any] | HttpResponse, tools: Tools | None = None, **options: Unpack[Options]) -> Stream:
    """Read a streamed response: iterate over the `Stream` for its calls, or use its `run`, `events` or `run_events`.

    Args:
        source: An SDK's stream, an HTTP response, or any iterable of decoded events or of pieces of the body, cut
            anywhere. An HTTP response is the quickest, since no SDK builds objects: an SDK's stream has its `response`.
        tools: A `Toolset`, or the list (or whole request) that was sent to the provider. Calls are validated against
            it. Without it they are only checked to be whole JSON objects, and cannot be run.
        wire: Accept only this wire, such as `"openai-chat"` or `"anthropic"`. By default it is recognised.
        choice: Which of several alternatives to read, from 0.
        limits: A `Limits`, for other bounds on the size and number of calls and events.
        syntax: Also read calls out of the model's raw text, in this syntax, such as `"hermes"`. `syntax_for(model)`
            finds it from a model's id, and `Syntax` makes one of your own.
        prompt: With `syntax`, the prompt or its tail, which tells whether the text begins inside reasoning.
        keep_open: Read one response from a lasting connection (Realtime, or Responses over WebSocket), stop at its
            last event, and leave the connection open. Each `str` or `bytes` is then one whole event.
    """
    return Stream(Source(source, "wrap", options.get("keep_open", False)), tools, options)


def awrap(
    source: AsyncIterable[Any] | Mapping[str, Any] | HttpResponse,
    tools: Tools | None = None,
    **options: Unpack[Options],
) -> AsyncStream:
    """`wrap` for an async source."""
    return AsyncStream(AsyncSource(source, "awrap", options.get("keep_open", False)), tools, options)
