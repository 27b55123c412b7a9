"""Reads Bedrock's events and whole responses. An event is an object whose one key is its name.

{"messageStart": {"role": "assistant"}}
{"contentBlockStart": {"contentBlockIndex": 0, "start": {"toolUse": {"toolUseId": "t1", "name": "get_weather"}}}}
{"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"toolUse": {"input": "{\\"ci"}}}}
{"contentBlockStop": {"contentBlockIndex": 0}}
{"messageStop": {"stopReason": "tool_use"}}
{"metadata": {"usage": {"inputTokens": 9, "outputTokens": 7}}}
"""

import base64
from typing import Any

from ..._core.builder import Builder
from ..._core.json.loading import as_text
from ..._core.pending import PendingCall
from ..._core.progress import Stop
from ..._core.quirks import Quirk
from ..._core.reader import AnswerSink, Reader
from ..._core.record import ProviderPart, ReasoningPart, StreamedPart, TextPart, Usage
from ..._core.shapes import Fields, copy_of, count, entries, fields, label, string
from ..blocks import store_streamed_input
from ..errors import raise_if_error
from ..usage import total

STOPS = {
    "end_turn": Stop.NORMAL,
    "stop_sequence": Stop.NORMAL,
    "tool_use": Stop.HAS_CALLS,
    "malformed_tool_use": Stop.MALFORMED_CALL,
    "guardrail_intervened": Stop.REFUSED,
    "content_filtered": Stop.REFUSED,
}
_EVENTS = ("messageStart", "contentBlockStart", "contentBlockDelta", "messageStop", "stopReason")


def recognises(event: Fields) -> bool:
    return not event.keys().isdisjoint(_EVENTS)


