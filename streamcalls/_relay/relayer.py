"""A relay with no I/O: a pipeline whose events pass through a writer."""

from contextlib import suppress
from time import monotonic
from typing import Any

from .._core.buffer import Budget
from .._core.errors import StreamError
from .._core.reader import EventInput, Reader
from .._core.record import WireName
from .._core.shapes import copy_of, fields
from .._reading.inputs import as_bytes
from .._reading.options import Options
from .._reading.pipeline import Pipeline
from .._tools.toolset import Tools, as_toolset
from .._wires.anthropic import AnthropicReader
from .._wires.chat import ChatReader
from .._wires.errors import server_error
from .._wires.responses import ResponsesReader
from .anthropic.writer import AnthropicWriter
from .chat.choice import ChoiceCleaner
from .chat.shortcut import RepeatedShapes
from .chat.writer import ChatWriter
from .encoding import Json, encoded, error_event, error_json, error_object
from .manner import BrokenOff, Manner
from .outgoing import Conclusion, Outgoing
from .responses.writer import ResponsesWriter
from .writer import Outlet, Writer, WriterInput, finish

KEEP_ALIVE_SECONDS = 1.0
_MOST_EARLY_EVENTS = 16
_BLANKS = b"\xef\xbb\xbf \t\r\n"  # This includes the bytes of a byte order mark, which may be cut anywhere.
_SERVER_SAID = "the server reported an error: "


