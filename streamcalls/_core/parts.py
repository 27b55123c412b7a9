"""A turn's parts in their order: its prose, its calls, and whatever else the provider needs back."""

from typing import Any, TypeVar

from .buffer import Budget, TextBuffer, size_of
from .record import Part, ProviderPart, ReasoningPart, RefusalPart, StreamedPart, TextPart

_Streamed = TypeVar("_Streamed", bound=StreamedPart)
_PART_SIZE = 64  # A part costs this beside its content, so that endless empty ones meet the limit too.


class Parts:
    """Prose goes to the latest part of its kind, so the order of the parts is also the order of arrival."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self.all: list[Part] = []
        self.latest: dict[type[StreamedPart], StreamedPart] = {}
        self._earlier_sizes: dict[type[StreamedPart], int] = {}  # This sums the parts before the latest of each kind.
        self._tagged: ReasoningPart | None = None  # This is the latest reasoning that stood between tags in the text.

    def open(self, kind: type[_Streamed], data: dict[str, Any], is_replayed: bool = True) -> _Streamed:
        self._budget.spend(_PART_SIZE + (size_of(data) if data else 0))
        part = kind(data, is_replayed, TextBuffer(self._budget))
        if earlier := self.latest.get(kind):
            earlier.buffer.pack()
            self._earlier_sizes[kind] = self._earlier_sizes.get(kind, 0) + earlier.buffer.size()
        self.latest[kind] = part
        self.all.append(part)
        return part

    def replay(self, part: Part, final_data: dict[str, Any] | None = None) -> None:
        """The part is whole, so it goes back in the reply."""
        part.is_replayed = True
        if final_data is not None:
            part.data = self._budget.charge(final_data)

    def put_after(self, earlier: Part, data: dict[str, Any]) -> None:
        """Add a whole part of the provider's, which goes back in the reply right after an earlier part."""
        part = ProviderPart(self._budget.charge(data), True, TextBuffer(self._budget))
        position = next(at for at in reversed(range(len(self.all))) if self.all[at] is earlier)
        self.all.insert(position + 1, part)

    def leave_out(self, part: Part) -> None:
        """The part must not go back in the reply."""
        part.is_replayed = False

    def for_reasoning(self, data: dict[str, Any] | None) -> StreamedPart:
        """The part that the provider's reasoning goes to next.

        With `data`, text joins the latest part only if that was opened with this same dict. A part that is opened
        here with no data is left out of the reply.
        """
        part = self.latest.get(ReasoningPart)
        if part is not None and part is not self._tagged and (data is None or data is part.data):
            return part
        return self.open(ReasoningPart, {} if data is None else data, is_replayed=bool(data))

    def for_tagged_reasoning(self) -> StreamedPart:
        """Reasoning that stood between tags in the text never goes back."""
        if self._tagged is None or self._tagged is not self.latest[ReasoningPart]:
            self._tagged = self.open(ReasoningPart, {"tagged": True}, is_replayed=False)
        return self._tagged

    def field_reasoning(self) -> str:
        """All the reasoning that the provider sent in a field of its own."""
        reasoning = (part for part in self.all if isinstance(part, ReasoningPart))
        return "".join(part.text for part in reasoning if "tagged" not in part.data)

    def prose_sizes(self) -> dict[type[StreamedPart], int]:
        """How long each kind of prose is now."""
        sizes: dict[type[StreamedPart], int] = {TextPart: 0, ReasoningPart: 0, RefusalPart: 0}
        for kind, part in list(self.latest.items()):  # Another thread may be reading the stream meanwhile.
            sizes[kind] = self._earlier_sizes.get(kind, 0) + part.buffer.size()
        return sizes
