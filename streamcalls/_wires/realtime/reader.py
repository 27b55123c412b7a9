"""Realtime's events into the builder. Its items are those of Responses, so its events are put in that wire's words."""

from typing import Any

from ..._core.errors import StreamError
from ..._core.shapes import Fields, entries, fields, string
from ..errors import raise_if_error
from ..responses.kin import api_of
from ..responses.reader import Responses
from .reply import reply

_SAME = ("response.function_call_arguments.delta", "response.function_call_arguments.done")
# The last two are the beta's names, which Azure's voice endpoint still has.
_WORDS = ("output_text", "output_audio_transcript", "text", "audio_transcript")
_ITEM_EVENTS = ("response.output_item.added", "response.output_item.done")


class Realtime(Responses):
    reply = staticmethod(reply)
    prose_deltas = {f"response.{kind}.delta": "output_text" for kind in _WORDS}
    has_begun = False

    @staticmethod
    def recognises(event: Fields) -> bool:
        return api_of(event) == "realtime"

    def read(self, event: Fields) -> None:
        kind = string(event.get("type"))
        if kind in _SAME or kind in self.prose_deltas:
            Responses.read(self, event)  # Quicker than `super()`, and this is each fragment's path.
        elif kind in _ITEM_EVENTS:
            super().read({**event, "item": _with_speech_as_text(event.get("item"))})
        elif kind == "response.created":
            self._read_created(event)
        elif kind == "response.done":
            self._read_done(fields(event.get("response")), event.get("usage"))
        elif event.get("object") == "realtime.response":
            self._read_done(event, None)
        elif kind in ("error", ""):  # Other events with an `error`, such as a failed transcription, leave the turn be.
            raise_if_error(event)

    def close(self) -> None:
        super().close()
        if not (self.has_begun or self.builder.parts or self.builder.stopped):
            raise StreamError("the input is a Realtime session in which no response began")

    def _read_created(self, event: Fields) -> None:
        if self.builder.stopped and string(fields(event.get("response")).get("id")) != self.builder.id:
            raise StreamError("a second response began on this connection: read each with keep_open=True")
        self.has_begun = True
        super().read(event)

    def _read_done(self, response: Fields, usage_beside: Any) -> None:
        """One event ends every response, and the cause of a cut is in its details. xAI has the usage beside it."""
        status, details = string(response.get("status")), fields(response.get("status_details"))
        usage = fields(usage_beside) or fields(response.get("usage"))
        parts = {f"{side}_tokens_details": usage.get(f"{side}_token_details") for side in ("input", "output")}
        ending = {
            "output": [_with_speech_as_text(item) for item in entries(response.get("output"))],
            "usage": {**usage, **parts},
            "incomplete_details": None if status == "completed" else {"reason": details.get("reason") or status},
            "error": details.get("error") if status == "failed" else None,
        }
        kind = "response.completed" if status == "completed" else "response.incomplete"
        super().read({"type": kind, "response": {**response, **ending}})


def _with_speech_as_text(item: Any) -> Any:
    """Only a message's words matter, since it never goes back."""
    own = fields(item)
    if own.get("type") != "message":
        return item
    texts = (string(part.get("text") or part.get("transcript")) for part in map(fields, entries(own.get("content"))))
    return {
        "type": "message",
        "id": own.get("id"),
        "content": [{"type": "output_text", "text": text} for text in texts],
    }
