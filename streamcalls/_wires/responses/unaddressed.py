"""Arguments that come whole in events with no id or index, while several calls are open."""

from .items import Item


class Line:
    """Such events go to the open calls in order. That is only sound once every one of those calls has had its own."""

    def __init__(self) -> None:
        self.open: dict[Item, None] = {}  # The calls that have had no `done` event for their arguments.
        self.in_doubt: dict[Item, None] = {}  # The calls of a line that has begun to be served, until all of it is.
        self._unserved: dict[Item, None] = {}

    def next(self) -> Item | None:
        """The call that an unaddressed event is for, if that is not simply the latest."""
        if not self._unserved:
            if len(self.open) < 2 or any(item.draft and not item.draft.is_blank() for item in self.open):
                return None
            self._unserved, self.in_doubt = dict(self.open), self.in_doubt | self.open
        item = next(iter(self._unserved))
        del self._unserved[item]
        return item

    def settled(self) -> list[Item]:
        """The calls whose doubt has just been lifted."""
        if self._unserved:
            return []
        items, self.in_doubt = list(self.in_doubt), {}
        return items