class Relayer:
    """Give each chunk to `step`. At the end call `conclude`, refuse the calls that are not approved, and `finish`."""

    def __init__(self, tools: Tools | None, is_one_object: bool, options: Options, manner: Manner) -> None:
        """`is_one_object` says that the input is one decoded value, so even its failure is not told as a stream."""
        self._tools = None if tools is None else as_toolset(tools)
        self._options = options
        self._manner = manner
        self._reads_markup = options.get("syntax") is not None
        self.pipeline = Pipeline(self._tools, options, tap=self, keeps_blanks=True)
        self._other_choices: list[Pipeline] = []
        # The turn has already paid for the text in our events, so they have a budget of their own.
        self._outlet = Outlet(self.pipeline.event_name, Budget(self.pipeline.builder.budget.size))
        if manner.form == "whole":
            self._outlet.collected = []
        self._writer: Writer | None = None
        self._is_bare_text = False
        self._conclusions: list[Conclusion] = []
        self._early: list[tuple[str, Json]] = []  # These events came before the wire was known.
        self._first_byte = b"{" if is_one_object else b""  # This is the body's first that is no blank.
        self._is_quiet = False  # Nothing went on for the last chunk.
        self.owes_keep_alive = False  # A chunk has come since we last sent anything.
        # The caller asked for the next piece at this time. Its own delays before that are no silence of ours.
        self.asked_at = monotonic()
        self.is_stopped = False  # Nothing more will be sent.

    @property
    def is_withholding(self) -> bool:
        """Whether the server may be at work on something that the client cannot see."""
        if self._writer is None or self._outlet.collected is not None:
            return False
        if self._writer.may_withhold_a_call or (self._reads_markup and self._is_quiet):
            return True
        return bool(self.pipeline.builder.queue.begun) or any(one.builder.calls_begun for one in self._other_choices)

    def step(self, chunk: Any) -> bytes:
        """Read a chunk, and return what goes on for it, which may be nothing."""
        if not self._first_byte and self._writer is None and self.pipeline.is_of_a_body(chunk):
            self._first_byte = as_bytes(chunk).lstrip(_BLANKS)[:1]
        try:
            self.pipeline.feed(chunk)
            if self._is_bare_text and self._writer:
                self._writer.flush()
        except RecursionError:
            raise StreamError("an event is nested too deeply to relay") from None
        self._is_quiet = self.owes_keep_alive = not self._outlet.pieces
        return self.keep_alive_if_due() if self._is_quiet else self._outlet.take()

    def conclude(self) -> list[Outgoing]:
        """The input has ended. This returns the calls of every choice."""
        if not self.is_stopped:
            self.pipeline.close()  # A whole body is read only now, and may open other choices.
        pipelines = [] if self.is_stopped else [self.pipeline, *self._other_choices]
        for pipeline in pipelines[1:]:
            pipeline.close()
        has_namespaces = not isinstance(self._writer, ChatWriter)
        self._conclusions = [Conclusion(one.builder, has_namespaces, self._manner) for one in pipelines]
        return self.calls

    @property
    def calls(self) -> list[Outgoing]:
        return [call for conclusion in self._conclusions for call in conclusion.calls]

    def finish(self) -> bytes:
        """The calls and the closing events, or the whole response."""
        if self.is_stopped:
            return b""
        assert self._writer
        if self._manner.is_last_try:
            for conclusion in self._conclusions:
                conclusion.end_loop()
        ready = len(self._outlet.pieces)
        try:
            finish(self._writer, self._outlet, self._conclusions)
        except BaseException:
            del self._outlet.pieces[ready:]  # No call may go before an error.
            raise
        self.is_stopped = True
        return self._outlet.take()

    def stop(self) -> None:
        """The caller has stopped reading."""
        self.is_stopped = True
        self.pipeline.abandon()
        self._outlet.pieces.clear()

    # Keep-alives

    def seconds_to_keep_alive(self) -> float:
        return self.asked_at + KEEP_ALIVE_SECONDS - monotonic()

    def keep_alive_if_due(self) -> bytes:
        return b"" if monotonic() - self.asked_at < KEEP_ALIVE_SECONDS else self.keep_alive()

    def keep_alive(self) -> bytes:
        """Call this only for a chunk that has come, or while `approve` waits. A client must see a server stall."""
        self.owes_keep_alive = False
        if self.is_stopped or self._outlet.collected is not None:
            return self._outlet.take()
        if self._writer:
            self._writer.keep_alive()
        elif self._first_byte == b":":  # The server has sent only comments, so we cannot yet write its wire.
            self._outlet.pieces.append(b":\n\n")
        return self._outlet.take()

    # Failure

    def failure(self, error: Exception) -> bytes:
        """End the turn, and return the last piece: the wire's error event, or its error body."""
        if self.is_stopped:
            return b""
        writer, self.is_stopped = self._writer, True
        is_streaming = writer is not None and self._outlet.collected is None
        if writer and is_streaming and not (self._reads_markup or self._conclusions):
            writer.flush()
        self.pipeline.fail(error)
        told = self._told_of(error)
        wire = "openai-chat" if self._is_bare_text else self.pipeline.wire or self._options.get("wire")
        form = self._manner.form
        if form == "whole" or (form is None and not is_streaming and (writer or self._first_byte == b"{")):
            return encoded(error_json(wire, told))
        return self._outlet.take() if isinstance(error, BrokenOff) else self._error_events(wire, told)

    def _error_events(self, wire: WireName | None, told: Json) -> bytes:
        if self._writer:
            with suppress(RecursionError):  # The response itself may be what was nested too deeply.
                self._writer.send_failure(told)
        return self._outlet.take() + error_event(wire, told, self._outlet.sent)

    def _told_of(self, error: Exception) -> Json:
        """We send only the type of an exception that is not ours, since its text may hold a URL or a key."""
        if not isinstance(error, StreamError):
            # An SDK's stream raises the server's error event itself. After the conclusion, an error is `approve`'s.
            body = fields(None if self._conclusions else getattr(error, "body", None))
            reported = fields(body.get("error")) or body
            if not reported.get("message"):
                return error_object(f"the relay failed: {type(error).__name__}")
            error = server_error(reported)
        return error_object(str(error).removeprefix(_SERVER_SAID), error)

    # The pipeline calls these three, as its `Tap`.

    def input_for_wire(self, wire: WireName, reader: Reader) -> EventInput:
        may_be_whole = self._manner.form is None and self._first_byte in (b"", b"{")
        if isinstance(reader, ChatReader):
            cleaner, writer = self._write_chat(reader)
            full = WriterInput(writer, self._outlet, self._early, may_be_whole)
            return RepeatedShapes(full, writer, cleaner, self._outlet, self._reads_markup)
        if isinstance(reader, ResponsesReader):
            self._writer = ResponsesWriter(reader, self._outlet, self._reads_markup)
        elif isinstance(reader, AnthropicReader):
            self._writer = AnthropicWriter(reader, self._outlet, self._reads_markup)
        else:
            raise StreamError(f"a relay writes only openai-chat, openai-responses, anthropic, and the input is {wire}")
        reader.builder.add_listener(self._writer)
        return WriterInput(self._writer, self._outlet, self._early, may_be_whole)

    def pass_over(self, chunk: Any) -> None:
        if len(self._early) < _MOST_EARLY_EVENTS:
            self._early.append((self.pipeline.event_name(), copy_of(chunk)))

    def bare_text_began(self) -> None:
        """Raw text goes on as Chat Completions. That writer's reader gets no chunk, and the writer only listens."""
        self._is_bare_text = True
        if self._writer is None:
            builder = self.pipeline.builder
            self._write_chat(ChatReader(builder, builder, self._options.get("choice", 0)))

    def _write_chat(self, reader: ChatReader) -> tuple[ChoiceCleaner, ChatWriter]:
        cleaner = self._cleaner_for(reader)
        writer = self._writer = ChatWriter(cleaner, self._outlet, self._open_choice)
        return cleaner, writer

    def _open_choice(self, index: int) -> ChoiceCleaner:
        self.pipeline.never_fail_fast()  # The choices share one body, so to cut one would cut them all.
        pipeline = Pipeline(self._tools, {**self._options, "choice": index, "fail_fast": False}, keeps_blanks=True)
        self._other_choices.append(pipeline)
        reader = pipeline.open_wire("openai-chat")
        assert isinstance(reader, ChatReader)
        return self._cleaner_for(reader)

    def _cleaner_for(self, reader: ChatReader) -> ChoiceCleaner:
        cleaner = ChoiceCleaner(reader, self._reads_markup, numbers_entries=self._manner.form != "whole")
        reader.builder.add_listener(cleaner)
        return cleaner
