"""A call's argument text while it arrives."""

import re

from .buffer import Budget, TextBuffer
from .json.scanner import Scanner
from .strings import join_pairs

_find_content = re.compile(r'[^\s{}"]').search


class ArgumentBuffer(TextBuffer):
    """A buffer with a size limit of its own. It is scanned only when someone asks whether its object has closed."""

    __slots__ = ("_has_content", "_limit", "_scanned", "_scanner", "_snapshot", "is_too_long")

    def __init__(self, budget: Budget, limit: int) -> None:
        TextBuffer.__init__(self, budget)
        if limit < self._room:
            self._pack_size = self._room = limit
        self._limit = limit
        self.is_too_long = False  # Once it is, the buffer keeps no text.
        self._scanner: Scanner | None = None
        self._scanned = 0  # The scanner has read this many of the packed strings.
        self._has_content = False
        self._snapshot: str | None = ""  # This is the last fragment, for as long as each starts with the one before.

    def text(self) -> str:
        if not self._packed:
            text = "".join(self._fragments)
        elif self._scanner or self.is_too_long:
            text = self.joined()
        else:  # We keep a long text once, and not also in its pieces.
            self.pack()
            text = "".join(self._packed)
            self._packed = [text]
        return text if text.isascii() else join_pairs(text)

    def is_empty(self) -> bool:
        return not (self._fragments or self._packed_size)

    def is_closed(self) -> bool:
        """Whether an object has closed and no other is open. The word `null` counts as a closed object."""
        self.pack()
        scanner = self._scan()
        if scanner.depth:
            return False
        return scanner.has_closed or (self._packed_size == len("null") and self.text() == "null")

    def is_closed_and_filled(self) -> bool:
        """Whether it has closed, and is more than `{}`."""
        return self.is_closed() and self._has_content

    def last_snapshot(self) -> str | None:
        """Some servers send all the text so far in each fragment. If these fragments look so, this is the last one."""
        self.pack()
        if self._snapshot and len(self._snapshot) < self._packed_size:
            return join_pairs(self._snapshot)
        return None

    def share(self, copy: str) -> None:
        """Keep this copy of the text in place of our own, since the event that it came in keeps it alive anyway."""
        if self._packed and not (self._scanner or self._fragments):
            self._packed = [copy]

    def clear(self) -> None:
        """Forget the text so far, and give back what was paid for it."""
        self._fragments.clear()
        self._room = self._pack_size
        if self._packed_size and not self.is_too_long:
            self._budget.left += self._packed_size
            self._packed, self._packed_size = [], 0
            self._scanner, self._scanned = None, 0
            self._snapshot, self._has_content = "", False

    def pack(self) -> None:
        if not self._fragments:
            return
        for fragment in self._fragments:
            if self._snapshot is None:
                break
            self._snapshot = fragment if fragment.startswith(self._snapshot) else None
        TextBuffer.pack(self)
        spare = self._limit - self._packed_size
        if spare < 0:
            self._drop_text()
        elif spare < self._pack_size:  # The fragment that passes the limit must cause the next packing.
            self._pack_size = self._room = spare

    def _scan(self) -> Scanner:
        scanner = self._scanner = self._scanner or Scanner()
        for text in self._packed[self._scanned :]:
            self._has_content = self._has_content or bool(_find_content(text))
            at = 0
            while at >= 0:
                at = scanner.advance(text, at, len(text))
        self._scanned = len(self._packed)
        return scanner

    def _drop_text(self) -> None:
        self._scan()  # Where a server sends no ids, only the dropped text's braces can tell where the next call starts.
        self._budget.left += sum(map(len, self._packed))
        self._packed, self._scanned, self._snapshot = [], 0, None
        self._pack_size = self._room = self._budget.pack_size
        self.is_too_long = True
