"""One response among the events of a lasting connection: Realtime, or Responses over WebSocket."""

from typing import Any

from .._core.errors import StreamError
from .._core.shapes import Fields, fields, string
from .errors import raise_if_error
from .responses.reader import TERMINAL

CONNECTION_WIRES = ("openai-realtime", "openai-responses")
_LAST_EVENTS = ("response.done", *TERMINAL)


class OneResponse:
    """Picks the events from `response.created` to that response's last."""

    has_begun = has_ended = False
    _id = ""
    _lane: Any = None  # On Responses, one connection can carry several streams at once.

    def admits(self, event: Fields) -> bool:
        """Before the response only errors count: the rest of one that was abandoned would release its call again."""
        kind = string(event.get("type"))
        if kind in ("error", ""):
            raise_if_error(event)
        if not kind.startswith("response.") or kind.startswith("response.steer."):
            return False
        id = string(event.get("response_id") or fields(event.get("response")).get("id"))
        if not self.has_begun:
            self.has_begun, self._id, self._lane = kind == "response.created", id, event.get("stream_id")
        elif event.get("stream_id") != self._lane or (id and self._id and id != self._id):
            raise StreamError("another response's event came in the middle of this one: ask for one at a time")
        self.has_ended = self.has_begun and kind in _LAST_EVENTS
        return self.has_begun
