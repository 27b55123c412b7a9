"""Server-sent events, JSON Lines, and JSON documents that span lines. Real bodies mix them."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable
from typing import Any

from .._errors import StreamError
from .._json.scanner import Scanner
from .._strings import quoted
from .base import NOT_JSON, Framer, corrupt, decode

_is_field_or_comment = re.compile(rb"[\w-]*(:|$)|#|//").match
_has_lost_line_ends = re.compile(rb"\}(data:|event:|\{\")|^(:|event:).*data: ?\{").search
_skip_array_marks = re.compile(r"[\s\[\],]*").match
_PREAMBLE_SIZE = 2**16
_LONG_LINE = 2**16


class LineReader(Framer):
    def __init__(self, emit: Callable[[Any], None], limit: int) -> None:
        super().__init__(emit, limit)
        self.is_idle = True  # Between events, which have no `event` line.
        self.after_cr = False
        self.usual_head = b""  # The last `event` line that told nothing. Most events repeat it.
        self.name = b""  # Of the current event.
        self.scanner: Scanner | None = None  # Set within a document.
        self.held = bytearray()  # Lines that are no JSON by themselves: of one event, or of one document.
        self.preamble: bytearray | None = bytearray()  # What is no event, until the first one.

    def feed(self, piece: bytes) -> None:
        if self.is_idle:  # Off the network, most pieces are one whole event.
            line = piece.rstrip(b"\r\n")
            if len(line) < len(piece) <= self.limit and 10 not in line and 13 not in line:  # One line, and its end.
                payload = line.removeprefix(b"data:")
                if line == b"data: [DONE]" or self.skim(payload):
                    return
                is_first = self.preamble is not None and not self.preamble  # No wire is known yet, to skim it.
                if is_first and type(event := decode(payload)) is dict:
                    self._emit(event)
                    return
        if self.after_cr and piece:
            piece, self.after_cr = piece.removeprefix(b"\n"), False
        if not piece:
            return
        lines = piece.splitlines()
        rest = b"" if piece[-1] in b"\r\n" else lines.pop()
        may_be_too_large = len(self.partial) + len(piece) > self.limit
        if self.partial and lines:
            lines[0] = b"".join((self.partial, lines[0]))
            self.partial.clear()
        if may_be_too_large and max([len(self.partial) + len(rest), *map(len, lines)]) > self.limit:
            self._read_until_too_large(lines)
        self.after_cr = piece[-1] == 13
        for line in lines:
            if self.held or self.name:
                self._read_line(line)
            elif line and line != self.usual_head:
                data = line.removeprefix(b"data:") if len(line) < _LONG_LINE else _data_in_place(line)
                if not (line[0] in b"d{" and self.skim(data)):
                    self._read_line(line)
        if rest:
            self.partial += rest
        self.is_idle = not (self.partial or self.held or self.name or self.after_cr or self.usual_head)

    def close(self) -> None:
        if last := self.partial and bytes(self.partial):
            self.partial.clear()
            if (
                self.preamble is not None
                and _has_lost_line_ends(last)
                and decode(last.removeprefix(b"data:")) is NOT_JSON
            ):
                raise StreamError("the lines have lost their ends: pass the body's iter_bytes(), not its iter_lines()")
            self._read_line(last, is_cut=True)
        if self.held and (not last or self.preamble is not None or self.name == b"error"):
            self.scanner = None
            self._end_event()
        if self.preamble:
            raise self._no_stream()

    def _read_until_too_large(self, lines: list[bytes]) -> None:
        for line in lines:
            self.check_size(len(line))
            self.feed(line + b"\n")
        self.check_size(self.limit + 1)

    def _read_line(self, line: bytes, is_cut: bool = False) -> None:
        if self.scanner:
            self._read_document(self.scanner, line)
            return
        line = line.removeprefix(BOM_UTF8).lstrip()
        field, _, value = line.partition(b":")
        if field == b"data":
            self._read_data(value)
        elif field == b"event":
            if self.held:
                self._end_event()
            value = value.strip()
            if value in (b"error", b"ping"):
                self.name = value
            else:  # Other names repeat the payload's type.
                self.name, self.usual_head = b"", line
        elif field == b"error":
            self.name = field
            self._read_data(value)
        elif not line:
            self._end_event()
        elif line[0] in b"{[]," and not (self.preamble or b"").startswith(b"<"):
            if (event := decode(line)) is NOT_JSON:
                self._read_document(Scanner(), line)
            else:
                self._emit(event)
        elif self.preamble is not None:
            if field not in (b"", b"id", b"retry"):
                self.preamble += line[:_PREAMBLE_SIZE] + b"\n"
            if len(self.preamble) > _PREAMBLE_SIZE:
                raise self._no_stream()
        elif not (is_cut or _is_field_or_comment(line)):
            raise corrupt(line)

    def _read_data(self, data: bytes) -> None:
        """A whole value needs no blank line after it, which servers leave out."""
        if self.held:
            self._hold(data)
        elif (text := data.strip()) and text != b"[DONE]" and text[0] != ord(":"):
            if (event := decode(text)) is not NOT_JSON:
                self._emit(event)
            elif self.name != b"ping":
                self._hold(text)

    def _hold(self, line: bytes) -> None:
        self.check_size(len(self.held) + len(line))
        self.held += line + b"\n"

    def _end_event(self) -> None:
        if self.scanner:
            return
        if self.held:
            data = bytes(self.held).strip()
            self.held.clear()
            event = decode(data.removesuffix(b"[DONE]"))
            if event is NOT_JSON and self.name != b"error":
                raise corrupt(data)
            self._emit(data.decode(errors="replace") if event is NOT_JSON else event)
        self.name = b""

    def _read_document(self, scanner: Scanner, line: bytes) -> None:
        """Objects that span lines, alone or in an array: error bodies, whole responses, and Gemini without SSE."""
        text, at = line.decode("latin-1"), 0  # One character a byte, so that positions agree.
        while at < len(text):
            if not self.held:
                at = _skip_array_marks(text, at).end()  # type: ignore[union-attr]
                if at == len(text):
                    return
                if text[at] != "{":
                    raise corrupt(line)
            end = scanner.advance(text, at, len(text))
            self._hold(line[at : end if end > 0 else None])
            self.scanner = scanner if end < 0 else None
            if end < 0:
                return
            self._end_event()
            at = end

    def _emit(self, event: Any) -> None:
        self.preamble = None
        if self.name == b"error" and not (type(event) is dict and (event.get("error") or event.get("type") == "error")):
            event = {"error": event or "no details"}
        if type(event) is not list:
            self.emit(event)
            return
        for member in event:
            self.emit(member)

    def _no_stream(self) -> StreamError:
        page = bytes(self.preamble or b"").decode(errors="replace").strip()
        if "\0" in page:
            return StreamError("the input is not UTF-8: it is binary, or UTF-16")
        if not re.search(r"<(!doctype|\?xml|html|head|body|title|h1)", page, re.IGNORECASE):
            return StreamError(f"the input is no known stream, and raw model text needs a syntax: {quoted(page)}")
        title = re.search(r"<(?:title|h1)[^<>]*>([^<]*)", page, re.IGNORECASE)
        return StreamError(f"the input is an HTML page, not a stream: {quoted(title[1] if title else page)}")


def _data_in_place(line: bytes) -> memoryview:
    """Some servers send a long call whole, several times. Each copy of such a line counts."""
    return memoryview(line)[len(b"data:") if line.startswith(b"data:") else 0 :]