class BedrockReader(Reader):
    stops = STOPS

    def __init__(self, builder: Builder, answer: AnswerSink, choice: int) -> None:
        Reader.__init__(self, builder, answer, choice)
        # The keys of these two are the wire's indexes.
        self._calls: dict[Any, PendingCall] = {}
        self._other_blocks: dict[Any, StreamedPart] = {}
        self._provider_calls: list[StreamedPart] = []

    def read(self, event: Fields) -> None:
        if "contentBlockDelta" in event:
            body = fields(event["contentBlockDelta"])
            index = body.get("contentBlockIndex")
            self._read_delta(index if type(index) is int else label(index), fields(body.get("delta")))
        elif "contentBlockStart" in event:
            body = fields(event["contentBlockStart"])
            self._start(label(body.get("contentBlockIndex")), fields(body.get("start")))
        elif "contentBlockStop" in event:
            self._stop_block(label(fields(event["contentBlockStop"]).get("contentBlockIndex")))
        elif "messageStart" in event:
            self.builder.start()
        elif "messageStop" in event:
            self.stop(fields(event["messageStop"]).get("stopReason"))
            self.builder.conclude()
        elif "metadata" in event:
            self._read_usage(fields(event["metadata"]).get("usage"))
        elif "stopReason" in event:
            self._read_response(event)
        else:
            raise_if_error(event)

    def close(self) -> None:
        for part in self._provider_calls:
            use = part.data["toolUse"]
            if store_streamed_input(part, use, "input", self.builder.limits):
                use.setdefault("input", {})
            else:
                self.builder.parts.leave_out(part)

    def _read_response(self, response: Fields) -> None:
        """We read each block of a whole response as the stream would have given it."""
        self.builder.start()
        content = entries(fields(fields(response.get("output")).get("message")).get("content"))
        for index, block in enumerate(map(fields, content)):
            self._start(index, block)
            self._read_delta(index, _as_delta(block))
            self._stop_block(index)
        self.stop(response["stopReason"])
        self.fail_if_cut(self._calls.get(len(content) - 1))
        self._read_usage(response.get("usage"))
        self.builder.conclude()

    def _start(self, index: Any, start: Fields) -> None:
        self._calls.pop(index, None)
        self._other_blocks.pop(index, None)
        if use := copy_of(start.get("toolUse")):
            self._start_tool_use(index, use)
        elif result := copy_of(start.get("toolResult")):
            result["content"] = [*entries(result.get("content"))]
            self._other_blocks[index] = self.builder.open_part(ProviderPart, {"toolResult": result})

    def _start_tool_use(self, index: Any, use: dict[str, Any]) -> None:
        builder = self.builder
        arguments, name = use.pop("input", None), string(use.get("name"))
        if use.get("type") in (None, "", "tool_use"):
            call = self._calls[index] = self.begin(builder.new_call(string(use.get("toolUseId")), name, index=index))
            builder.offer_arguments(call, arguments)
        else:
            builder.ran_by_provider(name)
            part = self._other_blocks[index] = builder.open_part(ProviderPart, {"toolUse": use})
            self._provider_calls.append(part)

    def _read_delta(self, index: Any, delta: Fields) -> None:
        if use := delta.get("toolUse"):
            if call := self._calls.get(index):
                self.builder.add(call, fields(use).get("input"))
            else:
                self._read_input_of_no_call(index, fields(use).get("input"))
        elif text := string(delta.get("text")):
            if type(self._other_blocks.get(index)) is not TextPart:  # Text and reasoning have no start event.
                self._other_blocks[index] = self.builder.open_part(TextPart, {})
            self.answer.say(text)
        elif reasoning := fields(delta.get("reasoningContent")):
            self._read_reasoning(index, reasoning)
        elif "toolResult" in delta and self._is_block_of(index, "toolResult"):
            more = self.builder.budget.charge([*map(copy_of, entries(delta["toolResult"]))])
            self._other_blocks[index].data["toolResult"]["content"] += more

    def _read_input_of_no_call(self, index: Any, fragment: Any) -> None:
        if self._is_block_of(index, "toolUse"):  # The provider runs this tool.
            self._other_blocks[index].buffer.add(as_text(fragment))
        else:
            self.builder.note(Quirk.START_MISSING)
            self._start(index, {"toolUse": {"name": ""}})
            self.builder.add(self._calls[index], fragment)

    def _is_block_of(self, index: Any, key: str) -> bool:
        return index in self._other_blocks and key in self._other_blocks[index].data

    def _read_reasoning(self, index: Any, reasoning: Fields) -> None:
        builder = self.builder
        if type(self._other_blocks.get(index)) is not ReasoningPart:
            self._other_blocks[index] = builder.open_part(ReasoningPart, {"reasoningContent": {}})
        kept = self._other_blocks[index].data["reasoningContent"]
        builder.think(string(reasoning.get("text")))
        if signature := string(reasoning.get("signature")):
            kept.setdefault("signature", []).append(builder.budget.charge(signature))
        redacted = reasoning.get("redactedContent")
        if redacted and isinstance(redacted, bytes):  # boto3 gives bytes and wants them back, but a part holds JSON.
            redacted, kept["is_binary"] = base64.b64encode(redacted).decode(), True
        if redacted and isinstance(redacted, str):
            kept.setdefault("redacted", []).append(builder.budget.charge(redacted))

    def _stop_block(self, index: Any) -> None:
        if index in self._calls:
            self.builder.end(self._calls[index])

    def _read_usage(self, given: Any) -> None:
        usage = fields(given)
        # On InvokeModel, Nova has the second name of each pair.
        cached = count(usage.get("cacheReadInputTokens", usage.get("cacheReadInputTokenCount")))
        cache_written = count(usage.get("cacheWriteInputTokens", usage.get("cacheWriteInputTokenCount")))
        read = total(usage.get("inputTokens"), cached, cache_written)
        self.builder.count(Usage(read, count(usage.get("outputTokens")), cached, cache_written))


def _as_delta(block: Fields) -> Fields:
    reasoning = fields(block.get("reasoningContent"))
    cited = entries(fields(block.get("citationsContent")).get("content"))
    return {
        "toolUse": block.get("toolUse") and {"input": as_text(fields(block["toolUse"]).get("input"))},
        "reasoningContent": reasoning.get("reasoningText") or reasoning,
        "text": block.get("text") or "".join(string(fields(part).get("text")) for part in cited),
    }
