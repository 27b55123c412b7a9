"""Amazon Bedrock Converse and ConverseStream."""

from typing import Any

from .._core.builder import Builder
from .._core.draft import Draft, as_text
from .._json.loading import load
from .._shapes import Fields, copy_of, count, entries, fields, label, string
from .._transcript import Answer, Block, Transcript
from .base import Wire, raise_if_error, total

_EVENTS = ("messageStart", "contentBlockStart", "contentBlockDelta", "messageStop", "stopReason")
_INPUT_COUNTS = ("inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")


class Bedrock(Wire):
    normal = frozenset({"tool_use", "end_turn", "stop_sequence"})
    refused = frozenset({"guardrail_intervened", "content_filtered"})

    def __init__(self, turn: Builder, choice: int) -> None:
        super().__init__(turn, choice)
        self.drafts: dict[Any, Draft] = {}
        self.others: dict[Any, Block] = {}

    @staticmethod
    def recognises(event: Fields) -> bool:
        return any(name in event for name in _EVENTS)

    def read(self, event: Fields) -> None:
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
        elif "messageStop" in event:
            self.stop(fields(event["messageStop"]).get("stopReason"))
        elif "metadata" in event:
            self._read_usage(fields(event["metadata"]))
        elif "stopReason" in event:
            self._read_response(event)
        else:
            raise_if_error(event)
        self.turn.release()

    def _read_response(self, response: Fields) -> None:
        content = fields(fields(response.get("output")).get("message")).get("content")
        for index, block in enumerate(map(fields, entries(content))):
            self._start(index, block)
            reasoning = fields(block.get("reasoningContent"))
            cited = entries(fields(block.get("citationsContent")).get("content"))
            delta = {
                "toolUse": block.get("toolUse"),
                "reasoningContent": reasoning.get("reasoningText") or reasoning,
                "text": block.get("text") or "".join(string(fields(part).get("text")) for part in cited),
            }
            self._read_delta(index, delta)
            self._stop_block(index)
        self.stop(response["stopReason"])
        self.doubt_last_call(self.drafts.get(len(entries(content)) - 1))
        self._read_usage(response)

    def _start(self, index: Any, start: Fields) -> None:
        self.drafts.pop(index, None)
        self.others.pop(index, None)
        if use := copy_of(start.get("toolUse")):
            use.pop("input", None)
            if use.get("type") in (None, "", "tool_use"):
                self.drafts[index] = self.turn.draft(string(use.get("toolUseId")), string(use.get("name")))
                self.begin(self.drafts[index], {})
            else:
                self.turn.provider_calls.append(string(use.get("name")))
                self._block(index, "toolUse").data["toolUse"] = use
        elif result := copy_of(start.get("toolResult")):
            self._block(index, "toolResult").data["toolResult"] = result | {
                "content": [*entries(result.get("content"))]
            }

    def _read_delta(self, index: Any, delta: Fields) -> None:
        if use := delta.get("toolUse"):
            if index not in self.drafts and index not in self.others:  # Its start is lost, and so is its name.
                self._start(index, {"toolUse": {"name": ""}})
            if draft := self.drafts.get(index):
                draft.add_value(fields(use).get("input"))
            elif index in self.others and "toolUse" in self.others[index].data:
                self.others[index].pieces.append(as_text(fields(use).get("input")))
        elif text := string(delta.get("text")):
            self._block(index, "text").pieces.append(text)
            self.turn.say(text)
        elif reasoning := fields(delta.get("reasoningContent")):
            block = self._block(index, "reasoningContent")
            held = block.data["reasoningContent"]
            if text := string(reasoning.get("text")):
                block.pieces.append(text)
                self.turn.think(text)
            if string(reasoning.get("signature")):
                held.setdefault("signature", []).append(reasoning["signature"])
            if (redacted := reasoning.get("redactedContent")) and isinstance(redacted, (str, bytes)):
                held.setdefault("redacted", []).append(redacted)
        elif "toolResult" in delta and index in self.others and "toolResult" in self.others[index].data:
            self.others[index].data["toolResult"]["content"] += map(copy_of, entries(delta["toolResult"]))

    def _block(self, index: Any, kind: str) -> Block:
        """Text and reasoning have no start event."""
        block = self.others.get(index)
        if block is None or kind not in block.data:
            block = self.others[index] = Block("text" if kind == "text" else "other", {kind: {}})
            self.blocks.append(block)
        return block

    def _stop_block(self, index: Any) -> None:
        if index in self.drafts:
            self.turn.end(self.drafts[index])

    def close(self) -> None:
        for block in self.blocks:
            if "toolUse" in block.data:
                try:
                    block.data["toolUse"]["input"] = load(block.text or "{}", self.turn.limits.depth)
                except ValueError:
                    block.role = "dropped"

    def _read_usage(self, holder: Fields) -> None:
        usage = fields(holder.get("usage"))
        self.report_usage(total(*map(usage.get, _INPUT_COUNTS)), count(usage.get("outputTokens")))

    @staticmethod
    def reply(transcript: Transcript) -> list[Any]:
        content: list[Any] = []
        results = []
        for block, answer in transcript:
            if answer:
                content.append(
                    {"toolUse": {"toolUseId": answer.call.id, "name": answer.name, "input": answer.arguments}}
                )
                results.append({"toolResult": _result(answer)})
            elif "reasoningContent" in block.data:
                content += _reasoning(block)
            elif block.role == "other":
                content.append(block.data)
            elif block.text.strip():  # Blank text is refused.
                content.append({"text": block.text})
        turns = (("assistant", content), ("user", results))
        return [{"role": role, "content": blocks} for role, blocks in turns if blocks]


def _reasoning(block: Block) -> list[Any]:
    held = block.data["reasoningContent"]
    # Redacted reasoning goes back in the form that it came in: bytes for boto3, base64 for a body.
    forms = [{"redactedContent": redacted} for redacted in held.pop("redacted", ())]
    if block.pieces or held:
        signed = {"signature": "".join(held["signature"])} if held else {}
        forms.insert(0, {"reasoningText": {"text": block.text, **signed}})
    return [{"reasoningContent": form} for form in forms]


def _result(answer: Answer) -> dict[str, Any]:
    text = answer.content if answer.content.strip() else "(no output)"
    content = {"json": answer.value} if type(answer.value) is dict else {"text": text}
    status = {"status": "error"} if answer.is_error else {}  # Not every model takes a status.
    return {"toolUseId": answer.call.id, "content": [content], **status}
