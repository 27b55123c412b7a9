"""Which call a Chat Completions delta belongs to. Servers differ in everything that could say so."""

from typing import Any

from ..._core.builder import Builder
from ..._core.draft import Draft, as_text
from ..._events import Kind
from ..._faults import Fault
from ..._limits import NAME_SIZE
from ..._shapes import label, string

NO_CALL = object()
_LONG_NAME = Fault("limit", f"The tool name is longer than the limit of {NAME_SIZE} characters.")


class Router:
    def __init__(self, turn: Builder) -> None:
        self.turn = turn
        self.by_index: dict[Any, Draft] = {}  # The latest call at each. An index is a label, never a list position.
        self.by_id: dict[str, Draft] = {}
        self.latest: Draft | None = None
        self.named_again: Draft | None = None  # A closed call whose name came again: the next text will tell why.
        self.index: Any = NO_CALL  # Routing bare text at this index would do nothing but add it to `direct`.
        self.direct: Draft

    def route(self, index: Any, id: Any, name: Any, text: Any, kind: Kind) -> Draft | None:
        """Add a delta to its call, which may be a new one. Empty values are absent."""
        goes_on = not name and index == self.index and type(text) is str and text and kind == "function"
        if goes_on and (not id or type(id) is str and self.by_id.get(id) is self.direct):
            self.direct.add(text)
            return self.direct
        if not (type(index) is int and type(id) is type(name) is type(text) is str):
            index, id, name, text = label(index), string(id), string(name), as_text(text)
        if id == "null":  # Mistral's word for none.
            id = ""
        draft = self._find(index, id, name)
        if not (name or id or text):
            return draft
        if draft is None or id and id not in self.by_id and self._new_id_starts(draft, name):
            draft = self._begin(index, id, name, kind)
        else:
            draft = self._go_on(draft, index, id, name, text, kind)
        if self.direct.kind == "custom":
            self.index = NO_CALL
        if text:
            if draft.kind == "custom":  # It has no brace to show that it is whole.
                self.turn.reopen()
            draft.add(text)
        return draft

    def _find(self, index: Any, id: str, name: str) -> Draft | None:
        """The call that the delta's labels point to, or None if they start one."""
        if id in self.by_id and (index is None or self.by_id[id].label in (index, None)):
            return self.by_id[id]
        if index in self.by_index:
            return self.by_index[index]
        drifted = self.latest and not (id or name or self.latest.is_closed())
        return self.latest if drifted else None

    def _go_on(self, draft: Draft, index: Any, id: str, name: str, text: str, kind: Kind) -> Draft:
        """The labels point to a call, yet a name may still start the next one."""
        if name and self._name_starts(draft, id, name, text):
            if self.named_again is draft and not self._begins_a_name(name) and self._begins_a_name(draft.name + name):
                name = draft.name + name
            return self._begin(index, id, name, kind)
        if id and not draft.id:
            draft.id, draft.twin = id, id in self.by_id
            self.by_id[id] = draft
        if name and not draft.calls:
            draft.rename(self._joined(draft, name))
        if kind == "custom" and draft.is_blank():
            draft.kind = kind
        if index is not None:
            self.by_index.setdefault(index, draft)
            draft.label = index if draft.label is None else draft.label
        if self.named_again is draft and text.strip():
            self.named_again = None
            if text.lstrip().startswith("{"):
                return self._begin(index, "", draft.name, kind)
        self.index, self.direct = NO_CALL if self.named_again else index, self.by_index[index]
        return draft

    def _new_id_starts(self, draft: Draft, name: str) -> bool:
        if name:
            return bool(draft.id or draft.name)
        return bool(draft.id) and draft.kind == "function" and draft.is_closed() and bool(draft.filled or draft.calls)

    def _name_starts(self, draft: Draft, id: str, name: str, text: str) -> bool:
        held = draft.name
        has_id = bool(id or draft.id)
        if not held or name == held and has_id:
            return False
        if draft.size > draft.limit and name != held:
            return True
        if draft.is_blank():
            # The same name together with argument text is a repeat. A new call would run the tool with its defaults.
            if has_id or name == held and text:
                return False
            return self._is_declared(held) and not self._begins_a_name(held + name)
        if draft.kind == "function" and draft.is_closed():
            if name == held and draft is self.latest:
                self.named_again = draft
            return name != held
        # One declared tool follows another that was left unfinished.
        return (
            name != held
            and self._is_declared(held)
            and self._begins_a_name(name)
            and not self._begins_a_name(held + name)
        )

    def _joined(self, draft: Draft, name: str) -> str:
        """Names come in pieces, growing, or repeated."""
        appended = draft.name + name
        if name.startswith(draft.name):
            return appended if self._is_declared(appended) and not self._is_declared(name) else name
        if self._is_declared(name) and not self._begins_a_name(appended):
            return name
        if len(appended) > NAME_SIZE:
            draft.fault = _LONG_NAME
        return appended[:NAME_SIZE]

    def _begin(self, index: Any, id: str, name: str, kind: Kind) -> Draft:
        draft = self.turn.draft(id, name, kind)
        draft.has_end, draft.label = False, index
        self.latest = self.by_index[None] = self.by_index[index] = self.turn.begin(draft)
        self.index, self.direct = index, draft
        if id:
            draft.twin = id in self.by_id
            self.by_id[id] = draft
        self.named_again = None
        return draft

    def _is_declared(self, name: str) -> bool:
        return self.turn.tools is not None and name in self.turn.tools.names

    def _begins_a_name(self, text: str) -> bool:
        return self.turn.tools is not None and self.turn.tools.begins_a_name(text)
