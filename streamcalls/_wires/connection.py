"""One response among the events of a lasting connection: Realtime, or Responses over WebSocket."""

from typing import Any

from .._core.errors import StreamError
from .._core.shapes import Fields, fields, string
from .errors import raise_if_error
from .responses.events import LAST_EVENTS

CONNECTION_WIRES = ("openai-realtime", "openai-responses")
_LAST_EVENTS = ("response.done", *LAST_EVENTS)


class OneResponse:
    """Picks the events from `response.created` to that response's last."""

    def __init__(self) -> None:
        self.has_ended = False
        self._has_begun = False
        self._id = ""
        self._stream_id: Any = None  # On Responses, one connection can carry several streams at once.

    def admits(self, event: Fields) -> bool:
        """Before our response only errors count, since the rest of an abandoned response would run its call again."""
        kind = string(event.get("type"))
        if kind in ("error", ""):
            raise_if_error(event)
        if not kind.startswith("response.") or kind.startswith("response.steer."):
            return False
        id = string(event.get("response_id") or fields(event.get("response")).get("id"))
        if not self._has_begun:
            self._has_begun, self._id, self._stream_id = kind == "response.created", id, event.get("stream_id")
        elif event.get("stream_id") != self._stream_id or (id and self._id and id != self._id):
            raise StreamError("another response's event came in the middle of this one: ask for one at a time")
        self.has_ended = self._has_begun and kind in _LAST_EVENTS
        return self._has_begun
