"""The parsers, to which you push chunks, and `parse`, for a response that was not streamed."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any, Generic, TypeVar, Unpack

from .._core.errors import StreamError
from .._core.events import Call, Event
from .._sources.source import Source, whole_response
from .._tools.toolset import Tools
from .._turns.turn import Turn
from .options import Options
from .pipeline import Pipeline

_Output = TypeVar("_Output")


class _Pushed(Generic[_Output]):
    """The public members that `Parser` and `LiveParser` share."""

    _pipeline: Pipeline

    def feed(self, chunk: Any) -> Sequence[_Output]:
        """Read one chunk, and return what it releases, which is usually nothing.

        Args:
            chunk: An SDK's object, a decoded event, or a piece of the body cut anywhere. With `syntax=` and no
                `wire=`, a `str` is the model's raw text.

        Raises:
            StreamError: The server reported an error, or the input is damaged. The parser is then closed.
            RuntimeError: The parser was closed already.
        """
        return self._pipeline.feed(chunk)

    def close(self) -> Sequence[_Output]:
        """Say that the input has ended, and return the calls that were still waiting. Closing again returns nothing.

        Raises:
            StreamError: The input was empty, or no known stream.
        """
        return self._pipeline.close()

    @property
    def turn(self) -> Turn:
        """A snapshot of everything read so far. Take it again to see more."""
        return self._pipeline.turn

    @property
    def is_over(self) -> bool:
        """Whether the turn has ended, so that further chunks would change nothing."""
        return self._pipeline.is_over


class Parser(_Pushed[Call]):
    """Turns the chunks that you push into calls, with no I/O. Each response needs a new parser.

    Args:
        tools: A `Toolset`, or the list that was sent to the provider. Without it, a call is only checked to be one
            whole JSON object.
        **options: Those of `wrap`.

    Example:
        >>> parser = Parser(syntax="hermes")
        >>> parser.feed('<tool_call>{"name": "tides", "argu')
        ()
        >>> [call.arguments for call in (*parser.feed('ments": {"port": "Oban"}}</tool_call>'), *parser.close())]
        [{'port': 'Oban'}]
    """

    def __init__(self, tools: Tools | None = None, **options: Unpack[Options]) -> None:
        self._pipeline = Pipeline(tools, options)


class LiveParser(_Pushed[Event]):
    """A `Parser` that also returns live events: text, reasoning, and each call's arguments as they arrive.

    Args:
        tools: As for `Parser`.
        raw: Give arguments as their JSON text, in `ArgumentDelta` events.
        **options: Those of `wrap`.

    Example:
        >>> parser = LiveParser(syntax="hermes")
        >>> [type(event).__name__ for event in parser.feed('<tool_call>{"name": "tides", "arguments": {"port": "Ob')]
        ['CallStarted', 'ArgumentText']
        >>> parser.preview(0)
        {'port': 'Ob'}
    """

    def __init__(self, tools: Tools | None = None, *, raw: bool = False, **options: Unpack[Options]) -> None:
        self._pipeline = Pipeline(tools, options)
        self._live = self._pipeline.go_live(raw)

    def preview(self, index: int) -> dict[str, Any]:
        """The arguments so far of the call at `index`, with its open string as far as it has come.

        This is for showing, and never for running. It is `{}` if no arguments have come. Previews share the lists
        and dicts that have closed, so copy one before you change it.
        """
        return self._live.preview(index)


def parse(response: Any, tools: Tools | None = None, **options: Unpack[Options]) -> Turn:
    """Read a response that was not streamed, and return its `Turn`.

    Args:
        response: An SDK's object, a dict, an HTTP response, a whole body, or with `syntax=` a model's raw text.
        tools: A `Toolset`, or the list that was sent to the provider.
        **options: Those of `wrap`.

    Raises:
        StreamError: The response is an error, or is of no known wire.
        TypeError: It is a stream, which `wrap` reads.

    Example:
        >>> call = {"type": "tool_use", "id": "t1", "name": "tides", "input": {"port": "Oban"}}
        >>> parse({"type": "message", "content": [call], "stop_reason": "tool_use"}).calls[0].arguments
        {'port': 'Oban'}
    """
    source = whole_response(response)
    pipeline = Pipeline(tools, options)
    try:
        if source is None:
            pipeline.feed(response)
        else:
            _read_source(source, pipeline)
        pipeline.close()
    except StreamError as error:
        pipeline.fail(error)
        error.calls = error.events = error.turn.calls  # The caller has been given none of them.
        raise
    return pipeline.turn


def _read_source(source: Source, pipeline: Pipeline) -> None:
    with closing(source):
        for chunk in source:
            pipeline.feed(chunk)
            if pipeline.is_over:
                return


def syntax_for(model: str) -> str:
    """The name of the raw-text syntax in which a model writes its calls, to pass as `syntax=`.

    Args:
        model: The model's id, in any letter case, and with or without a quantiser's prefix or suffix.

    Raises:
        ValueError: The model is unknown. The message lists the syntaxes.

    Example:
        >>> syntax_for("Qwen/Qwen2.5-7B-Instruct")
        'hermes'
    """
    from .._text.syntaxes import find_syntax  # Only those who read raw text pay for the import.

    return find_syntax(model)
