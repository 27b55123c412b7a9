"""Opening what earlier releases pickled: the modules that their pickles name, and turns in format 0."""

import base64
import sys
from types import ModuleType
from typing import Any, NamedTuple

from .._core import errors, events, limits, media, record
from .._core.buffer import buffer_of
from .._core.progress import Stop
from .._core.reader import bare_reason
from .._core.record import CallPart, Ending, Part, ProviderPart, ReasoningPart, Record, RefusalPart, TextPart
from .._running.ledger import Ledger
from .._wires.chat.reasons import STOPS


class Block(NamedTuple):
    """A part of a turn in format 0. The pickles of release 0.1.0 name this class."""

    role: str
    data: dict[str, Any]
    pieces: list[str]
    calls: list[Any]


class Backing(NamedTuple):
    """The private half of a turn in format 0. The pickles of release 0.1.0 name this class."""

    streaming: bool
    tools: Any
    blocks: list[Block]
    made_ids: dict[str, bool]
    rewritten: bool  # Calls were taken out of the text, so the turn's text replaces that of the blocks.
    ledger: Any


def keep_pickled_names(turn_type: type) -> None:
    """A pickle names each class by its module, so the modules that releases 0.1 and 0.2 had must still be found."""
    modules = {"_errors": errors, "_events": events, "_limits": limits, "_media": media, "_record": record}
    moved = {name: vars(module) for name, module in modules.items()}
    moved["_transcript"] = {"Block": Block}
    moved["_turn"] = {"Turn": turn_type, "Backing": Backing, "Ledger": Ledger, "Usage": record.Usage}
    for name, members in moved.items():
        module = ModuleType(f"streamcalls.{name}")
        vars(module).update((key, value) for key, value in members.items() if isinstance(value, type))
        sys.modules.setdefault(module.__name__, module)


def from_format_0(state: list[Any]) -> Record:
    """Return the record of a `Turn` from the list of its fields that release 0.1.0 pickled."""
    calls, text, reasoning, refusal, finish, complete, usage, provider_calls, retracted, wire, backing = state
    parts = _with_text([_part_from_block(block) for block in backing.blocks], text, backing.rewritten)
    parts += [ReasoningPart({}, False, buffer_of(reasoning)), RefusalPart({}, False, buffer_of(refusal))]
    parts = _with_calls(parts, calls, wire)
    has_calls = any(map(_replays_calls, parts))
    is_paused = complete and not has_calls and finish in ("pause_turn", "compaction")
    ending = None if backing.streaming else _ending_of(finish, refusal, complete, has_calls, is_paused)
    return Record(
        parts=parts,
        prose_sizes={},
        calls=calls,
        made_ids=frozenset(id for id, is_made in backing.made_ids.items() if is_made),
        retracted=retracted,
        provider_calls=provider_calls,
        loaded_tools=(),
        wire=wire,
        id=None,
        model=None,
        finish=finish,
        ending=ending,
        complete=complete and not is_paused,
        continues=ending not in (None, "refused") and (has_calls or is_paused),
        usage=usage,
        quirks=(),
    )


def _replays_calls(part: Part) -> bool:
    return isinstance(part, CallPart) and part.is_replayed and bool(part.calls)


def _ending_of(finish: str | None, refusal: str, complete: bool, has_calls: bool, is_paused: bool) -> Ending:
    """Format 0 has no ending, so we work it out from the other fields."""
    if refusal:
        return "refused"
    if not complete:
        was_filtered = STOPS.get(bare_reason(finish or "")) is Stop.REFUSED  # Chat's table has every provider's words.
        return "refused" if was_filtered else "cut"
    if has_calls:
        return "calls"
    return "paused" if is_paused else "answer"


def _with_text(parts: list[Part], text: str, was_rewritten: bool) -> list[Part]:
    """Make the parts hold the turn's text. Where the two disagree, the first text part gets all of it."""
    text_parts = [part for part in parts if isinstance(part, TextPart)]
    if not text_parts:
        return [*parts, TextPart({}, True, buffer_of(text))]
    if was_rewritten or "".join(part.text for part in text_parts) != text:
        text_parts[0].buffer = buffer_of(text)
        for part in text_parts[1:]:
            part.buffer = buffer_of("")
    return parts


def _with_calls(parts: list[Part], calls: tuple[Any, ...], wire: str | None) -> list[Part]:
    """Add a part for each call that had no block."""
    placed = {call.index for part in parts if isinstance(part, CallPart) for call in part.calls}
    parts = [*parts, *(CallPart({}, True, [call]) for call in calls if call.index not in placed)]
    if wire == "openai-chat":  # Only calls with extra fields had a block, so the added ones belong among them.
        parts.sort(key=lambda part: part.calls[0].index if isinstance(part, CallPart) and part.calls else -1)
    return parts


def _part_from_block(block: Block) -> Part:
    if block.calls:
        return CallPart(block.data, block.role != "dropped", block.calls)
    reasoning = block.data.get("reasoningContent")
    # Format 0 kept Bedrock's redacted reasoning as bytes, but a part's data has to be JSON.
    if type(reasoning) is dict and any(type(piece) is bytes for piece in reasoning.get("redacted", ())):
        reasoning.update(redacted=[base64.b64encode(piece).decode() for piece in reasoning["redacted"]], is_binary=True)
    kind = TextPart if block.role == "text" else ProviderPart
    return kind(block.data, block.role in ("text", "other"), buffer_of("".join(block.pieces)))
