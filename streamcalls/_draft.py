"""A call while it is being written."""

import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from ._arguments import Fault
from ._events import Call, Kind
from ._json import dump
from ._scanner import Scanner
from ._strings import join_pairs

# Fragments are joined this often, because a list of tiny strings takes 15 times their text.
PACK_SIZE = 2048
_has_content = re.compile(r'[^\s{}"]').search


class Draft(Struct, eq=False):
    """Collects a call's text. Adding only appends; the text is scanned when someone asks whether it has closed."""

    limit: int
    room: int  # Characters until the next packing, which is also where the limit is checked.
    id: str = ""
    name: str = ""
    kind: Kind = "function"
    namespace: str | None = None
    has_end: bool = True  # Its wire marks the end of a call.
    from_text: bool = False  # It was found in the model's text, not sent as a call.
    on_overflow: Callable[[], None] | None = None
    ended_at: int | None = None  # How many calls had begun when it ended.
    fault: Fault | None = None  # Known from outside the text.
    withdrawn: bool = False
    waits: bool = False  # It has closed, yet only the end of the turn can tell what it means.
    twin: bool = False  # An earlier call has the same id.
    dropped: bool = False  # It was released as too long, and the rest of it is still arriving.
    calls: list[Call] = []  # What it was released as.
    fragments: list[str] = []
    packed: list[str] = []
    size: int = 0
    snapshot: str | None = ""  # The last fragment, for as long as each begins with the one before.
    scanner: Scanner | None = None
    scanned: int = 0  # How many of `packed`.
    has_closed: bool = False
    filled: bool = False  # The scanned text is more than `{}`.

    def add(self, fragment: str) -> None:
        self.fragments.append(fragment)
        self.room -= len(fragment)
        if self.room < 0:
            self._pack()

    def add_value(self, arguments: Any) -> None:
        """Add what a wire gave as arguments, be it text or an object."""
        if type(arguments) is not str:
            arguments = as_text(arguments)
        if arguments:
            self.add(arguments)

    def rename(self, name: str) -> None:
        self.name = name

    def text(self) -> str:
        self._pack()
        return join_pairs("".join(self.packed))

    def clear(self) -> None:
        """Forget the text so far."""
        self.fragments.clear()
        self.packed.clear()
        self.size = self.scanned = 0
        self.snapshot, self.scanner = "", None
        self.has_closed = self.filled = False

    def is_blank(self) -> bool:
        return not (self.size or self.fragments or self.calls)

    def is_closed(self) -> bool:
        """Whether an object has closed, and no other is open."""
        if self.calls and not self.dropped:
            return True
        self._pack()
        return not self._scan().depth and (self.has_closed or self.size == 4 and self.text() == "null")

    def _scan(self) -> Scanner:
        scanner = self.scanner = self.scanner or Scanner()
        for text in self.packed[self.scanned :]:
            self.filled = self.filled or bool(_has_content(text))
            at = 0
            while (at := scanner.advance(text, at, len(text))) > 0:
                self.has_closed = True
        self.scanned = len(self.packed)
        return scanner

    def _pack(self) -> None:
        fragments = self.fragments
        if not fragments:
            return
        if self.snapshot is not None:
            for fragment in fragments:
                if not fragment.startswith(self.snapshot):
                    self.snapshot = None
                    break
                self.snapshot = fragment
        text = "".join(fragments)
        fragments.clear()
        self.packed.append(text)
        self.size += len(text)
        room = self.limit - self.size
        self.room = room if 0 <= room < PACK_SIZE else PACK_SIZE
        if room < 0:
            self._overflow()

    def _overflow(self) -> None:
        self._scan()  # The braces of dropped text still tell where the next call starts.
        self.packed.clear()
        self.scanned, self.snapshot = 0, None
        self.fault = Fault("limit", f"The arguments are longer than the limit of {self.limit} characters.")
        notify, self.on_overflow = self.on_overflow, None
        if notify:
            notify()


def as_text(arguments: Any) -> str:
    """Arguments sent as an object are its JSON."""
    if isinstance(arguments, str):
        return str(arguments)
    return "" if arguments is None else dump(arguments)
