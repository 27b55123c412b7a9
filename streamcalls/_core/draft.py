"""A call while it is being written."""

import re
from collections.abc import Callable
from typing import Any

from .._events import Call, Kind
from .._faults import Fault, too_long
from .._json.loading import dump
from .._json.scanner import Scanner
from .._strings import join_pairs

# Fragments are joined this often, because a list of tiny strings takes 15 times their text.
_PACK_SIZE = 2048
_has_content = re.compile(r'[^\s{}"]').search


class Draft:
    """Collects a call's text. Adding only appends; the text is scanned when someone asks whether it has closed."""

    # What few calls need is set only on those.
    label: Any = None  # Its index on the wire.
    has_end = True  # Its wire marks the end of a call.
    ended_at: int | None = None  # How many calls had begun when it ended.
    from_text = False  # It was found in the model's text, not sent as a call.
    twin = False  # An earlier call has the same id.
    waits = False  # It has closed, yet only the end of the turn can tell what it means.
    withdrawn = False
    on_overflow: Callable[[], None] | None = None
    dropped = False  # It was released as too long, and the rest of it is still arriving.
    packed: list[str] | tuple[()] = ()
    snapshot: str | None = ""  # The last packed fragment, for as long as each begins with the one before.
    scanner: Scanner | None = None
    scanned = 0  # How many of `packed`.
    has_closed = False
    filled = False  # The scanned text is more than `{}`.

    def __init__(self, limit: int, id: str, name: str, kind: Kind, namespace: str | None) -> None:
        self.limit = limit
        self.id = id
        self.name = name
        self.kind = kind
        self.namespace = namespace
        self.fragments: list[str] = []
        self.room = limit if limit < _PACK_SIZE else _PACK_SIZE  # Until the next packing, which checks the limit.
        self.size = 0  # Of the text that was packed.
        self.fault: Fault | None = None  # Known from outside the text.
        self.calls: list[Call] = []  # What it was released as.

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

    def foresee(self, text: str) -> None:
        """Text that is held back until it can be checked. Only a preview has a use for it."""

    def confirm(self, text: str, as_foreseen: bool) -> None:
        """Add what the foreseen text turned out to be."""
        self.add(text)

    def fail(self, fault: Fault | None) -> None:
        """Say why the call must not run. The first cause stands."""
        self.fault = self.fault or fault

    def rename(self, name: str) -> None:
        self.name = name

    def text(self) -> str:
        if self.size and not (self.scanner or self.fault):  # A long text is kept once, not also in its pieces.
            self._pack()
            self.packed = ["".join(self.packed)]
        text = "".join([*self.packed, *self.fragments] if self.size else self.fragments)
        return text if text.isascii() else join_pairs(text)

    def share(self, copy: str) -> None:
        """Keep this copy of the text so far in place of our own, since its holder keeps it anyway."""
        if self.size and not (self.scanner or self.fragments):
            self.packed = [copy]

    def last_snapshot(self) -> str | None:
        """The last of several fragments, if each began with the one before, as when a server re-sends all so far."""
        self._pack()
        return join_pairs(self.snapshot) if self.snapshot and len(self.snapshot) < self.size else None

    def clear(self) -> None:
        """Forget the text so far."""
        self.fragments.clear()
        if self.size:
            self.packed, self.snapshot, self.scanner = (), "", None
            self.size = self.scanned = 0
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
        self.packed = self.packed or []
        self.packed.append(text)
        self.size += len(text)
        room = self.limit - self.size
        self.room = room if 0 <= room < _PACK_SIZE else _PACK_SIZE
        if room < 0:
            self._overflow()

    def _overflow(self) -> None:
        if not (self.has_end or self.id):
            self._scan()  # Only the braces of the dropped text can tell where the next call starts.
        self.packed, self.scanned, self.snapshot = (), 0, None
        self.fault = too_long(self.limit)
        notify, self.on_overflow = self.on_overflow, None
        if notify:
            notify()


def as_text(arguments: Any) -> str:
    """Arguments sent as an object are its JSON."""
    if isinstance(arguments, str):
        return str(arguments)
    return "" if arguments is None else dump(arguments)
