"""A turn's record as plain JSON values, and back."""

from typing import Any, get_type_hints

import msgspec
from msgspec.structs import asdict

from .._buffer import holding
from .._events import Call, InvalidCall, ToolCall
from .._record import CallPart, Part, ProviderPart, ReasoningPart, Record, RefusalPart, StreamedPart, TextPart
from .._running.ledger import Ledger

FORMAT = 1
_STREAMED: dict[str, type[StreamedPart]] = {
    "text": TextPart,
    "reasoning": ReasoningPart,
    "refusal": RefusalPart,
    "provider": ProviderPart,
}
_TYPE_NAMES: dict[type[Part], str] = {kind: name for name, kind in _STREAMED.items()}
_FACT_TYPES = get_type_hints(Record)
_FACTS = [name for name in _FACT_TYPES if name not in ("parts", "prose_sizes", "calls")]


def to_data(record: Record, ledger: Ledger) -> dict[str, Any]:
    parts = record.parts
    if record.ending is None:  # Its parts are still growing, and it cannot reply.
        parts = [kind({}, False, holding(record.prose(kind))) for kind in (ReasoningPart, TextPart, RefusalPart)]
    return {
        "format": FORMAT,
        **{name: msgspec.to_builtins(getattr(record, name)) for name in _FACTS},
        "calls": [{"ok": call.ok, **asdict(call)} for call in record.calls],
        "parts": [_part_to_data(part) for part in parts],
        "runs": ledger.to_data(),
    }


def from_data(data: Any) -> tuple[Record, Ledger]:
    """Raises `ValueError` for what is no stored turn."""
    version = data.get("format") if type(data) is dict else None
    if type(version) is int and version > FORMAT:
        raise ValueError(f"this turn was stored in format {version}, by a later streamcalls: upgrade to read it")
    if version != FORMAT:
        raise ValueError("this is no stored turn: pass the text that Turn.to_json() gave")
    try:
        calls = tuple(_call_from_data(call) for call in data["calls"])
        facts: dict[str, Any] = {name: msgspec.convert(data[name], _FACT_TYPES[name]) for name in _FACTS}
        record = Record([_part_from_data(part, calls) for part in data["parts"]], {}, calls, **facts)
        return record, Ledger.from_data(data["runs"])
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ValueError(f"the stored turn is damaged: {error!r}") from None


def _call_from_data(call: dict[str, Any]) -> Call:
    return msgspec.convert(call, ToolCall) if call["ok"] else msgspec.convert(call, InvalidCall)


def _part_to_data(part: Part) -> dict[str, Any]:
    shared = {"data": part.data, "is_replayed": part.is_replayed}
    if isinstance(part, StreamedPart):
        return {"type": _TYPE_NAMES[type(part)], "text": part.buffer.joined(), **shared}
    assert isinstance(part, CallPart)
    return {"type": "call", "calls": [call.index for call in part.calls], **shared}


def _part_from_data(part: dict[str, Any], calls: tuple[Call, ...]) -> Part:
    if part["type"] == "call":
        return CallPart(part["data"], part["is_replayed"], [calls[index] for index in part["calls"]])
    return _STREAMED[part["type"]](part["data"], part["is_replayed"], holding(part["text"]))
