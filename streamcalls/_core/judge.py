"""What a released call is: its id, its name, and whether it may run."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .draft import Draft
from .events import Call, InvalidCall, ToolCall
from .faults import CUT_OFF, REPEATED, WITHDRAWN, Fault
from .json.loading import dump
from .names import declared_name
from .quirks import Quirk
from .repeats import Repeats

if TYPE_CHECKING:
    from .._tools.catalog import Catalog

_NAMELESS = Fault("malformed", "The call has no tool name.")
_ID_ALPHABET = (b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789" * 5)[:256]


class Judge:
    def __init__(self, tools: Catalog | None, quirks: dict[Quirk, None]) -> None:
        self.tools = tools
        self._quirks = quirks
        self.made_ids: list[str] = []
        self.retyped: dict[str, str] = {}  # As in `Record`.
        self.joined_names: dict[str, str] = {}
        self._repeats: Repeats | None = None  # Only once a call could be one, since comparing means parsing again.
        self._owners: dict[str, Draft] = {}  # The first call with each id keeps it.

    def claim_id(self, draft: Draft) -> None:
        if self._owners.setdefault(draft.id, draft) is not draft:
            self._quirks[Quirk.ID_REUSED] = None
            self.watch_for_repeats()

    def watch_for_repeats(self) -> None:
        self._repeats = self._repeats or Repeats()

    def id_of(self, draft: Draft) -> str:
        """The id of the next call that this draft is released as."""
        if not draft.calls and self._owners.get(draft.id) is draft:
            return draft.id
        draft.made_id = draft.made_id or _new_id()
        return draft.made_id

    def name_of(self, draft: Draft) -> str:
        if self.tools is None or draft.name in self.tools.names:
            return draft.name
        tool = self.tools.find(None, draft.name) if draft.namespace is None else None
        return tool.definition.name if tool else self.declared(draft.name)

    def declared(self, name: str) -> str:
        return name if self.tools is None else declared_name(name, self.tools.names)

    def namespace_of(self, draft: Draft, name: str) -> str | None:
        """A call with no namespace takes that of the tool which its name finds."""
        if self.tools is None or draft.namespace is not None:
            return draft.namespace
        tool = self.tools.find(None, draft.name) or self.tools.find(None, name)
        return tool.definition.namespace if tool else None

    def verdict(
        self, draft: Draft, name: str, raw: str, value: dict[str, Any] | Fault, drafts: Sequence[Draft]
    ) -> dict[str, Any] | Fault:
        """The arguments that the call may run with, or why it must not."""
        if not name:
            if draft.fault is None:
                self._quirks[Quirk.NAME_MISSING] = None
            return draft.fault or _NAMELESS
        if draft.is_withdrawn and value is not CUT_OFF:
            return WITHDRAWN
        if not isinstance(value, dict):
            return value
        if self._repeats and self._repeats.has(draft, self.namespace_of(draft, name), name, raw, drafts):
            self._quirks[Quirk.CALL_REPEATED] = None
            return REPEATED
        if self.tools is None:
            return value
        checked = self.tools.check(self.namespace_of(draft, name), name, draft.kind, value, len(raw))
        if checked is not value and not isinstance(checked, Fault):
            self.retyped[self.id_of(draft)] = dump(checked)
            self._quirks[Quirk.ARGUMENTS_COERCED] = None
        return checked

    def call(self, index: int, draft: Draft, name: str, raw: str, verdict: dict[str, Any] | Fault) -> Call:
        id = draft.id
        if draft.calls or self._owners.get(id) is not draft:
            id, draft.made_id = draft.made_id or _new_id(), ""
            self.made_ids.append(id)
        namespace = self.namespace_of(draft, name)
        if name != draft.name:
            self._quirks[Quirk.NAME_DECORATED] = None
            if draft.name in (f"{namespace}.{name}", f"{namespace}__{name}"):
                self.joined_names[id] = draft.name
        if isinstance(verdict, dict):
            return ToolCall(index, id, name, namespace, verdict, raw, draft.kind)
        return InvalidCall(index, id, name, namespace, raw, *verdict)


def _new_id() -> str:
    """Nine letters and digits: the one form that every provider takes back."""
    return os.urandom(9).translate(_ID_ALPHABET).decode()
