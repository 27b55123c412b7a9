"""Streamed text, kept compactly and counted against the turn's limit."""

from itertools import chain
from typing import Any, TypeVar

import msgspec

from .errors import StreamError

_Value = TypeVar("_Value")
_PACK_SIZE = 2048  # We join fragments this often, because a list of tiny strings takes 15 times their text.
_encode = msgspec.json.Encoder().encode


class Budget:
    """What is left of `Limits.turn_size`. Everything that a turn keeps is paid for from its one budget."""

    __slots__ = ("left", "pack_size", "size")

    def __init__(self, size: int) -> None:
        self.size = self.left = size
        # A buffer pays only when it packs, so a small limit needs frequent packing to stay accurate.
        self.pack_size = _PACK_SIZE if size > 64 * _PACK_SIZE else size // 64

    def spend(self, size: int) -> None:
        self.left -= size
        if self.left < 0:
            raise StreamError(f"the turn is larger than the limit of {self.size} characters")

    def charge(self, value: _Value) -> _Value:
        """Pay for a JSON value that the turn is about to keep, and return it."""
        self.spend(len(value) + 2 if isinstance(value, str) else size_of(value))  # A string's quotes count.
        return value


class TextBuffer:
    """Adding is a bare append. Now and then the fragments are packed into one string, and only then paid for."""

    __slots__ = ("_budget", "_fragments", "_pack_size", "_packed", "_packed_size", "_room")

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._fragments: list[str] = []
        self._pack_size = self._room = budget.pack_size  # The room counts down to the next packing.
        self._packed: list[str] = []
        self._packed_size = 0

    def add(self, fragment: str) -> None:
        self._fragments.append(fragment)
        self._room -= len(fragment)
        if self._room < 0:
            self.pack()
            self._budget.spend(0)

    def size(self) -> int:
        return self._packed_size + self._pack_size - self._room

    def joined(self) -> str:
        return "".join(self._packed + self._fragments)

    def between(self, start: int, end: int) -> str:
        """This is `joined()[start:end]`, at a cost that does not grow with the text before `start`."""
        pieces = []
        at = self.size()
        for piece in chain(reversed(self._fragments), reversed(self._packed)):
            at -= len(piece)
            if at < end:
                pieces.append(piece[max(start - at, 0) : end - at])
            if at <= start:
                break
        return "".join(reversed(pieces))

    def pack(self) -> None:
        """This never raises, even past the limit, so that a turn can always be closed."""
        text = "".join(self._fragments)
        self._fragments.clear()
        self._room = self._pack_size
        if text:
            self._packed.append(text)
            self._packed_size += len(text)
            self._budget.left -= len(text)


def buffer_of(text: str) -> TextBuffer:
    """A buffer for text that is already whole."""
    buffer = TextBuffer(Budget(len(text)))
    buffer.add(text)
    return buffer


def size_of(value: Any) -> int:
    try:
        return len(_encode(value))
    except (TypeError, ValueError):  # Servers do send half a surrogate pair, which msgspec refuses.
        return len(repr(value))
    except RecursionError:
        raise StreamError("an event is nested too deeply to read") from None
