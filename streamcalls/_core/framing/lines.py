"""Pieces of a text body, cut anywhere, into lines."""

from .decoding import EventSink, check_size
from .sse import LineReader


class LineSplitter:
    """A line ends in LF, CR or CRLF."""

    def __init__(self, sink: EventSink, limit: int) -> None:
        self._reader = LineReader(sink, limit)
        self._limit = limit
        self._partial = bytearray()  # This is the start of a line whose end has not come.
        self._is_after_cr = False  # The last piece ended in what may be half of a CRLF.

    @property
    def event_name(self) -> bytes:
        return self._reader.name

    def is_between_events(self) -> bool:
        return not (self._partial or self._is_after_cr) and self._reader.is_between_events()

    def read(self, piece: bytes) -> None:
        if self._is_after_cr and piece:
            piece, self._is_after_cr = piece.removeprefix(b"\n"), False
        if not piece or self._reader.is_done:
            return
        lines = piece.splitlines()
        rest = b"" if piece[-1] in b"\r\n" else lines.pop()
        self._is_after_cr = piece.endswith(b"\r")
        if self._partial and lines:
            lines[0] = b"".join((self._partial, lines[0]))
            self._partial.clear()
        for line in lines:
            if len(line) > self._limit:
                self._refuse(len(line))
            self._reader.read_line(line)
        if len(self._partial) + len(rest) > self._limit:
            self._refuse(len(self._partial) + len(rest))
        self._partial += rest

    def close(self) -> None:
        if not self._reader.is_done:
            rest = bytes(self._partial)
            self._partial.clear()
            self._reader.read_end(rest)

    def _refuse(self, size: int) -> None:
        if not self._reader.is_done:  # Nothing after `[DONE]` counts.
            check_size(size, self._limit)
