"""A relay with no I/O: a parser whose wire is a writer."""

from collections.abc import Callable
from time import monotonic
from typing import Any, Unpack

from .._core.builder import Builder
from .._core.errors import StreamError
from .._core.framing.events import EventReader
from .._core.limits import Limits
from .._core.record import WireName
from .._core.shapes import copy_of, fields
from .._reading.driver import Driver
from .._reading.pipeline import Options
from .._tools.catalog import Catalog
from .._tools.toolset import Tools, Toolset
from .._wires import Wire
from .._wires.errors import server_error
from .anthropic import AnthropicWriter
from .chat.choice import ChoiceCleaner
from .chat.writer import ChatWriter
from .encoding import encoded, error_event, error_json, error_object
from .listening import ListeningBuilder
from .outgoing import Conclusion, Outgoing
from .responses.writer import ResponsesWriter
from .writer import Writer

KEEP_ALIVE_SECONDS = 1.0
_WRITERS: dict[WireName, type[Writer]] = {
    "openai-chat": ChatWriter,
    "openai-responses": ResponsesWriter,
    "anthropic": AnthropicWriter,
}
_MOST_EARLY_EVENTS = 16
_BLANKS = b"\xef\xbb\xbf \t\r\n"  # With a byte order mark, which may be cut anywhere.
_SERVER_SAID = "the server reported an error: "


class _Listener(Driver):
    _is_live = True  # Raw text is read as it comes.
    _keeps_blanks = True

    def _new_builder(self, tools: Catalog | None, limits: Limits) -> Builder:
        return ListeningBuilder(tools, limits)


class _OtherChoice(_Listener):
    """The turn of a choice other than the caller's. The writer gives its reader the chunks."""

    def __init__(self, tools: Toolset | None, **options: Unpack[Options]) -> None:
        super().__init__(tools, **options)
        reader = self._recognise({"choices": []})
        assert reader
        self._wire = self.cleaner = ChoiceCleaner(self._builder, reader.say, self._choice)


