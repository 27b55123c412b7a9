"""Cohere's events and whole responses into the builder."""

from collections.abc import Callable
from typing import Any

from ..._core.builder import Builder
from ..._core.draft import Draft
from ..._core.errors import StreamError
from ..._core.quirks import Quirk
from ..._core.record import Usage
from ..._core.shapes import Fields, count, entries, fields, label, string
from ..._core.states import Stop
from ..base import Wire
from ..errors import raise_if_error, server_error
from .reply import reply

_EVENTS = ("message-start", "content-start", "content-delta", "tool-plan-delta", "tool-call-start", "message-end")


class Cohere(Wire):
    stops = {
        "complete": Stop.NORMAL,
        "stop_sequence": Stop.NORMAL,
        "tool_call": Stop.CALLS,
        "error_toxic": Stop.REFUSED,
    }
    reply = staticmethod(reply)
    has_started = False

    def __init__(self, builder: Builder, say: Callable[[str], None], choice: int) -> None:
        super().__init__(builder, say, choice)
        self.drafts: dict[Any, Draft] = {}  # By index. None holds the latest.
        self.thinking, self.plan = {"type": "thinking"}, {"type": "tool_plan"}

    @staticmethod
    def recognises(event: Fields) -> bool:
        return event.get("type") in _EVENTS or ("finish_reason" in event and bool(fields(event.get("message"))))

    def read(self, event: Fields) -> None:
        kind = event.get("type")
        delta = fields(event.get("delta"))
        message = delta.get("message")
        if type(message) is not dict:
            message = fields(message)
        if kind == "tool-call-delta":
            index = event.get("index")
            index = index if type(index) is int else None
            if index not in self.drafts:
                self.builder.note(Quirk.START_MISSING)
                self.drafts[index] = self._begin({}, index)
            call = message.get("tool_calls")
            function = (call if type(call) is dict else fields(call)).get("function")
            self.builder.add(self.drafts[index], fields(function).get("arguments"))
        elif kind in ("content-delta", "content-start", "tool-plan-delta"):
            self._read_prose(message)
        else:
            self._read_boundary(kind, event, delta)
            self.builder.release()

    def _read_boundary(self, kind: Any, event: Fields, delta: Fields) -> None:
        index = label(event.get("index"))
        if kind == "tool-call-start":
            for position, call in enumerate(entries(fields(delta.get("message")).get("tool_calls"))):
                self.drafts[None] = self.drafts[index] = self._begin(fields(call), None if position else index)
        elif kind == "tool-call-end":
            if index in self.drafts:
                self.builder.end(self.drafts[index])
        elif kind == "message-start":
            if self.has_started and event.get("id") == "":  # What the SDK makes of data that it cannot parse.
                raise StreamError("the stream has a corrupt event")
            self.has_started = True
            self.builder.start(string(event.get("id")))
        elif kind == "message-end":
            self._read_ending(delta)
        elif "finish_reason" in event:
            self._read_response(event)
        else:
            raise_if_error(event)

    def _read_response(self, response: Fields) -> None:
        self.builder.start(string(response.get("id")))
        message = fields(response.get("message"))
        self._read_prose(message)
        for call in entries(message.get("tool_calls")):
            self.builder.end(self._begin(fields(call), None))
        self._read_ending(response)

    def _read_prose(self, message: Fields) -> None:
        content = message.get("content")
        for part in content if type(content) is list else (content,):
            part = fields(part)
            if (text := part.get("text")) and type(text) is str:
                self.say(text)
            elif thought := string(part.get("thinking")):
                self.builder.think(thought, self.thinking)
        if (plan := message.get("tool_plan")) and type(plan) is str:
            self.builder.think(plan, self.plan)

    def _begin(self, call: Fields, index: Any) -> Draft:
        function = fields(call.get("function"))
        draft = self.begin(self.builder.draft(string(call.get("id")), string(function.get("name")), index=index))
        self.builder.add(draft, function.get("arguments"))
        return draft

    def _read_ending(self, ending: Fields) -> None:
        usage = fields(ending.get("usage"))
        tokens = fields(usage.get("tokens") or usage.get("billed_units"))
        read, written = count(tokens.get("input_tokens")), count(tokens.get("output_tokens"))
        reasoning = count(tokens.get("reasoning_tokens"))
        self.builder.count(Usage(read, written, count(usage.get("cached_tokens")), None, reasoning))
        self.stop(ending.get("finish_reason"))
        if ending.get("error") or self.builder.finish == "ERROR":
            raise server_error(ending.get("error") or "the generation failed")
        self.builder.conclude()
