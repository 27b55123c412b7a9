"""Reads Anthropic's events and whole messages.

{"type": "message_start", "message": {"id": "msg_1", "content": [], "usage": {"input_tokens": 9}}}
{"type": "content_block_start", "index": 0,
 "content_block": {"type": "tool_use", "id": "toolu_1", "name": "get_weather", "input": {}}}
{"type": "content_block_delta", "index": 0, "delta": {"type": "input_json_delta", "partial_json": "{\\"ci"}}
{"type": "content_block_stop", "index": 0}
{"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 7}}
{"type": "message_stop"}
"""

from typing import Any

from msgspec import Struct

from ..._core.builder import Builder
from ..._core.faults import CUT_OFF
from ..._core.pending import PendingCall
from ..._core.progress import Stop
from ..._core.quirks import Quirk
from ..._core.reader import AnswerSink, Reader
from ..._core.record import Part, ProviderPart, ReasoningPart, TextPart, Usage
from ..._core.shapes import Fields, copy_of, count, entries, fields, label, string
from ..blocks import as_sent, store_streamed_input
from ..errors import raise_if_error
from ..usage import total

STOPS = {
    "end_turn": Stop.NORMAL,
    "stop_sequence": Stop.NORMAL,
    "tool_use": Stop.HAS_CALLS,
    "pause_turn": Stop.PAUSED,
    "compaction": Stop.PAUSED,
    "refusal": Stop.REFUSED,
    "schema_enforcement_failed": Stop.REFUSED,
}
_EVENTS = ("message_start", "content_block_start", "content_block_delta", "message_delta")
_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
_BLOCK_OF_DELTA = {"text_delta": "text", "thinking_delta": "thinking", "input_json_delta": "tool_use"}
_PROVIDER_RUN = ("server_tool_use", "mcp_tool_use")
_LEFT_OUT_BEFORE_FALLBACK = ("tool_use", "thinking", "redacted_thinking", "connector_text")


def recognises(event: Fields) -> bool:
    return event.get("type") in _EVENTS or (event.get("type") == "message" and "content" in event)


class Block(Struct):
    """A content block that has started."""

    part: Part
    call: PendingCall | None = None
    has_fragments: bool = False
    is_stopped: bool = False


