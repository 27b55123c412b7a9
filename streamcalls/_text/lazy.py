"""A shortcut for bare text that nobody watches live: it piles up unread until a piece could finish a call.

The readers then get a few long texts in place of many short ones, and each call still leaves with the same piece. The
exception is a call whose closer is garbled, which waits for the next closer or for the end.
"""

from collections.abc import Callable
from functools import lru_cache

from .context import Context
from .driver import SLICE_SIZE, Driver
from .grammar import Form
from .markers import markers

# Where a syntax's forms finish in several characters, learning the form early leaves only one to look for.
_FIRST_LOOK = 256


class _Finishers:
    """The texts with which a call may finish, prepared for a quick search."""

    def __init__(self, texts: tuple[str, ...]) -> None:
        wanted = markers(*texts)
        self.search: Callable[[str, int], object] = wanted.search
        self.overlap = max(wanted.longest - 1, 1)  # So much of a finisher can come before its last character.
        self.last_characters = frozenset(text[-1] for text in texts)
        # `in` is the quickest test of a piece. If the finishers end in several characters, `""` lets every piece pass.
        self.last_character = ""
        if len(self.last_characters) == 1:
            [self.last_character] = self.last_characters


_finishers = lru_cache(256)(_Finishers)


class LazyInput:
    """An `Input` in front of the driver."""

    def __init__(self, cx: Context, driver: Driver) -> None:
        self._cx = cx
        self._driver = driver
        self._form: Form | None = None  # We watch for this form's finishers, or for the whole row's if it is None.
        self._finishers = _finishers(cx.row.finishers)
        self._last_character = self._finishers.last_character
        self._overlap = self._finishers.overlap
        self._waiting: list[str] = []
        self._tail_size = 0  # So much of `_waiting` has been read already. It stays, since a finisher may start in it.
        self._checked = 0  # So much of `_waiting` is known to finish no call.
        self._is_in_string = False  # What has been checked ends inside a JSON string.
        self._room = SLICE_SIZE  # So much more text may pile up.
        if not self._last_character:
            self._room = _FIRST_LOOK

    def read(self, piece: str) -> None:
        self._waiting.append(piece)
        self._room -= len(piece)
        if self._room < 0 or (self._last_character in piece and self._may_finish_a_call(piece)):
            self.catch_up()

    def catch_up(self) -> None:
        """Give the driver what has piled up."""
        if self._room == SLICE_SIZE:
            return
        text = "".join(self._waiting)
        unread, tail = text[self._tail_size :], text[-self._overlap :]
        self._waiting, self._room = [tail], SLICE_SIZE
        self._tail_size = self._checked = len(tail)
        self._driver.resume(unread)
        self._follow_the_readers()

    def _may_finish_a_call(self, piece: str) -> bool:
        if self._finishers.last_characters.isdisjoint(piece):
            return False
        text, checked = "".join(self._waiting), self._checked
        self._waiting = [text]
        self._checked = len(text)
        if self._is_in_string:  # A brace inside a string closes nothing.
            unescaped = text[checked:].replace("\\\\", "").replace('\\"', "")
            if '"' not in unescaped:
                if unescaped.endswith("\\"):  # The next piece has the rest of this escape.
                    self._checked -= 1
                return False
            self._is_in_string = False
        search = self._finishers.search
        return search(text, checked - self._overlap) is not None

    def _follow_the_readers(self) -> None:
        """Learn what the readers are now waiting for."""
        cx = self._cx
        self._is_in_string = cx.cursor.is_in_string
        if cx.cursor.is_deciding:
            self._room = 0
        form = cx.form
        if cx.trial.is_open:
            form = None
        if form is not self._form:
            self._form = form
            self._finishers = _finishers((form and form.finishers) or cx.row.finishers)
            self._last_character = self._finishers.last_character
