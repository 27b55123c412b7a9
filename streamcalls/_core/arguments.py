"""A call's argument text while it arrives."""

import re
from dataclasses import dataclass
from typing import Any

from .buffer import TextBuffer
from .faults import Fault, too_long
from .json.loading import dump
from .json.scanner import Scanner
from .strings import join_pairs

_has_content = re.compile(r'[^\s{}"]').search


@dataclass(slots=True, eq=False, repr=False)
class ArgumentBuffer(TextBuffer):
    """A buffer with a size limit of its own. It is scanned only when someone asks whether its object has closed."""

    limit: int = 0
    fault: Fault | None = None  # Why the call must not run, where its text alone does not show that.
    is_too_long: bool = False
    scanner: Scanner | None = None
    _scanned: int = 0  # How many of `packed`.
    _has_content: bool = False
    _snapshot: str | None = ""  # The last packed fragment, for as long as each begins with the one before.

    def add_value(self, arguments: Any) -> None:
        """Add arguments that may be text, an object or nothing."""
        if text := as_text(arguments):
            self.add(text)

    def fail(self, fault: Fault | None) -> None:
        """Say why the call must not run. The first cause stands."""
        self.fault = self.fault or fault

    def text(self) -> str:
        if self.packed and not (self.scanner or self.fault):  # A long text is kept once, not also in its pieces.
            self.pack()
            self.packed = ["".join(self.packed)]
        text = self.joined() if self.packed else "".join(self.fragments)
        return text if text.isascii() else join_pairs(text)

    def share(self, copy: str) -> None:
        """Keep this copy of the text so far in place of our own, since its holder keeps it anyway."""
        if self.packed and not (self.scanner or self.fragments):
            self.packed = [copy]

    def clear(self) -> None:
        """Forget the text so far."""
        self.fragments.clear()
        self.room = self.step
        if self.packed_size and not self.is_too_long:
            self.budget.left += self.packed_size
            self.packed, self._snapshot, self.scanner, self._has_content = (), "", None, False
            self.packed_size = self._scanned = 0

    def is_empty(self) -> bool:
        return not (self.packed_size or self.fragments)

    def is_closed(self) -> bool:
        """Whether an object has closed, and no other is open."""
        self.pack()
        scanner = self._scan()
        return not scanner.depth and (scanner.has_closed or (self.packed_size == 4 and self.text() == "null"))

    def is_closed_and_filled(self) -> bool:
        """Whether it has closed, and is more than `{}`."""
        return self.is_closed() and self._has_content

    def last_snapshot(self) -> str | None:
        """The last of several fragments, if each began with the one before, as when a server re-sends all so far."""
        self.pack()
        return join_pairs(self._snapshot) if self._snapshot and len(self._snapshot) < self.packed_size else None

    def pack(self) -> None:
        if not self.fragments:
            return
        for fragment in self.fragments:
            if self._snapshot is None:
                break
            self._snapshot = fragment if fragment.startswith(self._snapshot) else None
        TextBuffer.pack(self)
        spare = self.limit - self.packed_size
        if spare < 0:
            self._drop()
        elif spare < self.step:  # The limit is exact.
            self.room = self.step = spare

    def _scan(self) -> Scanner:
        scanner = self.scanner = self.scanner or Scanner()
        for text in self.packed[self._scanned :]:
            self._has_content = self._has_content or bool(_has_content(text))
            at = 0
            while at >= 0:
                at = scanner.advance(text, at, len(text))
        self._scanned = len(self.packed)
        return scanner

    def _drop(self) -> None:
        self._scan()  # With no ids, only the braces of the dropped text can tell where the next call starts.
        self.budget.left += sum(map(len, self.packed))
        self.packed, self._scanned, self._snapshot = (), 0, None
        self.room = self.step = self.budget.step
        self.is_too_long, self.fault = True, too_long(self.limit)


def as_text(arguments: Any) -> str:
    """Arguments sent as an object are its JSON. An empty object is no text: it is what servers send for none yet."""
    if isinstance(arguments, str):
        return str(arguments)
    return "" if arguments is None or arguments == {} else dump(arguments)
