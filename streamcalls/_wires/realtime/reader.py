"""Reads Realtime's events. Its items are those of Responses, so we put its events in that wire's words.

{"type": "response.created", "event_id": "e1", "response": {"object": "realtime.response", "id": "resp_1"}}
{"type": "response.output_audio_transcript.delta", "response_id": "resp_1", "item_id": "i1", "delta": "Hi"}
{"type": "response.function_call_arguments.delta", "response_id": "resp_1", "item_id": "i2", "delta": "{"}
{"type": "response.done", "response": {"status": "incomplete", "status_details": {"reason": "max_output_tokens"}}}
"""

from typing import Any

from ..._core.builder import Builder
from ..._core.errors import StreamError
from ..._core.reader import AnswerSink, Reader
from ..._core.shapes import Fields, entries, fields, string
from ..errors import raise_if_error
from ..responses.events import ITEM_ADDED, ITEM_DONE, api_of
from ..responses.reader import ResponsesReader

# The last two are the beta's names, which Azure's voice endpoint still has.
_SPOKEN = ("output_text", "output_audio_transcript", "text", "audio_transcript")
_PROSE_DELTAS = {f"response.{kind}.delta": "output_text" for kind in _SPOKEN}
_AS_IN_RESPONSES = {"response.function_call_arguments.delta", "response.function_call_arguments.done", *_PROSE_DELTAS}


def recognises(event: Fields) -> bool:
    return api_of(event) == "realtime"


class RealtimeReader(Reader):
    def __init__(self, builder: Builder, answer: AnswerSink, choice: int) -> None:
        Reader.__init__(self, builder, answer, choice)
        self._responses = ResponsesReader(builder, answer, choice, _PROSE_DELTAS)
        self._has_begun = False

    def read(self, event: Fields) -> None:
        kind = string(event.get("type"))
        if kind in _AS_IN_RESPONSES:
            self._responses.read(event)
        elif kind in (ITEM_ADDED, ITEM_DONE):
            self._responses.read({**event, "item": _with_speech_as_text(event.get("item"))})
        elif kind == "response.created":
            self._read_created(event)
        elif kind == "response.done":
            self._read_done(fields(event.get("response")), event.get("usage"))
        elif event.get("object") == "realtime.response":
            self._read_done(event, None)
        elif kind in ("error", ""):  # Other events have an `error` too, such as a failed transcription of the user.
            raise_if_error(event)

    def close(self) -> None:
        self._responses.close()
        if not (self._has_begun or self.builder.parts.all or self.builder.progress.stop):
            raise StreamError("the input is a Realtime session in which no response began")

    def _read_created(self, event: Fields) -> None:
        if self.builder.progress.stop and string(fields(event.get("response")).get("id")) != self.builder.id:
            raise StreamError("a second response began on this connection: read each with keep_open=True")
        self._has_begun = True
        self._responses.read(event)

    def _read_done(self, response: Fields, usage_beside: Any) -> None:
        """This event ends every response, and its details have the cause of a cut. xAI puts the usage beside it."""
        status, details = string(response.get("status")), fields(response.get("status_details"))
        usage = fields(usage_beside) or fields(response.get("usage"))
        itemised = {f"{side}_tokens_details": usage.get(f"{side}_token_details") for side in ("input", "output")}
        ending = {
            "output": [_with_speech_as_text(item) for item in entries(response.get("output"))],
            "usage": {**usage, **itemised},
            "incomplete_details": None if status == "completed" else {"reason": details.get("reason") or status},
            "error": details.get("error") if status == "failed" else None,
        }
        kind = "response.completed" if status == "completed" else "response.incomplete"
        self._responses.read({"type": kind, "response": {**response, **ending}})


def _with_speech_as_text(item: Any) -> Any:
    """The server keeps the conversation, so a message never goes back, and only its words matter."""
    own = fields(item)
    if own.get("type") != "message":
        return item
    texts = (string(part.get("text") or part.get("transcript")) for part in map(fields, entries(own.get("content"))))
    content = [{"type": "output_text", "text": text} for text in texts]
    return {"type": "message", "id": own.get("id"), "content": content}
