"""Choosing between two readings of values whose notation shows no type, as `80` in a tag is a number or a text.

We walk the schema, and give a value its other reading only where a schema refuses its first. We never try combinations.
"""

from collections import Counter
from typing import Any, NamedTuple, TypeAlias

from .graph import Node
from .validator import Validator

Path: TypeAlias = tuple[str | int, ...]

_MOST_VISITS = 128  # We try to mend one place only so often, which keeps the cost linear under any schema.


class _Reading(NamedTuple):
    value: Any
    changes: int = 0  # This many values in it have their other reading.


def reread(validator: Validator, arguments: Any, others: dict[Path, Any]) -> Any:
    """Return the arguments with those of the other readings that make them valid, or None if we find no such ones."""
    try:
        mended = _Rereader(validator, others).mend(validator.root, arguments, ()).value
    except RecursionError:
        return None
    return mended if validator.is_valid(mended) else None


class _Rereader:
    def __init__(self, validator: Validator, others: dict[Path, Any]) -> None:
        self._validator = validator
        self._others = others
        self._containers = {path[:size] for path in others for size in range(len(path))}
        self._visits: Counter[Path] = Counter()

    def mend(self, node: Node, value: Any, path: Path) -> _Reading:
        """Return the reading of a value that comes closest to fitting a node. The value itself is never changed."""
        if path in self._others:
            if self._validator.fits(node, value):
                return _Reading(value)
            return _Reading(self._others[path], 1)
        self._visits[path] += 1
        if path not in self._containers or self._visits[path] > _MOST_VISITS or self._validator.fits(node, value):
            return _Reading(value)
        mended, changes = value.copy(), 0
        for member, step in node.members(value):
            mended[step], more = self.mend(member, mended[step], (*path, step))
            changes += more
        for applied in self._validator.applied(node, mended):
            mended, more = self.mend(applied, mended, path)
            changes += more
        for keyword in ("anyOf", "oneOf"):
            mended, more = self._mend_for_union(node.lists.get(keyword, []), mended, path)
            changes += more
        return _Reading(mended, changes)

    def _mend_for_union(self, choices: list[Node], value: Any, path: Path) -> _Reading:
        """The choice that needs the fewest changes wins."""
        readings = ((choice, self.mend(choice, value, path)) for choice in choices if self._visits[path] < _MOST_VISITS)
        fitting = (reading for choice, reading in readings if self._validator.fits(choice, reading.value))
        return min(fitting, key=lambda reading: reading.changes, default=_Reading(value))
