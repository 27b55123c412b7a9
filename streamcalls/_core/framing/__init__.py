"""Pieces of an HTTP body, cut anywhere, into decoded events."""

from typing import Protocol

from ..errors import StreamError
from .decoding import EventSink
from .frames import FrameReader
from .lines import LineSplitter
from .shortcut import WholeEvents

__all__ = ["EventSink", "Framer", "framer_for"]


class Framer(Protocol):
    """Cuts a body into events, and gives each to an `EventSink`. `framer_for` chooses the class."""

    @property
    def event_name(self) -> bytes:
        """The name of the server-sent event that the sink is reading, if it has one."""

    def read(self, piece: bytes) -> None: ...

    def close(self) -> None:
        """An event that the end of the body cuts short is dropped, as a lost connection would drop it."""


def framer_for(first_byte: int, sink: EventSink, limit: int) -> Framer:
    """`limit` is the most bytes that one event may have."""
    if first_byte in (0xFE, 0xFF):
        raise StreamError("the input is not UTF-8: it looks like UTF-16, so save it as UTF-8")
    if first_byte == 0x1F:
        raise StreamError("the input looks compressed: decompress it, or pass the HTTP response itself")
    if first_byte < 0x09:  # An AWS frame starts with its length, whose top byte is no printable character.
        return FrameReader(sink, limit)
    return WholeEvents(LineSplitter(sink, limit), sink, limit)
