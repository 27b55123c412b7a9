"""The text on its way out: where its blanks are layout, and whether it is in the middle of quoting code."""

import re
from collections.abc import Callable

from .cursor import HeldText, Sink

_split_at_code_marks = re.compile(r"(`+|~+)").split
_FENCE_SIZE = 3
_SHORT_RUN = 64


class Trimmer:
    """This drops the blanks at both ends of a streamed text, by holding each run of them until more text follows."""

    def __init__(self, sink: Sink, limit: int, keeps_ends: Callable[[], bool] = bool) -> None:
        self._sink = sink
        self._limit = limit
        self._keeps_ends = keeps_ends
        self._has_begun = False
        self._blank = ""
        self._more_blanks: HeldText | None = None  # This has the rest of a long run, which is slow to join.

    def add(self, text: str) -> None:
        kept = text.rstrip()
        if not (kept or self._more_blanks) and len(self._blank) < _SHORT_RUN:
            self._blank += text
            return
        if not kept:
            self._more_blanks = self._more_blanks or HeldText(self._limit)
            self._more_blanks.add(text)
            return
        if self._more_blanks:
            self._blank += self._more_blanks.text()
        if self._has_begun or self._keeps_ends():
            self._sink(self._blank + kept)
        else:
            self._sink(kept.lstrip())
        self._has_begun, self._blank, self._more_blanks = True, text[len(kept) :], None

    def close(self) -> None:
        blank = self._blank
        if self._more_blanks:
            blank += self._more_blanks.text()
        if blank and self._keeps_ends():
            self._sink(blank)


class Answer:
    """Passes the visible text on, and knows enough of it to tell an opener from a look-alike."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self.has_text = False  # More than blanks.
        self.last_character = ""
        self._is_line_blank = True
        self._opened = ""  # The backticks or tildes that opened the code which is open.
        self._is_fenced = False  # Else that code is a span, which ends with its line.
        self._run = ""  # Those at the very end, which may go on.
        self._run_starts_line = False

    def say(self, text: str) -> None:
        if not text:
            return
        self._sink(text)
        self.last_character = text[-1]
        if not (self.has_text or text.isspace()):
            self.has_text = True
        if self._opened or self._run or "`" in text or "~" in text:
            self._follow_code(text)
        else:
            self._follow_line(text)

    @property
    def is_in_code(self) -> bool:
        """Whether a code fence is open, or a span of code on this line."""
        return bool(self._after_run("")[0])

    @property
    def is_mid_sentence(self) -> bool:
        return not self._is_line_blank and self.last_character in " \"'("

    def end_message(self) -> None:
        """Code that one message leaves open does not go on in the next."""
        self._opened, self._is_fenced, self._run, self._is_line_blank = "", False, "", True

    def _follow_line(self, text: str) -> None:
        if visible := text.rstrip(" \t"):
            self._is_line_blank = visible[-1] == "\n"

    def _follow_code(self, text: str) -> None:
        for part in filter(None, _split_at_code_marks(text)):
            if part[0] != self._run[:1]:
                self._opened, self._is_fenced = self._after_run(part[0])
                self._run, self._run_starts_line = "", self._is_line_blank
            if part[0] in "`~":
                self._run = (self._run + part)[:64]
            elif not self._is_fenced and "\n" in part:
                self._opened = ""
            self._follow_line(part)

    def _after_run(self, following: str) -> tuple[str, bool]:
        """Return what is open once the run has ended, and whether that is a fence."""
        run, opened = self._run, self._opened
        if self._is_fenced:
            closes = run.startswith(opened) and (self._run_starts_line or not following.strip())
            return ("", False) if closes else (opened, True)
        if len(run) >= _FENCE_SIZE and run != opened and self._may_open_fence(following):
            return run, True
        if run[:1] == "`" and not opened:
            return run, False
        return "" if run == opened else opened, False

    def _may_open_fence(self, following: str) -> bool:
        """Models also put fences in mid-line. There the next character tells one from marks that are only named."""
        return self._run_starts_line or (self._run[:1] == "`" and (following.isalnum() or following in "\r\n<"))
