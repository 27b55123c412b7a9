"""Reads Cohere's events and whole responses.

{"type": "message-start", "id": "r1"}
{"type": "tool-plan-delta", "delta": {"message": {"tool_plan": "I will look it up."}}}
{"type": "tool-call-start", "index": 0,
 "delta": {"message": {"tool_calls": {"id": "c1", "function": {"name": "get_weather", "arguments": ""}}}}}
{"type": "tool-call-delta", "index": 0, "delta": {"message": {"tool_calls": {"function": {"arguments": "{"}}}}}
{"type": "tool-call-end", "index": 0}
{"type": "message-end", "delta": {"finish_reason": "TOOL_CALL", "usage": {"tokens": {"input_tokens": 9}}}}
"""

from typing import Any

from ..._core.builder import Builder
from ..._core.errors import StreamError
from ..._core.pending import PendingCall
from ..._core.progress import Stop
from ..._core.quirks import Quirk
from ..._core.reader import AnswerSink, Reader
from ..._core.record import Usage
from ..._core.shapes import Fields, count, entries, fields, label, string
from ..errors import raise_if_error, server_error

STOPS = {
    "complete": Stop.NORMAL,
    "stop_sequence": Stop.NORMAL,
    "tool_call": Stop.HAS_CALLS,
    "error_toxic": Stop.REFUSED,
}
_EVENTS = ("message-start", "content-start", "content-delta", "tool-plan-delta", "tool-call-start", "message-end")


def recognises(event: Fields) -> bool:
    return event.get("type") in _EVENTS or ("finish_reason" in event and bool(fields(event.get("message"))))


class CohereReader(Reader):
    stops = STOPS

    def __init__(self, builder: Builder, answer: AnswerSink, choice: int) -> None:
        Reader.__init__(self, builder, answer, choice)
        self._calls: dict[Any, PendingCall] = {}  # The keys are the wire's indexes, and None has the latest call.
        self._has_started = False
        # Cohere has two kinds of reasoning, and wants each back in its own field. These are their parts' data.
        self._thinking, self._plan = {"type": "thinking"}, {"type": "tool_plan"}

    def read(self, event: Fields) -> None:
        kind, index = event.get("type"), event.get("index")
        delta = fields(event.get("delta"))
        message = fields(delta.get("message"))
        if kind == "tool-call-delta":
            call = self._calls.get(index) if type(index) is int else self._calls.get(None)
            function = fields(fields(message.get("tool_calls")).get("function"))
            self.builder.add(call or self._begin_unannounced(index), function.get("arguments"))
        elif kind in ("content-delta", "content-start", "tool-plan-delta"):
            self._read_prose(message)
        elif kind == "tool-call-start":
            self._read_call_start(label(index), message)
        elif kind == "tool-call-end":
            if label(index) in self._calls:
                self.builder.end(self._calls[label(index)])
        else:
            self._read_response_event(event, delta)

    def _read_response_event(self, event: Fields, delta: Fields) -> None:
        if event.get("type") == "message-start":
            if self._has_started and event.get("id") == "":  # The SDK makes this of data that it cannot parse.
                raise StreamError("the stream has a corrupt event")
            self._has_started = True
            self.builder.start(string(event.get("id")))
        elif event.get("type") == "message-end":
            self._read_ending(delta)
        elif "finish_reason" in event:
            self._read_whole(event)
        else:
            raise_if_error(event)

    def _read_whole(self, response: Fields) -> None:
        self.builder.start(string(response.get("id")))
        message = fields(response.get("message"))
        self._read_prose(message)
        for entry in entries(message.get("tool_calls")):
            self.builder.end(self._begin(fields(entry), None))
        self._read_ending(response)

    def _read_prose(self, message: Fields) -> None:
        content = message.get("content")
        for given in content if type(content) is list else (content,):
            part = fields(given)
            if text := string(part.get("text")):
                self.answer.say(text)
            elif thought := string(part.get("thinking")):
                self.builder.think(thought, self._thinking)
        if message.get("tool_plan"):
            self.builder.think(string(message["tool_plan"]), self._plan)

    def _read_call_start(self, index: Any, message: Fields) -> None:
        for position, entry in enumerate(entries(message.get("tool_calls"))):
            self._calls[None] = self._calls[index] = self._begin(fields(entry), None if position else index)

    def _begin_unannounced(self, given_index: Any) -> PendingCall:
        index = given_index if type(given_index) is int else None
        self.builder.note(Quirk.START_MISSING)
        self._calls[index] = self._begin({}, index)
        return self._calls[index]

    def _begin(self, entry: Fields, index: Any) -> PendingCall:
        function = fields(entry.get("function"))
        call = self.begin(self.builder.new_call(string(entry.get("id")), string(function.get("name")), index=index))
        self.builder.add(call, function.get("arguments"))
        return call

    def _read_ending(self, ending: Fields) -> None:
        usage = fields(ending.get("usage"))
        tokens = fields(usage.get("tokens") or usage.get("billed_units"))
        read, written = count(tokens.get("input_tokens")), count(tokens.get("output_tokens"))
        reasoning = count(tokens.get("reasoning_tokens"))
        self.builder.count(Usage(read, written, count(usage.get("cached_tokens")), None, reasoning))
        self.stop(ending.get("finish_reason"))
        if ending.get("error") or self.builder.progress.finish == "ERROR":
            raise server_error(ending.get("error") or "the generation failed")
        self.builder.conclude()
