"""Streamed text, kept compactly and counted against the turn's limit."""

from dataclasses import dataclass

from .errors import StreamError

# Fragments are joined this often, because a list of tiny strings takes 15 times their text.
_PACK_SIZE = 2048


class Budget:
    """What is left of `Limits.turn_size`. All the buffers of a turn share one."""

    __slots__ = ("left", "size", "step")

    def __init__(self, size: int) -> None:
        self.size = self.left = size
        self.step = _PACK_SIZE if size > 64 * _PACK_SIZE else size // 64  # How much a buffer may hold uncounted.

    def buffer(self) -> "TextBuffer":
        return TextBuffer(self, [], self.step, self.step)

    def spend(self, size: int) -> None:
        self.left -= size
        if self.left < 0:
            raise StreamError(f"the turn is larger than the limit of {self.size} characters")


@dataclass(slots=True, eq=False, repr=False)
class TextBuffer:
    """Adding is a bare append. Now and then the fragments are packed into one string, and only then counted."""

    budget: Budget
    fragments: list[str]
    step: int
    room: int  # Counts down from `step` to the next packing.
    packed: list[str] | tuple[()] = ()
    packed_size: int = 0

    def add(self, fragment: str) -> None:
        self.fragments.append(fragment)
        self.room -= len(fragment)
        if self.room < 0:
            self.pack()
            self.budget.spend(0)

    def size(self) -> int:
        return self.packed_size + self.step - self.room

    def joined(self) -> str:
        return "".join([*self.packed, *self.fragments] if self.packed else self.fragments)

    def pack(self) -> None:
        """Never raises, so that a turn can always be closed."""
        text = "".join(self.fragments)
        self.fragments.clear()
        self.room = self.step
        if text:
            self.packed = self.packed or []
            self.packed.append(text)
            self.packed_size += len(text)
            self.budget.left -= len(text)


def holding(text: str) -> TextBuffer:
    """A buffer for text that is already whole."""
    buffer = Budget(len(text)).buffer()
    buffer.add(text)
    return buffer
