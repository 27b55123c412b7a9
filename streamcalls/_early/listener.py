"""The listener behind `fail_fast=True`. It changes nothing: the pipeline asks it between chunks, and ends the turn."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Protocol

from .._core.builder import Builder
from .._core.events import Call
from .._core.faults import Fault
from .._core.listener import ANSWER, Listener, Prose
from .._core.pending import MARKUP, NEXT_CALL, OPEN, PendingCall
from .._core.record import WireName
from .prefix import ENDLESS_BLANKS, MOST_BLANKS
from .values import rule_for_syntax, rule_for_wire
from .watch import Watch

if TYPE_CHECKING:
    from .._text import Syntax

_MOST_WATCHES = 8  # Each new watch reads the call's text again, so a call that keeps changing is left alone.


class Dispatch(Protocol):
    """This is what we need of the pipeline's dispatcher."""

    wire: WireName | None

    def ask_for_a_look(self) -> None: ...


class FailFast(Listener):
    def __init__(self, builder: Builder, dispatch: Dispatch, syntax: str | Syntax | None) -> None:
        self._builder = builder
        self._dispatch = dispatch
        self._syntax = syntax
        self._watches: dict[PendingCall, Watch] = {}
        self._watches_made: Counter[PendingCall] = Counter()
        self._has_prose = False

    def lost_call(self) -> tuple[PendingCall, Fault] | None:
        """Return the call at which the turn may end now, with its fault."""
        builder = self._builder
        if len(builder.queue.waiting) != 1 or builder.progress.stop or self._may_provider_answer():
            return None  # A cut would lose another call, or the model has stopped, or the provider may answer.
        call = builder.queue.waiting[0]
        watch = self._watches.get(call)
        if watch is None or watch.fault is None or not self._is_being_written(call):
            return None
        if watch.tools is not builder.tools:  # The response has loaded more, so the next fragment starts a new watch.
            del self._watches[call]
            return None
        return call, watch.fault

    # The steps of a `Listener`

    def prose(self, kind: Prose, text: str) -> None:
        if kind is ANSWER and not text.isspace():
            self._has_prose = True

    def arguments(self, call: PendingCall, text: str) -> None:
        if call.fault:
            return
        watch = self._watches.get(call)
        if watch is None:
            watch = self._start_watching(call)
            if watch is None:
                return
        elif call.boundary is MARKUP:  # In raw text, `text` may be a guess that never reaches the buffer.
            watch.catch_up()
        else:
            watch.read(text)
        if watch.fault:
            self._dispatch.ask_for_a_look()

    def blanks_skipped(self, count: int) -> None:
        waiting = self._builder.queue.waiting
        call = waiting[-1] if waiting and count >= MOST_BLANKS else None
        if call and self._is_being_written(call) and (watch := self._watches.get(call) or self._start_watching(call)):
            watch.fault = watch.fault or ENDLESS_BLANKS
            self._dispatch.ask_for_a_look()

    def call_changed(self, call: PendingCall) -> None:
        watch = self._watches.get(call)
        if watch and (watch.name != call.name or watch.has_lost_text()):
            del self._watches[call]

    def call_released(self, call: PendingCall, result: Call) -> None:
        self._watches.pop(call, None)

    # Which calls are judged

    def _start_watching(self, call: PendingCall) -> Watch | None:
        if call.kind != "function" or call.state is not OPEN or self._watches_made[call] >= _MOST_WATCHES:
            return None
        if call.boundary is not MARKUP:
            is_settled = rule_for_wire(self._dispatch.wire)
        elif self._syntax is None or self._has_prose:  # After prose, it may prove to be a quotation or a draft.
            return None
        else:
            is_settled = rule_for_syntax(self._syntax)
        self._watches_made[call] += 1
        watch = self._watches[call] = Watch(call, self._builder, is_settled)
        watch.catch_up()
        return watch

    def _may_provider_answer(self) -> bool:
        """Mistral's hosted tools and Google's agents look like our own calls. An agent's response names no model."""
        is_from_agent = self._dispatch.wire == "gemini-interactions" and self._builder.model is None
        return is_from_agent or self._builder.queue.is_delayed

    def _is_being_written(self, call: PendingCall) -> bool:
        """Say whether the call's object is open, and its text so far is the start of the text that will count."""
        if call.state is not OPEN or call.fault or call.is_withdrawn or call.is_closed():
            return False
        # Some Chat servers send all the text so far in each fragment. Equal runs of blanks only look like that.
        snapshot = call.buffer.last_snapshot() if call.boundary is NEXT_CALL else None
        return snapshot is None or snapshot.isspace()
