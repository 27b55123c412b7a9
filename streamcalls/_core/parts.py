"""The half of the builder that keeps the turn's ordered parts, and writes its prose into them."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import msgspec

from .buffer import Budget, TextBuffer
from .errors import StreamError
from .record import Part, ReasoningPart, RefusalPart, StreamedPart, TextPart

_Streamed = TypeVar("_Streamed", bound=StreamedPart)
_encode = msgspec.json.Encoder().encode
_PART_SIZE = 64  # What a part costs beside its content, so that endless empty ones meet the limit too.


class PartWriter:
    """Prose goes to the latest part of its kind, so the parts' order is also the order of arrival."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self.parts: list[Part] = []
        self._text: TextBuffer | None = None
        self._reasoning: ReasoningPart | None = None
        self._tagged: ReasoningPart | None = None  # The latest reasoning that stood between tags in the text.
        self.has_field_reasoning = False
        self._latest: dict[type[StreamedPart], StreamedPart] = {}
        self._earlier_sizes: dict[type[StreamedPart], int] = {}  # Of the parts before the latest of each kind.

    def open(self, kind: type[_Streamed], data: dict[str, Any], is_replayed: bool = True) -> _Streamed:
        """Add a part that is no call. `data` is the wire's to fill in further."""
        self._budget.spend(_PART_SIZE + (_size_of(data) if data else 0))
        part = kind(data, is_replayed, self.buffer())
        if earlier := self._latest.get(kind):
            earlier.buffer.pack()
            self._earlier_sizes[kind] = self._earlier_sizes.get(kind, 0) + earlier.buffer.size()
        self._latest[kind] = part
        self.parts.append(part)
        if isinstance(part, TextPart):
            self._text = part.buffer
        elif isinstance(part, ReasoningPart):
            self._reasoning = part
        return part

    def hold(self, value: Any) -> Any:
        """Count a value that a wire adds to a part's data against the turn's limit, and return it."""
        self._budget.spend(len(value) + 2 if type(value) is str else _size_of(value))  # A string's quotes count.
        return value

    def buffer(self) -> TextBuffer:
        """A buffer for a wire's own use, which counts against the turn's limit."""
        return self._budget.buffer()

    def replay(self, part: Part, data: dict[str, Any] | None = None) -> None:
        """The part is whole, so it goes back in the reply; with `data`, in that final form."""
        part.is_replayed = True
        if data is not None:
            part.data = self.hold(data)

    def leave_out(self, part: Part) -> None:
        """The part must not go back in the reply."""
        part.is_replayed = False

    def say(self, text: str) -> None:
        """Add to the visible answer."""
        if text:
            (self._text or self.open(TextPart, {}).buffer).add(text)

    def think(self, text: str, under: dict[str, Any] | None = None) -> None:
        """Add to the provider's reasoning. `under` is the very data of its part, which goes back unless it is empty."""
        part = self._reasoning
        if part is None or part is self._tagged or not (under is None or under is part.data):
            part = self.open(ReasoningPart, {} if under is None else under, is_replayed=bool(under))
        if text:
            self.has_field_reasoning = True
            part.buffer.add(text)

    def more_text(self) -> Callable[[str], None]:
        """The quickest way to go on with what was just said, until anything else is added."""
        return self._text.add if self._text else self.say

    def more_reasoning(self, under: dict[str, Any]) -> Callable[[str], None]:
        """The same for reasoning."""
        part = self._reasoning
        return part.buffer.add if part and part.data is under else partial(self.think, under=under)

    def think_tagged(self, text: str) -> None:
        """Add reasoning that stood between tags in the text. It never goes back."""
        if text:
            if self._tagged is None or self._tagged is not self._reasoning:
                self._tagged = self.open(ReasoningPart, {"tagged": True}, is_replayed=False)
            self._tagged.buffer.add(text)

    def field_reasoning(self) -> str:
        """The reasoning that the provider sent in a field of its own."""
        reasoning = (part for part in self.parts if isinstance(part, ReasoningPart))
        return "".join(part.text for part in reasoning if "tagged" not in part.data)

    def _add_refusal(self, text: str) -> None:
        (self._latest.get(RefusalPart) or self.open(RefusalPart, {})).buffer.add(text)

    def _prose_sizes(self) -> dict[type[StreamedPart], int]:
        sizes: dict[type[StreamedPart], int] = {TextPart: 0, ReasoningPart: 0, RefusalPart: 0}
        for kind, part in [*self._latest.items()]:
            sizes[kind] = self._earlier_sizes.get(kind, 0) + part.buffer.size()
        return sizes


def _size_of(value: Any) -> int:
    try:
        return len(_encode(value))
    except (TypeError, ValueError):  # Half a surrogate pair, as servers do send.
        return len(repr(value))
    except RecursionError:
        raise StreamError("an event is nested too deeply to read") from None
