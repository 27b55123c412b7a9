"""The core, with no I/O: joins framing, wire, text and assembler."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, Generic, TypedDict, TypeVar, Unpack

from ._core.builder import Builder
from ._errors import StreamError
from ._events import Call, Event, InvalidCall, ToolCall
from ._framing import Framer, framer_for
from ._limits import Limits
from ._running.ledger import Ledger
from ._shapes import fields
from ._strings import join_prose, quoted
from ._tools.toolset import Tools, as_toolset
from ._turn import Backing, Turn, Usage
from ._wires import WIRES, Wire, WireName
from ._wires.base import raise_if_error

if TYPE_CHECKING:
    from ._core.live import LiveBuilder
    from ._text import TextReader

_Output = TypeVar("_Output")
_BODY_TYPES = (bytes, str, bytearray, memoryview)
_DEFAULT_LIMITS = Limits()


class Options(TypedDict, total=False):
    wire: WireName | None
    choice: int
    limits: Limits | None
    syntax: str | None
    prompt: str | None


class BaseParser(Generic[_Output]):
    _wire: Wire | None = None
    _framer: Framer | None = None
    _text: TextReader | None = None
    _stranger: str | None = None  # The first event that no wire knew.
    _is_bare_text = False
    _interrupted = False  # It was closed before the end of its input.
    _error: StreamError | None = None

    def __init__(
        self,
        tools: Tools | None = None,
        *,
        wire: WireName | None = None,
        choice: int = 0,
        limits: Limits | None = None,
        syntax: str | None = None,
        prompt: str | None = None,
    ) -> None:
        if wire is not None and wire not in WIRES:
            raise ValueError(f"unknown wire {wire!r}: the wires are {', '.join(WIRES)}")
        if type(choice) is not int or choice < 0:
            raise ValueError(f"choice must be an index from 0, not {choice!r}")
        if limits is not None and not isinstance(limits, Limits):
            raise TypeError(f"limits must be a streamcalls.Limits, not {type(limits).__name__}")
        if prompt is not None and syntax is None:
            raise ValueError("prompt= is for raw text: pass syntax= with it")
        self._builder = self._new_builder(None if tools is None else as_toolset(tools), limits or _DEFAULT_LIMITS)
        self._out: list[_Output] = self._builder.out
        self._wire_name = wire
        self._choice = choice
        self._closed = False
        self._ledger = Ledger()
        self._form: type | None = None  # The type of the last chunk, and how to read the next one like it.
        self._take: Callable[[Any], None] = _ignore
        if syntax is not None:
            self._text = _text_reader()(self._builder, syntax, prompt or "")
            self._builder.say, self._builder.reads_text = self._text.feed, True

    _new_builder: Callable[..., Builder] = Builder

    def feed(self, chunk: Any) -> Sequence[_Output]:
        """Read an SDK object, a decoded event, or a piece of the body cut anywhere; return what it releases.

        With `syntax=`, a `str` is model text. If this raises `StreamError`, the parser is closed.
        """
        try:
            if type(chunk) is self._form:
                self._take(chunk)
            else:
                self._take_new_form(chunk)
        except StreamError as error:
            self._fail(error)
            raise
        return self._drain() if self._out else ()

    def _feed_all(self, chunks: Iterator[Any]) -> Iterator[Sequence[_Output]]:
        """`feed` for each chunk, without the cost of calling it. A batch is valid until the next is asked for."""
        out = self._out
        for chunk in chunks:
            try:
                if type(chunk) is self._form:
                    self._take(chunk)
                elif self._closed:  # From another thread.
                    return
                else:
                    self._take_new_form(chunk)
            except StreamError as error:
                self._fail(error)
                raise
            if out:
                yield out
                out.clear()
                if self._closed:
                    return

    def close(self) -> Sequence[_Output]:
        """Say that the input has ended, and return what was still held. Closing again returns nothing."""
        if self._closed:
            return ()
        try:
            if self._framer:
                self._framer.close()
            self._check_recognised()
            self._finish(failed=False)
        except StreamError as error:
            self._fail(error)
            raise
        return self._drain()

    @property
    def turn(self) -> Turn:
        """A snapshot of the turn so far."""
        if self._text and not self._closed:
            self._text.catch_up()
        turn, wire = self._builder, self._wire
        counted = turn.input_tokens is not None or turn.output_tokens is not None
        return Turn(
            tuple(turn.calls),
            join_prose(turn.text),
            join_prose(turn.reasoning),
            join_prose(turn.refusal),
            turn.finish,
            self._closed and turn.in_order,
            Usage(turn.input_tokens, turn.output_tokens) if counted else None,
            tuple(turn.provider_calls),
            frozenset(turn.retracted),
            self._wire_name if wire else None,
            Backing(not self._closed, turn.tools, wire.blocks if wire else [], turn.ids, turn.reads_text, self._ledger),
        )

    def _drain(self) -> tuple[_Output, ...]:
        released = tuple(self._out)
        self._out.clear()
        return released

    def _take_new_form(self, chunk: Any) -> None:
        if self._closed:
            raise RuntimeError("this parser is closed: each response needs a new one")
        if self._text and isinstance(chunk, str):
            self._is_bare_text = True
            self._take = self._text.feed if isinstance(self, LiveParser) else self._text.feed_lazily
        elif issubclass(type(chunk), _BODY_TYPES):
            if self._framer is None:
                if not chunk:
                    return
                self._framer = framer_for(_as_bytes(chunk[:1])[0], self._read_event, self._builder.limits.event_size)
            self._take = self._framer.feed if type(chunk) is bytes else self._feed_as_bytes
        elif wire := self._wire or self._recognise(chunk):
            self._take = wire.reader_for(chunk)
        else:
            return
        self._form = type(chunk)
        self._take(chunk)

    def _feed_as_bytes(self, piece: str | bytearray | memoryview) -> None:
        assert self._framer
        self._framer.feed(_as_bytes(piece))

    def _read_event(self, event: Any) -> None:
        if wire := self._wire or self._recognise(event):
            assert self._framer
            self._framer.emit, self._framer.skim = wire.read_object, wire.skim_json
            wire.read_object(event)

    def _recognise(self, chunk: Any) -> Wire | None:
        event = fields(chunk)
        for name, wire_type in WIRES.items():
            if self._wire_name in (None, name) and wire_type.recognises(event):
                self._wire_name, self._wire = name, wire_type(self._builder, self._choice)
                return self._wire
        raise_if_error(event)
        if self._stranger is None:
            self._stranger = (
                f"with the keys {quoted(', '.join(map(str, event)))}" if event else f"of type {type(chunk).__name__}"
            )
        return None

    def _check_recognised(self) -> None:
        wire = self._wire
        if wire:
            if wire.lacks_choice():
                raise StreamError(f"the response has no choice {self._choice}")
        elif self._stranger:
            expected = f"no {self._wire_name} stream" if self._wire_name else "no known stream"
            raise StreamError(f"the input is {expected}: it starts with an event {self._stranger}")
        elif not self._is_bare_text:
            raise StreamError("the input is empty: it holds no event")

    def _finish(self, failed: bool) -> None:
        """End the turn where it stands."""
        if self._closed:
            return
        self._closed, self._interrupted = True, self._interrupted or failed
        self._form, self._take, self._framer = None, _ignore, None
        turn = self._builder
        try:
            if self._wire:
                self._wire.close()
            turn.in_order = (turn.in_order or self._is_bare_text) and not failed
            if self._text:
                ended_cleanly = self._text.close(is_whole=turn.in_order)
                turn.in_order = turn.in_order and (ended_cleanly or not self._is_bare_text)
        except StreamError:  # What was still held began one call too many.
            turn.in_order = False
            if not failed:
                raise
        finally:
            turn.close()

    def _abandon(self) -> None:
        """The caller has stopped reading."""
        if not self._closed:
            self._interrupted = True
            self._finish(failed=not self._builder.in_order)
            self._out.clear()

    def _fail(self, error: StreamError) -> None:
        self._finish(failed=True)
        events: tuple[Any, ...] = self._drain()
        self._error = error
        error.turn, error.events = self.turn, events
        error.calls = tuple(event for event in events if isinstance(event, (ToolCall, InvalidCall)))


@cache
def _text_reader() -> type[TextReader]:
    """Imported for those who use it, and only once: even a repeated import costs as much as a new parser."""
    from ._text import TextReader

    return TextReader


def _ignore(chunk: Any) -> None:
    pass


def _as_bytes(piece: str | bytes | bytearray | memoryview) -> bytes:
    return piece.encode("utf-8", "surrogatepass") if isinstance(piece, str) else bytes(piece)


class Parser(BaseParser[Call]):
    """Turns the chunks that you push into calls.

    `tools` is a `Toolset` or the list that was sent to the provider; without it, calls are only checked to be whole
    JSON objects. `wire` is recognised from the first events unless given. `choice` picks one of several alternatives.
    `syntax` reads calls out of raw model text, and `prompt` (or its tail) says whether reasoning is already open.
    """


class LiveParser(BaseParser[Event]):
    """A `Parser` that also returns live events: text, reasoning and each call's arguments as they arrive."""

    _builder: LiveBuilder

    @staticmethod
    def _new_builder(*arguments: Any) -> Builder:
        from ._core.live import LiveBuilder

        return LiveBuilder(*arguments)

    def preview(self, index: int) -> dict[str, Any]:
        """A copy of a call's arguments so far, with the open string as far as it has come; `{}` if there are none."""
        return self._builder.preview(index)


def parse(response: Any, tools: Tools | None = None, **options: Unpack[Options]) -> Turn:
    """The `Turn` of a non-streamed response (an SDK object or a dict), or of a whole body or raw text."""
    if not isinstance(response, (*_BODY_TYPES, dict)) and not hasattr(response, "model_dump"):
        if hasattr(response, "__aiter__"):
            raise TypeError("parse() takes a whole response: give an async stream to awrap()")
        if hasattr(response, "__iter__") and not hasattr(response, "keys"):
            raise TypeError("parse() takes a whole response: give a stream to wrap()")
    elif isinstance(response, dict) and "stream" in response and "ResponseMetadata" in response:
        raise TypeError("parse() takes a whole response: give a stream to wrap()")
    parser = Parser(tools, **options)
    try:
        parser.feed(response)
        parser.close()
    except StreamError as error:
        error.calls = error.events = error.turn.calls  # None has been delivered.
        raise
    return parser.turn


def syntax_for(model: str) -> str:
    """The raw-text syntax of a model id, in any letter case and with a quantiser's prefix or suffix.

    An unknown model is a `ValueError` that lists the syntaxes.
    """
    from ._text.syntaxes import find_syntax

    return find_syntax(model)
