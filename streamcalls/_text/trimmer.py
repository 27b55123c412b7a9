"""Dropping the blanks at both ends of a text that is still arriving, for models to which those are layout."""

from collections.abc import Callable

from .cursor import HeldText, Sink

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
