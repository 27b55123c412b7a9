"""The one owner of a turn's state. Wires and text readers tell it what happened, and it calls none of them back."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING, Any

from msgspec.structs import astuple

from . import release
from .arguments import as_text
from .buffer import Budget
from .draft import Draft
from .errors import StreamError
from .events import Call, Kind
from .faults import CUT_OFF, Fault
from .json.loading import load
from .json.splitting import SNAPSHOTS, Reading, has_structure, is_placeholder
from .judge import Judge
from .limits import Limits
from .parts import PartWriter
from .quirks import Quirk
from .record import CallPart, Ending, Record, Usage, WireName
from .repeats import differs, says_nothing_new
from .states import (
    CALLS,
    CLOSED,
    CONCLUDED,
    CONTINUED,
    DROPPED,
    ENDED,
    FAILED,
    IN_ORDER,
    MALFORMED_CALL,
    MARKED,
    NORMAL,
    OPEN,
    PAUSED,
    REFUSED,
    RELEASED,
    STREAMING,
    TEXT,
    UNMARKED,
    Origin,
    Phase,
    Stop,
)

if TYPE_CHECKING:
    from .._tools.catalog import Catalog

_LATE_TEXT = Fault("malformed", "More arguments arrived for a call that was already complete. They were not used.")
_NEVER_CAME = Fault("malformed", "Your tool call could not be read, so nothing was run. Make the call again.")


class Builder(PartWriter):
    """One turn in the making. Calls leave through `out`, in the order in which they began."""

    draft_type = Draft
    # What is seldom read starts here, at no cost to each turn.
    finish: str | None = None
    usage: Usage | None = None
    _has_started = _has_text_call = False
    _heads: dict[Draft, bool] | None = None  # Worked out at the end of the turn, if a call has no text.

    def __init__(self, tools: Catalog | None, limits: Limits) -> None:
        PartWriter.__init__(self, budget := Budget(limits.turn_size))
        self._draft_step = budget.step if budget.step < limits.call_size else limits.call_size
        self.limits = limits
        self.phase: Phase = STREAMING
        self.stopped: Stop | None = None
        self.id: str | None = None
        self.model: str | None = None
        self.is_refused = False
        self.holds_calls = False
        self.out: list[Any] = []
        self.calls: list[Call] = []
        self.retracted: set[str] = set()
        self.provider_calls: list[str] = []
        self._loaded_tools: list[Any] = []
        self._quirks: dict[Quirk, None] = {}
        self._drafts: list[Draft] = []
        self._held: deque[Draft] = deque()  # Those of `_drafts` that are not yet released.
        self._judge = Judge(tools, self._quirks)

    @property
    def tools(self) -> Catalog | None:
        return self._judge.tools

    @property
    def calls_begun(self) -> int:
        return len(self._drafts)

    @property
    def in_order(self) -> bool:
        return self.stopped in IN_ORDER and self.phase is not FAILED

    # The response

    def start(self, id: str = "", model: str = "") -> None:
        """The wire's opening event. A second one after content is a restart, unless the provider had announced it."""
        is_announced = self.stopped is CONTINUED or (self.stopped is PAUSED and not self._drafts)
        if self.parts and self._has_started and not is_announced:
            self.restart()
        self._has_started = True
        self.reopen()
        self.identify_response(id, model)

    def restart(self) -> None:
        """A proxy has begun the response again, so every call may come twice."""
        self.note(Quirk.RESPONSE_RESTARTED)
        self.withdraw_all()
        raise StreamError("the response started again in the middle of the stream, as when a gateway retries")

    def identify_response(self, id: str, model: str) -> None:
        self.id, self.model = id or self.id, model or self.model

    def note(self, quirk: Quirk) -> None:
        """The server has left its protocol in this way."""
        self._quirks[quirk] = None

    def count(self, usage: Usage) -> None:
        """Token counts so far. One that is None leaves an earlier one standing."""
        if earlier := self.usage:
            usage = _overlaid(earlier, usage)
        if usage.input_tokens is not None or usage.output_tokens is not None:
            self.usage = usage

    def tool_name(self, name: str) -> str:
        """The declared name that a call's name stands for, or else that name."""
        return self._judge.declared(name)

    def ran_by_provider(self, name: str) -> None:
        self.provider_calls.append(self.hold(name))

    def load_tools(self, definitions: list[Any]) -> None:
        """The response itself has declared more tools."""
        self._loaded_tools += definitions
        if definitions and self._judge.tools is not None:
            self._judge.tools = self._judge.tools.extended(definitions)

    def stop(self, stop: Stop, reason: str | None = None) -> None:
        """A stop reason, in the provider's word and in its meaning. Proxies add normal ones, which mend no cut."""
        self.finish = reason or self.finish
        earlier = self.stopped
        if earlier is None or earlier is CONTINUED or (earlier in IN_ORDER and stop is not NORMAL):
            self.stopped = stop
        elif stop in IN_ORDER and earlier not in IN_ORDER:
            self.note(Quirk.STOP_HIDES_CUT)
        if stop is REFUSED:
            self.refuse()

    def reopen(self) -> None:
        """The model is writing again. A stop reason says nothing about what follows it."""
        self.stopped = self._heads = None
        if self.phase is CONCLUDED:
            self.phase = STREAMING

    def refuse(self, text: str = "") -> None:
        """A refusal or a filter: no call of this turn may run."""
        if not self.is_refused:
            self.is_refused = True
            self.withdraw_all()
        if text:
            self._add_refusal(text)

    def conclude(self) -> None:
        """The wire's last event has come."""
        if self.phase is STREAMING and self.stopped not in (None, CONTINUED):
            self.phase = CONCLUDED

    def close(self, failed: bool) -> None:
        """The stream is over: every call that began is now released, as valid or not."""
        self.phase = FAILED if failed else CLOSED
        self.release()
        for draft in self._drafts:
            if (draft.fragments or draft.packed_size) and draft.life is RELEASED:
                self._release_late_text(draft)
        if self._lacks_a_call():
            self.note(Quirk.CALL_NEVER_CAME)
            self._emit(self.draft(), "", "", _NEVER_CAME)

    # A call

    def draft(
        self,
        id: str = "",
        name: str = "",
        kind: Kind = "function",
        index: Any = None,
        origin: Origin = MARKED,
        namespace: str | None = None,
    ) -> Draft:
        """A draft that is no part of the turn until `begin` is called with it."""
        draft_type, step = self.draft_type, self._draft_step
        draft = draft_type(self._budget, [], step, step, (), 0, self.limits.call_size)
        draft.id, draft.name, draft.kind = id, name, kind
        draft.index, draft.namespace, draft.origin = index, namespace, origin
        draft.calls = []
        return draft

    def begin(self, draft: Draft, data: dict[str, Any] | None = None) -> Draft:
        """Add a call to the turn. `data` is what its wire needs in order to replay it."""
        if len(self._held) + len(self.calls) >= self.limits.calls:
            raise StreamError(f"the turn has more than the limit of {self.limits.calls} calls")
        drafts = self._drafts
        self._budget.spend(len(draft.id) + len(draft.name))
        if drafts and draft.origin is not drafts[0].origin:  # One of the two is from the text.
            self._judge.watch_for_repeats()
        if draft.origin is TEXT:
            self._has_text_call = True
        elif self.stopped:
            self._begin_after_stop(draft)
        draft.is_withdrawn = self.is_refused
        if draft.id:
            self._judge.claim_id(draft)
        draft.part = part = CallPart(self.hold(data) if data else {}, True, draft.calls)
        self.parts.append(part)
        drafts.append(draft)
        self._held.append(draft)
        return draft

    def _begin_after_stop(self, draft: Draft) -> None:
        """After the wire's last event, a second call to the same tool is the response coming again."""
        if self.phase is CONCLUDED and any(earlier.name == draft.name for earlier in self._drafts):
            self.restart()
        if self.stopped is not CONTINUED:
            self.note(Quirk.STOP_EARLY)
        self.reopen()

    def identify(
        self, draft: Draft, id: str = "", *, index: Any = None, namespace: str = "", kind: Kind | None = None
    ) -> None:
        """What the wire learnt about a call after it had begun."""
        draft.index = index if draft.index is None else draft.index
        draft.kind = kind or draft.kind
        if not draft.calls:
            draft.namespace = namespace or draft.namespace
        if id and id != draft.id:
            draft.id = self.hold(id)
            self._judge.claim_id(draft)

    def add(self, draft: Draft, fragment: Any) -> None:
        """More of a call's argument text."""
        if type(fragment) is not str:
            fragment = self.as_text(fragment)
        if fragment:
            draft.add(fragment)
            if draft.life is not OPEN and draft.life is not DROPPED and draft.origin is MARKED:
                self.note(Quirk.ARGUMENTS_LATE)
            if draft.is_too_long:
                self.release()

    def as_text(self, arguments: Any) -> str:
        """What a wire gave where its protocol has argument text."""
        if arguments is not None and not isinstance(arguments, str):
            self.note(Quirk.ARGUMENTS_AS_OBJECT)
        return as_text(arguments)

    def restate(self, draft: Draft, text: str, name: str = "", is_final: bool = False) -> None:
        """A call's arguments, whole. Before its end the latest count. After it, other values take the call back."""
        if draft.is_too_long or (draft.text_hash is not None and draft.text_hash == hash(text)):
            return
        is_late, is_news = is_final or draft.life is not OPEN, text and text != draft.stated_text()
        if is_late and not draft.is_withdrawn:
            is_renamed = name != draft.name and name and draft.name and self._differ_as_names(name, draft.name)
            if is_renamed or (is_news and differs(draft, text, self.limits)):
                self.note(Quirk.FINAL_CONTRADICTS)
                self.withdraw(draft)
        if is_news:
            self._replace_text(draft, text, is_late)
        elif text and draft.packed:
            draft.share(text)

    def _differ_as_names(self, first: str, second: str) -> bool:
        return self.tool_name(first) != self.tool_name(second)

    def _replace_text(self, draft: Draft, text: str, is_late: bool) -> None:
        if draft.kind == "function" and not draft.is_blank() and is_placeholder(text):
            return
        if not (draft.calls or draft.is_withdrawn):
            if is_late:
                self.note(Quirk.ARGUMENTS_LATE)
            elif not draft.is_empty():
                self.note(Quirk.ARGUMENTS_RESENT)
        if not draft.is_empty():
            draft.clear()
        draft.add(text)

    def fall_back_on(self, draft: Draft, text: str) -> None:
        """At a call's end: the arguments that came with its start, which count if no text has said otherwise."""
        if text and not (draft.calls or draft.fault) and is_placeholder(draft.text()):
            if not draft.is_empty():
                self.note(Quirk.ARGUMENTS_RESENT)
                draft.clear()
            draft.add(text)

    def end(self, draft: Draft) -> None:
        """The server is done with this call, which does not prove that the call is whole."""
        if draft.life is OPEN:
            draft.life, draft.ended_at = ENDED, len(self._drafts)

    def withdraw(self, draft: Draft) -> None:
        """The call must not run. If it has already left, it can only be marked."""
        draft.is_withdrawn = True
        self.retracted.update(call.id for call in draft.calls if call.ok)

    def withdraw_all(self) -> None:
        for draft in self._drafts:
            self.withdraw(draft)

    def hold_calls(self) -> None:
        """The server may yet answer a call itself, so none leaves before the end of the turn."""
        self.holds_calls = True

    def hand_to_provider(self, draft: Draft) -> None:
        """The server has answered this call itself."""
        if draft in self._held:
            self._held.remove(draft)
            self._drafts.remove(draft)
            self.leave_out(draft.part)
        else:
            self.withdraw(draft)
        self.ran_by_provider(draft.name)

    # Release

    def release(self) -> None:
        """Release the first held calls, for as long as they may leave."""
        held = self._held
        while held:
            draft = held[0]
            if self.phase is STREAMING or (self.phase is CONCLUDED and draft.origin is TEXT):
                if draft.life is OPEN and (draft is held[-1] or draft.origin is not UNMARKED) and not draft.is_too_long:
                    return
                if self.holds_calls:
                    return
                if self._release_if_whole(draft):
                    continue
                outcome = release.while_streaming(draft, len(self._drafts), self.limits)
            elif self._release_if_whole(draft):
                continue
            else:
                outcome = self._final_readings(draft)
            if not isinstance(outcome, list):
                draft.life = outcome
                return
            held.popleft()
            self._release_as(draft, outcome)

    def _release_if_whole(self, draft: Draft) -> bool:
        """A shortcut for nearly every call: it is over or overtaken, and its text is one object that is not empty."""
        if draft.fault or draft.kind != "function":
            return False
        # Parsing is quicker than scanning, but only scanning can resume, so an open call is parsed just once.
        if draft.life is not ENDED and not (draft.origin is UNMARKED and draft.name and draft.scanner is None):
            return False
        try:
            value = load(text := draft.text(), self.limits.depth)
        except ValueError:
            return False
        if not value or type(value) is not dict:
            return False
        self._held.popleft()
        judge = self._judge
        name = judge.name_of(draft)
        self._emit(draft, name, text, judge.verdict(draft, name, text, value, self._drafts))
        draft.life = RELEASED
        draft.clear()
        self._budget.left -= len(text)
        return True

    def _final_readings(self, draft: Draft) -> list[Reading]:
        in_order = self.in_order
        if draft.life is OPEN and draft.origin is MARKED and in_order:
            self.note(Quirk.END_MISSING)
        if readings := release.at_the_end(draft, in_order, self.limits):
            return readings
        is_empty = release.means_empty(draft, in_order, len(self._drafts), len(self._held) == 1)
        if draft.is_withdrawn or (is_empty and not self._is_a_mere_head(draft)):
            return [("", {"input": ""}) if draft.kind == "custom" else ("{}", {})]
        return [(draft.text(), CUT_OFF)]

    def _is_a_mere_head(self, draft: Draft) -> bool:
        if draft.origin is TEXT or not release.has_no_text(draft):
            return False
        if self._heads is None:
            self._heads = release.mere_heads(self._drafts, [*map(self._judge.name_of, self._drafts)])
        if draft in self._heads:
            self.note(Quirk.CALL_SPLIT if self._heads[draft] else Quirk.CALL_BEGUN_AGAIN)
        return draft in self._heads

    def _release_as(self, draft: Draft, readings: list[Reading]) -> None:
        size = draft.size()
        if len(readings[0][0]) != size or readings[0][1] is SNAPSHOTS:
            draft.text_hash = hash(text := draft.text())
            if draft.origin is not TEXT and (quirk := release.quirk_of(text, readings)):
                self.note(quirk)
            if len(readings) > 1 and len(self.calls) + len(readings) > self.limits.calls:
                readings = [("", Fault("limit", f"The turn has more than the limit of {self.limits.calls} calls."))]
        judge = self._judge
        name = judge.name_of(draft)
        for raw, value in readings:
            self._emit(draft, name, raw, judge.verdict(draft, name, raw, value, self._drafts))
        if draft.is_too_long:
            draft.life = DROPPED
        else:
            draft.life = RELEASED
            draft.clear()
            self._budget.left -= size  # The text lives on in the call.

    def _release_late_text(self, draft: Draft) -> None:
        """Text after a call's release is never a second run."""
        text = draft.text()
        if not draft.is_too_long and says_nothing_new(draft, text, self.limits):
            return
        self.note(Quirk.ARGUMENTS_LATE)
        if draft.kind == "custom" or not any(has_structure(call.raw, 1) for call in draft.calls):
            self.withdraw(draft)  # What left was a placeholder, or only the start of the text.
        self._emit(draft, self._judge.name_of(draft), text, _LATE_TEXT)

    def _lacks_a_call(self) -> bool:
        """Whether the stop reason tells of a call for which nothing stands."""
        if self.stopped is CALLS:
            return not (self.calls or self.provider_calls or self.is_refused or self.phase is FAILED)
        return self.stopped is MALFORMED_CALL and all(call.ok for call in self.calls)

    def _emit(self, draft: Draft, name: str, raw: str, verdict: dict[str, Any] | Fault) -> None:
        call = self._judge.call(len(self.calls), draft, name, raw, verdict)
        draft.calls.append(call)
        self.calls.append(call)
        self.out.append(call)

    # The record

    def record(self, wire: WireName | None) -> Record:
        """A snapshot, at a cost that does not grow with the text."""
        is_over = self.phase in (CLOSED, FAILED)
        has_calls = is_over and self._has_calls_to_answer()
        ending = self._ending(has_calls) if is_over else None
        quirks = [quirk.code for quirk in [*self._quirks]]
        if wire and self._has_text_call and Quirk.CALL_IN_REASONING not in self._quirks:
            quirks.append(Quirk.CALL_IN_TEXT.code)
        return Record(
            parts=self.parts,
            prose_sizes={} if is_over else self._prose_sizes(),
            calls=tuple(self.calls),
            made_ids=frozenset(self._judge.made_ids),
            retracted=frozenset(self.retracted),
            provider_calls=tuple(self.provider_calls),
            loaded_tools=tuple(self._loaded_tools),
            wire=wire,
            id=self.id,
            model=self.model,
            finish=self.finish,
            ending=ending,
            complete=is_over and self.in_order and ending != "paused",
            continues=is_over and not self.is_refused and (has_calls or ending == "paused"),
            usage=self.usage,
            quirks=tuple(sorted(quirks)),
            retyped=dict(self._judge.retyped),
            written_names=dict(self._judge.joined_names),
            actions=self._actions(),
        )

    def _actions(self) -> frozenset[str]:
        tools = self.tools
        if tools is None or not self.calls:
            return frozenset()
        return frozenset(call.id for call in self.calls if tools.toolset_of(call.namespace, call.name))

    def _has_calls_to_answer(self) -> bool:
        left_out = [len(draft.calls) for draft in self._drafts if not draft.part.is_replayed]
        return len(self.calls) > sum(left_out)

    def _ending(self, has_calls: bool) -> Ending:
        if self.is_refused and self.phase is not FAILED:
            return "refused"
        if not self.in_order:
            return "cut"
        return "calls" if has_calls else "paused" if self.stopped is PAUSED else "answer"


def _overlaid(earlier: Usage, later: Usage) -> Usage:
    return Usage(*[old if new is None else new for old, new in zip(astuple(earlier), astuple(later), strict=True)])
