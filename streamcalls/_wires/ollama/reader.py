"""Reads Ollama's lines. Each call comes whole, with its arguments as an object.

{"model": "qwen3", "message": {"role": "assistant", "content": "", "thinking": "Hm."}, "done": false}
{"message": {"tool_calls": [{"function": {"name": "get_weather", "arguments": {"city": "Oslo"}}}]}, "done": false}
{"message": {"content": ""}, "done": true, "done_reason": "stop", "prompt_eval_count": 9, "eval_count": 7}
"""

from ..._core.builder import Builder
from ..._core.progress import Stop
from ..._core.quirks import Quirk
from ..._core.reader import AnswerSink, Reader
from ..._core.record import Usage
from ..._core.shapes import Fields, count, entries, fields, string
from ..errors import raise_if_error


def recognises(event: Fields) -> bool:
    return ("done" in event or "created_at" in event) and bool(fields(event.get("message")))


class OllamaReader(Reader):
    stops = {"stop": Stop.NORMAL}
    gives_ids = False

    def __init__(self, builder: Builder, answer: AnswerSink, choice: int) -> None:
        Reader.__init__(self, builder, answer, choice)
        self._thinking = {"type": "thinking"}  # Reasoning goes back only if its part has data, and this is that data.

    def read(self, event: Fields) -> None:
        if self.builder.model is None:
            self.builder.identify_response("", string(event.get("model")))
        message = fields(event.get("message"))
        thought, text = message.get("thinking"), message.get("content")
        if thought and type(thought) is str:
            self.builder.think(thought, self._thinking)
        if text and type(text) is str:
            self.answer.say(text)
        if message.get("tool_calls"):
            for entry in entries(message["tool_calls"]):
                self._read_call(fields(entry))
        if not message or "error" in event:
            raise_if_error(event)
        if event.get("done") is True:
            self._read_ending(event)

    def _read_call(self, entry: Fields) -> None:
        function = fields(entry.get("function"))
        arguments = function.get("arguments")
        call = self.begin(self.builder.new_call(string(entry.get("id")), string(function.get("name"))))
        self.builder.add_whole(call, arguments)
        if arguments and type(arguments) is str:
            self.builder.note(Quirk.ARGUMENTS_ENCODED_TWICE)
        self.builder.end(call)

    def _read_ending(self, event: Fields) -> None:
        self.builder.count(Usage(count(event.get("prompt_eval_count")), count(event.get("eval_count"))))
        if string(event.get("done_reason")):
            self.stop(event["done_reason"])
        else:  # Older versions of Ollama give no reason.
            self.builder.note(Quirk.STOP_MISSING)
            self.builder.stop(Stop.NORMAL)
        self.builder.conclude()
