"""The text on its way out: where its blanks are layout, and whether it is in the middle of quoting code."""

import re
from collections.abc import Callable

from .cursor import HeldText, Sink

_split_at_code_marks = re.compile(r"(`+|~+)").split
_FENCE_SIZE = 3


class Trimmer:
    """Drops blanks at both ends of a streamed text, by holding each run of them until more text follows."""

    def __init__(self, sink: Sink, limit: int, keeps_ends: Callable[[], bool] = bool) -> None:
        self._sink = sink
        self._limit = limit
        self._keeps_ends = keeps_ends
        self._has_begun = False
        self._blank = ""
        self._more_blanks: HeldText | None = None  # For a run that spans pieces, as few do.

    def add(self, text: str) -> None:
        kept = text.rstrip()
        if not kept:
            self._more_blanks = self._more_blanks or HeldText(self._limit)
            self._more_blanks.add(text)
            return
        passed = self._blank + self._more_blanks.text() + kept if self._more_blanks else self._blank + kept
        self._sink(passed if self._has_begun or self._keeps_ends() else passed.lstrip())
        self._has_begun, self._blank, self._more_blanks = True, text[len(kept) :], None

    def close(self) -> None:
        blank = self._blank + (self._more_blanks.text() if self._more_blanks else "")
        if blank and self._keeps_ends():
            self._sink(blank)


class Answer:
    """Passes the visible text on, and knows enough of it to tell an opener from a look-alike."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self.has_text = False  # More than blanks.
        self.last_character = ""
        self._opened = ""  # The backticks or tildes that opened the code which is open.
        self._run = ""  # Those at the very end, which may go on.

    def say(self, text: str) -> None:
        if not text:
            return
        self._sink(text)
        self.last_character = text[-1]
        self.has_text = self.has_text or not text.isspace()
        if self._opened or self._run or "`" in text or "~" in text:
            self._follow_code(text)

    @property
    def is_in_code(self) -> bool:
        """Whether a code fence is open, or a span of code on this line."""
        return bool(self._after_run())

    def _follow_code(self, text: str) -> None:
        for part in filter(None, _split_at_code_marks(text)):
            if part[0] != self._run[:1]:
                self._opened, self._run = self._after_run(), ""
            if part[0] in "`~":
                self._run = (self._run + part)[:64]
            elif len(self._opened) < _FENCE_SIZE and "\n" in part:
                self._opened = ""

    def _after_run(self) -> str:
        run, opened = self._run, self._opened
        if len(opened) >= _FENCE_SIZE:
            return "" if run.startswith(opened) else opened
        if len(run) >= _FENCE_SIZE or (run[:1] == "`" and not opened):
            return run
        return "" if run == opened else opened
