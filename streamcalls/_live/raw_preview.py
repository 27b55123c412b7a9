"""One call's argument text into live events that leave it as JSON."""

from typing import Any

from .._core.buffer import Budget, TextBuffer
from .._core.events import ArgumentDelta
from .._core.strings import WholeCharacters
from .preview import Preview


class RawPreview:
    """Has the methods of a `Preview`."""

    def __init__(self, out: list[Any], index: int, name: str, depth: int) -> None:
        self.out = out
        self.index = index
        self.name = name
        self.depth = depth
        self.stopped = False
        self._shown = TextBuffer(Budget(2**63))  # The call's own buffer has paid for this text already.
        self._characters = WholeCharacters()

    def feed(self, text: str) -> None:
        if not self.stopped and (text := self._characters.take(text)):
            self._shown.add(text)
            self.out.append(ArgumentDelta(self.index, self.name, text))

    def stop(self) -> None:
        self.stopped = True

    def shows(self, raw: str, value: dict[str, Any], text: str) -> bool:
        return self._shown.joined().strip() == raw.strip()

    def snapshot(self) -> dict[str, Any]:
        decoded = Preview([], self.index, self.name, self.depth)
        decoded.feed(self._shown.joined())
        return decoded.snapshot()
