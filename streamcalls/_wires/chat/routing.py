"""Which call a Chat Completions delta belongs to.

A delta's labels are its `index`, `id` and `name`. OpenAI sends all three in a call's first delta, and then only the
index. Other servers leave any of them out, repeat them, give every call the index 0, or send the name in pieces.
"""

from typing import Any

from ..._core.builder import Builder
from ..._core.events import Kind
from ..._core.faults import CUT_OFF, Fault
from ..._core.json.loading import as_text
from ..._core.limits import NAME_SIZE
from ..._core.pending import NEXT_CALL, PendingCall
from ..._core.quirks import Quirk
from ..._core.shapes import Fields, fields, label, string
from ..pairing import Pairing

_LONG_NAME = Fault("limit", f"The tool name is longer than the limit of {NAME_SIZE} characters.")


class Router:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self.latest: PendingCall | None = None
        self._begun: list[PendingCall] = []
        # This has the latest call at each index, and under None the latest of all. An index is never a list position.
        self._by_index: dict[Any, PendingCall] = {}
        self._by_id: dict[str, PendingCall] = {}
        # This call had closed when its name came again. The next text will tell whether a second call began there.
        self._named_again: PendingCall | None = None
        # These calls had begun when the response's id last changed, so they may belong to an abandoned response.
        self._before_id_change: set[PendingCall] = set()
        self._keys_before_id_change: set[Any] = set()
        self.suspects: list[PendingCall] = []  # These are the calls among those that no prose has followed yet.

    def route(
        self, index: Any, id: Any, name: Any, text: Any, kind: Kind = "function", is_legacy: bool = False
    ) -> PendingCall | None:
        """Add a delta to its call, which may be a new one. An empty label counts as a missing one."""
        index, id, name = label(index), string(id), string(name)
        if type(text) is not str:
            text = self._builder.as_text(text)
        if id == "null":  # This is Mistral's word for none.
            id = ""
        call = self._find(index, id, name)
        if not (name or id or text):
            return call
        if call is None or self._id_starts_a_call(call, id, name):
            call = self._begin(index, id, name, kind)
        else:
            call = self._go_on(call, index, id, name, text, kind)
        if not is_legacy:  # The legacy form has neither an index nor an id.
            self._note_missing_labels(index, call)
        if text:
            self._add(call, text)
        return call

    def continued_by(self, index: Any, id: Any, name: Any) -> PendingCall | None:
        """The call that text with these labels continues, if `route` would only append it. This may note a quirk.

        This is None where that depends on the text, or where the delta would change what we know.
        """
        call = self._by_index.get(label(index))
        if call is None or call is self._named_again or call.kind != "function" or self._builder.progress.stop:
            return None
        if id and (id != call.id or self._by_id.get(id) is not call):
            return None
        if name and not self._only_repeats_name(call, name):
            return None
        self._note_missing_labels(label(index), call)
        return call

    def restate(self, listed: list[Fields]) -> list[tuple[int, Fields]]:
        """Read a closing message's list of the calls. This returns the entries that are new, each with an index."""
        places = {call: position for position, call in enumerate(self._begun)}
        pairing = Pairing(list(enumerate(listed)), self._begun)
        pairing.pair_by(lambda placed: string(placed[1].get("id")), lambda call: call.id or None)
        pairing.pair_by(lambda placed: (placed[0], _name_in(placed[1])), lambda call: (places[call], call.name))
        new = []
        for entry, call in zip(listed, pairing.partners, strict=True):
            if call is None:
                new.append(entry)
            elif call.kind == "function":
                arguments = as_text(fields(entry.get("function")).get("arguments"))
                self._builder.restate(call, arguments, _name_in(entry), is_final=True)
                self._builder.rename(call, call.name or _name_in(entry))
        if pairing.unpaired:  # An entry that seems new may then be a copy of a streamed call, under other labels.
            return []
        return list(enumerate(new, len(self._begun)))

    def suspect_restart(self) -> None:
        """The response's id has changed. Servers do that for no reason, so only a call that begins again is proof."""
        for call in self._begun[len(self._before_id_change) :]:
            self._before_id_change.add(call)
            self._keys_before_id_change.add(_restart_key(call.index, call.name))
            self.suspects.append(call)

    def fail_blank_suspects(self) -> None:
        """The model is speaking under a new response id, so a call that got no text under the old one was cut."""
        while self.suspects:
            call = self.suspects.pop()
            if call.is_blank():
                self._builder.fail(call, CUT_OFF)

    def forget(self, id: str) -> PendingCall | None:
        """Take out the call with this id, so that its labels are free again."""
        call = self._by_id.pop(id, None)
        if call:
            self._by_index = {index: other for index, other in self._by_index.items() if other is not call}
            self._begun.remove(call)
            if self.latest is call:
                self.latest = None
        return call

    def _find(self, index: Any, id: str, name: str) -> PendingCall | None:
        """The call that the labels point to. None means that they start a new one."""
        if id in self._by_id and (index is None or self._by_id[id].index in (index, None)):
            return self._by_id[id]
        if index in self._by_index:
            return self._by_index[index]
        if self.latest and not (id or name or self.latest.is_closed()):  # Some servers count each fragment's index up.
            self._builder.note(Quirk.INDEX_DRIFTED)
            self._builder.budget.charge({"index": index})  # We keep every one of them.
            return self.latest
        return None

    def _begin(self, index: Any, id: str, name: str, kind: Kind) -> PendingCall:
        builder = self._builder
        if self._keys_before_id_change and _restart_key(index, name) in self._keys_before_id_change:
            builder.restart()
        if index != len(self._begun) and index is not None and not builder.queue.is_delayed:
            builder.note(Quirk.INDEX_SHARED if index in self._by_index else Quirk.INDEX_ODD)
        call = builder.begin(builder.new_call(id, name, kind, index, NEXT_CALL))
        self._begun.append(call)
        self.latest = self._by_index[None] = self._by_index[index] = call
        self._named_again = None
        if id:
            self._by_id[id] = call
        return call

    def _go_on(self, call: PendingCall, index: Any, id: str, name: str, text: str, kind: Kind) -> PendingCall:
        """The labels point to a call, and yet a name may start the next one."""
        if name and call in self._before_id_change and _begins_anew(call, text):
            self._builder.restart()
        if name and self._name_starts_a_call(call, id, name, text):
            return self._begin(index, id, self._whole_name(call, name), kind)
        self._relabel(call, index, id, kind)
        if name and not call.released_as:
            self._rename(call, name)
        if self._named_again is call and text.strip():
            self._named_again = None
            if text.lstrip().startswith(("{", '"{')):  # The model has called the same tool again.
                return self._begin(index, "", call.name, kind)
        self._by_index.setdefault(index, call)
        return call

    def _add(self, call: PendingCall, text: str) -> None:
        if self._builder.progress.stop:
            self._builder.note(Quirk.STOP_EARLY)
            if call.kind == "custom":  # It has no brace to show that it is whole, so it needs another stop reason.
                self._builder.reopen()
        self._builder.add(call, text)

    def _note_missing_labels(self, index: Any, call: PendingCall) -> None:
        if index is None:
            self._builder.note(Quirk.INDEX_MISSING)
        if not call.id:
            self._builder.note(Quirk.ID_MISSING)

    # Ids

    def _id_starts_a_call(self, call: PendingCall, id: str, name: str) -> bool:
        """Some servers give every call the same index, and others give every fragment a new id."""
        if not id or id in self._by_id:
            return False
        if name:
            return bool(call.id or call.name)
        return bool(call.id) and call.kind == "function" and call.is_closed_and_filled()

    def _relabel(self, call: PendingCall, index: Any, id: str, kind: Kind) -> None:
        if id and not call.id:
            self._by_id[id] = call
        elif id and id != call.id:
            self._builder.note(Quirk.ID_CHANGED)
        proves_custom = kind == "custom" and call.is_blank()
        self._builder.identify(call, call.id or id, index=index, kind=kind if proves_custom else None)

    # Names

    def _name_starts_a_call(self, call: PendingCall, id: str, name: str, text: str) -> bool:
        """Whether a name at a call's index is the next call's, and not this one's again or a further piece of it."""
        has_id = bool(id or call.id)
        is_same = name == call.name
        if not call.name or (is_same and has_id):
            return False
        if call.buffer.is_too_long and not is_same:
            return True
        if call.is_blank():
            return self._name_follows_blank_call(call, name, text, has_id)
        if call.kind == "function" and call.is_closed():
            if is_same and call is self.latest:
                self._named_again = call
            return not is_same
        return not is_same and self._name_follows_open_call(call, name)

    def _name_follows_blank_call(self, call: PendingCall, name: str, text: str, has_id: bool) -> bool:
        if name == call.name and text:  # To take this for a new call would run the first with the tool's defaults.
            return False
        if has_id and (name.startswith(call.name) or not self._is_declared(name)):
            return False
        return self._is_declared(call.name) and not self._begins_a_name(call.name + name)

    def _name_follows_open_call(self, call: PendingCall, name: str) -> bool:
        """The model may leave one declared tool's call unfinished, and begin another's."""
        are_two_tools = self._is_declared(call.name) and self._begins_a_name(name)
        return are_two_tools and not self._begins_a_name(call.name + name)

    def _whole_name(self, earlier: PendingCall, name: str) -> str:
        """After a call to `get`, the pieces `get` and `_time` begin a call to `get_time`."""
        joined = earlier.name + name
        if self._named_again is earlier and not self._begins_a_name(name) and self._begins_a_name(joined):
            return joined
        return name

    def _only_repeats_name(self, call: PendingCall, name: Any) -> bool:
        if name != call.name or not call.id or call in self._before_id_change or self._joined(name, name) != name:
            return False
        if not call.released_as:
            self._builder.note(Quirk.NAME_REPEATED)
        return True

    def _rename(self, call: PendingCall, piece: str) -> None:
        name = self._joined(call.name, piece)
        if len(name) > NAME_SIZE and name != piece:
            name = name[:NAME_SIZE]
            self._builder.fail(call, _LONG_NAME)
        if name == call.name:
            self._builder.note(Quirk.NAME_REPEATED)
        else:
            self._builder.note(Quirk.NAME_IN_PIECES if call.name else Quirk.NAME_LATE)
        self._builder.rename(call, name)

    def _joined(self, so_far: str, piece: str) -> str:
        """Servers send a name late, in pieces, growing, or again and again. The declared names decide between these."""
        appended = so_far + piece
        if piece.startswith(so_far):
            return appended if self._is_declared(appended) and not self._is_declared(piece) else piece
        return piece if self._is_declared(piece) and not self._begins_a_name(appended) else appended

    def _is_declared(self, name: str) -> bool:
        return self._builder.tools is not None and name in self._builder.tools.names

    def _begins_a_name(self, text: str) -> bool:
        return self._builder.tools is not None and self._builder.tools.begins_a_name(text)


def _name_in(entry: Fields) -> str:
    return string(fields(entry.get("function")).get("name"))


def _begins_anew(call: PendingCall, text: str) -> bool:
    """Whether a named delta for a call that is whole already starts that call again, and is no mere copy of it."""
    return call.is_closed_and_filled() and text != call.stated_text()


def _restart_key(index: Any, name: str) -> Any:
    """Where there is no index, only its name can show that a call has begun again."""
    return (name,) if index is None else index
