"""A turn's stored form: its record and its ledger as plain JSON values, and back.

A stored turn has its `format`, each *fact* of the record under its own name (`wire`, `ending`, `usage` and so on), its
`calls`, the `parts` that its reply is made from, and the `runs` of its tools.
"""

from typing import Any, get_type_hints

import msgspec
from msgspec.structs import asdict, replace

from .._core.buffer import buffer_of
from .._core.events import Call, InvalidCall, ToolCall
from .._core.json.loading import dump, load
from .._core.quirks import Quirk
from .._core.record import CallPart, Part, ProviderPart, ReasoningPart, Record, RefusalPart, StreamedPart, TextPart
from .._running.ledger import Ledger
from .._running.results import Outcome
from .._tools.schemas.coercing import could_be_coerced
from .reply import reply_to

FORMAT = 1
_STREAMED_KINDS: dict[str, type[StreamedPart]] = {
    "text": TextPart,
    "reasoning": ReasoningPart,
    "refusal": RefusalPart,
    "provider": ProviderPart,
}
_TYPE_NAMES: dict[type[Part], str] = {kind: name for name, kind in _STREAMED_KINDS.items()}
_FACT_TYPES = get_type_hints(Record)
_FACTS = [name for name in _FACT_TYPES if name not in ("parts", "prose_sizes", "calls", "retyped")]
_OPTIONAL_FACTS = ("written_names", "actions")  # Release 0.2 stored neither.
_ANY_DEPTH = 2**20  # A stored turn does not say under which limits it was read.


def to_data(record: Record, ledger: Ledger) -> dict[str, Any]:
    parts = record.parts
    if record.ending is None:  # Its parts are still growing, and it cannot reply.
        parts = [kind({}, False, buffer_of(record.prose(kind))) for kind in (ReasoningPart, TextPart, RefusalPart)]
    return {
        "format": FORMAT,
        **{name: _fact_to_data(getattr(record, name)) for name in _FACTS},
        "calls": [_call_to_data(call, record) for call in record.calls],
        "parts": [_part_to_data(part) for part in parts],
        "runs": ledger.to_data(),
        "was_stopped": ledger.was_stopped,
    }


def from_data(data: Any) -> tuple[Record, Ledger]:
    """Undo `to_data`. Raises `ValueError` for data that is no stored turn, or that could not be answered."""
    version = data.get("format") if type(data) is dict else None
    if type(version) is int and version > FORMAT:
        raise ValueError(f"this turn was stored in format {version}, by a later streamcalls: upgrade to read it")
    if version != FORMAT:
        raise ValueError("this is no stored turn: pass the text that Turn.to_json() gave")
    try:
        record, ledger = _record_from_data(data), Ledger.from_data(data["runs"])
        ledger.was_stopped = msgspec.convert(data.get("was_stopped", False), bool)
        _check_calls(record.calls)
        if record.ending is not None:
            _check_places(record)
            _try_reply(record, ledger)
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"the stored turn is damaged: {error!r}") from None
    return record, ledger


def _record_from_data(data: dict[str, Any]) -> Record:
    stored = [name for name in _FACTS if name in data or name not in _OPTIONAL_FACTS]
    facts: dict[str, Any] = {name: msgspec.convert(data[name], _FACT_TYPES[name]) for name in stored}
    record = Record([], {}, (), **facts)
    record.calls = tuple(_call_from_data(call, record) for call in data["calls"])
    record.parts = [_part_from_data(part, record.calls) for part in data["parts"]]
    return record


def _check_calls(calls: tuple[Call, ...]) -> None:
    is_in_order = all(call.index == index for index, call in enumerate(calls))
    if not is_in_order or len({call.id for call in calls}) < len(calls):
        raise ValueError("its calls are out of order, or share an id")


def _check_places(record: Record) -> None:
    """Each call must be in exactly one part. Only invalid calls at the very end may be in none."""
    placed = sorted(call.index for part in record.parts if isinstance(part, CallPart) for call in part.calls)
    unplaced = record.calls[len(placed) :]
    if placed != list(range(len(placed))) or any(call.ok for call in unplaced):
        raise ValueError("a call has no place in the reply, or has two")


def _try_reply(record: Record, ledger: Ledger) -> None:
    """Make a reply now, with stand-in results, so that no tool runs for a reply that cannot be made."""
    outcomes = []
    for call in record.calls:
        is_builtin = call.ok and call.kind == "builtin"  # Its result is the provider's own item, and never a run's.
        if ledger.has_started(call.id) and not is_builtin:
            outcomes.append(ledger.outcome(call, is_retracted=False))
        else:
            outcomes.append(Outcome({}, False, {}))
    reply_to(record, outcomes)


def _fact_to_data(fact: Any) -> Any:
    return sorted(fact) if isinstance(fact, frozenset) else msgspec.to_builtins(fact)


def _call_to_data(call: Call, record: Record) -> dict[str, Any]:
    data = {"ok": call.ok, **asdict(call)}
    if call.ok:
        data["arguments"] = record.arguments_of(call)
    return data


def _call_from_data(data: dict[str, Any], record: Record) -> Call:
    """The model's text decides the arguments. The stored ones count only as what `coerce=True` made of that text."""
    if not msgspec.convert(data["ok"], bool):
        return msgspec.convert(data, InvalidCall)
    call = msgspec.convert(data, ToolCall)
    if call.kind != "custom":
        written = msgspec.convert(load(call.raw, _ANY_DEPTH), dict)
        was_coerced = Quirk.ARGUMENTS_COERCED.code in record.quirks
        if was_coerced and written != call.arguments and could_be_coerced(written, call.arguments):
            record.retyped[call.id] = dump(call.arguments)
    return replace(call, arguments=record.arguments_of(call))


def _part_to_data(part: Part) -> dict[str, Any]:
    shared = {"data": part.data, "is_replayed": part.is_replayed}
    if isinstance(part, StreamedPart):
        return {"type": _TYPE_NAMES[type(part)], "text": part.buffer.joined(), **shared}
    assert isinstance(part, CallPart)
    return {"type": "call", "calls": [call.index for call in part.calls], **shared}


def _part_from_data(part: dict[str, Any], calls: tuple[Call, ...]) -> Part:
    data, is_replayed = msgspec.convert(part["data"], dict), msgspec.convert(part["is_replayed"], bool)
    if part["type"] == "call":
        return CallPart(data, is_replayed, [calls[index] for index in part["calls"]])
    return _STREAMED_KINDS[part["type"]](data, is_replayed, buffer_of(msgspec.convert(part["text"], str)))
