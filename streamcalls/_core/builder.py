"""Drafts in, calls out: the rules for when a call is released, and as what. No wire is known here."""

import os
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

from .._errors import StreamError
from .._events import Call, InvalidCall, Kind, ToolCall, has_arguments
from .._faults import CUT_OFF, WITHDRAWN, Fault
from .._json.loading import reload
from .._json.splitting import Reading, has_structure, lone_object, read_arguments, same
from .._limits import Limits
from .._quirks import Quirk
from .._strings import has_surrogate
from .._tools.toolset import Toolset
from .draft import Draft

_NAMELESS = Fault("malformed", "The call has no tool name.")
_REPEATED = Fault("malformed", "This repeats an earlier call, so it was not run again.")
_LATE_TEXT = Fault("malformed", "More arguments arrived for a call that was already complete. They were not used.")
_HALF_PAIR = Fault("malformed", "The input holds half of a surrogate pair.")
_ID_ALPHABET = (b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789" * 5)[:256]
Ending: TypeAlias = Literal["normal", "cut", "refused"]


class Builder:
    """One turn in the making. Calls leave through `out`, in the order in which they began."""

    draft_type = Draft
    input_tokens: int | None = None
    output_tokens: int | None = None
    finish: str | None = None
    has_proper_calls = False

    def __init__(self, tools: Toolset | None, limits: Limits) -> None:
        self.tools = tools
        self.limits = limits
        self.ending: Ending | None = None
        self.in_order = self.refused = False
        self.reads_text = False  # Calls are also looked for in the text, which then reaches `say` through a reader.
        self.quirks: dict[Quirk, None] = {}
        self._tagged: set[int] = set()
        self.out: list[Any] = []
        self.calls: list[Call] = []
        self.drafts: list[Draft] = []
        self.held: list[Draft] = []  # Those of `drafts` that are not yet released.
        self.ids: dict[str, bool] = {}  # Each id in use, and whether it was made here.
        self.retracted: set[str] = set()
        self.text: list[str] = []
        self.reasoning: list[str] = []
        self.refusal: list[str] = []
        self.provider_calls: list[str] = []
        self.say: Callable[[str], None] = self.text.append
        self.think: Callable[[str], None] = self.reasoning.append

    def draft(self, id: str = "", name: str = "", kind: Kind = "function", namespace: str | None = None) -> Draft:
        """A draft that is no part of the turn until `begin` is called with it."""
        return self.draft_type(self.limits.call_size, id, name, kind, namespace)

    def text_draft(self, name: str = "", id: str = "") -> Draft:
        """A draft of a call that was found in the model's text."""
        self.reads_text = True
        draft = self.draft(id, name)
        draft.from_text = True
        return draft

    def note(self, quirk: Quirk) -> None:
        self.quirks[quirk] = None

    @property
    def calls_begun(self) -> int:
        return len(self.drafts)

    def think_tagged(self, text: str) -> None:
        """Add reasoning that stood between tags in the text."""
        self._tagged.add(len(self.reasoning))
        self.think(text)

    @property
    def has_field_reasoning(self) -> bool:
        return any(text for at, text in enumerate(self.reasoning) if at not in self._tagged)

    def field_reasoning(self) -> str:
        """The reasoning that the provider sent in a field of its own."""
        return "".join(text for at, text in enumerate(self.reasoning) if at not in self._tagged)

    def begin(self, draft: Draft) -> Draft:
        if len(self.held) + len(self.calls) >= self.limits.calls:
            raise StreamError(f"the turn has more than the limit of {self.limits.calls} calls")
        if not draft.from_text:
            self.has_proper_calls = True
            if self.ending:
                self.reopen()
        draft.on_overflow = self.release
        self.drafts.append(draft)
        self.held.append(draft)
        return draft

    def reopen(self) -> None:
        """A stop reason that came early says nothing about what followed it."""
        self.ending, self.in_order = None, False

    def end(self, draft: Draft) -> None:
        """The server is done with this call, which does not prove that the call is whole."""
        if draft.ended_at is None:
            draft.ended_at = len(self.drafts)

    def stop(self, reason: str, ending: Ending) -> None:
        self.finish = reason
        if self.ending in (None, "normal"):  # Proxies add a "stop" of their own after a "length".
            self.ending = ending
        if ending == "refused":
            self.refuse()
        self.in_order = self.ending == "normal"

    def refuse(self, text: str = "") -> None:
        """A refusal or a filter: no call of this turn may run."""
        self.refusal.append(text)
        if not self.refused:
            self.refused = True
            self.retract()

    def retract(self) -> None:
        """Withdraw every call so far. Those already released can only be marked."""
        self.retracted.update(call.id for call in self.calls if call.ok)
        for draft in self.held:
            draft.withdrawn = True

    def release(self) -> None:
        """Release the calls that have ended, and those that are past the limit."""
        held = self.held
        while held:
            draft = held[0]
            if draft.ended_at is None and draft.size <= draft.limit:
                return
            settled = draft.ended_at is None or self.in_order or len(self.drafts) > draft.ended_at or draft.from_text
            if draft.waits and not settled or self._may_be_split(draft):
                return
            if self._release_whole(draft):
                continue
            readings = self._read(draft)
            if not settled and not (readings and readings[-1][1] is not CUT_OFF):
                draft.waits = True
                return
            self._resolve(draft, readings or [("{}", {})])

    def release_overtaken(self) -> None:
        """On a wire that marks no ends, a later call has just begun: release those before it that have closed."""
        held = self.held
        while len(held) > 1:
            draft = held[0]
            if draft.has_end or draft.fault:
                self.release()
                if held and held[0] is draft:
                    return
            elif not draft.name or draft.waits:
                return
            # Parsing is quicker than scanning, but only scanning can resume, so parse first just once.
            elif draft.scanner or not self._release_whole(draft):
                if not (draft.kind == "function" and draft.is_closed() and draft.filled):
                    return
                readings = self._read(draft)
                if not readings or _has_fault(readings) and draft.last_snapshot():
                    draft.waits = True
                    return
                self._resolve(draft, readings)

    def close(self) -> None:
        """The stream is over: every call that began is now released, as valid or not."""
        while self.held:
            draft = self.held[0]
            if self._release_whole(draft):
                continue
            readings = self._read(draft)
            if not readings:
                readings = [("{}", {}) if self._means_empty(draft) else (draft.text(), CUT_OFF)]
            elif self.in_order and not draft.has_end and _has_fault(readings) and (snapshot := draft.last_snapshot()):
                alone = read_arguments(snapshot, self.limits) or [("{}", {})]
                readings = readings if _has_fault(alone) else alone
            self._resolve(draft, readings)
        for draft in self.drafts:
            draft.on_overflow = None
            if (draft.fragments or draft.size) and not draft.dropped:
                self._check_late_text(draft)

    def _means_empty(self, draft: Draft) -> bool:
        """Empty arguments look just like a call that was cut before its first one, and would run with the defaults."""
        if self.refused or draft.withdrawn:  # It never runs.
            return True
        if self._may_be_split(draft) and not self.held[1].is_blank():
            return False
        if self.in_order:
            return True
        if draft.ended_at is not None:
            return draft.from_text or len(self.drafts) > draft.ended_at
        return not draft.has_end and draft is not self.drafts[-1] and "}" in draft.text()

    def _may_be_split(self, draft: Draft) -> bool:
        """Whether the first held call has no text and the next no name. A proxy may have made two of one call."""
        return len(self.held) > 1 and not (self.held[1].name or draft.from_text) and draft.is_blank()

    def _read(self, draft: Draft) -> list[Reading]:
        text = draft.text()
        if draft.fault:
            return [("" if draft.fault.reason == "limit" else text, draft.fault)]
        if draft.kind != "function" and draft.ended_at is None and not self.in_order:
            return [(text, CUT_OFF)]
        if draft.kind == "custom":
            return [(text, _HALF_PAIR if has_surrogate(text) else {"input": text})]
        return read_arguments(text, self.limits)

    def _release_whole(self, draft: Draft) -> bool:
        """Release the first call if its text is one object that is not empty, as nearly every call's is."""
        if draft.fault or draft.kind != "function":
            return False
        raw = draft.text()
        if not (value := lone_object(raw, self.limits)):
            return False
        del self.held[0]
        self._emit(draft, raw, self._judge(draft, raw, value))
        draft.clear()
        return True

    def _resolve(self, draft: Draft, readings: list[Reading]) -> None:
        del self.held[0]
        if len(readings) > 1 and len(self.calls) + len(readings) > self.limits.calls:
            readings = [("", Fault("limit", f"The turn has more than the limit of {self.limits.calls} calls."))]
        for raw, value in readings:
            self._emit(draft, raw, self._judge(draft, raw, value))
        if draft.size > draft.limit:
            draft.dropped = True
        else:
            draft.clear()

    def _judge(self, draft: Draft, raw: str, value: dict[str, Any] | Fault) -> dict[str, Any] | Fault:
        if not draft.name:
            return draft.fault or _NAMELESS
        if (self.refused or draft.withdrawn) and value is not CUT_OFF:
            return WITHDRAWN
        if isinstance(value, Fault):
            return value
        if (draft.twin or self.reads_text and self.has_proper_calls) and self._repeats(draft, value):
            return _REPEATED
        if self.tools is None or draft.kind == "builtin":
            return value
        return self.tools.check(draft.namespace, draft.name, draft.kind, value, len(raw))

    def _repeats(self, draft: Draft, value: dict[str, Any]) -> bool:
        """Whether this call was sent before: under the same id, or once in the text and once as a proper call."""
        return any(
            earlier.name == draft.name and _released_as(earlier, value)
            for earlier in self.drafts
            if earlier.from_text != draft.from_text or draft.twin and earlier.id == draft.id and earlier is not draft
        )

    def _check_late_text(self, draft: Draft) -> None:
        """Text after a call's release is never a second run."""
        text = draft.text()
        if text.strip() in (call.raw.strip() for call in draft.calls):
            return
        if draft.kind == "function" and draft.size <= draft.limit:
            if not has_structure(text):
                return
            if all(_released_as(draft, value) for _, value in read_arguments(text, self.limits)):
                return
        self._emit(draft, text, _LATE_TEXT)

    def _emit(self, draft: Draft, raw: str, value: dict[str, Any] | Fault) -> None:
        id = draft.id
        made = not id or id in self.ids
        if made:
            # Nine letters and digits: the one form that every provider takes back.
            id = os.urandom(9).translate(_ID_ALPHABET).decode()
        self.ids[id] = made
        call: Call
        if isinstance(value, Fault):
            call = InvalidCall(len(self.calls), id, draft.name, draft.namespace, raw, *value)
        else:
            call = ToolCall(len(self.calls), id, draft.name, draft.namespace, value, raw, draft.kind)
        draft.calls.append(call)
        self.calls.append(call)
        self.out.append(call)


def _has_fault(readings: list[Reading]) -> bool:
    return Fault in [type(value) for _, value in readings]


def _released_as(draft: Draft, value: dict[str, Any] | Fault) -> bool:
    """Whether these are the arguments of a call already released. Its own `arguments` may have been changed since."""
    if draft.kind == "custom":
        return any(value == {"input": call.raw} for call in draft.calls)
    parsed = (call for call in draft.calls if has_arguments(call))
    return any(same(reload(call.raw), value) for call in parsed)