class Relayer(_Listener):
    """Give each chunk to `step`. At the end, take `conclude`, refuse what is not approved, and `finish`."""

    def __init__(self, tools: Tools | None, is_one_object: bool, **options: Unpack[Options]) -> None:
        """`is_one_object` says that the input is one decoded value, so that even its failure is no stream."""
        super().__init__(tools, **options)
        self._options = options
        self._pieces: list[bytes] = []
        self._writer: Writer | None = None
        self._others: list[_OtherChoice] = []
        self._conclusions: list[Conclusion] = []
        self._early: list[tuple[str, dict[str, Any]]] = []  # For the writer, once there is one.
        self._first_byte = b"{" if is_one_object else b""  # Of a body, after its blanks.
        self._is_settled = False  # The writer is chosen, and nothing is left to do for it.
        self.asked_at = monotonic()  # When the caller asked for the next piece. Its own delays are no silence of ours.
        self._is_quiet = False  # Nothing went on for the last chunk.
        self.is_stopped = False  # Nothing more will be sent.

    @property
    def is_holding(self) -> bool:
        """Whether the server may be at work on something that the client cannot see."""
        writer = self._writer
        if writer is None or writer.kept is not None:
            return False
        if self._builder.calls_begun or writer.holds_more or (self._text and self._is_quiet):
            return True
        return bool(self._others) and any(other.builder.calls_begun for other in self._others)

    def step(self, chunk: Any) -> bytes:
        """What goes on for this chunk, which may be nothing."""
        try:
            if self._is_settled:
                self.feed(chunk)
            else:
                self._step_unsettled(chunk)
        except RecursionError:
            raise StreamError("an event is nested too deeply to relay") from None
        self._is_quiet = not self._pieces
        return self.keep_alive_if_due() if self._is_quiet else self._take_pieces()

    def seconds_to_keep_alive(self) -> float:
        return self.asked_at + KEEP_ALIVE_SECONDS - monotonic()

    def keep_alive_if_due(self) -> bytes:
        return b"" if monotonic() - self.asked_at < KEEP_ALIVE_SECONDS else self.keep_alive()

    def keep_alive(self) -> bytes:
        if self.is_stopped:
            return self._take_pieces()
        if self._writer is None:
            self._pieces += [b":\n\n"] if self._first_byte == b":" else []  # The server's comments are all there is.
        elif self._writer.kept is None:
            self._writer.keep_alive()
        return self._take_pieces()

    def conclude(self) -> list[Outgoing]:
        """The input has ended. Returns the calls of every choice."""
        parsers = [] if self.is_stopped else [self, *self._others]
        for parser in parsers:
            parser.close()
        self._conclusions = [Conclusion(parser.builder, not isinstance(self._writer, ChatWriter)) for parser in parsers]
        return [call for conclusion in self._conclusions for call in conclusion.calls]

    def finish(self) -> bytes:
        """The calls and the closing events, or the whole response."""
        if self.is_stopped:
            return b""
        assert self._writer
        held = len(self._pieces)
        try:
            self._writer.finish(self._conclusions)
        except BaseException:
            del self._pieces[held:]  # No call goes before an error.
            raise
        self.is_stopped = True
        return self._take_pieces()

    def stop(self) -> None:
        """The caller has stopped reading."""
        self.is_stopped = True
        self.abandon()
        self._pieces.clear()

    def failure(self, error: Exception) -> bytes:
        """End the turn, and return the last piece: the wire's error event, or its error body."""
        if self.is_stopped:
            return b""
        writer, self.is_stopped = self._writer, True
        is_streaming = writer is not None and writer.kept is None
        if writer and is_streaming and not (writer.is_searched or self._conclusions):
            writer.flush()
        self.fail(error)
        told = self._told_of(error)
        wire = "openai-chat" if isinstance(writer, ChatWriter) else self._wire_name
        if not is_streaming and (writer or self._first_byte == b"{"):
            return encoded(error_json(wire, told))
        return self._take_pieces() + error_event(wire, told, writer.sent if writer else 0)

    def _told_of(self, error: Exception) -> dict[str, Any]:
        """The text of another's exception was not written for the client, and may hold anything."""
        if not isinstance(error, StreamError):
            # An SDK's stream raises the server's error event itself. What `approve` met is not this server's.
            body = fields(None if self._conclusions else getattr(error, "body", None))
            reported = fields(body.get("error")) or body
            if not reported.get("message"):
                return error_object(f"the relay failed: {type(error).__name__}")
            error = server_error(reported)
        return error_object(str(error).removeprefix(_SERVER_SAID), error)

    def _take_pieces(self) -> bytes:
        piece = b"".join(self._pieces)
        self._pieces.clear()
        return piece

    def _step_unsettled(self, chunk: Any) -> None:
        if not self._first_byte and self._is_of_a_body(chunk):
            data = chunk.encode("utf-8", "surrogatepass") if isinstance(chunk, str) else bytes(chunk)
            self._first_byte = data.lstrip(_BLANKS)[:1]
        self.feed(chunk)
        if self._text and self._text_head:
            writer = self._writer or self._attach(ChatWriter, self._text.feed, may_be_whole=False)
            writer.flush()
        else:
            self._is_settled = self._writer is not None

    def _is_of_a_body(self, chunk: Any) -> bool:
        is_text = isinstance(chunk, str) and self._text is not None and self._wire_name is None
        return isinstance(chunk, (bytes, bytearray, memoryview, str)) and not (is_text or self._connection)

    def _recognise(self, chunk: Any) -> Wire | None:
        if (reader := super()._recognise(chunk)) is None:
            return None
        if self._wire_name not in _WRITERS:
            raise StreamError(f"a relay writes only {', '.join(_WRITERS)}, and the input is {self._wire_name}")
        self._wire = self._attach(_WRITERS[self._wire_name], reader.say, may_be_whole=self._first_byte in (b"", b"{"))
        return self._wire

    def _pass_over(self, chunk: Any) -> None:
        super()._pass_over(chunk)
        if len(self._early) < _MOST_EARLY_EVENTS:
            self._early.append((self._event_name(), copy_of(chunk)))

    def _attach(self, writer_type: type[Writer], say: Callable[[str], None], may_be_whole: bool) -> Writer:
        writer = self._writer = writer_type(self._builder, say, self._choice)
        writer.attach(self._pieces, may_be_whole)
        writer.event_name, writer.early = self._event_name, self._early
        if isinstance(writer, ChatWriter):
            writer.new_choice = self._new_choice
        return writer

    def _event_name(self) -> str:
        return self._framer.name.decode("latin-1") if isinstance(self._framer, EventReader) else ""

    def _new_choice(self, index: int) -> ChoiceCleaner:
        options = self._options.copy()
        options["choice"] = index
        self._others.append(_OtherChoice(self._toolset, **options))
        return self._others[-1].cleaner
