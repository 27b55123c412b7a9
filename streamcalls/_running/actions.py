"""The order of a provider's computer and browser actions.

A model plans them as a sequence: click a field, and then type. So an action waits for the one before it in the same
toolset, and does not run unless that one succeeded.
"""

from typing import NamedTuple

from .._core.errors import ToolError
from .ledger import Ledger

# Anthropic's models know these two answers word for word.
_AFTER_A_FAILURE = {
    "computer": "Not executed: an earlier computer action in this turn failed.",
    "browser": "Not executed: an earlier action in this turn failed.",
}


class _Predecessor(NamedTuple):
    id: str
    toolset: str


class ActionOrder:
    """Knows which action comes before which in one run. Any other call passes every check here."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._latest_by_toolset: dict[str, str] = {}
        self._predecessors: dict[str, _Predecessor] = {}
        self._unanswered: set[str] = set()

    def append(self, id: str, toolset: str) -> None:
        """Put a call at the end of its toolset's sequence."""
        if toolset in self._latest_by_toolset:
            self._predecessors[id] = _Predecessor(self._latest_by_toolset[toolset], toolset)
        self._latest_by_toolset[toolset] = id
        self._unanswered.add(id)

    def mark_answered(self, id: str) -> None:
        self._unanswered.discard(id)

    def must_wait(self, id: str) -> bool:
        """Say whether the run is still busy with the action before this one."""
        return id in self._predecessors and self._predecessors[id].id in self._unanswered

    def require_earlier_success(self, id: str) -> None:
        """Raise `ToolError` if the action before this one failed or did not run."""
        predecessor = self._predecessors.get(id)
        if predecessor and not self._ledger.has_succeeded(predecessor.id):
            raise ToolError(_AFTER_A_FAILURE[predecessor.toolset])
