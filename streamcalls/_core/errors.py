"""The two exceptions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .strings import printable, shorten

if TYPE_CHECKING:
    from .._turns.turn import Turn
    from .events import Call, Event


class StreamError(Exception):
    """The server reported an error, or the input is empty, damaged or no known stream.

    `code` is the server's own, if it gave one, and `body` its whole error object. `turn` holds all that was read.
    `calls` are the calls not yet delivered; `events` has them too, among a `LiveParser`'s undelivered live events.
    """

    turn: Turn
    calls: tuple[Call, ...] = ()
    events: tuple[Event, ...] = ()

    def __init__(self, message: str, code: str | int | None = None, body: dict[str, Any] | None = None) -> None:
        super().__init__(printable(shorten(message, 4000), keep="\n\t"))
        self.code = code
        self.body = body


class ToolError(Exception):
    """Raise this from a tool to send its text to the model. Of any other exception, the model sees only the type."""
