"""Anthropic Messages."""

from typing import Any

from msgspec import Struct

from .._core.builder import Builder
from .._core.draft import Draft
from .._faults import CUT_OFF
from .._json.loading import load
from .._shapes import Fields, copy_of, count, entries, fields, label, string
from .._transcript import Block, Transcript
from .base import Wire, as_sent, raise_if_error, total

_EVENTS = ("message_start", "content_block_start", "content_block_delta", "message_delta")
_INPUT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_STARTED_BY = {"text_delta": "text", "thinking_delta": "thinking", "input_json_delta": "tool_use"}
_PROVIDER_RUN = ("server_tool_use", "mcp_tool_use")
_LEFT_OUT_BEFORE_FALLBACK = ("tool_use", "thinking", "redacted_thinking", "connector_text")


class _Open(Struct):
    """A content block that has started."""

    block: Block
    draft: Draft | None = None
    has_deltas: bool = False


class Anthropic(Wire):
    normal = frozenset({"tool_use", "end_turn", "stop_sequence", "pause_turn", "compaction"})
    refused = frozenset({"refusal", "schema_enforcement_failed"})

    def __init__(self, turn: Builder, choice: int) -> None:
        super().__init__(turn, choice)
        self.open: dict[Any, _Open] = {}
        self.stopped: list[Draft] = []  # A cut-off call gets a stop event too, so these wait for what comes next.
        self.declined = 0  # How many of `blocks` came before the last fallback.
        self.counts: dict[str, Any] = {}

    @staticmethod
    def recognises(event: Fields) -> bool:
        return event.get("type") in _EVENTS or event.get("type") == "message" and "content" in event

    def read(self, event: Fields) -> None:
        kind = event.get("type")
        if kind == "content_block_delta":
            index = event.get("index")
            self._read_delta(index if type(index) is int else label(index), fields(event.get("delta")))
            return
        if kind == "content_block_start":
            self.open[label(event.get("index"))] = self._start(event.get("content_block"))
        elif kind == "content_block_stop":
            if started := self.open.get(label(event.get("index"))):
                self._stop_block(started, incomplete=event.get("incomplete") is True)
        elif kind in ("message_start", "message"):
            message = event if kind == "message" else fields(event.get("message"))
            started = None
            for data in entries(message.get("content")):
                self._stop_block(started := self._start(data))
            self._read_ending(message, message)
            self.doubt_last_call(started.draft if started else None)
        elif kind == "message_delta":
            self._read_ending(fields(event.get("delta")), event)
        else:
            raise_if_error(event)
        self.turn.release()

    def close(self) -> None:
        last = self.blocks[-1].data if self.blocks else {}
        if not self.turn.in_order and last.get("type") == "thinking" and not last.get("signature"):
            self.blocks[-1].role = "dropped"  # It was cut before its signature.

    def _read_delta(self, index: Any, delta: Fields) -> None:
        kind = delta.get("type")
        started = self.open.get(index)
        if started is None or kind == "input_json_delta" and started.block.role == "text":  # Its start is lost.
            if string(kind) not in _STARTED_BY:
                return
            started = self.open[index] = self._start({"type": _STARTED_BY[string(kind)]})
        if kind == "input_json_delta":
            if fragment := delta.get("partial_json"):
                if started.draft is None:
                    started.block.pieces.append(string(fragment))
                    return
                if not started.has_deltas:
                    started.has_deltas = True
                    if not (started.draft.is_blank() or started.draft.calls):
                        started.draft.clear()  # The start's `input` counts only if no text follows.
                started.draft.add_value(fragment)
        elif kind == "text_delta":
            self._add_prose(started.block, delta.get("text"), self.turn.say)
        elif kind == "thinking_delta":
            self._add_prose(started.block, delta.get("thinking"), self.turn.think)
        elif kind == "citations_delta":
            data = started.block.data
            if type(data.get("citations")) is not list:
                data["citations"] = []
            data["citations"].append(copy_of(delta.get("citation")))
        elif kind in ("signature_delta", "compaction_delta"):
            data = started.block.data
            for key, value in copy_of(delta).items():  # The SDK has a null for each field that did not come.
                if key != "type" and value is not None and (value or not data.get(key)):
                    data[key] = value

    def _add_prose(self, block: Block, text: Any, show: Any) -> None:
        if text and type(text) is str:
            block.pieces.append(text)
            show(text)

    def _start(self, content_block: Any) -> _Open:
        data = as_sent(copy_of(content_block))
        kind = data.get("type")
        if kind == "fallback":
            self._fall_back()
        self._end_stopped()
        if kind == "tool_use":
            namespace = string(data.get("toolset_name")) or None
            draft = self.turn.draft(string(data.get("id")), string(data.get("name")), "function", namespace)
            started = _Open(self.begin(draft, data), draft)
            if (given := data.pop("input", None)) != {}:
                draft.add_value(given)
            return started
        # Anything but text is replayed only once it is whole.
        block = Block("text" if kind == "text" else "dropped", data)
        self.blocks.append(block)
        if kind == "text":
            data.pop("parsed_output", None)  # Added by the SDK's helpers.
            self._add_prose(block, data.get("text"), self.turn.say)
        elif kind == "thinking":
            self._add_prose(block, data.get("thinking"), self.turn.think)
        elif kind in _PROVIDER_RUN:
            self.turn.provider_calls.append(string(data.get("name")))
        return _Open(block)

    def _stop_block(self, started: _Open, incomplete: bool = False) -> None:
        block, draft = started.block, started.draft
        if draft:
            self.stopped.append(draft)
            if incomplete:
                draft.withdrawn = True
                draft.fault = draft.fault or (CUT_OFF if draft.is_blank() else None)
        elif incomplete:
            block.role = "dropped"
        elif block.role == "dropped" and block.data:
            if block.data.get("type") == "thinking":
                block.data["thinking"] = block.text
            elif block.pieces:
                try:
                    block.data["input"] = load(block.text, self.turn.limits.depth)
                except ValueError:
                    return
            block.role = "other"

    def _end_stopped(self) -> None:
        for draft in self.stopped:
            self.turn.end(draft)
        self.stopped.clear()

    def _fall_back(self) -> None:
        """Another model takes over, and the calls before it get neither a run nor a result."""
        self.turn.retract()
        self.stopped += (started.draft for started in self.open.values() if started.draft)
        self.open.clear()
        declined, self.declined = self.blocks[self.declined :], len(self.blocks)
        answered = {string(block.data.get("tool_use_id")) for block in declined}
        for block in declined:
            kind = block.data.get("type")
            if (
                kind in _LEFT_OUT_BEFORE_FALLBACK
                or kind in _PROVIDER_RUN
                and string(block.data.get("id")) not in answered
            ):
                block.role = "dropped"

    def _read_ending(self, ending: Fields, counted: Fields) -> None:
        self.counts.update(
            (key, value) for key, value in fields(counted.get("usage")).items() if count(value) is not None
        )
        self.report_usage(total(*map(self.counts.get, _INPUT_COUNTS)), count(self.counts.get("output_tokens")))
        if ending.get("stop_reason"):
            self.stop(ending["stop_reason"])
            self._end_stopped()

    @staticmethod
    def reply(transcript: Transcript) -> list[Any]:
        content, results = [], []
        for block, answer in transcript:
            if answer:
                call = answer.call
                shared = {"toolset_name": call.namespace} if call.namespace else {}
                use = {"type": "tool_use", "id": call.id, "name": answer.name, "input": answer.arguments}
                content.append(block.data | use | shared)
                result = {"type": "tool_result", "tool_use_id": call.id, "content": answer.content, **shared}
                results.append(result | {"is_error": True} if answer.is_error else result)
            elif block.role == "other":
                content.append(block.data)
            elif block.text.strip():  # Blank text is refused.
                content.append(block.data | {"type": "text", "text": block.text})
        turns = (("assistant", content), ("user", results))
        return [{"role": role, "content": blocks} for role, blocks in turns if blocks]
