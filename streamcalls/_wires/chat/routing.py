"""Which call a Chat Completions delta belongs to. Servers differ in everything that could say so."""

from typing import Any

from ..._core.arguments import as_text
from ..._core.builder import Builder
from ..._core.draft import Draft
from ..._core.events import Kind
from ..._core.faults import CUT_OFF, Fault
from ..._core.limits import NAME_SIZE
from ..._core.quirks import Quirk
from ..._core.shapes import Fields, fields, label, string
from ..._core.states import UNMARKED

NO_CALL = object()
_LONG_NAME = Fault("limit", f"The tool name is longer than the limit of {NAME_SIZE} characters.")


class Router:
    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self.by_index: dict[Any, Draft] = {}  # The latest call at each. An index is a label, never a list position.
        self.by_id: dict[str, Draft] = {}
        self.begun: list[Draft] = []
        self.latest: Draft | None = None
        self.named_again: Draft | None = None  # A closed call whose name came again: the next text will tell why.
        self._earlier: set[Draft] = set()  # The calls that had begun when the response's id last changed.
        self._undoubted: list[Draft] = []  # Those of them that no prose has followed yet.
        self._earlier_indexes: set[Any] = set()
        # Routing more text at `index`, with no labels but `id` and `name`, would do nothing but add it to `direct`.
        self.direct: Draft
        self.index: Any = NO_CALL
        self.id = self.name = ""

    def route(self, index: Any, id: Any, name: Any, text: Any, kind: Kind, is_legacy: bool = False) -> Draft | None:
        """Add a delta to its call, which may be a new one. Empty values are absent."""
        if not (type(index) is int and type(id) is type(name) is type(text) is str):
            index, id, name, text = label(index), string(id), string(name), self.builder.as_text(text)
        if id == "null":  # Mistral's word for none.
            id = ""
        draft = self._find(index, id, name)
        if not (name or id or text):
            return draft
        if draft is None or (id and id not in self.by_id and self._new_id_starts(draft, name)):
            draft = self._begin(index, id, name, kind)
        else:
            draft = self._go_on(draft, index, id, name, text, kind)
        if (index is None or not draft.id) and not is_legacy:  # The legacy form has neither.
            self._note_missing_labels(index, draft.id)
        if self.direct.kind == "custom" or is_legacy:
            self.index = NO_CALL
        if text:
            if self.builder.stopped:
                self.builder.note(Quirk.STOP_EARLY)
                if draft.kind == "custom":  # It has no brace to show that it is whole.
                    self.builder.reopen()
            self.builder.add(draft, text)
        return draft

    def restate(self, listed: list[Fields]) -> list[tuple[int, Fields]]:
        """Take a closing list of the calls, paired by id, else by place and name. Returns the entries that are new."""
        unpaired = dict.fromkeys(self.begun)
        new: list[tuple[int, Fields]] = []
        for position, entry in enumerate(listed):
            function = fields(entry.get("function"))
            name, draft = string(function.get("name")), self.by_id.get(string(entry.get("id")))
            if (draft is None or draft not in unpaired) and position < len(self.begun):
                draft = self.begun[position] if self.begun[position].name == name else None
            if draft is None or draft not in unpaired:
                new.append((len(self.begun) + len(new), entry))
                continue
            del unpaired[draft]
            if draft.kind == "function":
                self.builder.restate(draft, as_text(function.get("arguments")), name, is_final=True)
                draft.rename(draft.name or name)
        # Under other ids than the streamed calls have, an entry cannot be told from a copy of one of those.
        listed_ids = {string(entry.get("id")) for entry in listed}
        return new if all(draft.id and draft.id in listed_ids for draft in self.begun) else []

    def suspect_restart(self) -> None:
        """The response's id has changed. Servers do that for no reason, so only a call that begins again is proof."""
        self.name = ""
        for draft in self.begun[len(self._earlier) :]:
            self._earlier.add(draft)
            self._undoubted.append(draft)
            self._earlier_indexes.add(_place(draft.index, draft.name))

    def doubt_earlier_heads(self) -> None:
        """The model is speaking under a new response id, so a call that got no text under the old one was cut."""
        while self._undoubted:
            if (draft := self._undoubted.pop()).is_blank():
                draft.fail(CUT_OFF)

    def forget(self, id: str) -> Draft | None:
        """Take out the call with this id, so that its labels are free again."""
        draft = self.by_id.pop(id, None)
        if draft:
            self.by_index = {index: held for index, held in self.by_index.items() if held is not draft}
            self.begun.remove(draft)
            self.index, self.latest = NO_CALL, None if self.latest is draft else self.latest
        return draft

    def _note_missing_labels(self, index: Any, id: str) -> None:
        if index is None:
            self.builder.note(Quirk.INDEX_MISSING)
        if not id:
            self.builder.note(Quirk.ID_MISSING)

    def _find(self, index: Any, id: str, name: str) -> Draft | None:
        """The call that the delta's labels point to, or None if they start one."""
        if id in self.by_id and (index is None or self.by_id[id].index in (index, None)):
            return self.by_id[id]
        if index in self.by_index:
            return self.by_index[index]
        if self.latest and not (id or name or self.latest.is_closed()):
            self.builder.note(Quirk.INDEX_DRIFTED)
            self.builder.hold({"index": index})  # The router keeps each one.
            return self.latest
        return None

    def _go_on(self, draft: Draft, index: Any, id: str, name: str, text: str, kind: Kind) -> Draft:
        """The labels point to a call, yet a name may still start the next one."""
        if name and draft in self._earlier and _begins_anew(draft, text):
            self.builder.restart()
        if name and self._name_starts(draft, id, name, text):
            if self.named_again is draft and not self._begins_a_name(name) and self._begins_a_name(draft.name + name):
                name = draft.name + name
            return self._begin(index, id, name, kind)
        self._relabel(draft, index, id, kind)
        earlier_name = draft.name
        if name and not draft.calls:
            self._rename(draft, name)
        if self.named_again is draft and text.strip():
            self.named_again = None
            if text.lstrip().startswith(("{", '"{')):
                return self._begin(index, "", draft.name, kind)
        self.index, self.direct = NO_CALL if self.named_again else index, self.by_index.setdefault(index, draft)
        self.id = draft.id if draft is self.direct and self.by_id.get(draft.id) is draft else ""
        self.name = name if self.id and earlier_name == name == draft.name and not self._earlier else ""
        return draft

    def _relabel(self, draft: Draft, index: Any, id: str, kind: Kind) -> None:
        if id and not draft.id:
            self.by_id[id] = draft
        elif id and id != draft.id:
            self.builder.note(Quirk.ID_CHANGED)
        is_custom = kind == "custom" and draft.is_blank()
        self.builder.identify(draft, draft.id or id, index=index, kind=kind if is_custom else None)

    def _new_id_starts(self, draft: Draft, name: str) -> bool:
        if name:
            return bool(draft.id or draft.name)
        return bool(draft.id) and draft.kind == "function" and draft.is_closed_and_filled()

    def _name_starts(self, draft: Draft, id: str, name: str, text: str) -> bool:
        held = draft.name
        has_id = bool(id or draft.id)
        if not held or (name == held and has_id):
            return False
        if draft.is_too_long and name != held:
            return True
        if draft.is_blank():
            # The same name together with argument text is a repeat. A new call would run the tool with its defaults.
            if (name == held and text) or (has_id and (name.startswith(held) or not self._is_declared(name))):
                return False
            return self._is_declared(held) and not self._begins_a_name(held + name)
        if draft.kind == "function" and draft.is_closed():
            if name == held and draft is self.latest:
                self.named_again = draft
            return name != held
        # One declared tool follows another that was left unfinished.
        is_another = name != held and self._is_declared(held) and self._begins_a_name(name)
        return is_another and not self._begins_a_name(held + name)

    def _rename(self, draft: Draft, name: str) -> None:
        """Names come late, in pieces, growing, or repeated."""
        held, appended = draft.name, draft.name + name
        if name.startswith(held):
            name = appended if self._is_declared(appended) and not self._is_declared(name) else name
        elif not self._is_declared(name) or self._begins_a_name(appended):
            name = appended[:NAME_SIZE]
            draft.fail(_LONG_NAME if len(appended) > NAME_SIZE else None)
        self.builder.note(Quirk.NAME_REPEATED if name == held else Quirk.NAME_IN_PIECES if held else Quirk.NAME_LATE)
        draft.rename(name)

    def _begin(self, index: Any, id: str, name: str, kind: Kind) -> Draft:
        builder = self.builder
        if self._earlier_indexes and _place(index, name) in self._earlier_indexes:
            builder.restart()
        if index != len(self.begun) and index is not None and not builder.holds_calls:
            builder.note(Quirk.INDEX_SHARED if index in self.by_index else Quirk.INDEX_ODD)
        draft = builder.begin(builder.draft(id, name, kind, index, UNMARKED))
        self.begun.append(draft)
        self.latest = self.direct = self.by_index[None] = self.by_index[index] = draft
        self.index, self.id, self.name, self.named_again = index, id, "", None
        if id:
            self.by_id[id] = draft
        return draft

    def _is_declared(self, name: str) -> bool:
        return self.builder.tools is not None and name in self.builder.tools.names

    def _begins_a_name(self, text: str) -> bool:
        return self.builder.tools is not None and self.builder.tools.begins_a_name(text)


def _begins_anew(draft: Draft, text: str) -> bool:
    """Whether a named delta for a call that is whole already is a new head, and no copy of the call."""
    return draft.is_closed_and_filled() and text != draft.stated_text()


def _place(index: Any, name: str) -> Any:
    """Where there is no index, only its name can show that a call has begun again."""
    return (name,) if index is None else index
