"""The builder of a relay, from which a writer learns what prose each event came to."""

from enum import Enum, auto
from typing import Any

from .._core.builder import Builder
from .._core.limits import Limits
from .._core.strings import WholeCharacters
from .._tools.catalog import Catalog


class Prose(Enum):
    TEXT = auto()
    THOUGHT = auto()  # From the provider's own reasoning field.
    TAGGED = auto()  # Reasoning that stood between tags in the text.
    REFUSAL = auto()


TEXT, THOUGHT, TAGGED, REFUSAL = Prose


class ListeningBuilder(Builder):
    """Also keeps its prose in `heard` until a writer takes it. What goes through `more_text` is not heard."""

    def __init__(self, tools: Catalog | None, limits: Limits) -> None:
        Builder.__init__(self, tools, limits)
        self.heard: list[tuple[Prose, str]] = []
        self._characters = WholeCharacters()

    def take_heard(self) -> list[tuple[Prose, str]]:
        heard, self.heard = self.heard, []
        return heard

    def say(self, text: str) -> None:
        Builder.say(self, text)
        if text := self._characters.take(text):
            self.heard.append((TEXT, text))

    def think(self, text: str, under: dict[str, Any] | None = None) -> None:
        Builder.think(self, text, under)
        if text:
            self.heard.append((THOUGHT, text))

    def think_tagged(self, text: str) -> None:
        Builder.think_tagged(self, text)
        if text:
            self.heard.append((TAGGED, text))

    def refuse(self, text: str = "") -> None:
        Builder.refuse(self, text)
        if text:
            self.heard.append((REFUSAL, text))

    def close(self, failed: bool) -> None:
        if rest := self._characters.rest():
            self.heard.append((TEXT, rest))
        Builder.close(self, failed)
