"""Pieces of a text body into lines. This is the hottest path, so routine lines go straight to `skim`.

The shortcuts here hold no rule: each does what `EventReader.read_line` would. Tests compare the results without
them.
"""

from collections.abc import Callable
from typing import Any

from .base import check_size
from .events import EventReader

_SSE_FORM = b"data:", b"\n\n"
_FORMS = {b"\r\n": (b"data:", b"\r\n\r\n"), b"}\n": (b"", b"\n")}  # The others, by their last two bytes.
_LONG_LINE = 2**16
_CR, _LF, _BRACE = b"\r\n{"


class LineReader(EventReader):
    def __init__(self, emit: Callable[[Any], None], limit: int) -> None:
        super().__init__(emit, limit)
        self.is_idle = False  # Between routine events that have no `event` line.
        self.event_start, self.event_end = _SSE_FORM  # What the last piece had around its event.
        self.after_cr = False  # The last piece ended in what may be half of a CRLF.

    def feed(self, piece: bytes) -> None:
        if self.is_idle:  # From a server that is slower than its reader, most pieces are one whole event.
            line = piece.removesuffix(self.event_end)
            is_one_line = line is not piece and _LF not in line and _CR not in line and len(line) <= self.limit
            skim = self.skim
            if is_one_line and skim(line.removeprefix(self.event_start)):
                return
            if line == b"data: [DONE]":  # Not worth a second try by `skim`.
                self.read_line(line)
                return
        if self.after_cr and piece:
            piece, self.after_cr = piece.removeprefix(b"\n"), False
        if not piece or self.is_done:
            return
        may_be_too_large = len(self.partial) + len(piece) > self.limit
        lines = piece.splitlines()
        rest = b"" if piece[-1] in b"\r\n" else lines.pop()
        self.after_cr = piece[-1] == _CR
        if self.partial and lines:
            lines[0] = b"".join((self.partial, lines[0]))
            self.partial.clear()
        if may_be_too_large:
            self._read_within_limit(lines, len(self.partial) + len(rest))
        else:
            self._read_lines(lines)
        if rest:
            self.partial += rest
        self.is_idle = self.is_routine and not (self.usual_head or self.partial or self.data_read or self.after_cr)
        if self.is_idle:
            self.event_start, self.event_end = _FORMS.get(piece[-2:], _SSE_FORM)

    def close(self) -> None:
        if not self.is_done:
            rest = bytes(self.partial)
            self.partial.clear()
            self.read_end(rest)

    def _read_lines(self, lines: list[bytes]) -> None:
        for line in lines:
            if not self.is_routine:
                self.read_line(line)
            elif not line:
                self.name = self.data_read = b""
            elif line == self.usual_head:
                self.name = self.usual_name
            else:
                data = line.removeprefix(b"data:") if len(line) < _LONG_LINE else _data_in_place(line)
                if data is not line and not self.data_read and self.skim(data):
                    self.data_read = data
                elif not (line[0] == _BRACE and self.skim(line)):
                    self.read_line(line)

    def _read_within_limit(self, lines: list[bytes], rest_size: int) -> None:
        """Refuse a line that is too large, after reading those before it."""
        sizes = [*map(len, lines), rest_size]
        end = next((at for at, size in enumerate(sizes) if size > self.limit), len(lines))
        self._read_lines(lines[:end])
        if not self.is_done:
            check_size(sizes[end], self.limit)


def _data_in_place(line: bytes) -> bytes | memoryview:
    """Some servers send a long call whole, several times. Each copy of such a line counts."""
    return memoryview(line)[len(b"data:") :] if line.startswith(b"data:") else line
