"""A value that is still arriving, read by the live events' `Preview`."""

from typing import Any

from .._core.events import Path
from .._live.preview import Preview


class Outline:
    """A `Preview` reads only an object, and an answer may be a list. So we show it an answer as `{"": answer`."""

    def __init__(self, is_answer: bool, depth: int) -> None:
        self._is_answer = is_answer
        self._events: list[Any] = []
        self._preview = Preview(self._events, 0, "", depth + 1 if is_answer else depth)
        if is_answer:
            self.feed('{"": ')

    def feed(self, text: str) -> None:
        self._preview.feed(text)
        self._events.clear()

    def value_after(self, text: str) -> Any:
        """Read more text. Return the value so far if a string has grown or a value has closed, and else None."""
        self._preview.feed(text)
        if not self._events:
            return None
        self._events.clear()
        root = self._preview.snapshot()
        return root.get("") if self._is_answer else root

    def is_in_list_at(self, path: Path) -> bool:
        return self._preview.is_in_list_at(("", *path) if self._is_answer else path)
