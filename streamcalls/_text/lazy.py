"""A shortcut for bare text that nobody watches live: it piles up unread until a piece could let a call leave.

That takes the end of one call and then the start of the next, so we watch for each in turn. The readers get a few long
texts in place of many short ones, and each call still leaves with the same piece. The exception is a call whose closer
is garbled, which waits for the next closer or for the end.
"""

import re
from collections.abc import Callable
from functools import lru_cache

from .context import Context
from .driver import SLICE_SIZE, Driver
from .markers import markers

# If a syntax's forms end in different characters, we read this much early, to learn which one to watch for.
_FIRST_LOOK = 256
_SHORTEST_CALL = 4


class _Watched:
    """The texts with which a call may finish, or may begin, prepared for a quick search."""

    def __init__(self, texts: tuple[str, ...]) -> None:
        wanted = markers(*texts)
        self.search: Callable[[str, int], re.Match[str] | None] = wanted.search
        self.overlap = max(wanted.longest - 1, 1)  # This much of a text can come before its last character.
        self.last_characters = frozenset(text[-1] for text in texts)
        # `in` is the quickest test of a piece. If the texts end in several characters, `""` lets every piece pass.
        self.last_character = ""
        if len(self.last_characters) == 1:
            [self.last_character] = self.last_characters


_watch = lru_cache(256)(_Watched)


class LazyInput:
    """An `Input` in front of the driver."""

    def __init__(self, cx: Context, driver: Driver) -> None:
        self._cx = cx
        self._driver = driver
        self._beginners = _watch(cx.row.beginners)
        self._watched = _watch(cx.row.finishers)
        self._last_character = self._watched.last_character
        self._overlap = max(self._watched.overlap, self._beginners.overlap)
        self._waiting: list[str] = []
        self._tail_size = 0  # This much of `_waiting` has been read already. It stays, since a marker may start in it.
        self._checked = 0  # This much of `_waiting` is known to have nothing that we watch for.
        self._is_in_string = False  # What has been checked ends inside a JSON string.
        self._room = SLICE_SIZE  # This much more text may pile up.
        if not self._last_character:
            self._room = _FIRST_LOOK

    def read(self, piece: str) -> None:
        self._waiting.append(piece)
        self._room -= len(piece)
        if self._room < 0:
            self.catch_up()
        elif self._last_character in piece and (found := self._find_next_call(piece)):
            # The readers are quickest on a call that has all come, so its first few characters wait for the rest.
            rest = found.string[max(found.end(), self._tail_size) :]
            self._hand_over(found.string, kept_back=len(rest) if len(rest) < _SHORTEST_CALL else 0)

    def catch_up(self) -> None:
        """Give the driver all that has piled up."""
        if self._room != SLICE_SIZE:
            self._hand_over("".join(self._waiting), kept_back=0)

    def _hand_over(self, text: str, kept_back: int) -> None:
        end = len(text) - kept_back
        unread, tail = text[self._tail_size : end], text[max(end - self._overlap, 0) :]
        self._waiting, self._room = [tail], SLICE_SIZE - kept_back
        self._tail_size = self._checked = len(tail) - kept_back
        self._driver.resume(unread)
        self._follow_the_readers()

    def _find_next_call(self, piece: str) -> re.Match[str] | None:
        """Search what has piled up for the start of a call that follows the end of one."""
        if self._watched.last_characters.isdisjoint(piece):
            return None
        text, checked = "".join(self._waiting), self._checked
        self._waiting = [text]
        self._checked = len(text)
        if self._is_in_string:  # A brace inside a string closes nothing.
            unescaped = text[checked:].replace("\\\\", "").replace('\\"', "")
            if '"' not in unescaped:
                if unescaped.endswith("\\"):  # The next piece has the rest of this escape.
                    self._checked -= 1
                return None
            self._is_in_string = False
        found = self._watched.search(text, checked - self._watched.overlap)
        if found and self._watched is not self._beginners:
            self._turn_to(self._beginners)
            found = self._beginners.search(text, found.end())
        return found

    def _follow_the_readers(self) -> None:
        """Learn what the readers are now waiting for."""
        cx = self._cx
        self._is_in_string = cx.cursor.is_in_string
        if cx.cursor.is_deciding or cx.turn.answer.awaits_next_call:
            self._turn_to(self._beginners)
        elif cx.form and cx.form.finishers and not cx.trial.is_open:
            self._turn_to(_watch(cx.form.finishers))
        else:
            self._turn_to(_watch(cx.row.finishers))

    def _turn_to(self, watched: _Watched) -> None:
        self._watched, self._last_character = watched, watched.last_character
