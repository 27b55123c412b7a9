"""Runs a syntax's readers over the pieces of a model's text."""

from .context import Context
from .cursor import Step

SLICE_SIZE = 2048  # We read text in slices of this size, which bounds every look ahead.
_MOST_PASSED = 256  # The cursor records what was passed after so many pieces, or after one so long.


class Driver:
    """An `Input` that adds each piece to the cursor, and lets the readers go on until they need more."""

    def __init__(self, cx: Context, readers: Step[None]) -> None:
        self._builder = cx.builder
        self._cursor = cx.cursor
        self._turn = cx.turn
        self._readers = readers

    def read(self, piece: str) -> None:
        cursor = self._cursor
        if cursor.passing:  # This is a shortcut past the readers, for text that they only pass on.
            is_plain, sink = cursor.passing
            if is_plain(piece):
                sink(piece)
                if cursor.recordings:
                    cursor.passed.append(piece)
                    if len(cursor.passed) > _MOST_PASSED or len(piece) > _MOST_PASSED:
                        self.resume("")
                return
        self.resume(piece)

    def resume(self, text: str) -> None:
        """Give this text to the readers themselves."""
        if len(text) > SLICE_SIZE:
            for at in range(0, len(text), SLICE_SIZE):
                self.resume(text[at : at + SLICE_SIZE])
            return
        self._cursor.add(text)
        next(self._readers, None)
        if self._cursor.blanks_in_a_row:
            self._builder.report_blanks(self._cursor.blanks_in_a_row)
        if self._cursor.recordings:
            self._turn.forget_if_overlong()
        if backlog := self._cursor.pause():
            self.resume(backlog)

    def read_to_end(self) -> None:
        while not self._cursor.has_ended:  # A backlog puts the end off.
            self._cursor.end()
            self.resume("")
