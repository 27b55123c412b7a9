"""`wrap` and `awrap`: the only code that touches the caller's source."""

from __future__ import annotations

from collections import deque
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from inspect import isawaitable
from itertools import chain
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, Unpack

from ._events import Call, Event
from ._parser import LiveParser, Options, Parser
from ._tools.toolset import Tools
from ._turn import Functions, Turn

if TYPE_CHECKING:
    from ._running.runner import Plan

_Output = TypeVar("_Output")
_Runner = TypeVar("_Runner", bound="Plan")


class _Wrapper:
    """What `Stream` and `AsyncStream` share."""

    results: dict[str, Any]
    """What `run` has finished so far, by call id: each tool's return value or exception."""

    def __init__(self, source: Any, tools: Tools | None, options: Options) -> None:
        self._source = source
        self._iterator: Any = None
        self._options = options
        self._parser: Parser | LiveParser = Parser(tools, **options)
        self._used = False
        self.results = {}

    @property
    def turn(self) -> Turn:
        """A snapshot of the turn so far."""
        return self._parser.turn

    def preview(self, index: int) -> dict[str, Any]:
        """A copy of a call's arguments so far, while reading `events()`."""
        if not isinstance(self._parser, LiveParser):
            raise RuntimeError("previews exist only for a stream that is read through events()")
        return self._parser.preview(index)

    def _claim(self, live: bool = False) -> None:
        if self._used:
            raise RuntimeError("a stream can be read only once: its calls are in `turn`, and `turn.run` runs them")
        self._used = True
        if live:
            self._parser = LiveParser(self._parser._builder.tools, **self._options)

    def _salvage(self, error: Exception) -> Sequence[Any]:
        """What was read but not yet delivered when the stream failed."""
        parser = self._parser
        if error is parser._error:
            undelivered, error.events, error.calls = error.events, (), ()
            return undelivered
        return parser._drain()

    def _runner(self, kind: type[_Runner], functions: Functions, concurrency: int) -> _Runner:
        parser = self._parser
        runner = kind(parser._builder.tools, functions, concurrency, parser._ledger, self.results)
        runner.is_interrupted = lambda: parser._interrupted
        self._claim()
        return runner

    def _require_whole(self) -> None:
        if self._parser._interrupted:
            raise RuntimeError("the stream was closed before its end: what had run by then is in `results`")

    def _let_go(self) -> list[Any]:
        """End the turn, and return what has to be closed, once. A running generator is left to its reader."""
        if self._source is None and self._iterator is None:
            return []
        iterator, source = self._iterator, self._source
        is_busy = getattr(iterator, "gi_running", False) or getattr(iterator, "ag_running", False)
        self._source, self._iterator = None, iterator if is_busy else None
        self._used = True
        self._parser._abandon()
        return ([] if is_busy else [iterator]) + ([] if source is iterator else [source])


class Stream(_Wrapper):
    """Calls from a source, each as soon as it is safe to run. It can be read once, and then closes the source."""

    def __iter__(self) -> Iterator[Call]:
        self._claim()
        return self._one_by_one()

    def events(self) -> Iterator[Event]:
        """Iterate over the live events as well as the calls."""
        self._claim(live=True)
        return self._one_by_one()

    def run(self, functions: Functions, *, concurrency: int = 1, eager: bool = False) -> list[Any]:
        """Read the stream, run its calls as `Turn.run` does, and return the messages to append.

        Nothing runs if the stream raises. With `eager=True` each tool starts, in a thread, as its call is released.
        """
        from ._running.runner import Runner

        runner = self._runner(Runner, functions, concurrency)
        turn = self._parser._builder
        with self:
            batches = self._batches(salvage=False)
            if not eager:
                deque(batches, maxlen=0)
                self._require_whole()
            runner.run(batches if eager else [turn.calls], turn.retracted, eager)
        self._require_whole()
        return self.turn.messages(runner.answers())

    def close(self) -> None:
        """Stop reading and close the source. What was read stays in `turn`."""
        for held in self._let_go():
            if hasattr(held, "close"):
                held.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _batches(self, salvage: bool) -> Iterator[Sequence[Any]]:
        try:
            if self._source is None:
                return
            self._iterator = iter(self._source)
            yield from self._parser._feed_all(self._iterator)
            last = self._parser.close()
        except Exception as error:
            self._parser._finish(failed=True)
            self.close()
            if salvage:
                yield self._salvage(error)
            raise
        finally:
            self.close()
        yield last

    def _one_by_one(self) -> Iterator[Any]:
        return chain.from_iterable(self._batches(salvage=True))