class AnthropicReader(Reader):
    stops = STOPS

    def __init__(self, builder: Builder, answer: AnswerSink, choice: int) -> None:
        Reader.__init__(self, builder, answer, choice)
        self.blocks: dict[Any, Block] = {}  # The keys are the wire's indexes.
        # A call that was cut off gets a stop event too, so we end these only when we see what comes next.
        self._stopped_calls: list[PendingCall] = []
        self._since_fallback: list[Block] = []
        self._counts: dict[str, int | None] = dict.fromkeys(_COUNTS)

    def read(self, event: Fields) -> None:
        kind = event.get("type")
        if kind == "content_block_delta":
            self._read_delta(event.get("index"), event.get("delta"))
        elif kind == "content_block_start":
            index = label(event.get("index"))
            self.blocks[index] = self._start(event.get("content_block"), index)
        elif kind == "content_block_stop":
            if block := self.blocks.get(label(event.get("index"))):
                self._stop_block(block, is_whole=event.get("incomplete") is not True)
        elif kind == "message_start":
            self._read_message(fields(event.get("message")))
        elif kind == "message":
            self._read_message(event)
            self.builder.conclude()
        elif kind == "message_delta":
            self._read_ending(fields(event.get("delta")), event.get("usage"))
        elif kind == "message_stop":
            self.builder.conclude()
        else:
            raise_if_error(event)

    def close(self) -> None:
        in_order = self.builder.progress.in_order
        # A block that another follows is whole, even if its stop event was lost.
        for block in self._since_fallback if in_order else self._since_fallback[:-1]:
            if not (block.call or block.is_stopped or block.part.is_replayed):
                self.builder.note(Quirk.END_MISSING)
                self._replay(block.part)
        last = self._since_fallback[-1].part if self._since_fallback else None
        if isinstance(last, ReasoningPart) and not (in_order or last.data.get("signature")):
            self.builder.parts.leave_out(last)  # Anthropic refuses thinking that was cut before its signature.
        if not (in_order or self.builder.calls_begun):  # Only the results of calls may follow a run that is still open.
            self._leave_out_open_runs()

    def _read_message(self, message: Fields) -> None:
        self.builder.start(string(message.get("id")), string(message.get("model")))
        self.blocks.clear()
        last_call = None
        for data in entries(message.get("content")):
            block = self._start(data)
            self._stop_block(block, is_whole=True)
            last_call = block.call
        for data in map(fields, entries(message.get("incomplete_content"))):
            last_call = None  # The cut fell in this block, so those in `content` are whole.
            self._read_incomplete(data)
        self._read_ending(message, message.get("usage"))
        self.fail_if_cut(last_call)

    def _read_incomplete(self, data: Fields) -> None:
        """A whole message lists its cut block apart. We read that as the stream would have given it."""
        kind = string(data.get("type")).removeprefix("incomplete_")
        kept = {key: data[key] for key in ("name", "text", "thinking", "toolset_name", "caller") if data.get(key)}
        if kind == "tool_use":
            kept["id"] = data.get("tool_use_id")
        block = self._start({"type": kind, **kept})
        if block.call:
            self.builder.add_whole(block.call, data.get("partial_json"))
        self._stop_block(block, is_whole=False)

    # Blocks

    def _start(self, content_block: Any, index: Any = None) -> Block:
        builder = self.builder
        data = as_sent(copy_of(content_block))
        kind = data.get("type")
        if kind == "fallback":
            self._fall_back()
        self._end_stopped_calls()
        if kind == "tool_use":
            block = self._start_call(data, index)
        elif kind == "text":
            data.pop("parsed_output", None)  # The SDK's helpers add this.
            text = string(data.pop("text", None))
            block = Block(builder.open_part(TextPart, data))
            self.answer.say(text)
        elif kind == "thinking":
            thought = string(data.pop("thinking", None))
            block = Block(builder.open_part(ReasoningPart, data, is_replayed=False))
            builder.think(thought)
        else:
            block = Block(builder.open_part(ProviderPart, data, is_replayed=False))
            if kind in _PROVIDER_RUN:
                builder.ran_by_provider(string(data.get("name")))
        self._since_fallback.append(block)
        return block

    def _start_call(self, data: dict[str, Any], index: Any) -> Block:
        id, name, namespace = string(data.get("id")), string(data.get("name")), string(data.get("toolset_name"))
        arguments = data.pop("input", None)
        call = self.begin(self.builder.new_call(id, name, index=index, namespace=namespace or None), data)
        self.builder.offer_arguments(call, arguments)
        # `input` is usually `{}`, which adds nothing. A call from Anthropic's code execution has all its input here, so
        # we show that at once. A first fragment would replace it.
        self.builder.add_whole(call, arguments)
        return Block(call.part, call)

    def _read_delta(self, index: Any, given: Any) -> None:
        delta = given if type(given) is dict else fields(given)
        kind = delta.get("type")
        block = self.blocks.get(index if type(index) is int else label(index))
        if block is not None and block.call and kind == "input_json_delta":
            if not block.has_fragments:
                self._read_first_fragment(block, block.call, delta.get("partial_json"))
            else:
                self.builder.add(block.call, delta.get("partial_json"))
        elif block is None or (kind == "input_json_delta" and type(block.part) is not ProviderPart):
            self._read_without_start(label(index), delta)
        elif kind == "text_delta":
            self.answer.say(string(delta.get("text")))
        elif kind == "thinking_delta":
            self.builder.think(string(delta.get("thinking")))
        else:
            self._read_other_delta(block.part, delta)

    def _read_first_fragment(self, block: Block, call: PendingCall, fragment: Any) -> None:
        if fragment:
            block.has_fragments = True
            self.builder.replace_text(call, "")
            self.builder.add(call, fragment)

    def _read_without_start(self, index: Any, delta: Fields) -> None:
        if block_type := _BLOCK_OF_DELTA.get(string(delta.get("type"))):
            self.builder.note(Quirk.START_MISSING)
            self.blocks[index] = self._start({"type": block_type}, index)
            self._read_delta(index, delta)

    def _read_other_delta(self, part: Part, delta: Fields) -> None:
        kind, data, charge = delta.get("type"), part.data, self.builder.budget.charge
        if kind == "input_json_delta" and isinstance(part, ProviderPart):
            part.buffer.add(string(delta.get("partial_json")))
        elif kind == "citations_delta":
            if type(data.get("citations")) is not list:
                data["citations"] = []
            data["citations"].append(charge(copy_of(delta.get("citation"))))
        elif kind in ("signature_delta", "compaction_delta"):
            for key, value in copy_of(delta).items():  # The SDK has a null for each field that did not come.
                if key != "type" and value is not None and (value or not data.get(key)):
                    data[key] = charge(value)

    def _stop_block(self, block: Block, is_whole: bool) -> None:
        block.is_stopped = True
        if block.call:
            self._stop_call(block.call, is_whole)
            return
        if is_whole:
            self._replay(block.part)
        else:
            self.builder.parts.leave_out(block.part)
        self.builder.close_part(block.part, block.part.data, is_whole)

    def _stop_call(self, call: PendingCall, is_whole: bool) -> None:
        self.builder.settle_arguments(call)
        self._stopped_calls.append(call)
        if not is_whole:
            self.builder.withdraw(call)
            self.builder.fail(call, CUT_OFF if call.is_blank() else None)

    def _replay(self, part: Part) -> None:
        """Mark a whole block for the reply. Text and calls start out marked."""
        if not part.data or part.is_replayed:
            return
        if not isinstance(part, ProviderPart) or store_streamed_input(part, part.data, "input", self.builder.limits):
            self.builder.parts.replay(part)

    def _end_stopped_calls(self) -> None:
        for call in self._stopped_calls:
            self.builder.end(call)
        self._stopped_calls.clear()

    def _fall_back(self) -> None:
        """Another model takes over. Anthropic wants the calls before it neither run nor sent back."""
        self.builder.withdraw_all()
        self._stopped_calls += (block.call for block in self.blocks.values() if block.call)
        self.blocks.clear()
        self._leave_out_open_runs()
        for block in self._since_fallback:
            if block.part.data.get("type") in _LEFT_OUT_BEFORE_FALLBACK:
                self.builder.parts.leave_out(block.part)
        self._since_fallback = []

    def _leave_out_open_runs(self) -> None:
        """Leave out each use of a tool that Anthropic runs itself, if its result is not going back."""
        parts = [block.part for block in self._since_fallback]
        answered = {string(part.data.get("tool_use_id")) for part in parts if part.is_replayed}
        for part in parts:
            if part.data.get("type") in _PROVIDER_RUN and string(part.data.get("id")) not in answered:
                self.builder.parts.leave_out(part)

    # The ending

    def _read_ending(self, ending: Fields, usage: Any) -> None:
        if fields(usage):
            self._read_usage(fields(usage))
        if ending.get("stop_reason"):
            self.stop(ending["stop_reason"])
            self._end_stopped_calls()

    def _read_usage(self, usage: Fields) -> None:
        """Anthropic's counts are running totals, and leave out what a compaction cost."""
        for key in _COUNTS:
            if key in usage and (number := count(usage[key])) is not None:
                self._counts[key] = number
        counts = self._counts
        for step in map(fields, entries(usage.get("iterations"))):
            if step.get("type") == "compaction":
                counts = {key: total(counts[key], step.get(key)) for key in _COUNTS}
        fresh, cached, cache_written, written = counts.values()
        reasoning = count(fields(usage.get("output_tokens_details")).get("thinking_tokens"))
        self.builder.count(Usage(total(fresh, cached, cache_written), written, cached, cache_written, reasoning))
