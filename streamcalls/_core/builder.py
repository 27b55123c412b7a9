"""The one owner of a turn's state. Readers tell it what happened, and it tells a listener, if there is one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from .argument_buffer import ArgumentBuffer
from .buffer import Budget
from .errors import StreamError
from .events import Kind
from .faults import Fault, too_long
from .json.loading import as_text
from .json.splitting import is_placeholder
from .judge import Judge
from .limits import Limits
from .listener import ANSWER, REASONING, REFUSAL, TAGGED_REASONING, Both, Listener
from .parts import Parts
from .pending import DROPPED, END_EVENT, ENDED, MARKUP, NEW, OPEN, Boundary, PendingCall
from .progress import CLOSED, CONCLUDED, FAILED, IN_ORDER, STREAMING, Progress, Stop
from .queue import CallQueue
from .quirks import Quirk
from .record import Part, Record, RefusalPart, StreamedPart, TextPart, Usage, WireName, updated_usage
from .repeats import contradicts

if TYPE_CHECKING:
    from .._tools.catalog import Catalog

_Streamed = TypeVar("_Streamed", bound=StreamedPart)
_NEVER_CAME = Fault("malformed", "Your tool call could not be read, so nothing was run. Make the call again.")


class Builder:
    """One turn in the making.

    Its methods come in four groups: for the response as a whole, for prose and other parts, for a call, and for the
    pipeline. A reader may also use `parts` and `budget` directly, and look at `progress` and `queue`.
    """

    def __init__(self, tools: Catalog | None, limits: Limits) -> None:
        self.limits = limits
        self.budget = Budget(limits.turn_size)
        self.parts = Parts(self.budget)
        self.progress = Progress()
        self._quirks: set[Quirk] = set()
        self.judge = Judge(tools, self._quirks)
        self.queue = CallQueue(self.judge, self.progress, self.budget, limits, self._quirks)
        self.listener: Listener | None = None
        self.is_release_due = False  # Something has happened in this event that may let a call leave.
        self.id: str | None = None
        self.model: str | None = None
        self.usage: Usage | None = None
        self.provider_calls: list[str] = []
        self.has_field_reasoning = False
        self._loaded_tools: list[Any] = []
        self._has_started = False

    @property
    def tools(self) -> Catalog | None:
        return self.judge.tools

    @property
    def retracted(self) -> set[str]:
        return self.queue.retracted

    @property
    def calls_begun(self) -> int:
        return len(self.queue.begun)

    # The response as a whole

    def start(self, id: str = "", model: str = "") -> None:
        """The wire's opening event. A second one after content is a restart, unless the provider had announced it."""
        stop = self.progress.stop
        if self._has_started and self.parts.all:
            is_announced = stop is Stop.CONTINUED or (stop is Stop.PAUSED and not self.queue.begun)
            if not is_announced:
                self.restart()
        self._has_started = True
        self.reopen()
        self.identify_response(id, model)

    def restart(self) -> NoReturn:
        """A gateway has begun the response again, so every call may come twice. This raises a `StreamError`."""
        self.note(Quirk.RESPONSE_RESTARTED)
        self.withdraw_all()
        raise StreamError("the response started again in the middle of the stream, as when a gateway retries")

    def identify_response(self, id: str, model: str) -> None:
        self.id = id or self.id
        self.model = model or self.model

    def note(self, quirk: Quirk) -> None:
        """The server has left its protocol in this way."""
        self._quirks.add(quirk)

    def count(self, usage: Usage) -> None:
        """These are the token counts so far. One that is None leaves an earlier one standing."""
        if self.usage:
            usage = updated_usage(self.usage, usage)
        if usage.input_tokens is not None or usage.output_tokens is not None:
            self.usage = usage

    def ran_by_provider(self, name: str) -> None:
        self.provider_calls.append(self.budget.charge(name))

    def load_tools(self, definitions: list[Any]) -> None:
        """The response itself has declared more tools."""
        self._loaded_tools += definitions
        if definitions and self.judge.tools is not None:
            self.judge.tools = self.judge.tools.extended(definitions)

    def stop(self, stop: Stop, reason: str | None = None) -> None:
        """A stop reason has come. Gateways add normal ones of their own, so a normal one never undoes a cut."""
        progress = self.progress
        progress.finish = reason or progress.finish
        if progress.stop is None or progress.stop is Stop.CONTINUED:
            progress.stop = stop
        elif progress.stop not in IN_ORDER:
            if stop in IN_ORDER:
                self.note(Quirk.STOP_HIDES_CUT)
        elif stop is not Stop.NORMAL:
            progress.stop = stop
        if stop is Stop.REFUSED:
            self.refuse()

    def run_out_of_tokens(self) -> None:
        """The stop reason says that a limit on tokens is what cut the turn."""
        self.progress.is_out_of_tokens = True

    def reopen(self) -> None:
        """The model is writing again. A stop reason says nothing about what follows it."""
        self.progress.stop = None
        self.progress.is_out_of_tokens = False
        if self.progress.phase is CONCLUDED:
            self.progress.phase = STREAMING

    def conclude(self) -> None:
        """The wire's last event has come."""
        progress = self.progress
        if progress.phase is STREAMING and progress.stop not in (None, Stop.CONTINUED):
            progress.phase = CONCLUDED
            self.is_release_due = True

    # Prose, and other parts that are no call

    def say(self, text: str) -> None:
        """Add to the visible answer."""
        if text:
            part = self.parts.latest.get(TextPart) or self.parts.open(TextPart, {})
            part.buffer.add(text)
            if self.listener:
                self.listener.prose(ANSWER, text)

    def think(self, text: str, data: dict[str, Any] | None = None) -> None:
        """Add to the reasoning that the provider sends in a field of its own. `Parts.for_reasoning` explains `data`."""
        part = self.parts.for_reasoning(data)
        if text:
            self.has_field_reasoning = True
            part.buffer.add(text)
            if self.listener:
                self.listener.prose(REASONING, text)

    def think_tagged(self, text: str) -> None:
        """Add reasoning that stood between tags in the text."""
        if text:
            self.parts.for_tagged_reasoning().buffer.add(text)
            if self.listener:
                self.listener.prose(TAGGED_REASONING, text)

    def refuse(self, text: str = "") -> None:
        """The model has refused, or a filter has stopped it. No call of this turn may run."""
        if not self.progress.is_refused:
            self.progress.is_refused = True
            self.withdraw_all()
        if text:
            part = self.parts.latest.get(RefusalPart) or self.parts.open(RefusalPart, {})
            part.buffer.add(text)
            if self.listener:
                self.listener.prose(REFUSAL, text)

    def open_part(self, kind: type[_Streamed], data: dict[str, Any], is_replayed: bool = True) -> _Streamed:
        """The wire has opened a block or an item. The reader may fill in `data` further, if it pays from `budget`."""
        part = self.parts.open(kind, data, is_replayed)
        if self.listener:
            self.listener.part_opened(part)
        return part

    def close_part(self, part: Part, data: dict[str, Any], is_whole: bool) -> None:
        """The wire has closed a block or an item. Only a listener has a use for that."""
        if self.listener:
            self.listener.part_closed(part, data, is_whole)

    def report_field(self, part: Part | None, name: str, value: Any) -> None:
        """`Listener.field_read` explains this."""
        if self.listener:
            self.listener.field_read(part, name, value)

    def report_blanks(self, count: int) -> None:
        """`Listener.blanks_skipped` explains this."""
        if self.listener:
            self.listener.blanks_skipped(count)

    # A call

    def new_call(
        self,
        id: str = "",
        name: str = "",
        kind: Kind = "function",
        index: Any = None,
        boundary: Boundary = END_EVENT,
        namespace: str | None = None,
    ) -> PendingCall:
        """A call that is no part of the turn until it is given to `begin`."""
        buffer = ArgumentBuffer(self.budget, self.limits.call_size)
        return PendingCall(buffer, id, name, namespace, kind, index, boundary)

    def begin(self, call: PendingCall, data: dict[str, Any] | None = None) -> PendingCall:
        """Add a call to the turn. `data` is what its wire needs in order to send it back."""
        queue = self.queue
        queue.check_room()
        self.budget.spend(len(call.id) + len(call.name))
        if queue.begun and call.boundary is not queue.begun[0].boundary:  # A server may give a call both ways.
            self.judge.watch_for_repeats()
        if call.boundary is not MARKUP:
            self.is_release_due = True
            if self.progress.stop:
                self._begin_after_stop(call)
        if self._may_be_resent(call):
            call.may_be_resent = True
            self.judge.watch_for_repeats()
        if call.id:
            self.judge.claim_id(call)
        if data:
            call.part.data = self.budget.charge(data)
        call.state, call.is_withdrawn = OPEN, self.progress.is_refused
        self.parts.all.append(call.part)
        queue.add(call)
        if self.listener:
            self.listener.call_began(call)
        return call

    def add(self, call: PendingCall, fragment: Any) -> None:
        """Add to a call's argument text. Some servers send an object where their protocol has text."""
        if type(fragment) is not str:
            fragment = self.as_text(fragment)
        if not fragment:
            return
        call.buffer.add(fragment)
        if call.state is not OPEN or call.buffer.is_too_long:
            self._after_unusual_fragment(call)
        if self.listener and call.state is not NEW:
            self.listener.arguments(call, fragment)

    def add_whole(self, call: PendingCall, arguments: Any) -> None:
        """Add arguments on a wire whose protocol has them as an object."""
        if text := as_text(arguments):
            self._append(call, text)
            self.foresee(call, text)

    def as_text(self, arguments: Any) -> str:
        """The text of what a server sent where its protocol has argument text."""
        if arguments is not None and not isinstance(arguments, str):
            self.note(Quirk.ARGUMENTS_AS_OBJECT)
        return as_text(arguments)

    def foresee(self, call: PendingCall, text: str) -> None:
        """Show a listener text that the reader withholds until it can check it. `confirm` must follow."""
        if self.listener and call.state is not NEW:
            self.listener.arguments(call, text)

    def confirm(self, call: PendingCall, text: str, is_as_foreseen: bool) -> None:
        """Add what the foreseen text has turned out to be."""
        self._append(call, text)
        if not is_as_foreseen:
            self._tell_of_change(call)

    def replace_text(self, call: PendingCall, text: str) -> None:
        if not call.buffer.is_empty():
            call.buffer.clear()
            self._tell_of_change(call)
        self.add_whole(call, text)

    def restate(self, call: PendingCall, text: str, name: str = "", is_final: bool = False) -> None:
        """A call's arguments have come again, whole. Before its end they replace its text. After it they must agree."""
        if call.buffer.is_too_long or (call.released_hash is not None and call.released_hash == hash(text)):
            return
        is_late = is_final or call.state is not OPEN
        new_text = text if text and text != call.stated_text() else ""
        if is_late and self._is_contradicted(call, new_text, name):
            self.note(Quirk.FINAL_CONTRADICTS)
            self.withdraw(call)
        if new_text:
            self._take_restated(call, new_text, is_late)
        elif text:
            call.buffer.share(text)

    def offer_arguments(self, call: PendingCall, arguments: Any) -> None:
        """These came in the call's start. Servers put `{}` there too, so they count only if no text follows."""
        if text := as_text(arguments):
            call.initial_text = self.budget.charge(text)

    def settle_arguments(self, call: PendingCall) -> None:
        """No more text is coming, so the arguments of the call's start count now, unless its text had others."""
        text, call.initial_text = call.initial_text, ""
        if text and not (call.released_as or call.fault) and is_placeholder(call.buffer.text()):
            if not call.buffer.is_empty():
                self.note(Quirk.ARGUMENTS_RESENT)
            self.replace_text(call, text)

    def rename(self, call: PendingCall, name: str) -> None:
        if name != call.name:
            call.name = name
            self._tell_of_change(call)

    def identify(
        self, call: PendingCall, id: str = "", *, index: Any = None, namespace: str = "", kind: Kind | None = None
    ) -> None:
        """The wire has learnt more about a call that has begun."""
        before = call.id, call.kind
        if call.index is None:
            call.index = index
        call.kind = kind or call.kind
        if namespace and not call.released_as:
            call.namespace = namespace
        if id and id != call.id:
            call.id = self.budget.charge(id)
            self.judge.claim_id(call)
        if before != (call.id, call.kind):
            self._tell_of_change(call)

    def annotate(self, call: PendingCall, data: dict[str, Any]) -> None:
        """Add to what the wire needs in order to send the call back, such as a signature."""
        call.part.data.update(self.budget.charge(data))

    def fail(self, call: PendingCall, fault: Fault | None) -> None:
        """Say why a call must not run, if there is a reason. The first reason stands."""
        call.fault = call.fault or fault

    def end(self, call: PendingCall) -> None:
        """The server is done with this call, which does not prove that the call is whole."""
        if call.initial_text:
            self.settle_arguments(call)
        if call.state is OPEN:
            call.state, call.calls_before_end = ENDED, len(self.queue.begun)
        self.is_release_due = True

    def withdraw(self, call: PendingCall) -> None:
        """The call must not run. If it has been released already, we can only mark it as retracted."""
        self.queue.withdraw(call)

    def dismiss(self, call: PendingCall, fault: Fault) -> None:
        """The model never meant this call. It does not run, and it is no part of the reply."""
        self.parts.leave_out(call.part)
        if call.released_as:
            self.withdraw(call)
        else:
            call.fault = fault
            self.end(call)

    def withdraw_all(self) -> None:
        for call in self.queue.begun:
            self.queue.withdraw(call)

    def delay_calls(self) -> None:
        """The provider may yet answer a call itself, so none is released before the end of the turn."""
        self.queue.is_delayed = True

    def hand_to_provider(self, call: PendingCall) -> None:
        """The provider has answered this call itself, so the reply must not, even if the call has been released."""
        self.parts.leave_out(call.part)
        if call in self.queue.waiting:
            self.queue.remove(call)
            self.is_release_due = True
            if self.listener:
                self.listener.call_answered_by_provider(call)
        else:
            self.withdraw(call)
        self.ran_by_provider(call.name)

    def _begin_after_stop(self, call: PendingCall) -> None:
        """After the wire's last event, a second call to the same tool is the response coming again."""
        if self.progress.phase is CONCLUDED and any(earlier.name == call.name for earlier in self.queue.begun):
            self.restart()
        if self.progress.stop is not Stop.CONTINUED:
            self.note(Quirk.STOP_EARLY)
        self.reopen()

    def _may_be_resent(self, call: PendingCall) -> bool:
        """Whether a gateway may be sending this call again, with no id that would show it."""
        if call.boundary is MARKUP:
            return bool(self.progress.stop) or Quirk.RESPONSE_ID_CHANGED in self._quirks
        return not call.id and call.boundary is END_EVENT and Quirk.STOP_EARLY in self._quirks

    def _after_unusual_fragment(self, call: PendingCall) -> None:
        if call.boundary is END_EVENT and call.state not in (OPEN, DROPPED):
            self.note(Quirk.ARGUMENTS_LATE)
        self._check_size(call)

    def _append(self, call: PendingCall, text: str) -> None:
        call.buffer.add(text)
        self._check_size(call)

    def _check_size(self, call: PendingCall) -> None:
        if call.buffer.is_too_long:
            call.fault = too_long(self.limits.call_size)
            if call.boundary is not MARKUP:  # In text, its name may still be to come.
                self.is_release_due = True

    def _is_contradicted(self, call: PendingCall, new_text: str, name: str) -> bool:
        if call.is_withdrawn:
            return False
        has_two_names = name and call.name and name != call.name
        if has_two_names and self.judge.declared_name(name) != self.judge.declared_name(call.name):
            return True
        return bool(new_text) and contradicts(new_text, call, self.limits)

    def _take_restated(self, call: PendingCall, text: str, is_late: bool) -> None:
        if call.kind == "function" and not call.is_blank() and is_placeholder(text):
            return
        if not (call.released_as or call.is_withdrawn):
            if is_late:
                self.note(Quirk.ARGUMENTS_LATE)
            elif not call.buffer.is_empty():
                self.note(Quirk.ARGUMENTS_RESENT)
        self.replace_text(call, text)

    def _tell_of_change(self, call: PendingCall) -> None:
        if self.listener and call.state is not NEW and not call.released_as:
            self.listener.call_changed(call)

    # For the pipeline

    def add_listener(self, listener: Listener) -> None:
        self.listener = self.queue.listener = Both(self.listener, listener) if self.listener else listener

    def release(self) -> None:
        """Release the calls that may leave. This waits for the end of an event, whose rest could withdraw them."""
        self.is_release_due = False
        self.queue.release()

    def fail_fast(self, call: PendingCall, fault: Fault) -> None:
        """The call that is being written is lost, so the turn is cut here. `close` must follow."""
        self.fail(call, fault)
        self.stop(Stop.CUT)
        self.progress.has_failed_fast = True

    def close(self, has_failed: bool) -> None:
        """The input is over, so every call that began is now released, as valid or not."""
        if self.listener:
            self.listener.turn_ending()
        self.progress.phase = FAILED if has_failed else CLOSED
        self.release()
        self.queue.release_late_text()
        if self._lacks_a_call():
            self.note(Quirk.CALL_NEVER_CAME)
            self.queue.report(self.new_call(), "", _NEVER_CAME)

    def record(self, wire: WireName | None) -> Record:
        """A snapshot of the turn, at a cost that does not grow with its text."""
        progress, queue = self.progress, self.queue
        is_over = progress.is_over
        has_calls = is_over and self._has_calls_to_answer()
        ending = progress.ending(has_calls)
        return Record(
            parts=self.parts.all,
            prose_sizes={} if is_over else self.parts.prose_sizes(),
            calls=tuple(queue.released),
            made_ids=frozenset(self.judge.made_ids),
            retracted=frozenset(queue.retracted),
            provider_calls=tuple(self.provider_calls),
            loaded_tools=tuple(self._loaded_tools),
            wire=wire,
            id=self.id,
            model=self.model,
            finish=progress.finish,
            ending=ending,
            complete=is_over and progress.in_order and ending != "paused",
            continues=not progress.is_refused and (has_calls or ending == "paused"),
            usage=self.usage,
            quirks=self._quirk_codes(has_wire=wire is not None),
            retyped=dict(self.judge.retyped),
            written_names=dict(self.judge.written_names),
            actions=self._action_ids(),
        )

    def _lacks_a_call(self) -> bool:
        """Whether the stop reason tells of a call that did not come."""
        progress, released = self.progress, self.queue.released
        if progress.stop is Stop.HAS_CALLS:
            return not (released or self.provider_calls or progress.is_refused or progress.phase is FAILED)
        return progress.stop is Stop.MALFORMED_CALL and all(call.ok for call in released)

    def _has_calls_to_answer(self) -> bool:
        left_out = [len(call.released_as) for call in self.queue.begun if not call.part.is_replayed]
        return len(self.queue.released) > sum(left_out)

    def _quirk_codes(self, has_wire: bool) -> tuple[str, ...]:
        quirks = self._quirks.copy()
        has_text_call = has_wire and any(call.boundary is MARKUP and call.part.is_replayed for call in self.queue.begun)
        if has_text_call and Quirk.CALL_IN_REASONING not in quirks:
            quirks.add(Quirk.CALL_IN_TEXT)
        return tuple(sorted([quirk.code for quirk in quirks]))

    def _action_ids(self) -> frozenset[str]:
        tools = self.tools
        if tools is None or not tools.toolsets:
            return frozenset()
        return frozenset(call.id for call in self.queue.released if tools.toolset_of(call.namespace, call.name))
