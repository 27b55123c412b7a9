"""Anthropic's events and whole messages into the builder."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from ..._core.arguments import as_text
from ..._core.builder import Builder
from ..._core.draft import Draft
from ..._core.faults import CUT_OFF
from ..._core.json.loading import load
from ..._core.quirks import Quirk
from ..._core.record import Part, ProviderPart, ReasoningPart, TextPart, Usage
from ..._core.shapes import Fields, copy_of, count, entries, fields, label, string
from ..._core.states import Stop
from ..base import Wire, as_sent
from ..errors import raise_if_error
from ..usage import total
from .reply import reply

_EVENTS = ("message_start", "content_block_start", "content_block_delta", "message_delta")
_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
_STARTED_BY = {"text_delta": "text", "thinking_delta": "thinking", "input_json_delta": "tool_use"}
_PROVIDER_RUN = ("server_tool_use", "mcp_tool_use")
_LEFT_OUT_BEFORE_FALLBACK = ("tool_use", "thinking", "redacted_thinking", "connector_text")


class Block(Struct):
    """A content block that has started."""

    part: Part
    draft: Draft | None = None
    given: str = ""  # A call's `input` in its start.
    has_deltas: bool = False
    is_stopped: bool = False


class Anthropic(Wire):
    stops = {
        "end_turn": Stop.NORMAL,
        "stop_sequence": Stop.NORMAL,
        "tool_use": Stop.CALLS,
        "pause_turn": Stop.PAUSED,
        "compaction": Stop.PAUSED,
        "refusal": Stop.REFUSED,
        "schema_enforcement_failed": Stop.REFUSED,
    }
    reply = staticmethod(reply)

    def __init__(self, builder: Builder, say: Callable[[str], None], choice: int) -> None:
        super().__init__(builder, say, choice)
        self.blocks: dict[Any, Block] = {}  # By index.
        self.stopped: list[Draft] = []  # A cut-off call gets a stop event too, so these wait for what comes next.
        self.since_fallback: list[Block] = []
        self.counts: dict[str, int | None] = dict.fromkeys(_COUNTS)

    @staticmethod
    def recognises(event: Fields) -> bool:
        return event.get("type") in _EVENTS or (event.get("type") == "message" and "content" in event)

    def read(self, event: Fields) -> None:
        kind = event.get("type")
        if kind == "content_block_delta":
            index, delta = event.get("index"), event.get("delta")
            self._read_delta(
                index if type(index) is int else label(index), delta if type(delta) is dict else fields(delta)
            )
            return
        if kind == "content_block_start":
            index = label(event.get("index"))
            self.blocks[index] = self._start(event.get("content_block"), index)
        elif kind == "content_block_stop":
            if block := self.blocks.get(label(event.get("index"))):
                self._stop_block(block, is_incomplete=event.get("incomplete") is True)
        elif kind == "message_start":
            self._read_message(fields(event.get("message")))
        elif kind == "message":
            self._read_message(event)
            self.builder.conclude()
        elif kind == "message_delta":
            self._read_ending(fields(event.get("delta")), event)
        elif kind == "message_stop":
            self.builder.conclude()
        else:
            raise_if_error(event)
        self.builder.release()

    def close(self) -> None:
        # A block that another follows is whole, even if its stop event was lost.
        for block in self.since_fallback[: None if self.builder.in_order else -1]:
            if not (block.is_stopped or block.draft or block.part.is_replayed):
                self.builder.note(Quirk.END_MISSING)
                Anthropic._stop_block(self, block)
        last = self.since_fallback[-1].part if self.since_fallback else None
        if isinstance(last, ReasoningPart) and not (self.builder.in_order or last.data.get("signature")):
            self.builder.leave_out(last)  # It was cut before its signature.

    def _read_message(self, message: Fields) -> None:
        self.builder.start(string(message.get("id")), string(message.get("model")))
        self.blocks.clear()
        last = None
        for data in entries(message.get("content")):
            self._stop_block(last := self._start(data))
        for data in map(fields, entries(message.get("incomplete_content"))):
            last = None  # The cut fell in this block, so those in `content` are whole.
            self._read_incomplete(data)
        self._read_ending(message, message)
        self.doubt_last_call(last.draft if last else None)

    def _read_incomplete(self, data: Fields) -> None:
        """A whole message has its cut block apart. It is read as the stream would have given it."""
        kind = string(data.get("type")).removeprefix("incomplete_")
        kept = {key: data[key] for key in ("name", "text", "thinking", "toolset_name", "caller") if data.get(key)}
        if kind == "tool_use":
            kept["id"] = data.get("tool_use_id")
        block = self._start({"type": kind, **kept})
        if block.draft:
            block.draft.add_value(data.get("partial_json"))
        self._stop_block(block, is_incomplete=True)

    def _read_delta(self, index: Any, delta: Fields) -> None:
        kind = delta.get("type")
        block = self.blocks.get(index)
        if block is None or (kind == "input_json_delta" and not block.draft and type(block.part) is not ProviderPart):
            if string(kind) not in _STARTED_BY:
                return
            self.builder.note(Quirk.START_MISSING)
            block = self.blocks[index] = self._start({"type": _STARTED_BY[string(kind)]}, index)
        if kind == "input_json_delta":
            fragment = delta.get("partial_json")
            if block.has_deltas and block.draft:
                self.builder.add(block.draft, fragment)
            elif fragment:
                self._add_first_input(block, fragment)
        elif kind == "text_delta":
            self.say(string(delta.get("text")))
        elif kind == "thinking_delta":
            self.builder.think(string(delta.get("thinking")))
        else:
            self._fill_in(block.part.data, delta)

    def _add_first_input(self, block: Block, fragment: Any) -> None:
        if block.draft:
            block.has_deltas = True
            if not block.draft.is_empty():
                block.draft.clear()  # The start's `input` counts only if no text follows.
            self.builder.add(block.draft, fragment)
        elif isinstance(block.part, ProviderPart):
            block.part.buffer.add(string(fragment))

    def _fill_in(self, data: dict[str, Any], delta: Fields) -> None:
        if delta.get("type") == "citations_delta":
            if type(data.get("citations")) is not list:
                data["citations"] = []
            data["citations"].append(self.builder.hold(copy_of(delta.get("citation"))))
        elif delta.get("type") in ("signature_delta", "compaction_delta"):
            for key, value in copy_of(delta).items():  # The SDK has a null for each field that did not come.
                if key != "type" and value is not None and (value or not data.get(key)):
                    data[key] = self.builder.hold(value)

    def _start(self, content_block: Any, index: Any = None) -> Block:
        builder = self.builder
        data = as_sent(copy_of(content_block))
        kind = data.get("type")
        if kind == "fallback":
            self._fall_back()
        self._end_stopped()
        if kind == "tool_use":
            namespace = string(data.get("toolset_name")) or None
            draft = builder.draft(string(data.get("id")), string(data.get("name")), index=index, namespace=namespace)
            given = as_text(data.pop("input", None))
            block = Block(self.begin(draft, data).part, draft, given)
            if given:
                draft.add(given)
        elif kind == "text":
            data.pop("parsed_output", None)  # Added by the SDK's helpers.
            text = string(data.pop("text", None))
            block = Block(builder.open(TextPart, data))
            self.say(text)
        elif kind == "thinking":
            thought = string(data.pop("thinking", None))
            block = Block(builder.open(ReasoningPart, data, is_replayed=False))
            builder.think(thought)
        else:
            block = Block(builder.open(ProviderPart, data, is_replayed=False))
            if kind in _PROVIDER_RUN:
                builder.ran_by_provider(string(data.get("name")))
        self.since_fallback.append(block)
        return block

    def _stop_block(self, block: Block, is_incomplete: bool = False) -> None:
        """Anything but text and calls is replayed only once it is whole."""
        part, draft = block.part, block.draft
        block.is_stopped = True
        if draft:
            self.builder.fall_back_on(draft, block.given if block.has_deltas else "")
            self.stopped.append(draft)
            if is_incomplete:
                self.builder.withdraw(draft)
                draft.fail(CUT_OFF if draft.is_blank() else None)
        elif is_incomplete:
            self.builder.leave_out(part)
        elif part.data and not part.is_replayed:
            if isinstance(part, ProviderPart) and part.text:
                try:
                    part.data["input"] = load(part.text, self.builder.limits.depth)
                except ValueError:
                    return
            self.builder.replay(part)

    def _end_stopped(self) -> None:
        for draft in self.stopped:
            self.builder.end(draft)
        self.stopped.clear()

    def _fall_back(self) -> None:
        """Another model takes over, and the calls before it get neither a run nor a result."""
        self.builder.withdraw_all()
        self.stopped += (block.draft for block in self.blocks.values() if block.draft)
        self.blocks.clear()
        declined, self.since_fallback = [block.part for block in self.since_fallback], []
        answered = {string(part.data.get("tool_use_id")) for part in declined}
        for part in declined:
            kind = part.data.get("type")
            is_unanswered = kind in _PROVIDER_RUN and string(part.data.get("id")) not in answered
            if is_unanswered or kind in _LEFT_OUT_BEFORE_FALLBACK:
                self.builder.leave_out(part)

    def _read_ending(self, ending: Fields, counted: Fields) -> None:
        if usage := fields(counted.get("usage")):
            self._read_usage(usage)
        if ending.get("stop_reason"):
            self.stop(ending["stop_reason"])
            self._end_stopped()

    def _read_usage(self, usage: Fields) -> None:
        """Counts are running totals, and leave out what a compaction cost."""
        for key in _COUNTS:
            if key in usage and (number := count(usage[key])) is not None:
                self.counts[key] = number
        counts = self.counts
        for step in map(fields, entries(usage.get("iterations"))):
            if step.get("type") == "compaction":
                counts = {key: total(counts[key], step.get(key)) for key in _COUNTS}
        fresh, cached, cache_written, written = counts.values()
        reasoning = count(fields(usage.get("output_tokens_details")).get("thinking_tokens"))
        self.builder.count(Usage(total(fresh, cached, cache_written), written, cached, cache_written, reasoning))
