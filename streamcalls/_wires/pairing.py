"""Pairing a response's final list with what was streamed. Chat, Responses and Interactions have such lists."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Generic, TypeVar

_Listed = TypeVar("_Listed")
_Streamed = TypeVar("_Streamed", bound=Hashable)


class Pairing(Generic[_Listed, _Streamed]):
    """Gateways change ids between the stream and the list, so a wire tries several keys, the surest first."""

    def __init__(self, listed: Sequence[_Listed], streamed: Iterable[_Streamed]) -> None:
        self._listed = listed
        self.partners: list[_Streamed | None] = [None] * len(listed)  # There is one for each listed entry.
        self.unpaired = dict.fromkeys(streamed)

    def pair(self, position: int, streamed: _Streamed) -> None:
        self.partners[position] = streamed
        self.unpaired.pop(streamed, None)

    def pair_by(
        self, key_of_listed: Callable[[_Listed], Hashable], key_of_streamed: Callable[[_Streamed], Hashable]
    ) -> None:
        """Pair what is still single on both sides and has the same key, in order. The key None pairs with nothing."""
        waiting: dict[Hashable, list[_Streamed]] = {}
        for streamed in reversed(self.unpaired):
            waiting.setdefault(key_of_streamed(streamed), []).append(streamed)
        waiting.pop(None, None)
        for position, entry in enumerate(self._listed):
            if self.partners[position] is None and (alike := waiting.get(key_of_listed(entry))):
                self.pair(position, alike.pop())
