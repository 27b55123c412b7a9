"""The view behind `partials`: the value so far, as plain data."""

from typing import Any

from .._tools.functions.digits import Digits
from .documents import Document
from .outline import Outline
from .problems import AMBIGUOUS, Problem

# One piece of a body may hold thousands of events, and each partial has its own copy of the open string.
_MOST_WAITING = 256


class Partials:
    """A `View`. Each partial takes the place of the one before, so it may also correct what a server has replaced."""

    def __init__(self, depth: int) -> None:
        self.out: list[Any] = []
        self.problem: Problem | Exception | None = None
        self.has_shown = False
        self._depth = depth
        self._latest: Any = None
        self._is_whole = False
        self.begin(is_answer=False)

    def begin(self, is_answer: bool) -> None:
        self._outline = Outline(is_answer, self._depth)

    def feed(self, text: str) -> None:
        if self._is_whole:
            return
        value = self._outline.value_after(text)
        # The two share all that has closed, so the comparison looks only into the open containers.
        if value and value != self._latest:
            self._latest, self.has_shown = value, True
            if len(self.out) >= _MOST_WAITING:
                self.out.pop()
            self.out.append(value)

    def settle(self, document: Document) -> bool:
        if self._is_whole:  # A caller who keeps the last partial would lose the first call without a sign.
            self.problem = AMBIGUOUS
            return True
        value = document.load(Digits())
        if value != self._latest:
            self.out.append(value)
        self._is_whole, self.has_shown = True, False
        return True
