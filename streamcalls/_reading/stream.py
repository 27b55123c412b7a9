"""`wrap`: a source read through a pipeline, as calls, as live events, as output or as a run."""

from __future__ import annotations

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack, overload

from .._core.events import Call, Event, ToolResult
from .._running.options import Approve, Functions
from .._sources.source import HttpResponse, Source
from .._tools.toolset import Tools
from .._turns.turn import Turn
from .options import Options
from .state import StreamState

if TYPE_CHECKING:
    from .._output.follower import Follower
    from .._running.runner import Runner

_Value = TypeVar("_Value")


def wrap(source: Iterable[Any] | HttpResponse, tools: Tools | None = None, **options: Unpack[Options]) -> Stream:
    """Read a streamed response. Iterate over the `Stream` for its calls, or use its `run`, `events` or `run_events`.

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
        fail_fast: End the turn, and close the source, as soon as a call is certain to be invalid. That saves the tokens
            of its rest, but later calls and the usage are lost.

    Raises:
        TypeError: The source is async, or is a whole response. Those are for `awrap` and `parse`.
        ValueError: An option or the tool list is wrong.

    Example:
        >>> def chunk(**function):
        ...     return {"choices": [{"delta": {"tool_calls": [{"index": 0, "function": function}]}}]}
        >>> for call in wrap([chunk(name="tides", arguments='{"port": '), chunk(arguments='"Oban"}')]):
        ...     print(call.name, call.arguments)
        tides {'port': 'Oban'}
    """
    return Stream(Source(source, "wrap", options.get("keep_open", False)), StreamState(tools, options))


