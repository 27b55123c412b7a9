"""What every parser does: choose how to read a chunk, join framing, wire, text and builder, and end the turn."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any, Generic, TypedDict, TypeVar

from .._core.builder import Builder
from .._core.errors import StreamError
from .._core.events import InvalidCall, ToolCall
from .._core.framing import Framer, decode_message, framer_for
from .._core.limits import Limits
from .._core.record import WireName
from .._core.shapes import fields
from .._core.states import NORMAL
from .._core.strings import quoted
from .._running.ledger import Ledger
from .._sources.source import Source
from .._tools.catalog import Catalog
from .._tools.toolset import Tools, as_toolset, catalog_of
from .._turns.turn import Turn
from .._wires import WIRES, Wire, wire_of
from .._wires.connection import CONNECTION_WIRES, OneResponse
from .._wires.envelopes import Opener, opener_for
from .._wires.errors import raise_if_error
from .._wires.unsupported import refuse_strangers
from .lookalike import TextHead

if TYPE_CHECKING:
    from .._text import Syntax, TextReader

_Output = TypeVar("_Output")
_BODY_TYPES = (bytes, str, bytearray, memoryview)
_DEFAULT_LIMITS = Limits()
_KEEP_OPEN_USE = f"keep_open= is for {' and '.join(CONNECTION_WIRES)}"


class Options(TypedDict, total=False):
    """The keyword options that every way of reading takes. `wrap` explains them."""

    wire: WireName | None
    choice: int
    limits: Limits | None
    syntax: str | Syntax | None
    prompt: str | None
    keep_open: bool


class BaseParser(Generic[_Output]):
    _is_live = False
    _keeps_blanks = False  # Around an answer in raw text that has no markup.

    def __init__(
        self,
        tools: Tools | None = None,
        *,
        wire: WireName | None = None,
        choice: int = 0,
        limits: Limits | None = None,
        syntax: str | Syntax | None = None,
        prompt: str | None = None,
        keep_open: bool = False,
    ) -> None:
        if wire is not None and wire not in WIRES:
            raise ValueError(f"unknown wire {wire!r}: the wires are {', '.join(WIRES)}")
        if type(choice) is not int or choice < 0:
            raise ValueError(f"choice must be an index from 0, not {choice!r}")
        if limits is not None and not isinstance(limits, Limits):
            raise TypeError(f"limits must be a streamcalls.Limits, not {type(limits).__name__}")
        if prompt is not None and syntax is None:
            raise ValueError("prompt= is for raw text: pass syntax= with it")
        if keep_open and wire not in (None, *CONNECTION_WIRES):
            raise ValueError(f"{_KEEP_OPEN_USE}, not {wire}")
        self._toolset = None if tools is None else as_toolset(tools)
        catalog = None if self._toolset is None else catalog_of(self._toolset)
        self._builder = self._new_builder(catalog, limits or _DEFAULT_LIMITS)
        self._out: list[_Output] = self._builder.out
        self._wire_name = wire
        self._choice = choice
        self._ledger = Ledger()
        self._wire: Wire | None = None
        self._framer: Framer | None = None
        self._text: TextReader | None = None
        self._text_head: TextHead | None = None  # Set once bare text has come.
        self._connection = OneResponse() if keep_open else None
        self._open: Opener | None = None  # Set once the events are seen to come in an envelope.
        self._stranger: str | None = None  # The first event that no wire knew.
        self.is_over = False  # The turn has ended. After `[DONE]`, that is before the parser is closed.
        self._is_closed = False
        # The one that was raised, or that a look at `turn` met and the next feed raises.
        self._error: StreamError | None = None
        self._form: type | None = None  # The type of the last chunk, and how to read the next one like it.
        self._take: Callable[[Any], None] = _ignore
        if syntax is not None:
            from .._text.reader import TextReader  # Only those who read raw text pay for the import.

            self._text = TextReader(self._builder, syntax, prompt or "", self._keeps_blanks)

    def feed(self, chunk: Any) -> Sequence[_Output]:
        """Read an SDK object, a decoded event, or a piece of the body cut anywhere; return what it releases.

        With `syntax=` and no `wire=`, a `str` is model text. If this raises `StreamError`, the parser is closed.
        """
        try:
            take = self._take if type(chunk) is self._form else self._take_new_form
            take(chunk)
        except StreamError as error:
            self._fail(error)
            raise
        return self._drain() if self._out else ()

    def close(self) -> Sequence[_Output]:
        """Say that the input has ended, and return what was still held. Closing again returns nothing."""
        if self._is_closed:
            return ()
        try:
            if self._error:
                raise self._error
            if self._framer:
                self._framer.close()
            self._end_input()
        except StreamError as error:
            self._fail(error)
            raise
        self._is_closed = True
        return self._drain()

    @property
    def turn(self) -> Turn:
        """A snapshot of the turn so far."""
        if self._wire:
            self._wire.catch_up()
        if self._text and not (self.is_over or self._error):
            try:
                self._text.catch_up()
            except StreamError as error:
                self._error, self._form = error, None
        return Turn(self._builder.record(self._wire_name if self._wire else None), self._builder.tools, self._ledger)

    def _new_builder(self, tools: Catalog | None, limits: Limits) -> Builder:
        return Builder(tools, limits)

    def _feed_source(self, source: Source) -> None:
        with closing(source):
            try:
                for chunk in source:
                    self.feed(chunk)
                    if self.is_over:
                        break
            except StreamError as error:
                if error is not self._error:  # It is the source's.
                    self._fail(error)
                raise

    def _drain(self) -> tuple[_Output, ...]:
        released = tuple(self._out)
        self._out.clear()
        return released

    # Choosing how to read a chunk

    def _take_new_form(self, chunk: Any) -> None:
        if self._is_closed:
            raise RuntimeError("this parser is closed: each response needs a new one")
        if self._error:
            raise self._error
        if self.is_over:
            return
        if self._connection:
            self._form, self._take = type(chunk), self._read_from_connection
        elif self._text and isinstance(chunk, str) and self._wire_name is None:
            self._text_head = self._text_head or TextHead()
            self._take = self._text.feed if self._is_live else self._text.feed_lazily
            if self._text_head.is_settled_by(chunk):
                self._form = type(chunk)
        elif issubclass(type(chunk), _BODY_TYPES):
            if not (self._framer or chunk):
                return
            self._framer = self._framer or self._new_framer(_as_bytes(chunk[:1])[0])
            self._form, self._take = type(chunk), self._framer.feed if type(chunk) is bytes else self._feed_as_bytes
        elif not self._open and (wire := self._wire or self._recognise(chunk)):
            self._form, self._take = type(chunk), wire.reader_for(chunk)
        elif self._open or self._finds_envelope(chunk):
            self._form, self._take = type(chunk), self._read_enveloped
        else:
            self._pass_over(chunk)
            return
        self._take(chunk)

    def _new_framer(self, first_byte: int) -> Framer:
        framer = framer_for(first_byte, self._read_event, self._builder.limits.event_size)
        framer.on_done, framer.note = self._end_input, self._builder.note
        return framer

    def _feed_as_bytes(self, piece: str | bytearray | memoryview) -> None:
        assert self._framer
        self._framer.feed(_as_bytes(piece))

    def _read_event(self, event: Any) -> None:
        assert self._framer
        if not self._open and (wire := self._wire or self._recognise(event)):
            self._framer.emit, self._framer.skim = wire.read_object, wire.skim_json
            wire.read_object(event)
        elif self._open or self._finds_envelope(event):
            self._framer.emit = self._read_enveloped
            self._read_enveloped(event)
        else:
            self._pass_over(event)

    def _finds_envelope(self, chunk: Any) -> bool:
        self._open = opener_for(fields(chunk))
        return self._open is not None

    def _read_enveloped(self, chunk: Any) -> None:
        assert self._open
        event, limit = self._open(chunk), self._builder.limits.event_size
        if self.is_over:  # The same piece of a body had the `[DONE]`.
            return
        if type(event) is bytes:
            if self._wire and len(event) <= limit and self._wire.skim_json(event):
                return
            if event.startswith(b"[DONE]"):
                self._end_input()
                return
            event = decode_message(event, limit, self._builder.note)
        self._read_decoded(event)

    def _read_from_connection(self, chunk: Any) -> None:
        connection = self._connection
        assert connection
        if isinstance(chunk, _BODY_TYPES):
            chunk = decode_message(_as_bytes(chunk), self._builder.limits.event_size, self._builder.note)
        is_admitted = connection.admits(event := fields(chunk))
        if not self._wire and (name := wire_of(event)) not in CONNECTION_WIRES:
            if name:
                raise StreamError(f"{_KEEP_OPEN_USE}, and the input is {name}")
            refuse_strangers(chunk)
        if is_admitted:
            self._read_decoded(chunk)
        if connection.has_ended:
            self._end_input()
            self._is_closed = True  # Unlike what follows `[DONE]`, the next response must not be lost unnoticed.

    def _read_decoded(self, chunk: Any) -> None:
        if wire := self._wire or self._recognise(chunk):
            wire.read_object(chunk)
        else:
            self._pass_over(chunk)

    def _recognise(self, chunk: Any) -> Wire | None:
        if name := wire_of(fields(chunk), self._wire_name):
            say = self._text.feed_content if self._text else self._builder.say
            self._wire_name, self._wire = name, WIRES[name](self._builder, say, self._choice)
        return self._wire

    def _pass_over(self, chunk: Any) -> None:
        """No wire knows this event. A later one may still tell."""
        refuse_strangers(chunk)
        raise_if_error(event := fields(chunk))
        if self._stranger is None:
            keys = quoted(", ".join(map(str, event)))
            self._stranger = f"with the keys {keys}" if event else f"of type {type(chunk).__name__}"

    # Ending the turn

    def _end_input(self) -> None:
        if not self.is_over:
            self._check_recognised()
            self._end_turn(failed=False)

    def _check_recognised(self) -> None:
        if self._wire:
            if self._wire.lacks_choice():
                raise StreamError(f"the response has no choice {self._choice}")
        elif self._stranger:
            expected = f"no {self._wire_name} stream" if self._wire_name else "no known stream"
            raise StreamError(f"the input is {expected}: it starts with an event {self._stranger}")
        elif self._connection:
            raise StreamError("the connection ended before a response began")
        elif self._text_head is None:
            raise StreamError("the input is empty: it holds no event")

    def _end_turn(self, failed: bool) -> None:
        """End the turn where it stands."""
        if self.is_over:
            return
        self.is_over, self._form, self._take, self._framer = True, None, _ignore, None
        try:
            self._close_readers(failed)
        except StreamError:  # What was still held went past a limit.
            self._builder.close(failed=True)
            if not failed:
                raise
        else:
            self._builder.close(failed)

    def _close_readers(self, failed: bool) -> None:
        builder, is_bare_text = self._builder, self._text_head is not None
        if self._wire:
            self._wire.close()
        if self._text:
            ended_cleanly = self._text.close(is_whole=(is_bare_text or builder.in_order) and not failed)
            if is_bare_text and ended_cleanly:
                builder.stop(NORMAL)

    def _fail(self, error: StreamError) -> None:
        self._end_turn(failed=True)
        self._is_closed, self._error = True, error
        events: tuple[Any, ...] = self._drain()
        error.turn, error.events = self.turn, events
        error.calls = tuple(event for event in events if isinstance(event, (ToolCall, InvalidCall)))


def _ignore(chunk: Any) -> None:
    pass


def _as_bytes(piece: str | bytes | bytearray | memoryview) -> bytes:
    return piece.encode("utf-8", "surrogatepass") if isinstance(piece, str) else bytes(piece)
