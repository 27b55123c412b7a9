"""Gemini's events into the builder. Bodies spell keys in camel case, the SDK with underscores."""

from collections.abc import Callable
from typing import Any

from ..._core.builder import Builder
from ..._core.draft import Draft
from ..._core.faults import CUT_OFF
from ..._core.quirks import Quirk
from ..._core.record import ProviderPart, ReasoningPart, StreamedPart, TextPart, Usage
from ..._core.shapes import Fields, copy_of, count, entries, fields, string
from ..._core.states import Stop
from ..base import Wire
from ..errors import raise_if_error
from ..usage import total
from . import reasons
from .copies import Copies
from .paths import NO_VALUE, PathWriter
from .reply import reply

_VALUE_KEYS = ("stringValue", "numberValue", "boolValue", "string_value", "number_value", "bool_value")


def _get(source: Fields, camel: str, snake: str) -> Any:
    value = source.get(camel)
    return source.get(snake) if value is None else value


class Gemini(Wire):
    stops = reasons.STOPS
    gives_ids = False
    has_choices = True
    reply = staticmethod(reply)

    def __init__(self, builder: Builder, say: Callable[[str], None], choice: int) -> None:
        super().__init__(builder, say, choice)
        self.writer: PathWriter | None = None  # Of the call whose arguments are being streamed.
        self.call: Draft | None = None  # The latest.
        self.calls: list[Draft] = []
        self.copies = Copies(builder)
        self.closed_here: Draft | None = None  # It ended in this event, with a brace of ours and not the model's.
        self.may_release = False  # Put off to the end of the event, which may also bring a filter's verdict.
        self.prose: type[StreamedPart] | None = None  # The kind of the unsigned part that the next piece may join.

    @staticmethod
    def recognises(event: Fields) -> bool:
        if "usageMetadata" in event and ("modelVersion" in event or "responseId" in event):  # Gemini Live has neither.
            return True
        return not event.keys().isdisjoint(("candidates", "promptFeedback", "prompt_feedback"))

    def read(self, event: Fields) -> None:
        builder = self.builder
        id = event["responseId"] if "responseId" in event else event.get("response_id")
        if id != builder.id or builder.model is None:
            self._read_identity(string(id), string(_get(event, "modelVersion", "model_version")))
        candidates = event.get("candidates")
        for candidate in candidates if type(candidates) is list else entries(candidates):
            if type(candidate) is not dict:
                candidate = fields(candidate)
            if (candidate.get("index") or 0) != self.choice:
                self.saw_other_choice = True
                continue
            self.saw_choice = True
            content = candidate.get("content")
            parts = (content if type(content) is dict else fields(content)).get("parts")
            for part in parts if type(parts) is list else entries(parts):
                self._read_part(part)
            if reason := candidate["finishReason"] if "finishReason" in candidate else candidate.get("finish_reason"):
                self._read_reason(reason, is_vertex="createTime" in event)
        if usage := event["usageMetadata"] if "usageMetadata" in event else event.get("usage_metadata"):
            self._read_usage(fields(usage))
        if not candidates or "error" in event:
            raise_if_error(event)
            self._read_feedback(fields(_get(event, "promptFeedback", "prompt_feedback")))
        if self.may_release:
            self.may_release, self.closed_here = False, None
            builder.release()

    def close(self) -> None:
        if self.writer:
            self.writer.draft.fail(CUT_OFF)

    def _read_identity(self, id: str, model: str) -> None:
        """There is no opening event, so another id is the sign of another response."""
        if id and id != self.builder.id:
            self.builder.start(id, model)
        else:
            self.builder.identify_response(id, model)

    def _read_reason(self, reason: Any, is_vertex: bool) -> None:
        if reason == "FINISH_REASON_UNSPECIFIED":
            return
        if type(reason) is int:
            if reasons.may_be_a_filter(reason):
                self.builder.withdraw_all()
            reason = reasons.name_of(reason, is_vertex)
        if reason == "UNEXPECTED_TOOL_CALL" and self._has_undeclared_call():
            self.builder.stop(Stop.CALLS, string(reason))  # Vertex sends such a call whole, so this is no cut.
        else:
            self.stop(reason)
        self.doubt_last_call(self.closed_here)
        self.may_release = True

    def _has_undeclared_call(self) -> bool:
        tools = self.builder.tools
        if tools is None:
            return False
        found = [tools.find(None, self.builder.tool_name(draft.name)) for draft in self.calls if draft.name]
        return any(tool is None or not tools.allows(tool) for tool in found)

    def _read_feedback(self, feedback: Fields) -> None:
        blocked = _get(feedback, "blockReason", "block_reason")
        reason = str(blocked) if blocked and type(blocked) is int else string(blocked)
        if reason and not reason.endswith("UNSPECIFIED"):
            self.builder.stop(Stop.REFUSED, reason)

    def _read_usage(self, usage: Fields) -> None:
        thoughts = count(_get(usage, "thoughtsTokenCount", "thoughts_token_count"))
        written = total(_get(usage, "candidatesTokenCount", "candidates_token_count"), thoughts)
        billed = count(_get(usage, "totalTokenCount", "total_token_count"))
        if (prompt := _get(usage, "promptTokenCount", "prompt_token_count")) is not None:
            read = total(prompt, _get(usage, "toolUsePromptTokenCount", "tool_use_prompt_token_count"))
        elif billed and written and billed > written:  # Gemini leaves it out when the prompt names a video by URL.
            read = billed - written
        else:
            read = None
        cached = count(_get(usage, "cachedContentTokenCount", "cached_content_token_count"))
        self.builder.count(Usage(read, written, cached, None, thoughts))

    def _read_part(self, source: Any) -> None:
        part = source if type(source) is dict else fields(source)
        signature = len(part) > 1 and (part.get("thoughtSignature") or part.get("thought_signature"))
        signed = copy_of({"thoughtSignature": signature}) if signature else None
        call = part["functionCall"] if "functionCall" in part else part.get("function_call")
        has_text = "text" in part and type(part["text"]) is str
        if has_text:
            self._read_text(part["text"], part.get("thought") is True, signed if call is None else None)
        if call is not None:
            self._read_call(call if type(call) is dict else fields(call), signed)
        elif not has_text:
            self._read_other({key: value for key, value in copy_of(source).items() if value is not None})

    def _read_other(self, data: dict[str, Any]) -> None:
        if not data:
            return
        self.prose = None
        self.builder.open(ProviderPart, data)
        if _get(data, "executableCode", "executable_code"):
            self.builder.ran_by_provider("code_execution")
        elif tool := fields(_get(data, "toolCall", "tool_call")):
            self.builder.ran_by_provider(string(_get(tool, "toolType", "tool_type")))

    def _read_text(self, text: str, is_thought: bool, signed: dict[str, Any] | None) -> None:
        kind = ReasoningPart if is_thought else TextPart
        if signed or (text and self.prose is not kind):
            # A signature has to stay on the very part that it came on, even an empty one.
            self.builder.open(kind, ({"thought": True} if is_thought else {}) | (signed or {}))
            self.prose = None if signed else kind
        if text:
            (self.builder.think if is_thought else self.say)(text)

    def _read_call(self, call: Fields, signed: dict[str, Any] | None) -> None:
        values = call.get("partialArgs") or call.get("partial_args")
        name, arguments = call.get("name"), call.get("args")
        if name or (self.writer is None and (values or arguments)):
            self._begin(string(call.get("id")), string(name), may_be_rest=not values)
        if signed and self.call:
            self.call.part.data.update(self.builder.hold(signed))
        writer = self.writer
        if writer is None:
            return
        for entry in values if type(values) is list else entries(values):
            if type(entry) is not dict:
                entry = fields(entry)
            if "jsonPath" in entry:
                address, value = entry["jsonPath"], entry.get("stringValue")
            else:
                address, value = entry.get("json_path"), entry.get("string_value")
            continues = entry.get("willContinue") or entry.get("will_continue")
            writer.write(
                address if type(address) is str else "", _value(entry) if value is None else value, continues is True
            )
        if arguments:
            if type(arguments) is str:
                self.builder.note(Quirk.ARGUMENTS_ENCODED_TWICE)
            writer.draft.add_value(arguments)
        if not (call.get("willContinue") or call.get("will_continue")):
            writer.end()
            self.copies.check(writer.draft)
            self.builder.end(writer.draft)
            self.writer, self.may_release = None, True
            self.closed_here = writer.draft if writer.path else None

    def _begin(self, id: str, name: str, may_be_rest: bool) -> None:
        builder, draft = self.builder, self.call
        if self.writer:  # It never ended, so its object stays open.
            builder.note(Quirk.END_MISSING)
            self.writer.draft.fail(CUT_OFF)
            builder.end(self.writer.draft)
        if draft and may_be_rest and not name and id in ("", draft.id) and draft.is_blank():
            builder.note(Quirk.CALL_SPLIT)  # A gateway sends the name in one part, and the arguments in the next.
        else:
            draft = self.call = self.begin(builder.draft(id, name))
            self.calls.append(draft)
        self.writer, self.prose, self.may_release = PathWriter(draft, builder.limits.depth), None, True


def _value(entry: Fields) -> Any:
    for key in _VALUE_KEYS:
        if (value := entry.get(key)) is not None:
            # Every number is a double here, and the SDK makes 3.0 of a 3.
            return int(value) if type(value) is float and value.is_integer() and abs(value) <= 2**53 else value
    is_null = entry.get("null_value") or entry.get("nullValue") or ("nullValue" in entry and "boolValue" not in entry)
    return None if is_null else NO_VALUE
