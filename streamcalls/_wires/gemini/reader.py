"""Reads Gemini's events. A body spells its keys in camel case, and the SDK spells them with underscores.

    {"responseId": "r1", "candidates": [{"content": {"parts": [{"text": "Hm.", "thought": true}]}}]}
    {"responseId": "r1", "candidates": [{"finishReason": "STOP", "content": {"parts": [
        {"functionCall": {"name": "get_weather", "args": {"city": "Oslo"}}, "thoughtSignature": "c2ln"}]}}]}

Vertex can also stream a call's arguments, as values that each have a JSON path:

    {"functionCall": {"name": "get_weather", "willContinue": true}}
    {"functionCall": {"partialArgs": [{"jsonPath": "$.city", "stringValue": "Oslo"}], "willContinue": true}}
    {"functionCall": {}}
"""

from typing import Any

from ..._core.builder import Builder
from ..._core.faults import CUT_OFF
from ..._core.pending import PendingCall
from ..._core.progress import Stop
from ..._core.quirks import Quirk
from ..._core.reader import AnswerSink, Reader
from ..._core.record import ProviderPart, ReasoningPart, StreamedPart, TextPart, Usage
from ..._core.shapes import Fields, copy_of, count, entries, fields, string
from ..errors import raise_if_error
from ..usage import total
from .copies import Copies
from .paths import PathWriter
from .reasons import STOPS, may_be_a_filter, name_of_reason


def recognises(event: Fields) -> bool:
    if "usageMetadata" in event and ("modelVersion" in event or "responseId" in event):  # Gemini Live has neither.
        return True
    return not event.keys().isdisjoint(("candidates", "promptFeedback", "prompt_feedback"))


