"""What a relay sends once the turn has ended: its calls, and why it stopped."""

import json
from typing import Any

from msgspec import Struct, structs

from .._core.builder import Builder
from .._core.events import Call, Kind, ToolCall
from .._core.json.loading import dump
from .._core.progress import Stop
from .._core.record import CallPart, Record, RefusalPart, is_joined_name
from .._core.strings import join_prose

STAND_IN = "invalid_tool_call"


class Outgoing(Struct):
    """A call as the client will get it."""

    id: str
    name: str
    namespace: str | None
    kind: Kind
    text: str  # This is strict JSON, or a custom call's input.
    data: dict[str, Any]  # These are the provider's own fields, such as signatures.
    place: float  # Prose has the number of calls before it as its place, and a call stands halfway between.
    valid: ToolCall | None = None

    def refuse(self, message: str) -> None:
        """Become a call that no client can run by mistake, and that makes the model try again."""
        self.text = join_prose(dump({"tool": self.name, "error": message}))
        self.name, self.namespace, self.kind, self.valid = STAND_IN, None, "function", None


class Conclusion:
    """The calls and the stop reason of one choice whose turn has ended."""

    def __init__(self, builder: Builder, has_namespaces: bool) -> None:
        record = builder.record(None)
        self.calls = [] if builder.progress.is_refused else _calls_of(record, has_namespaces)
        self.stop = Stop.HAS_CALLS if self.calls else _stop_without_calls(builder, record)
        self.finish = record.finish  # This is the server's own word for the stop.


def _calls_of(record: Record, has_namespaces: bool) -> list[Outgoing]:
    parts = [part for part in record.parts if isinstance(part, CallPart)]
    never_came = record.calls[sum(len(part.calls) for part in parts) :]
    outgoing = {}
    for place, part in enumerate([*parts, CallPart({}, True, [*never_came])]):
        for position, call in enumerate(part.calls if part.is_replayed else ()):
            if call.id not in record.retracted and (call.ok or call.reason != "withdrawn"):
                outgoing[call.index] = _outgoing(call, part.data_for(position), place + 0.5, record, has_namespaces)
    return [outgoing[index] for index in sorted(outgoing)]


def _outgoing(call: Call, data: dict[str, Any], place: float, record: Record, has_namespaces: bool) -> Outgoing:
    name = call.name  # The client declared this name, and may not know the tool's alias.
    written = record.written_names.get(call.id, "")
    if not has_namespaces and is_joined_name(written, call.namespace, name):
        name = written  # Without its namespace, a tool's own name could be another tool's.
    if call.ok:
        valid = structs.replace(call, arguments=record.arguments_of(call))
        return Outgoing(call.id, name, call.namespace, call.kind, _text_of(valid, record), data, place, valid)
    invalid = Outgoing(call.id, name, None, "function", "", data, place)
    invalid.refuse(call.message)
    return invalid


def _text_of(call: ToolCall, record: Record) -> str:
    """The model's own text where it is strict JSON and what was validated, which keeps a prompt cache warm."""
    if call.kind == "custom":
        return call.raw
    try:
        json.loads(call.raw)
    except ValueError:
        return dump(call.arguments)
    return record.retyped.get(call.id, call.raw)


def _stop_without_calls(builder: Builder, record: Record) -> Stop:
    if builder.progress.stop is Stop.REFUSED or (builder.progress.is_refused and not record.prose(RefusalPart)):
        return Stop.REFUSED
    if not builder.progress.in_order:
        return Stop.CUT
    return Stop.PAUSED if builder.progress.stop is Stop.PAUSED else Stop.NORMAL
