"""Passes one call's argument text on undecoded, as `ArgumentDelta` events."""

from typing import Any

from .._core.buffer import Budget, TextBuffer
from .._core.events import ArgumentDelta
from .._core.strings import WholeCharacters
from .preview import Preview


class RawPreview:
    """This takes the place of a `Preview` under `events(raw=True)`, and so has the same methods."""

    def __init__(self, out: list[Any], index: int, name: str, depth: int) -> None:
        self._out = out
        self._index = index
        self._name = name
        self._is_stopped = False
        self._shown = TextBuffer(Budget(2**63))  # The call's own buffer has paid for this text already.
        self._characters = WholeCharacters()
        self._depth = depth
        # We decode the text only for a caller who asks for a snapshot, and then go on from where we left off.
        self._decoder: Preview | None = None
        self._decoded_size = 0
        self._decoded_events: list[Any] = []

    def feed(self, text: str) -> None:
        if self._is_stopped:
            return
        text = self._characters.take(text)
        if text:
            self._shown.add(text)
            self._out.append(ArgumentDelta(self._index, self._name, text))

    def stop(self) -> None:
        self._is_stopped = True

    def has_shown(self, raw: str, value: dict[str, Any], text: str) -> bool:
        return self._shown.joined().strip() == raw.strip()

    def snapshot(self) -> dict[str, Any]:
        self._decoder = self._decoder or Preview(self._decoded_events, self._index, self._name, self._depth)
        text = self._shown.joined()
        self._decoder.feed(text[self._decoded_size :])
        self._decoded_size = len(text)
        self._decoded_events.clear()
        return self._decoder.snapshot()
