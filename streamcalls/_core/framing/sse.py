"""What each line of a text body means. A body is server-sent events, JSON Lines or JSON documents, or a mix of them.

    event: content_block_delta              {"message": {"content": "Hi"}, "done": false}
    data: {"type": "content_block_delta"}   {"message": {"content": "!"}, "done": true}

    : a comment                             [{
    data: [DONE]                              "candidates": []
                                            }]

A line of data that is a whole JSON value is an event at once, since some servers leave out the blank line after it. We
keep other data until its event ends. It is then JSON, an error in words, noise, or corrupt.
"""

import re
from codecs import BOM_UTF8
from enum import Enum, auto
from typing import Any

from ..errors import StreamError
from ..json.scanner import Scanner
from ..quirks import Quirk
from .decoding import NOT_JSON, EventSink, check_size, corrupt, decode
from .noise import Preamble, is_heartbeat, is_noise, is_unknown_field, may_carry_content

_has_lost_line_ends = re.compile(rb"\}(data:|event:|\{\")|^(:|event:).*data: ?\{").search
_find_past_array_marks = re.compile(r"[^\s\[\],]").search


class State(Enum):
    READY = auto()
    IN_DATA = auto()  # We are keeping an event's data lines, which are no JSON by themselves.
    IN_DOCUMENT = auto()  # We are keeping the lines of an object that has not closed.


READY, IN_DATA, IN_DOCUMENT = State


class LineReader:
    def __init__(self, sink: EventSink, limit: int) -> None:
        self._sink = sink
        self._limit = limit
        self.name = b""  # This is the current event's.
        self.is_done = False  # The body has said `[DONE]`.
        self._state = READY
        self._data_read = b""  # We have passed this data on, and a later line may yet name its event an error.
        self._kept = bytearray()
        self._scanner: Scanner  # This finds the end of the current document.
        self._preamble: Preamble | None = Preamble()  # We drop it at the first event.

    def is_between_events(self) -> bool:
        return self._state is READY and not (self.name or self._data_read or self._preamble or self.is_done)

    def read_line(self, line: bytes, is_cut: bool = False) -> None:
        if self.is_done:
            return
        if self._state is IN_DOCUMENT:
            self._read_document(line)
        elif line := line.removeprefix(BOM_UTF8).lstrip():
            self._read_field(line, is_cut)
        else:
            self._end_event()

    def read_end(self, rest: bytes) -> None:
        """The body has ended, and `rest` is a last line with no line end. We drop what it leaves unfinished."""
        if self._preamble and _has_lost_line_ends(rest) and decode(rest.removeprefix(b"data:")) is NOT_JSON:
            raise StreamError(
                "the lines have lost their ends: pass the HTTP response or its iter_bytes(), not its iter_lines(). "
                "For a WebSocket's messages, pass keep_open=True"
            )
        if rest:
            self.read_line(rest, is_cut=True)
        if not rest or self._preamble or self.name == b"error":
            self._end_event()
        if self._preamble:
            self._preamble.refuse()

    def _read_field(self, line: bytes, is_cut: bool) -> None:
        field, _, value = line.partition(b":")
        if field == b"data":
            self._read_data(value)
        elif field == b"event":
            self._read_name(value.strip())
        elif field == b"error" and value:  # llama.cpp has this field of its own.
            self._sink.note(Quirk.ERROR_FIELD)
            self.name = field
            self._read_data(value)
        elif line[0] in b"{[]," and not (self._preamble and self._preamble.is_markup()):
            self._read_json_line(line)
        elif self._preamble:
            if field not in (b"", b"id", b"retry"):
                self._preamble.add(line)
        elif not (is_cut or is_unknown_field(line)):
            raise corrupt(line)

    def _read_name(self, name: bytes) -> None:
        """A name may come before or after its data. If we are keeping data, a second name begins the next event."""
        if self.name and self._state is IN_DATA:
            self._end_event()
        self.name = name

    def _read_data(self, data: bytes) -> None:
        text = data.strip()
        if self._data_read and text:
            self._sink.note(Quirk.BLANK_LINE_MISSING)
        if text.startswith(b"[DONE]"):
            self._finish()
        elif self._state is IN_DATA:
            self._keep(data)
        elif not text:
            return
        elif self._read_value(text):
            self._data_read = text
        elif self.name == b"error" or not is_noise(self.name, text):
            self._state = IN_DATA
            self._keep(text)
        elif may_carry_content(self.name):  # Under a name of the server's own, any text is in order.
            self._sink.note(Quirk.DATA_NOT_JSON)

    def _read_json_line(self, line: bytes) -> None:
        if self._state is IN_DATA:
            self._end_event()
        if not self._read_value(line):
            self._read_document(line)

    def _read_value(self, text: bytes) -> bool:
        """Read an event if `text` is all of one, and say whether it was."""
        direct = self._sink.direct
        if direct and (not self.name or may_carry_content(self.name)) and direct.read_json(text):
            self._preamble = None
            return True
        event = decode(text, self._sink.note)
        if event is not NOT_JSON:
            self._pass_on(event)
        return event is not NOT_JSON

    def _read_document(self, line: bytes) -> None:
        """Collect an object that spans lines, as in an error body, or in the array of Gemini without `alt=sse`."""
        text, at = line.decode("latin-1"), 0  # This gives one character for each byte, so that positions agree.
        while at < len(text):
            if self._state is READY:
                opening = _find_past_array_marks(text, at)
                if not opening:
                    return
                if opening[0] != "{":
                    raise corrupt(line)
                self._state, self._scanner, at = IN_DOCUMENT, Scanner(), opening.start()
            end = self._scanner.advance(text, at, len(text))
            if end < 0:
                self._keep(line[at:])
                return
            self._keep(line[at:end])
            self._end_event()
            at = end

    def _keep(self, line: bytes) -> None:
        check_size(len(self._kept) + len(line), self._limit)
        self._kept += line + b"\n"

    def _end_event(self) -> None:
        if self._kept:
            data = bytes(self._kept).strip()
            self._kept.clear()
            self._state = READY
            self._read_kept(data)
        elif self.name == b"error" and self._data_read:
            self._pass_on(decode(self._data_read))
        self.name = self._data_read = b""

    def _read_kept(self, data: bytes) -> None:
        event = decode(data, self._sink.note)
        if event is not NOT_JSON:
            self._pass_on(event)
        elif self.name == b"error":
            self._pass_on(data.decode(errors="replace"))
        elif not is_noise(self.name, data):
            raise corrupt(data)

    def _pass_on(self, event: Any) -> None:
        self._preamble = None
        if self.name == b"error":
            says_error = type(event) is dict and (event.get("error") or event.get("type") == "error")
            self._sink.read(event if says_error else {"error": event or "no details"})
        elif type(event) is list:
            for member in event:
                self._sink.read(member)
        elif not (self.name and is_heartbeat(self.name, event)):
            self._sink.read(event)

    def _finish(self) -> None:
        self._end_event()
        if self._preamble:
            self._preamble.refuse()
        self.is_done = True
        self._sink.read_done()
