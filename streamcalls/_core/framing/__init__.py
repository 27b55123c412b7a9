"""Pieces of an HTTP body, cut anywhere, into decoded events."""

from collections.abc import Callable
from typing import Any

from ..errors import StreamError
from .base import Framer, decode_message
from .frames import FrameReader
from .lines import LineReader

__all__ = ["Framer", "decode_message", "framer_for"]


def framer_for(first_byte: int, emit: Callable[[Any], None], limit: int) -> Framer:
    if first_byte in (0xFE, 0xFF):
        raise StreamError("the input is not UTF-8: it looks like UTF-16, so save it as UTF-8")
    if first_byte == 0x1F:
        raise StreamError("the input looks compressed: decompress it, or pass the HTTP response itself")
    # A frame starts with its length, whose top byte is no printable character.
    return FrameReader(emit, limit) if first_byte < 0x09 else LineReader(emit, limit)
