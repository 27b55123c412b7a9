"""Ollama's native chat."""

from typing import Any

from .._core.builder import Builder
from .._shapes import Fields, count, entries, fields, string
from .._transcript import Block, Transcript
from .base import Wire, raise_if_error


class Ollama(Wire):
    normal = frozenset({"stop"})

    def __init__(self, turn: Builder, choice: int) -> None:
        super().__init__(turn, choice)
        self.thinking = Block("other", {})
        self.blocks.append(self.thinking)

    @staticmethod
    def recognises(event: Fields) -> bool:
        return "done" in event and bool(fields(event.get("message")))

    def read(self, event: Fields) -> None:
        turn = self.turn
        message = fields(event.get("message"))
        if (thought := message.get("thinking")) and type(thought) is str:
            self.thinking.pieces.append(thought)
            turn.think(thought)
        if (text := message.get("content")) and type(text) is str:
            turn.say(text)
        if message and not (message.get("tool_calls") or event.get("done") or "error" in event):
            return
        for call in map(fields, entries(message.get("tool_calls"))):
            function = fields(call.get("function"))
            draft = turn.begin(turn.draft(string(call.get("id")), string(function.get("name"))))
            draft.add_value(function.get("arguments"))
            turn.end(draft)
        raise_if_error(event)
        if event.get("done") is True:
            self.report_usage(count(event.get("prompt_eval_count")), count(event.get("eval_count")))
            self.stop(event.get("done_reason"))
            if turn.finish is None:  # Older servers give no reason.
                turn.ending, turn.in_order = "normal", True
        turn.release()

    @staticmethod
    def reply(transcript: Transcript) -> list[Any]:
        message: dict[str, Any] = {"role": "assistant", "content": transcript.text}
        if thinking := transcript.blocks[0].text:
            message["thinking"] = thinking
        results = []
        for answer in transcript.answers:
            call: dict[str, Any] = {"function": {"name": answer.name, "arguments": answer.arguments}}
            result = {"role": "tool", "tool_name": answer.name, "content": answer.content}
            if not answer.made_id:
                call["id"] = result["tool_call_id"] = answer.call.id
            message.setdefault("tool_calls", []).append(call)
            results.append(result)
        return [message, *results]
