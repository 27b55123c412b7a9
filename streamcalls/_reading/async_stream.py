"""`awrap`: the async twin of `wrap`."""

from __future__ import annotations

from collections import deque
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Mapping, Sequence
from contextlib import aclosing
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack, overload

from .._core.events import Call, Event, ToolResult
from .._running.options import AsyncApprove, Functions
from .._sources.source import AsyncSource, HttpResponse
from .._tools.toolset import Tools
from .._turns.turn import Turn
from .options import Options
from .state import StreamState

if TYPE_CHECKING:
    from .._output.follower import Follower
    from .._running.async_runner import AsyncRunner

_Value = TypeVar("_Value")


def awrap(
    source: AsyncIterable[Any] | Mapping[str, Any] | HttpResponse,
    tools: Tools | None = None,
    **options: Unpack[Options],
) -> AsyncStream:
    """Read a streamed response from an async source. Use `async for` on the `AsyncStream`, or await its `run`.

    Args:
        source: An async SDK's stream, an async HTTP response, or any async iterable of events or pieces of the body.
        tools: A `Toolset`, or the list (or whole request) that was sent to the provider.
        **options: Those of `wrap`.

    Raises:
        TypeError: The source is sync, or is a whole response. Those are for `wrap` and `parse`.
        ValueError: An option or the tool list is wrong.

    Example:
        >>> import asyncio
        >>> async def pieces():
        ...     yield '<tool_call>{"name": "tides", "argu'
        ...     yield 'ments": {"port": "Oban"}}</tool_call>'
        >>> async def main():
        ...     return [call.arguments async for call in awrap(pieces(), syntax="hermes")]
        >>> asyncio.run(main())
        [{'port': 'Oban'}]
    """
    return AsyncStream(AsyncSource(source, "awrap", options.get("keep_open", False)), StreamState(tools, options))