class GeminiReader(Reader):
    stops = STOPS
    gives_ids = False

    def __init__(self, builder: Builder, answer: AnswerSink, choice: int) -> None:
        Reader.__init__(self, builder, answer, choice)
        self._calls: list[PendingCall] = []
        self._copies = Copies(builder)
        self._writer: PathWriter | None = None  # This writes the arguments of the call that is open.
        self._closed_by_us: PendingCall | None = None  # This call ended in this event, and we wrote its last brace.
        self._open_prose: type[StreamedPart] | None = None  # More text of this kind may join the latest part.
        self._has_own_choice = self._has_other_choice = False

    def read(self, event: Fields) -> None:
        id = event["responseId"] if "responseId" in event else event.get("response_id")
        if id != self.builder.id or self.builder.model is None:
            self._read_identity(string(id), string(_get(event, "modelVersion", "model_version")))
        candidates = event.get("candidates")
        for candidate in candidates if type(candidates) is list else entries(candidates):
            self._read_candidate(candidate if type(candidate) is dict else fields(candidate), event)
        if usage := event.get("usageMetadata") or event.get("usage_metadata"):
            self._read_usage(fields(usage))
        if not candidates or "error" in event:
            raise_if_error(event)
            self._read_feedback(fields(_get(event, "promptFeedback", "prompt_feedback")))
        self._closed_by_us = None

    def close(self) -> None:
        if self._writer:
            self.builder.fail(self._writer.call, CUT_OFF)

    def lacks_choice(self) -> bool:
        return self._has_other_choice and not self._has_own_choice

    def _read_identity(self, id: str, model: str) -> None:
        """Gemini has no opening event, so another id is the only sign of another response."""
        if id and id != self.builder.id:
            self.builder.start(id, model)
        else:
            self.builder.identify_response(id, model)

    def _read_candidate(self, candidate: Fields, event: Fields) -> None:
        if (candidate.get("index") or 0) != self.choice:
            self._has_other_choice = True
            return
        self._has_own_choice = True
        parts = fields(candidate.get("content")).get("parts")
        for part in parts if type(parts) is list else entries(parts):
            self._read_part(part)
        if reason := candidate.get("finishReason") or candidate.get("finish_reason"):
            self._read_reason(reason, is_vertex="createTime" in event)

    # Parts

    def _read_part(self, source: Any) -> None:
        part = source if type(source) is dict else fields(source)
        signed = _signature_of(part) if len(part) > 1 else {}
        function_call = part["functionCall"] if "functionCall" in part else part.get("function_call")
        text = part.get("text")
        if type(text) is str:
            self._read_text(text, part.get("thought") is True, signed if function_call is None else {})
        if function_call is not None:
            self._read_call(function_call if type(function_call) is dict else fields(function_call), signed)
        elif type(text) is not str:
            self._read_other(copy_of(source))

    def _read_text(self, text: str, is_thought: bool, signed: dict[str, Any]) -> None:
        kind = ReasoningPart if is_thought else TextPart
        if signed or (text and self._open_prose is not kind):
            # Gemini needs a signature back on the very part that it came on, even an empty one.
            self.builder.open_part(kind, {"thought": True, **signed} if is_thought else dict(signed))
            self._open_prose = None if signed else kind
        if not text:
            return
        if is_thought:
            self.builder.think(text)
        else:
            self.answer.say(text)

    def _read_other(self, part: dict[str, Any]) -> None:
        data = {key: value for key, value in part.items() if value is not None}
        if not data:
            return
        self._open_prose = None
        self.builder.open_part(ProviderPart, data)
        if _get(data, "executableCode", "executable_code"):
            self.builder.ran_by_provider("code_execution")
        elif _get(data, "codeExecutionResult", "code_execution_result") and self.builder.progress.in_order:
            self.builder.reopen()  # Google sends STOP beside the code, and again at the true end.
        elif tool := fields(_get(data, "toolCall", "tool_call")):
            self.builder.ran_by_provider(string(_get(tool, "toolType", "tool_type")))

    # Calls

    def _read_call(self, given: Fields, signed: dict[str, Any]) -> None:
        values = given.get("partialArgs") or given.get("partial_args")
        arguments = given.get("args")
        if given.get("name") or (self._writer is None and (values or arguments)):
            self._begin(string(given.get("id")), string(given.get("name")), has_values=bool(values))
        if signed and self._calls:
            self.builder.annotate(self._calls[-1], signed)
        if writer := self._writer:
            self._add_arguments(writer, values, arguments)
            if not (given.get("willContinue") or given.get("will_continue")):
                self._end(writer)

    def _begin(self, id: str, name: str, has_values: bool) -> None:
        builder = self.builder
        may_be_a_tail = has_values and self._writer is not None and bool(id) and id == self._writer.call.id
        if self._writer:  # The call before never ended, so its object stays open.
            builder.note(Quirk.END_MISSING)
            builder.fail(self._writer.call, CUT_OFF)
            builder.end(self._writer.call)
        latest = self._calls[-1] if self._calls else None
        if latest and not (name or has_values) and id in ("", latest.id) and latest.is_blank():
            builder.note(Quirk.CALL_SPLIT)  # A gateway sends the name in one part, and the arguments in the next.
        else:
            self._calls.append(self.begin(builder.new_call(id, name)))
        if may_be_a_tail:  # It has the open call's id, so it may hold only the rest of that call's arguments.
            builder.fail(self._calls[-1], CUT_OFF)
        self._writer = PathWriter(builder, self._calls[-1])
        self._open_prose = None

    def _add_arguments(self, writer: PathWriter, values: Any, arguments: Any) -> None:
        for entry in values if type(values) is list else entries(values):
            writer.write(entry if type(entry) is dict else fields(entry))
        if arguments:
            if type(arguments) is str:
                self.builder.note(Quirk.ARGUMENTS_ENCODED_TWICE)
            self.builder.add_whole(writer.call, arguments)

    def _end(self, writer: PathWriter) -> None:
        writer.end()
        self._copies.check(writer.call)
        self.builder.end(writer.call)
        self._writer = None
        self._closed_by_us = writer.call if writer.has_written else None

    # The ending

    def _read_reason(self, reason: Any, is_vertex: bool) -> None:
        if reason == "FINISH_REASON_UNSPECIFIED":
            return
        if type(reason) is int:
            if may_be_a_filter(reason):
                self.builder.withdraw_all()
            reason = name_of_reason(reason, is_vertex)
        if reason == "UNEXPECTED_TOOL_CALL" and self._has_undeclared_call():
            self.builder.stop(Stop.HAS_CALLS, string(reason))  # Vertex sends such a call whole, so this is no cut.
        else:
            self.stop(reason)
        self.fail_if_cut(self._closed_by_us)

    def _has_undeclared_call(self) -> bool:
        tools = self.builder.tools
        if tools is None:
            return False
        found = [tools.find(*self.builder.judge.tool_of(call)) for call in self._calls if call.name]
        return any(tool is None or not tools.allows(tool) for tool in found)

    def _read_feedback(self, feedback: Fields) -> None:
        blocked = _get(feedback, "blockReason", "block_reason")
        reason = str(blocked) if blocked and type(blocked) is int else string(blocked)
        if reason and not reason.endswith("UNSPECIFIED"):
            self.builder.stop(Stop.REFUSED, reason)

    def _read_usage(self, usage: Fields) -> None:
        thoughts = count(_get(usage, "thoughtsTokenCount", "thoughts_token_count"))
        written = total(_get(usage, "candidatesTokenCount", "candidates_token_count"), thoughts)
        prompt = _get(usage, "promptTokenCount", "prompt_token_count")
        if prompt is not None:
            read = total(prompt, _get(usage, "toolUsePromptTokenCount", "tool_use_prompt_token_count"))
        elif written is None:  # Vertex sends metadata with no counts in every event.
            return
        else:  # Gemini leaves the prompt's count out when the prompt names a video by its URL.
            billed = count(_get(usage, "totalTokenCount", "total_token_count")) or 0
            read = billed - written if billed > written else None
        cached = count(_get(usage, "cachedContentTokenCount", "cached_content_token_count"))
        self.builder.count(Usage(read, written, cached, None, thoughts))


def _get(source: Fields, camel: str, snake: str) -> Any:
    value = source.get(camel)
    return source.get(snake) if value is None else value


def _signature_of(part: Fields) -> dict[str, Any]:
    """The SDK has a signature as bytes, and `copy_of` writes those as the body does."""
    signature = part.get("thoughtSignature") or part.get("thought_signature")
    return copy_of({"thoughtSignature": signature}) if signature else {}
