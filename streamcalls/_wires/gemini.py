"""Gemini generateContent, also on Vertex. Bodies spell keys in camel case, the SDK with underscores."""

from collections.abc import Callable
from typing import Any

from .._core.builder import Builder
from .._core.draft import Draft
from .._faults import CUT_OFF
from .._shapes import Fields, copy_of, count, entries, fields, string
from .._transcript import Block, Transcript
from .base import Wire, raise_if_error, total
from .gemini_paths import NO_VALUE, PathWriter

_EVENTS = ("candidates", "promptFeedback", "usageMetadata", "prompt_feedback")
_VALUE_KEYS = ("stringValue", "numberValue", "boolValue", "string_value", "number_value", "bool_value")


def _get(source: Fields, camel: str, snake: str) -> Any:
    value = source.get(camel)
    return source.get(snake) if value is None else value


class Gemini(Wire):
    normal = frozenset({"stop"})
    refused = frozenset(
        {"safety", "recitation", "blocklist", "prohibited_content", "spii", "model_armor"}
        | {"image_safety", "image_prohibited_content", "image_recitation"}
    )
    has_choices = True

    def __init__(self, turn: Builder, choice: int) -> None:
        super().__init__(turn, choice)
        self.writer: PathWriter | None = None  # Of the call whose arguments are being streamed.
        self.may_release = False  # Put off to the end of the event, which may also bring a filter's verdict.
        self.closed_here: Draft | None = None  # It ended in this event, with a brace of ours and not the model's.
        self.call: Block | None = None
        self.prose: Block | None = None  # Unsigned text that the next piece may join.

    @staticmethod
    def recognises(event: Fields) -> bool:
        return any(name in event for name in _EVENTS)

    def read(self, event: Fields) -> None:
        candidates = event.get("candidates")
        for candidate in candidates if type(candidates) is list else entries(candidates):
            candidate = candidate if type(candidate) is dict else fields(candidate)
            if (candidate.get("index") or 0) != self.choice:
                self.saw_other_choice = True
                continue
            self.saw_choice = True
            content = candidate.get("content")
            parts = (content if type(content) is dict else fields(content)).get("parts")
            for part in parts if type(parts) is list else entries(parts):
                self._read_part(part)
            reason = candidate["finishReason"] if "finishReason" in candidate else candidate.get("finish_reason")
            if reason and reason != "FINISH_REASON_UNSPECIFIED":
                self.stop(reason)
                self.may_release = True
                if reason == "CONTINUATION":  # The SDK asks for the rest within the same stream.
                    self.turn.reopen()
                self.doubt_last_call(self.closed_here)
        if usage := event["usageMetadata"] if "usageMetadata" in event else event.get("usage_metadata"):
            self._read_usage(fields(usage))
        if not candidates or "error" in event:
            raise_if_error(event)
            feedback = fields(_get(event, "promptFeedback", "prompt_feedback"))
            blocked = string(_get(feedback, "blockReason", "block_reason"))
            if blocked and not blocked.endswith("UNSPECIFIED"):
                self.turn.stop(blocked, "refused")
        if self.may_release:
            self.may_release, self.closed_here = False, None
            self.turn.release()

    def reader_for(self, chunk: Any) -> Callable[[Any], None]:
        return self._read_genai if type(chunk).__module__ == "google.genai.types" else super().reader_for(chunk)

    def _read_genai(self, chunk: Any) -> None:
        """A shortcut through the SDK's deep objects for one more piece of text or arguments. It holds no rule."""
        event = chunk.__dict__
        try:
            (candidate,) = event["candidates"]
            own = candidate.__dict__
            (source,) = own["content"].parts
            part = source.__dict__
            is_plain = (own["index"] or 0) == self.choice and not (own["finish_reason"] or part["thought_signature"])
        except (AttributeError, LookupError, TypeError, ValueError):
            is_plain = False
        call = is_plain and part["function_call"] and part["function_call"].__dict__
        if call and self.writer and call["will_continue"] and not (call["name"] or call["args"]):
            for entry in call["partial_args"] or ():
                entry = entry.__dict__
                value = entry["string_value"] or _value(entry)
                self.writer.write(entry["json_path"] or "", value, entry["will_continue"] is True)
        elif is_plain and not call and part["text"] and self.saw_choice:
            self._read_text(part["text"], part["thought"] is True, None)
        else:
            self.read(event)
            return
        if event["usage_metadata"]:
            self._read_usage(fields(event["usage_metadata"]))

    def _read_usage(self, usage: Fields) -> None:
        if (prompt := _get(usage, "promptTokenCount", "prompt_token_count")) is not None:
            answer = _get(usage, "candidatesTokenCount", "candidates_token_count")
            self.report_usage(count(prompt), total(answer, _get(usage, "thoughtsTokenCount", "thoughts_token_count")))

    def _read_part(self, source: Any) -> None:
        part = source if type(source) is dict else fields(source)
        signature = len(part) > 1 and (part.get("thoughtSignature") or part.get("thought_signature"))
        signed = copy_of({"thoughtSignature": signature}) if signature else None
        call = part["functionCall"] if "functionCall" in part else part.get("function_call")
        if call is not None:
            self._read_call(call if type(call) is dict else fields(call), signed)
        elif type(text := part.get("text")) is str:
            self._read_text(text, part.get("thought") is True, signed)
        elif data := {key: value for key, value in copy_of(source).items() if value is not None}:
            self.prose = None
            self.blocks.append(Block("other", data))
            if _get(part, "executableCode", "executable_code"):
                self.turn.provider_calls.append("code_execution")
            elif tool := fields(_get(part, "toolCall", "tool_call")):
                self.turn.provider_calls.append(string(_get(tool, "toolType", "tool_type")))

    def _read_text(self, text: str, is_thought: bool, signed: dict[str, Any] | None) -> None:
        block = self.prose
        if signed or text and (block is None or (block.role == "other") != is_thought):
            # A signature has to stay on the very part that it came on, even an empty one.
            block = Block("other", {"thought": True}) if is_thought else Block("text", {})
            block.data.update(signed or {})
            self.blocks.append(block)
            self.prose = None if signed else block
        if block and text:
            block.pieces.append(text)
            (self.turn.think if is_thought else self.turn.say)(text)

    def _read_call(self, call: Fields, signed: dict[str, Any] | None) -> None:
        turn, writer = self.turn, self.writer
        values = call.get("partialArgs") or call.get("partial_args")
        name, arguments = call.get("name"), call.get("args")
        if name or writer is None and (values or arguments):
            if writer:  # It never ended, so its object stays open.
                writer.draft.fail(CUT_OFF)
                turn.end(writer.draft)
            draft = turn.draft(string(call.get("id")), string(name))
            self.call, self.prose, self.may_release = self.begin(draft, {}), None, True
            writer = self.writer = PathWriter(draft, turn.limits.depth)
        if signed and self.call:
            self.call.data.update(signed)
        if writer is None:
            return
        for entry in values if type(values) is list else entries(values):
            if type(entry) is not dict:
                entry = fields(entry)
            address = entry.get("jsonPath") or entry.get("json_path")
            value = entry.get("stringValue")
            continues = entry.get("willContinue") or "will_continue" in entry and entry["will_continue"]
            writer.write(
                address if type(address) is str else "", _value(entry) if value is None else value, continues is True
            )
        if arguments:
            writer.draft.add_value(arguments)
        if not (call.get("willContinue") or call.get("will_continue")):
            writer.end()
            turn.end(writer.draft)
            self.writer, self.may_release = None, True
            self.closed_here = writer.draft if writer.path else None

    def close(self) -> None:
        if self.writer:
            self.writer.draft.fail(CUT_OFF)

    @staticmethod
    def reply(transcript: Transcript) -> list[Any]:
        parts, results = [], []
        for block, answer in transcript:
            if answer:
                named = {"name": answer.name} if answer.made_id else {"name": answer.name, "id": answer.call.id}
                parts.append({"functionCall": {**named, "args": answer.arguments}, **block.data})
                response = {"error" if answer.is_error else "output": answer.value}
                results.append({"functionResponse": {**named, "response": response}})
            elif block.role == "other" and not (block.pieces or block.data.get("thought")):
                parts.append(block.data)
            elif block.text or block.data:
                parts.append({"text": block.text, **block.data})
        return [{"role": role, "parts": parts} for role, parts in (("model", parts), ("user", results)) if parts]


def _value(entry: Fields) -> Any:
    for key in _VALUE_KEYS:
        if (value := entry.get(key)) is not None:
            # Every number is a double here, and the SDK makes 3.0 of a 3.
            return int(value) if type(value) is float and value.is_integer() and abs(value) <= 2**53 else value
    is_null = entry.get("null_value") or entry.get("nullValue") or "nullValue" in entry and "boolValue" not in entry
    return None if is_null else NO_VALUE
