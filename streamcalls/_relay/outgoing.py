"""What a relay sends once the turn has ended: its calls, and why it stopped."""

import json
import re
from collections import Counter
from typing import Any

from msgspec import Struct, structs

from .._core.builder import Builder
from .._core.events import Call, InvalidCall, Kind, ToolCall
from .._core.json.loading import dump, reload
from .._core.pending import MARKUP, NEXT_CALL, PendingCall
from .._core.progress import Stop
from .._core.record import Record, RefusalPart, is_joined_name
from .._core.strings import join_prose
from .manner import EndlessLoop, Manner

STAND_IN = "invalid_tool_call"
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"', re.DOTALL)


class Outgoing(Struct):
    """A call as the client will get it."""

    id: str
    name: str
    namespace: str | None
    kind: Kind
    text: str  # This is strict JSON, or a custom call's input.
    data: dict[str, Any]  # These are the provider's own fields, such as signatures.
    place: float  # This sorts a whole response: prose after n calls has n, and the next call has n + 0.5.
    valid: ToolCall | None = None
    refusal: str = ""  # If this is a stand-in, it tells the model this.

    def refuse(self, message: str) -> None:
        """Become a stand-in: a call that no client can run by mistake, and that makes the model try again."""
        namespace = {"namespace": self.namespace} if self.namespace else {}
        self.text = join_prose(dump({"tool": self.name, **namespace, "error": message}))
        self.name, self.namespace, self.kind = STAND_IN, None, "function"
        self.valid, self.refusal = None, message


class Conclusion:
    """The calls and the stop reason of one choice whose turn has ended."""

    def __init__(self, builder: Builder, has_namespaces: bool, manner: Manner) -> None:
        record = builder.record(None)
        self.calls: list[Outgoing] = []
        if not builder.progress.is_refused:
            self.calls = _Calls(builder, record, has_namespaces, manner).outgoing()
        stop_without_calls = _stop_without_calls(builder, record)
        self._was_cut_by_server = stop_without_calls is Stop.CUT and not builder.progress.has_failed_fast
        self.stop = Stop.HAS_CALLS if self.calls else stop_without_calls
        self.finish = record.finish  # This is the server's own word for the stop.

    def end_loop(self) -> None:
        """If there are only stand-ins, end the turn so that no client goes on: at the length limit, or in an error."""
        if not (self.calls and all(call.refusal for call in self.calls)):
            return
        if not self._was_cut_by_server:
            raise EndlessLoop(self.calls[-1].refusal)
        self.calls, self.stop = [], Stop.CUT


class _Calls:
    def __init__(self, builder: Builder, record: Record, has_namespaces: bool, manner: Manner) -> None:
        self._begun = builder.queue.begun
        self._record = record
        self._has_namespaces = has_namespaces
        self._manner = manner
        self._calls_at_index = Counter(pending.index for pending in self._begun)

    def outgoing(self) -> list[Outgoing]:
        by_index: dict[int, Outgoing] = {}
        for place, pending in enumerate(self._begun):
            for position, call in enumerate(pending.released_as if pending.part.is_replayed else ()):
                if call.id not in self._record.retracted and (call.ok or call.reason != "withdrawn"):
                    by_index[call.index] = self._of(call, pending, pending.part.data_for(position), place + 0.5)
        came = {call.index for pending in self._begun for call in pending.released_as}
        for call in self._record.calls:
            if call.index not in came:  # The stop reason told of it, and it never came.
                by_index[call.index] = self._of(call, None, {}, len(self._begun) + 0.5)
        return [by_index[index] for index in sorted(by_index)]

    def _of(self, call: Call, pending: PendingCall | None, data: dict[str, Any], place: float) -> Outgoing:
        name, namespace = call.name, call.namespace
        if not self._has_namespaces:  # Without its namespace, a tool's own name could be another tool's.
            written = self._record.written_names.get(call.id, "")
            name, namespace = written if is_joined_name(written, namespace, name) else name, None
        elif pending and pending.name == name:  # Such a call is in the default namespace, if it names none.
            namespace = pending.namespace
        outgoing = Outgoing(call.id, name, namespace, pending.kind if pending else "function", call.raw, data, place)
        if isinstance(call, ToolCall):
            outgoing.valid = structs.replace(call, arguments=self._record.arguments_of(call))
            outgoing.text = self._record.retyped.get(call.id, call.raw)
        elif not (pending and self._may_pass_unfit(call, pending)):
            outgoing.refuse(call.message)
        if outgoing.kind != "custom":
            outgoing.text = _strict(outgoing.text)
        return outgoing

    def _may_pass_unfit(self, call: InvalidCall, pending: PendingCall) -> bool:
        """No client would have run a call that we found in text or split from another, so that one must be valid."""
        if not self._manner.excuses(call.reason) or pending.boundary is MARKUP:
            return False
        shares_its_labels = pending.boundary is NEXT_CALL and not pending.id and self._calls_at_index[pending.index] > 1
        return len(pending.released_as) == 1 and not shares_its_labels


def _strict(text: str) -> str:
    """The model's own text keeps its digits and a prompt cache, so we only escape raw control characters in it."""
    try:
        json.loads(text)
    except ValueError:
        return _STRING.sub(lambda found: dump(reload(found[0])), text)
    return text


def _stop_without_calls(builder: Builder, record: Record) -> Stop:
    if builder.progress.stop is Stop.REFUSED or (builder.progress.is_refused and not record.prose(RefusalPart)):
        return Stop.REFUSED
    if not builder.progress.in_order:
        return Stop.CUT
    return Stop.PAUSED if builder.progress.stop is Stop.PAUSED else Stop.NORMAL
