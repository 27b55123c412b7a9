"""Bedrock's events and whole responses into the builder."""

import base64
from collections.abc import Callable
from typing import Any

from ..._core.arguments import as_text
from ..._core.builder import Builder
from ..._core.draft import Draft
from ..._core.json.loading import load
from ..._core.quirks import Quirk
from ..._core.record import ProviderPart, ReasoningPart, StreamedPart, TextPart, Usage
from ..._core.shapes import Fields, copy_of, count, entries, fields, label, string
from ..._core.states import Stop
from ..base import Wire
from ..errors import raise_if_error
from ..usage import total
from .reply import reply

_EVENTS = ("messageStart", "contentBlockStart", "contentBlockDelta", "messageStop", "stopReason")


class Bedrock(Wire):
    stops = {
        "end_turn": Stop.NORMAL,
        "stop_sequence": Stop.NORMAL,
        "tool_use": Stop.CALLS,
        "malformed_tool_use": Stop.MALFORMED_CALL,
        "guardrail_intervened": Stop.REFUSED,
        "content_filtered": Stop.REFUSED,
    }
    reply = staticmethod(reply)

    def __init__(self, builder: Builder, say: Callable[[str], None], choice: int) -> None:
        super().__init__(builder, say, choice)
        self.drafts: dict[Any, Draft] = {}  # By index, as are the other blocks.
        self.others: dict[Any, StreamedPart] = {}
        self.given: dict[Any, str] = {}  # A call's `input` in its start, as a whole response has it.
        self.server_calls: list[StreamedPart] = []

    @staticmethod
    def recognises(event: Fields) -> bool:
        return not event.keys().isdisjoint(_EVENTS)

    def read(self, event: Fields) -> None:
        builder = self.builder
        if "contentBlockDelta" in event:
            body = fields(event["contentBlockDelta"])
            index = body.get("contentBlockIndex")
            self._read_delta(index if type(index) is int else label(index), fields(body.get("delta")))
            return
        if "contentBlockStart" in event:
            body = fields(event["contentBlockStart"])
            self._start(label(body.get("contentBlockIndex")), fields(body.get("start")))
        elif "contentBlockStop" in event:
            self._stop_block(label(fields(event["contentBlockStop"]).get("contentBlockIndex")))
        elif "messageStart" in event:
            builder.start()
        elif "messageStop" in event:
            self.stop(fields(event["messageStop"]).get("stopReason"))
            builder.conclude()
        elif "metadata" in event:
            self._read_usage(fields(event["metadata"]))
        elif "stopReason" in event:
            self._read_response(event)
        else:
            raise_if_error(event)
        builder.release()

    def close(self) -> None:
        for part in self.server_calls:
            try:
                part.data["toolUse"]["input"] = load(part.text or "{}", self.builder.limits.depth)
            except ValueError:
                self.builder.leave_out(part)

    def _read_response(self, response: Fields) -> None:
        self.builder.start()
        content = entries(fields(fields(response.get("output")).get("message")).get("content"))
        for index, block in enumerate(map(fields, content)):
            self._start(index, block)
            reasoning = fields(block.get("reasoningContent"))
            cited = entries(fields(block.get("citationsContent")).get("content"))
            delta = {
                "toolUse": block.get("toolUse") and {"input": as_text(fields(block["toolUse"]).get("input"))},
                "reasoningContent": reasoning.get("reasoningText") or reasoning,
                "text": block.get("text") or "".join(string(fields(part).get("text")) for part in cited),
            }
            self._read_delta(index, delta)
            self._stop_block(index)
        self.stop(response["stopReason"])
        self.doubt_last_call(self.drafts.get(len(content) - 1))
        self._read_usage(response)
        self.builder.conclude()

    def _start(self, index: Any, start: Fields) -> None:
        builder = self.builder
        self.drafts.pop(index, None)
        self.others.pop(index, None)
        if use := copy_of(start.get("toolUse")):
            given = use.pop("input", None)
            id, name = string(use.get("toolUseId")), string(use.get("name"))
            if use.get("type") in (None, "", "tool_use"):
                self.drafts[index] = self.begin(builder.draft(id, name, index=index))
                self.given[index] = builder.hold(as_text(given)) if given else ""
            else:
                builder.ran_by_provider(name)
                self.others[index] = builder.open(ProviderPart, {"toolUse": use})
                self.server_calls.append(self.others[index])
        elif result := copy_of(start.get("toolResult")):
            result["content"] = [*entries(result.get("content"))]
            self.others[index] = builder.open(ProviderPart, {"toolResult": result})

    def _read_delta(self, index: Any, delta: Fields) -> None:
        if use := delta.get("toolUse"):
            if index not in self.drafts and not (index in self.others and "toolUse" in self.others[index].data):
                self.builder.note(Quirk.START_MISSING)
                self._start(index, {"toolUse": {"name": ""}})
            if draft := self.drafts.get(index):
                self.builder.add(draft, fields(use).get("input"))
            else:
                self.others[index].buffer.add(as_text(fields(use).get("input")))
        elif text := string(delta.get("text")):
            if type(self.others.get(index)) is not TextPart:  # Text and reasoning have no start event.
                self.others[index] = self.builder.open(TextPart, {})
            self.say(text)
        elif reasoning := fields(delta.get("reasoningContent")):
            self._read_reasoning(index, reasoning)
        elif "toolResult" in delta and index in self.others and "toolResult" in self.others[index].data:
            more = self.builder.hold([*map(copy_of, entries(delta["toolResult"]))])
            self.others[index].data["toolResult"]["content"] += more

    def _read_reasoning(self, index: Any, reasoning: Fields) -> None:
        builder = self.builder
        if type(self.others.get(index)) is not ReasoningPart:
            self.others[index] = builder.open(ReasoningPart, {"reasoningContent": {}})
        held = self.others[index].data["reasoningContent"]
        builder.think(string(reasoning.get("text")))
        if signature := string(reasoning.get("signature")):
            held.setdefault("signature", []).append(builder.hold(signature))
        redacted = reasoning.get("redactedContent")
        if redacted and isinstance(redacted, bytes):  # From boto3, which wants bytes back. The record holds only JSON.
            redacted, held["is_binary"] = base64.b64encode(redacted).decode(), True
        if redacted and isinstance(redacted, str):
            held.setdefault("redacted", []).append(builder.hold(redacted))

    def _stop_block(self, index: Any) -> None:
        if index in self.drafts:
            self.builder.fall_back_on(self.drafts[index], self.given.pop(index, ""))
            self.builder.end(self.drafts[index])

    def _read_usage(self, holder: Fields) -> None:
        usage = fields(holder.get("usage"))
        # On InvokeModel, Nova has the second name of each pair.
        cached = count(usage.get("cacheReadInputTokens", usage.get("cacheReadInputTokenCount")))
        cache_written = count(usage.get("cacheWriteInputTokens", usage.get("cacheWriteInputTokenCount")))
        read = total(usage.get("inputTokens"), cached, cache_written)
        self.builder.count(Usage(read, count(usage.get("outputTokens")), cached, cache_written))
