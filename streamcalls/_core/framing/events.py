"""Lines into events: server-sent events, JSON Lines, and JSON documents that span lines. Real bodies mix them.

A line of data that is a whole JSON value is an event at once, since some servers leave out the blank line after it.
Other data is held until its event ends, and is then JSON, an error in words, noise, or corrupt.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Callable
from enum import Enum, auto
from typing import Any

from ..errors import StreamError
from ..json.scanner import Scanner
from ..quirks import Quirk
from .base import NOT_JSON, Framer, check_size, corrupt, decode
from .noise import is_heartbeat, is_noise, is_unknown_field, may_carry_content
from .preamble import Preamble

_has_lost_line_ends = re.compile(rb"\}(data:|event:|\{\")|^(:|event:).*data: ?\{").search
_find_past_array_marks = re.compile(r"[^\s\[\],]").search


class State(Enum):
    READY = auto()  # Nothing is held.
    IN_DATA = auto()  # An event's data lines are held, as they are no JSON by themselves.
    IN_DOCUMENT = auto()  # The lines of an object that has not closed are held.
    DONE = auto()  # The body has said `[DONE]`.


# On Python 3.11 an enum's attribute costs ten times what a global does.
_READY, _IN_DATA, _IN_DOCUMENT, _DONE = State


class EventReader(Framer):
    """Has every rule for what a line means. `LineReader` finds the lines."""

    def __init__(self, emit: Callable[[Any], None], limit: int) -> None:
        super().__init__(emit, limit)
        self.state = _READY
        self.name = b""  # Of the current event.
        self.data_read: bytes | memoryview = b""  # Of the current event, which a later line may yet name an error.
        # The last `event` line with a name of a wire's own. Most events repeat it.
        self.usual_head = self.usual_name = b""
        self.is_routine = False  # Whether a line of JSON would need nothing but `skim`.
        self.scanner: Scanner  # Of the current document.
        self.held = bytearray()
        self.preamble: Preamble | None = Preamble()  # Until the first event.

    def read_line(self, line: bytes, is_cut: bool = False) -> None:
        if self.state is _IN_DOCUMENT:
            self._read_document(line)
        elif self.state is not _DONE:
            self._read_field(line.removeprefix(BOM_UTF8).lstrip(), is_cut)
        self.is_routine = self.state is _READY and not self.preamble and self.name in (b"", self.usual_name)

    def read_end(self, rest: bytes) -> None:
        """The body has ended, and `rest` is a last line with no line end. What it leaves unfinished is dropped."""
        if self.preamble and _has_lost_line_ends(rest) and decode(rest.removeprefix(b"data:")) is NOT_JSON:
            raise StreamError(
                "the lines have lost their ends: pass the HTTP response or its iter_bytes(), not its iter_lines(). "
                "For a WebSocket's messages, pass keep_open=True"
            )
        if rest:
            self.read_line(rest, is_cut=True)
        if not rest or self.preamble or self.name == b"error":
            self._end_event()
        if self.preamble:
            self.preamble.refuse()

    def _read_field(self, line: bytes, is_cut: bool) -> None:
        field, _, value = line.partition(b":")
        if not line:
            self._end_event()
        elif field == b"data":
            self._read_data(value)
        elif field == b"event":
            self._read_name(value.strip(), line)
        elif field == b"error" and value:  # llama.cpp's own field.
            self.note(Quirk.ERROR_FIELD)
            self.name = field
            self._read_data(value)
        elif line[0] in b"{[]," and not (self.preamble and self.preamble.is_markup()):
            self._read_json_line(line)
        elif self.preamble:
            if field not in (b"", b"id", b"retry"):
                self.preamble.add(line)
        elif not (is_cut or is_unknown_field(line)):
            raise corrupt(line)

    def _read_name(self, name: bytes, line: bytes) -> None:
        """A name may come before or after its data. A second one begins the next event, if data is held."""
        if self.name and self.state is _IN_DATA:
            self._end_event()
        self.name = name
        if may_carry_content(name):
            self.usual_head, self.usual_name = line, name

    def _read_data(self, data: bytes) -> None:
        text = data.strip()
        if self.data_read and text:
            self.note(Quirk.BLANK_LINE_MISSING)
        if text.startswith(b"[DONE]"):
            self._finish()
        elif self.state is _IN_DATA:
            self._hold(data)
        elif self._read_value(text):
            self.data_read = text
        elif text and (self.name == b"error" or not is_noise(self.name, text)):
            self.state = _IN_DATA
            self._hold(text)
        elif text and may_carry_content(self.name):  # Under a name of its own, any text is in order.
            self.note(Quirk.DATA_NOT_JSON)

    def _read_json_line(self, line: bytes) -> None:
        if self.state is _IN_DATA:
            self._end_event()
        if not self._read_value(line):
            self._read_document(line)

    def _read_value(self, text: bytes) -> bool:
        """Read an event if `text` is all of one, and say whether it was."""
        if self.name in (b"", self.usual_name) and self.skim(text):
            self.preamble = None
        elif text and (event := decode(text, self.note)) is not NOT_JSON:
            self._emit(event)
        else:
            return False
        return True

    def _read_document(self, line: bytes) -> None:
        """Objects that span lines, alone or in an array: error bodies, whole responses, and Gemini without SSE."""
        text, at = line.decode("latin-1"), 0  # One character a byte, so that positions agree.
        while at < len(text):
            if self.state is _READY:
                if not (opening := _find_past_array_marks(text, at)):
                    return
                if opening[0] != "{":
                    raise corrupt(line)
                self.state, self.scanner, at = _IN_DOCUMENT, Scanner(), opening.start()
            end = self.scanner.advance(text, at, len(text))
            if end < 0:
                self._hold(line[at:])
                return
            self._hold(line[at:end])
            self._end_event()
            at = end

    def _hold(self, line: bytes) -> None:
        check_size(len(self.held) + len(line), self.limit)
        self.held += line + b"\n"

    def _end_event(self) -> None:
        if self.held:
            data = bytes(self.held).strip()
            self.held.clear()
            self.state = _READY
            self._read_held(data)
        elif self.name == b"error" and self.data_read:
            self._emit(decode(bytes(self.data_read)))
        self.name = self.data_read = b""

    def _read_held(self, data: bytes) -> None:
        if (event := decode(data, self.note)) is not NOT_JSON:
            self._emit(event)
        elif self.name == b"error":
            self._emit(data.decode(errors="replace"))
        elif not is_noise(self.name, data):
            raise corrupt(data)

    def _emit(self, event: Any) -> None:
        self.preamble = None
        if self.name == b"error":
            is_marked = type(event) is dict and (event.get("error") or event.get("type") == "error")
            self.emit(event if is_marked else {"error": event or "no details"})
        elif type(event) is list:
            for member in event:
                self.emit(member)
        elif not (self.name and is_heartbeat(self.name, event)):
            self.emit(event)

    def _finish(self) -> None:
        self._end_event()
        if self.preamble:
            self.preamble.refuse()
        self.state, self.is_done = _DONE, True
        self.on_done()
