"""Cohere Chat v2."""

from typing import Any

from .._core.builder import Builder
from .._core.draft import Draft
from .._errors import StreamError
from .._shapes import Fields, count, entries, fields, label, string
from .._transcript import Block, Transcript
from .base import Wire, raise_if_error, server_error

_EVENTS = ("message-start", "content-start", "content-delta", "tool-plan-delta", "tool-call-start", "message-end")


class Cohere(Wire):
    normal = frozenset({"tool_call", "complete", "stop_sequence"})
    refused = frozenset({"error_toxic"})

    def __init__(self, turn: Builder, choice: int) -> None:
        super().__init__(turn, choice)
        self.drafts: dict[Any, Draft] = {}  # None holds the latest.
        self.thinking = Block("other", {"type": "thinking"})
        self.plan = Block("other", {"type": "tool_plan"})
        self.blocks += (self.thinking, self.plan)
        self.has_started = False

    @staticmethod
    def recognises(event: Fields) -> bool:
        return event.get("type") in _EVENTS or "finish_reason" in event and bool(fields(event.get("message")))

    def read(self, event: Fields) -> None:
        kind = event.get("type")
        delta = fields(event.get("delta"))
        message = fields(delta.get("message"))
        if kind == "tool-call-delta":
            index = event.get("index")
            index = index if type(index) is int else None
            if index not in self.drafts:  # Its start is lost, and so is its name.
                self.drafts[index] = self._begin({})
            self.drafts[index].add_value(fields(fields(message.get("tool_calls")).get("function")).get("arguments"))
            return
        if kind in ("content-delta", "content-start", "tool-plan-delta"):
            self._read_prose(message)
            return
        if kind == "tool-call-start":
            for call in entries(message.get("tool_calls")):
                self.drafts[None] = self.drafts[label(event.get("index"))] = self._begin(fields(call))
        elif kind == "tool-call-end":
            if draft := self.drafts.get(label(event.get("index"))):
                self.turn.end(draft)
        elif kind == "message-start":
            if self.has_started and event.get("id") == "":  # What the SDK makes of data that it cannot parse.
                raise StreamError("the stream has a corrupt event")
            self.has_started = True
        elif kind == "message-end":
            self._read_ending(delta)
        elif "finish_reason" in event:
            message = fields(event.get("message"))
            self._read_prose(message)
            for call in entries(message.get("tool_calls")):
                self.turn.end(self._begin(fields(call)))
            self._read_ending(event)
        else:
            raise_if_error(event)
        self.turn.release()

    def _read_prose(self, message: Fields) -> None:
        content = message.get("content")
        for part in content if type(content) is list else (content,):
            part = fields(part)
            if (text := part.get("text")) and type(text) is str:
                self.turn.say(text)
            elif thought := string(part.get("thinking")):
                self.thinking.pieces.append(thought)
                self.turn.think(thought)
        if (plan := message.get("tool_plan")) and type(plan) is str:
            self.plan.pieces.append(plan)
            self.turn.think(plan)

    def _begin(self, call: Fields) -> Draft:
        function = fields(call.get("function"))
        draft = self.turn.begin(self.turn.draft(string(call.get("id")), string(function.get("name"))))
        draft.add_value(function.get("arguments"))
        return draft

    def _read_ending(self, ending: Fields) -> None:
        usage = fields(ending.get("usage"))
        tokens = fields(usage.get("tokens") or usage.get("billed_units"))
        self.report_usage(count(tokens.get("input_tokens")), count(tokens.get("output_tokens")))
        self.stop(ending.get("finish_reason"))
        if ending.get("error") or self.turn.finish == "ERROR":
            raise server_error(ending.get("error") or "the generation failed")

    @staticmethod
    def reply(transcript: Transcript) -> list[Any]:
        thinking, plan = (block.text for block in transcript.blocks)
        answers = transcript.answers
        content = [{"type": "thinking", "thinking": thinking}] if thinking else []
        if transcript.text and not answers:  # Text beside calls is refused.
            content.append({"type": "text", "text": transcript.text})
        parts = {"content": content, "tool_plan": answers and plan, "tool_calls": [a.as_function_call for a in answers]}
        message = {key: value for key, value in parts.items() if value}
        results = [{"role": "tool", "tool_call_id": answer.call.id, "content": answer.content} for answer in answers]
        return [{"role": "assistant", **message}, *results] if message else []
