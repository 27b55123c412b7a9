"""One response on its way from chunks to calls. Every way of reading holds one `Pipeline`.

    bytes   -> Framer -> Dispatcher -> the wire's Reader -> Builder -> outbox
    events  -----------> Dispatcher         '-> TextReader ---^
    text    ------------------------------------^

The first chunk of each type decides which of these inputs reads it. Later ones go straight there.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from .._core.builder import Builder
from .._core.errors import StreamError
from .._core.events import InvalidCall, ToolCall
from .._core.framing import Framer, framer_for
from .._core.progress import FAILED, Stop
from .._core.reader import Input, Reader
from .._core.record import WireName
from .._running.ledger import Ledger
from .._tools.toolset import Tools, catalog_of
from .._turns.turn import Turn
from .dispatch import Dispatcher, Tap
from .inputs import BODY_TYPES, AsBytes, ConnectionInput, TextStart, as_bytes
from .options import DEFAULT_LIMITS, Options, check_options

if TYPE_CHECKING:
    from .._early.listener import FailFast
    from .._live.listener import LiveEvents
    from .._text import TextReader


class Pipeline:
    def __init__(
        self, tools: Tools | None, options: Options, tap: Tap | None = None, keeps_blanks: bool = False
    ) -> None:
        """The relay gives a `tap`. It also asks that an answer with no markup keep the blanks at its ends."""
        if options:
            check_options(options)
        limits = options.get("limits") or DEFAULT_LIMITS
        self.builder = Builder(None if tools is None else catalog_of(tools), limits)
        self.ledger = Ledger()
        self.outbox: list[Any] = self.builder.queue.undelivered  # This has what the caller gets next.
        self.is_over = False  # The turn has ended. After `[DONE]`, that is before `close` is called.
        self._is_closed = False
        self._was_abandoned = False
        self._error: StreamError | None = None  # We have raised it, or a look at `turn` met it and the next read will.
        self._tap = tap
        self._text = _text_reader(self.builder, options, keeps_blanks)
        self._takes_bare_text = self._text is not None and options.get("wire") is None
        self._text_start: TextStart | None = None  # We make it when bare text comes.
        answer = self._text or self.builder
        self._dispatcher = Dispatcher(self.builder, answer, options.get("wire"), options.get("choice", 0), tap)
        self._connection = ConnectionInput(self._dispatcher, limits.event_size) if options.get("keep_open") else None
        self._framer: Framer | None = None
        self._input: Input = self._dispatcher
        self._chunk_type: type | None = None  # `_input` reads chunks of this type.
        self._fail_fast = _fail_fast(self.builder, self._dispatcher, options) if options.get("fail_fast") else None

    @property
    def turn(self) -> Turn:
        """A snapshot of the turn so far."""
        if self._dispatcher.reader:
            self._dispatcher.reader.catch_up()
        if self._text and not (self.is_over or self._error):
            try:
                self._text.catch_up()
            except StreamError as error:
                self._error, self._chunk_type = error, None
        return Turn(self.builder.record(self.wire), self.builder.tools, self.ledger)

    @property
    def wire(self) -> WireName | None:
        return self._dispatcher.wire

    @property
    def is_interrupted(self) -> bool:
        """Whether the turn ended before its input did."""
        return self._was_abandoned or self.builder.progress.phase is FAILED

    @property
    def has_failed_fast(self) -> bool:
        """Whether we ended the turn at a lost call. The server is then still writing, so nobody should wait for it."""
        return self.builder.progress.has_failed_fast

    def event_name(self) -> str:
        """The name of the server-sent event that is being read, if it has one."""
        return self._framer.event_name.decode("latin-1") if self._framer else ""

    def is_of_a_body(self, chunk: Any) -> bool:
        is_bare_text = self._takes_bare_text and isinstance(chunk, str)
        return isinstance(chunk, BODY_TYPES) and not (is_bare_text or self._connection)

    # Before reading

    def go_live(self, raw: bool) -> LiveEvents:
        """Hand over live events as well as calls."""
        from .._live.listener import LiveEvents  # Only those who watch pay for the import.

        live = LiveEvents(self.builder, raw)
        self.builder.add_listener(live)
        self.outbox = live.events
        return live

    def open_wire(self, wire: WireName) -> Reader:
        """For a caller that gives events to the reader itself."""
        return self._dispatcher.open(wire)

    def never_fail_fast(self) -> None:
        """The caller needs the rest of the input, whatever becomes of this turn's calls."""
        self._fail_fast = None

    # Reading

    def feed(self, chunk: Any) -> Sequence[Any]:
        """Read one chunk, and return what it releases."""
        try:
            if type(chunk) is self._chunk_type:
                self._input.read(chunk)
            else:
                self._read_new_type(chunk)
            if self._dispatcher.needs_a_look and self._ends_here():
                self._end_input()
        except StreamError as error:
            self._fail(error)
            raise
        return self._take_outbox() if self.outbox else ()

    def feed_all(self, chunks: Iterator[Any]) -> Iterator[Sequence[Any]]:
        """`feed` for each chunk, without the cost of calling it. Each batch is valid until the next is asked for.

        The caller must then call `close`, or `fail` if this raises.
        """
        outbox, dispatcher = self.outbox, self._dispatcher
        for chunk in chunks:
            if type(chunk) is self._chunk_type:
                self._input.read(chunk)
            elif not self.is_over:  # Another thread may have closed the stream.
                self._read_new_type(chunk)
            if outbox:
                yield outbox
                outbox.clear()
            if dispatcher.needs_a_look and self._ends_here():
                return

    def _ends_here(self) -> bool:
        """Say whether the chunk just read is the last. We judge a call only now, since its chunk may have closed it."""
        dispatcher = self._dispatcher
        dispatcher.needs_a_look = dispatcher.is_done
        if self._fail_fast and not dispatcher.is_done and (lost := self._fail_fast.lost_call()):
            self.builder.fail_fast(*lost)
            dispatcher.read_done()
        return dispatcher.is_done

    def _read_new_type(self, chunk: Any) -> None:
        if self._is_closed:
            raise RuntimeError("this parser is closed: each response needs a new one")
        if self._error:
            raise self._error
        if self.is_over:
            return
        if self._connection:
            self._input, self._chunk_type = self._connection, type(chunk)
            self._connection.read(chunk)
        elif self._text and self._takes_bare_text and isinstance(chunk, str):
            self._read_first_text(self._text, chunk)
        elif issubclass(type(chunk), BODY_TYPES):
            self._read_first_piece(chunk)
        else:
            self._read_first_event(chunk)

    def _read_first_text(self, text: TextReader, piece: str) -> None:
        self._text_start = self._text_start or TextStart()
        is_settled = self._text_start.is_settled_by(piece)
        if self._tap:
            self._tap.bare_text_began()
        self._input, self._chunk_type = text.input_for_bare_text(), type(piece) if is_settled else None
        self._input.read(piece)

    def _read_first_piece(self, piece: Any) -> None:
        if self._framer is None:
            if not piece:
                return
            self._framer = framer_for(as_bytes(piece[:1])[0], self._dispatcher, self.builder.limits.event_size)
        self._input, self._chunk_type = self._framer if type(piece) is bytes else AsBytes(self._framer), type(piece)
        self._input.read(piece)

    def _read_first_event(self, event: Any) -> None:
        dispatcher = self._dispatcher
        dispatcher.read(event)
        if dispatcher.direct:
            self._input, self._chunk_type = dispatcher.direct.input_for(event), type(event)
        elif dispatcher.unwrap:
            self._input, self._chunk_type = dispatcher, type(event)

    def _take_outbox(self) -> tuple[Any, ...]:
        taken = tuple(self.outbox)
        self.outbox.clear()
        return taken

    # Ending the turn

    def close(self) -> Sequence[Any]:
        """The input has ended. This returns what was still waiting."""
        if self._is_closed:
            return ()
        try:
            if self._error:
                raise self._error
            if self._framer and not self._dispatcher.is_done:
                self._framer.close()
            self._end_input()
        except StreamError as error:
            self._fail(error)
            raise
        self._is_closed = True
        return self._take_outbox()

    def fail(self, error: BaseException) -> None:
        """Reading has failed. A `StreamError` that the source raised is given the turn, as our own are."""
        if isinstance(error, StreamError) and not hasattr(error, "turn"):
            self._fail(error)
        else:
            self._end_turn(has_failed=True)

    def salvage(self, error: BaseException) -> Sequence[Any]:
        """What was read but not yet handed over when reading failed."""
        if error is not self._error:
            return self._take_outbox()
        undelivered = self._error.events
        self._error.events = self._error.calls = ()
        return undelivered

    def abandon(self) -> None:
        """The caller has stopped reading."""
        if not self.is_over:
            self._was_abandoned = True
            self._end_turn(has_failed=not self.builder.progress.in_order)
            self.outbox.clear()

    def _end_input(self) -> None:
        if self.is_over:
            return
        self._dispatcher.check_recognised()
        if self.wire is None and self._connection:
            raise StreamError("the connection ended before a response began")
        if self.wire is None and self._text_start is None:
            raise StreamError("the input is empty: it holds no event")
        self._end_turn(has_failed=False)
        # What follows `[DONE]` may be dropped in silence, but a connection's next response must not.
        self._is_closed = self._connection is not None

    def _end_turn(self, has_failed: bool) -> None:
        """End the turn where it stands."""
        if self.is_over:
            return
        self.is_over = True
        self._dispatcher.read_done()
        self._chunk_type = None
        try:
            self._close_readers(has_failed)
        except StreamError:  # What the readers were still withholding has gone past a limit.
            self.builder.close(has_failed=True)
            if not has_failed:
                raise
        else:
            self.builder.close(has_failed)
        finally:
            self._input, self._framer = self._dispatcher, None  # A framer may be keeping half of a large event.

    def _close_readers(self, has_failed: bool) -> None:
        if self._dispatcher.reader:
            self._dispatcher.reader.close()
        if self._text:
            has_bare_text_ended = self._text_start is not None and not self.has_failed_fast
            is_whole = not has_failed and (has_bare_text_ended or self.builder.progress.in_order)
            ended_cleanly = self._text.close(is_whole)
            if has_bare_text_ended and ended_cleanly:  # Bare text has no stop reason to say so.
                self.builder.stop(Stop.NORMAL)

    def _fail(self, error: StreamError) -> None:
        self._end_turn(has_failed=True)
        self._is_closed, self._error = True, error
        error.events = self._take_outbox()
        error.calls = tuple(event for event in error.events if isinstance(event, (ToolCall, InvalidCall)))
        error.turn = self.turn


def _fail_fast(builder: Builder, dispatcher: Dispatcher, options: Options) -> FailFast:
    from .._early.listener import FailFast  # Only those who ask for it pay for the import.

    listener = FailFast(builder, dispatcher, options.get("syntax"))
    builder.add_listener(listener)
    return listener


def _text_reader(builder: Builder, options: Options, keeps_blanks: bool) -> TextReader | None:
    syntax = options.get("syntax")
    if syntax is None:
        return None
    from .._text import TextReader  # Only those who read raw text pay for the import.

    return TextReader(builder, syntax, options.get("prompt") or "", keeps_blanks)
