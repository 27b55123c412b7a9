"""Opening what earlier releases pickled: the modules that their pickles name, and turns in format 0."""

import base64
import sys
from types import ModuleType
from typing import Any, NamedTuple

from .._core import errors, events, limits, media, record
from .._core.buffer import buffer_of
from .._core.progress import Stop
from .._core.reader import bare_reason
from .._core.record import CallPart, Part, ProviderPart, ReasoningPart, Record, RefusalPart, TextPart
from .._running.ledger import Ledger
from .._wires.chat.reasons import STOPS


class Block(NamedTuple):
    """A part in format 0."""

    role: str
    data: dict[str, Any]
    pieces: list[str]
    calls: list[Any]


class Backing(NamedTuple):
    """The private half of a turn in format 0."""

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
    """The fields of a `Turn` as 0.1.0 pickled them."""
    calls, text, reasoning, refusal, finish, complete, usage, provider_calls, retracted, wire, old = state
    parts = [_part_from_block(block) for block in old.blocks]
    texts = [part for part in parts if isinstance(part, TextPart)]
    if old.rewritten or "".join(part.text for part in texts) != text:
        for at, part in enumerate(texts):
            part.buffer = buffer_of("" if at else text)
    placed = {call.index for block in old.blocks for call in block.calls}
    parts += [] if texts else [TextPart({}, True, buffer_of(text))]
    parts += [ReasoningPart({}, False, buffer_of(reasoning)), RefusalPart({}, False, buffer_of(refusal))]
    parts += [CallPart({}, True, [call]) for call in calls if call.index not in placed]
    if wire == "openai-chat":  # Only calls with extra fields had a block.
        parts.sort(key=lambda part: part.calls[0].index if isinstance(part, CallPart) and part.calls else -1)
    has_calls = any(isinstance(part, CallPart) and part.is_replayed and part.calls for part in parts)
    is_refused = bool(refusal) or (not complete and _was_filtered(finish))
    is_paused = complete and not has_calls and finish in ("pause_turn", "compaction")
    ending: Any = "calls" if has_calls else "paused" if is_paused else "answer"
    return Record(
        parts=parts,
        prose_sizes={},
        calls=calls,
        made_ids=frozenset(id for id, is_made in old.made_ids.items() if is_made),
        retracted=retracted,
        provider_calls=provider_calls,
        loaded_tools=(),
        wire=wire,
        id=None,
        model=None,
        finish=finish,
        ending=None if old.streaming else "refused" if is_refused else ending if complete else "cut",
        complete=complete and not is_paused,
        continues=not (old.streaming or is_refused) and (has_calls or is_paused),
        usage=usage,
        quirks=(),
    )


def _was_filtered(finish: str | None) -> bool:
    return STOPS.get(bare_reason(finish or "")) is Stop.REFUSED  # Chat knows every provider's words for that.


def _part_from_block(block: Block) -> Part:
    if block.calls:
        return CallPart(block.data, block.role != "dropped", block.calls)
    reasoning = block.data.get("reasoningContent")
    if type(reasoning) is dict and any(type(piece) is bytes for piece in reasoning.get("redacted", ())):
        reasoning.update(redacted=[base64.b64encode(piece).decode() for piece in reasoning["redacted"]], is_binary=True)
    kind = TextPart if block.role == "text" else ProviderPart
    return kind(block.data, block.role in ("text", "other"), buffer_of("".join(block.pieces)))