class AsyncStream:
    """A response that `awrap` is reading. It can be read once. To leave a loop over it early, use `async with`."""

    def __init__(self, source: AsyncSource, state: StreamState) -> None:
        self._state = state
        self._batches = AsyncBatches(source, state)
        self._runner: AsyncRunner | None = None  # This is the runner of `run_events`, whose loop the caller may leave.

    @property
    def turn(self) -> Turn:
        """A snapshot of everything read so far. Take it again to see more."""
        return self._state.pipeline.turn

    @property
    def results(self) -> dict[str, Any]:
        """What each tool that has run to its end returned or raised, by call id."""
        return self._state.pipeline.ledger.results

    def __aiter__(self) -> AsyncIterator[Call]:
        """Yield each `ToolCall` or `InvalidCall` as it is released.

        Raises:
            StreamError: The server reported an error, or the input is damaged. The calls read so far come first.
        """
        self._state.claim()
        return self._batches

    def events(self, *, raw: bool = False) -> AsyncIterator[Event]:
        """Yield live events as well as calls: text, reasoning, and each call's arguments as they arrive.

        Args:
            raw: Give arguments as their JSON text, in `ArgumentDelta` events.

        Raises:
            StreamError: The server reported an error, or the input is damaged. The events read so far come first.
        """
        self._state.claim()
        self._state.go_live(raw)
        return self._batches

    def preview(self, index: int) -> dict[str, Any]:
        """The arguments so far of the call at `index`, with its open string as far as it has come.

        This is for showing, and never for running. It is `{}` if no arguments have come. Previews share the lists
        and dicts that have closed, so copy one before you change it.

        Raises:
            RuntimeError: The stream is not being read through `events` or `run_events`.
        """
        return self._state.preview(index)

    @overload
    def items(self, type: type[_Value], *path: str | int, tool: str | None = None) -> AsyncIterator[_Value]: ...
    @overload
    def items(self, type: object, *path: str | int, tool: str | None = None) -> AsyncIterator[Any]: ...
    def items(self, type: object, *path: str | int, tool: str | None = None) -> AsyncIterator[Any]:
        """Yield each element of a JSON list as soon as it closes, converted to `type`.

        It takes the arguments of `Stream.items` and raises what that does.
        """
        return self._output(self._state.claim_for_items(type, path, tool))

    def partials(self, tool: str | None = None) -> AsyncIterator[Any]:
        """Yield the JSON value so far, as plain data, each time that it has grown.

        It takes the argument of `Stream.partials` and raises what that does.
        """
        return self._output(self._state.claim_for_partials(tool))

    @overload
    async def output(self, type: type[_Value], tool: str | None = None) -> _Value: ...
    @overload
    async def output(self, type: object, tool: str | None = None) -> Any: ...
    async def output(self, type: object, tool: str | None = None) -> Any:
        """Read the stream, and return its JSON value converted to `type`.

        It takes the arguments of `Turn.output` and raises what that does, or else a `StreamError`.
        """
        self._state.check_output_type(type)
        async for _ in self:
            pass
        return self.turn.output(type, tool)

    async def run(
        self,
        functions: Functions | None = None,
        *,
        approve: AsyncApprove | None = None,
        concurrency: int = 1,
        timeout: float | None = None,
        eager: bool = False,
        stored: bool = False,
    ) -> list[Any]:
        """Read the stream, run each valid call, and return the messages to append to the conversation.

        It takes the arguments of `Stream.run` and raises what that does, and it needs asyncio. Async functions are
        awaited, and the others run in a thread. `approve` may be async.
        """
        from .._running.async_runner import AsyncRunner  # Only those who run calls pay for the import.

        runner = self._state.claim_for_run(AsyncRunner, functions, approve, concurrency, timeout, stored)
        async for _ in self._run(runner, eager, is_live=False):
            pass
        return self.turn.messages(stored=stored)

    def run_events(
        self,
        functions: Functions | None = None,
        *,
        approve: AsyncApprove | None = None,
        concurrency: int = 1,
        timeout: float | None = None,
        eager: bool = False,
        stored: bool = False,
        raw: bool = False,
    ) -> AsyncGenerator[Event | ToolResult, None]:
        """Do what `run` does, and yield the live events and a `ToolResult` as each call is answered.

        It takes the arguments of `run` and of `events`, and raises what they do. Afterwards, `turn.messages()` gives
        the reply. To leave the loop early, use `async with`, which also ends the tools that are running.
        """
        from .._running.async_runner import AsyncRunner

        self._runner = self._state.claim_for_run(AsyncRunner, functions, approve, concurrency, timeout, stored)
        self._state.go_live(raw)
        return self._run(self._runner, eager, is_live=True)

    async def aclose(self) -> None:
        """Stop reading and close the source. A run starts no more calls. What was read stays in `turn`."""
        self._state.close()
        await self._batches.stop()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        try:
            await self.aclose()
        finally:
            if self._runner:
                await self._runner.wind_down()

    async def _output(self, follower: Follower) -> AsyncIterator[Any]:
        async for value in self._batches:
            yield value
        for value in self._state.finish_output(follower):
            yield value

    async def _run(self, runner: AsyncRunner, eager: bool, is_live: bool) -> AsyncGenerator[Any, None]:
        from .._running.async_runner import require_asyncio

        next_batch = self._batches.next_or_salvaged if is_live else self._batches.next
        try:
            require_asyncio()
            while not eager and (batch := await next_batch()):
                for event in batch:
                    yield event
            released = self._state.pipeline.builder.queue.released
            running = runner.run(next_batch=next_batch) if eager else runner.run(released)
            async with aclosing(running):
                async for event in running:
                    yield event
        finally:
            self._runner = None
            self._state.stop_run()
            await self._batches.stop()
        self._state.require_whole()


class AsyncBatches:
    """Reads the source until the pipeline has something to hand over.

    This is no async generator, so that a caller who leaves the loop early leaves nothing to be finalised.
    """

    def __init__(self, source: AsyncSource, state: StreamState) -> None:
        self._source = source
        self._state = state
        self._ready: deque[Any] = deque()
        self._error: Exception | None = None  # We raise this once what was salvaged has been taken.

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Any:
        if not self._ready:
            self._ready.extend(await self.next_or_salvaged())
        if self._ready:
            return self._ready.popleft()
        raise StopAsyncIteration

    async def next(self) -> Sequence[Any]:
        """The next batch, which is empty once the stream is over."""
        if self._source.is_closed:
            return ()
        pipeline = self._state.pipeline
        try:
            if not pipeline.is_over:
                async for chunk in self._source:
                    if batch := pipeline.feed(chunk):
                        return batch
                    if pipeline.is_over:  # The body has said `[DONE]`, or another task has closed the stream.
                        break
            last = pipeline.close()
            if not pipeline.has_failed_fast:
                await self._source.drain()
        except BaseException as error:
            pipeline.fail(error)
            await self.stop()
            raise
        await self.stop()
        return last

    async def next_or_salvaged(self) -> Sequence[Any]:
        """As `next`, but what was read before a failure is returned before the exception is raised."""
        if self._error is None:
            try:
                return await self.next()
            except Exception as error:
                self._error = error
                if salvaged := self._state.pipeline.salvage(error):
                    return salvaged
        failure, self._error = self._error, None
        raise failure

    async def stop(self) -> None:
        self._state.stop_reading()
        await self._source.aclose()