class Stream:
    """A response that `wrap` is reading. It can be read once, and then closes its source."""

    def __init__(self, source: Source, state: StreamState) -> None:
        self._source = source
        self._state = state

    @property
    def turn(self) -> Turn:
        """A snapshot of everything read so far. Take it again to see more."""
        return self._state.pipeline.turn

    @property
    def results(self) -> dict[str, Any]:
        """What each tool that has run to its end returned or raised, by call id."""
        return self._state.pipeline.ledger.results

    def __iter__(self) -> Iterator[Call]:
        """Yield each `ToolCall` or `InvalidCall` as it is released.

        Raises:
            StreamError: The server reported an error, or the input is damaged. The calls read so far come first.
        """
        self._state.claim()
        return chain.from_iterable(self._batches(salvage=True))

    def events(self, *, raw: bool = False) -> Iterator[Event]:
        """Yield live events as well as calls: text, reasoning, and each call's arguments as they arrive.

        Args:
            raw: Give arguments as their JSON text, in `ArgumentDelta` events.

        Raises:
            StreamError: The server reported an error, or the input is damaged. The events read so far come first.
        """
        self._state.claim()
        self._state.go_live(raw)
        return chain.from_iterable(self._batches(salvage=True))

    def preview(self, index: int) -> dict[str, Any]:
        """The arguments so far of the call at `index`, with its open string as far as it has come.

        This is for showing, and never for running. It is `{}` if no arguments have come. Previews share the lists
        and dicts that have closed, so copy one before you change it.

        Raises:
            RuntimeError: The stream is not being read through `events` or `run_events`.
        """
        return self._state.preview(index)

    @overload
    def items(self, type: type[_Value], *path: str | int, tool: str | None = None) -> Iterator[_Value]: ...
    @overload
    def items(self, type: object, *path: str | int, tool: str | None = None) -> Iterator[Any]: ...
    def items(self, type: object, *path: str | int, tool: str | None = None) -> Iterator[Any]:
        """Yield each element of a JSON list as soon as it closes, converted to `type`.

        The list is in a call's arguments, or else in the answer. Only an end without an error vouches for it.

        Args:
            type: Any type that a function's parameter may have. A key that it does not declare is refused.
            *path: The keys and positions that lead to the list. With none, the value itself is the list.
            tool: Take only the calls to this tool.

        Raises:
            OutputError: The list is not whole, or an element did not fit and was skipped. This comes last.
            StreamError: The server reported an error, or the input is damaged.
            TypeError: The type has no JSON schema.

        Example:
            >>> list(wrap(['{"high": [6, 1', "8]}"], syntax="hermes").items(int, "high"))
            [6, 18]
        """
        return self._output(self._state.claim_for_items(type, path, tool))

    def partials(self, tool: str | None = None) -> Iterator[Any]:
        """Yield the JSON value so far, as plain data, each time that it has grown.

        Partials share the lists and dicts that have closed, so copy one before you change it.

        Args:
            tool: Take only a call to this tool.

        Raises:
            OutputError: The value is not whole, or there are several calls. This comes last.
            StreamError: The server reported an error, or the input is damaged.

        Example:
            >>> list(wrap(['{"port": "Ob', 'an"}'], syntax="hermes").partials())
            [{'port': 'Ob'}, {'port': 'Oban'}]
        """
        return self._output(self._state.claim_for_partials(tool))

    @overload
    def output(self, type: type[_Value], tool: str | None = None) -> _Value: ...
    @overload
    def output(self, type: object, tool: str | None = None) -> Any: ...
    def output(self, type: object, tool: str | None = None) -> Any:
        """Read the stream, and return its JSON value converted to `type`.

        It takes the arguments of `Turn.output` and raises what that does, or else a `StreamError`.
        """
        self._state.check_output_type(type)
        deque(self, maxlen=0)
        return self.turn.output(type, tool)

    def run(
        self,
        functions: Functions | None = None,
        *,
        approve: Approve | None = None,
        concurrency: int = 1,
        timeout: float | None = None,
        eager: bool = False,
        stored: bool = False,
    ) -> list[Any]:
        """Read the stream, run each valid call, and return the messages to append to the conversation.

        Args:
            functions: A list of callables, or a mapping by tool name. It adds to the `Toolset`'s own functions.
            approve: Is asked about each call first. Only `True` allows, and a `str` is the reason that the model hears.
            concurrency: How many calls may run at once, in threads. With 1 they run in order on this thread.
            timeout: The seconds that each call may take. One that takes longer gets an error result, and the others go
                on. Each function then runs in a daemon thread, where a late one is left to end.
            eager: Start each call in a thread as it is released, and not once the whole stream has been read.
            stored: Return only the answers, for a server that keeps the conversation.

        Raises:
            StreamError: The stream failed. Unless `eager` is set, nothing has run.
            ValueError: There are no tools, or a declared tool has no function.

        Example:
            >>> from streamcalls import Toolset
            >>> def tides(port: str) -> str:
            ...     return f"High water at {port} is at six."
            >>> text = '<tool_call>{"name": "tides", "arguments": {"port": "Oban"}}</tool_call>'
            >>> wrap([text], Toolset([tides]), syntax="hermes").run()[-1]["content"]
            'High water at Oban is at six.'
        """
        from .._running.runner import Runner  # Only those who run calls pay for the import.

        runner = self._state.claim_for_run(Runner, functions, approve, concurrency, timeout, stored)
        deque(self._run(runner, eager, is_live=False), maxlen=0)
        return self.turn.messages(stored=stored)

    def run_events(
        self,
        functions: Functions | None = None,
        *,
        approve: Approve | None = None,
        concurrency: int = 1,
        timeout: float | None = None,
        eager: bool = False,
        stored: bool = False,
        raw: bool = False,
    ) -> Generator[Event | ToolResult, None, None]:
        """Do what `run` does, and yield the live events and a `ToolResult` as each call is answered.

        It takes the arguments of `run` and of `events`, and raises what they do. Afterwards, `turn.messages()` gives
        the reply. Leaving the loop stops the run.
        """
        from .._running.runner import Runner

        runner = self._state.claim_for_run(Runner, functions, approve, concurrency, timeout, stored)
        self._state.go_live(raw)
        return self._run(runner, eager, is_live=True)

    def close(self) -> None:
        """Stop reading and close the source. A run starts no more calls. What was read stays in `turn`."""
        self._state.close()
        self._stop_reading()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _batches(self, salvage: bool) -> Iterator[Sequence[Any]]:
        """With `salvage`, what was read before a failure is yielded before the exception is raised."""
        pipeline = self._state.pipeline
        try:
            if self._source.is_closed:
                return
            yield from pipeline.feed_all(iter(self._source))
            last = pipeline.close()
        except Exception as error:
            pipeline.fail(error)
            self._stop_reading()
            if salvage:
                yield pipeline.salvage(error)
            raise
        finally:
            self._stop_reading()
        yield last

    def _output(self, follower: Follower) -> Iterator[Any]:
        yield from chain.from_iterable(self._batches(salvage=True))
        yield from self._state.finish_output(follower)

    def _run(self, runner: Runner, eager: bool, is_live: bool) -> Generator[Any, None, None]:
        batches = self._batches(salvage=is_live)
        try:
            if eager:
                yield from runner.run_eagerly(batches)
            else:
                yield from chain.from_iterable(batches)
                yield from runner.run(self._state.pipeline.builder.queue.released)
        finally:
            self._state.stop_run()
            self._stop_reading()
        self._state.require_whole()

    def _stop_reading(self) -> None:
        self._state.stop_reading()
        self._source.close()
