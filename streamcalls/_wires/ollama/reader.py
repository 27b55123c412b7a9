"""Ollama's lines into the builder."""

from collections.abc import Callable

from ..._core.builder import Builder
from ..._core.quirks import Quirk
from ..._core.record import Usage
from ..._core.shapes import Fields, count, entries, fields, string
from ..._core.states import Stop
from ..base import Wire
from ..errors import raise_if_error
from .reply import reply


class Ollama(Wire):
    stops = {"stop": Stop.NORMAL}
    gives_ids = False
    reply = staticmethod(reply)

    def __init__(self, builder: Builder, say: Callable[[str], None], choice: int) -> None:
        super().__init__(builder, say, choice)
        self.thinking = {"type": "thinking"}

    @staticmethod
    def recognises(event: Fields) -> bool:
        return ("done" in event or "created_at" in event) and bool(fields(event.get("message")))

    def read(self, event: Fields) -> None:
        builder = self.builder
        if builder.model is None:
            builder.identify_response("", string(event.get("model")))
        message = fields(event.get("message"))
        if (thought := message.get("thinking")) and type(thought) is str:
            builder.think(thought, self.thinking)
        if (text := message.get("content")) and type(text) is str:
            self.say(text)
        if message and not (message.get("tool_calls") or event.get("done") or "error" in event):
            return
        for call in map(fields, entries(message.get("tool_calls"))):
            function = fields(call.get("function"))
            draft = self.begin(builder.draft(string(call.get("id")), string(function.get("name"))))
            draft.add_value(arguments := function.get("arguments"))
            if arguments and type(arguments) is str:
                builder.note(Quirk.ARGUMENTS_ENCODED_TWICE)
            builder.end(draft)
        if not message or "error" in event:
            raise_if_error(event)
        if event.get("done") is True:
            builder.count(Usage(count(event.get("prompt_eval_count")), count(event.get("eval_count"))))
            if string(event.get("done_reason")):
                self.stop(event["done_reason"])
            else:  # Older servers give no reason.
                builder.note(Quirk.STOP_MISSING)
                builder.stop(Stop.NORMAL)
            builder.conclude()
        builder.release()