class AsyncStream(_Wrapper):
    """`Stream` for an async source. Leaving `async for` early does not close it: use `async with`."""

    def __aiter__(self) -> AsyncIterator[Call]:
        self._claim()
        return _AsyncReader(self)

    def events(self) -> AsyncIterator[Event]:
        """Iterate over the live events as well as the calls."""
        self._claim(live=True)
        return _AsyncReader(self)

    async def run(self, functions: Functions, *, concurrency: int = 1, eager: bool = False) -> list[Any]:
        """As `Stream.run`. Async functions are awaited, and the others run in a thread."""
        from ._running.async_runner import AsyncRunner

        runner = self._runner(AsyncRunner, functions, concurrency)
        turn = self._parser._builder
        async with self:
            if eager:
                await runner.run_eagerly(self._next_batch, turn.retracted)
            else:
                while await self._next_batch():
                    pass
                await runner.run_all(turn.calls, turn.retracted)
        self._require_whole()
        return self.turn.messages(runner.answers())

    async def aclose(self) -> None:
        """Stop reading and close the source. What was read stays in `turn`."""
        for held in self._let_go():
            close = getattr(held, "aclose", None) or getattr(held, "close", None)
            if close and isawaitable(closing := close()):
                await closing

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    async def _next_batch(self) -> Sequence[Any]:
        """Empty once the stream is over."""
        if self._source is None:
            return ()
        feed = self._parser.feed
        try:
            if self._iterator is None:
                self._iterator = aiter(self._source)
            async for chunk in self._iterator:
                if self._source is None:  # Closed from another task.
                    break
                if batch := feed(chunk):
                    return batch
            last = self._parser.close()
        except BaseException:
            self._parser._finish(failed=True)
            await self.aclose()
            raise
        await self.aclose()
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
        if not self._ready and self._error is None:
            try:
                self._ready.extend(await self._stream._next_batch())
            except Exception as error:
                self._ready.extend(self._stream._salvage(error))
                self._error = error
        if self._ready:
            return self._ready.popleft()
        failure, self._error = self._error, None
        raise failure or StopAsyncIteration


def wrap(source: Iterable[Any], tools: Tools | None = None, **options: Unpack[Options]) -> Stream:
    """Wrap an SDK's stream, or any iterable of decoded events or body pieces. The options are `Parser`'s."""
    return Stream(_checked(source, "wrap", "__iter__"), tools, options)


def awrap(
    source: AsyncIterable[Any] | Mapping[str, Any], tools: Tools | None = None, **options: Unpack[Options]
) -> AsyncStream:
    """`wrap` for an async source."""
    return AsyncStream(_checked(source, "awrap", "__aiter__"), tools, options)


def _is_whole(kind: type) -> bool:
    return hasattr(kind, "model_dump") or hasattr(kind, "keys") or issubclass(kind, (str, bytes, bytearray))


@lru_cache(64)
def _is_stream(kind: type, protocol: str) -> bool:
    return hasattr(kind, protocol) and not _is_whole(kind)


def _checked(source: Any, function: str, protocol: str) -> Any:
    if type(source) is dict and "stream" in source:  # What boto3's converse_stream returns.
        source = source["stream"]
    kind: type = type(source)
    if _is_stream(kind, protocol):
        return source
    if _is_whole(kind):
        advice = "give a whole response to parse(), and single chunks to Parser.feed()"
    elif hasattr(kind, "__aiter__"):
        advice = "give an async one to awrap()"
    elif hasattr(kind, "__iter__"):
        advice = "give a sync one to wrap()"
    elif hasattr(kind, "__await__"):
        advice = "await the request, and give its result to awrap()"
    elif hasattr(kind, "iter_bytes"):
        advice = "pass the response's iter_bytes(), or its aiter_bytes() to awrap()"
    elif hasattr(kind, "__enter__") or hasattr(kind, "__aenter__"):
        advice = "enter it with `with`, and pass the stream that it gives"
    else:
        advice = "pass what the request returned with stream=True"
    raise TypeError(f"{function}() cannot read this {kind.__name__}: {advice}")
