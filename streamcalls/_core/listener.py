"""The steps that the builder tells a listener of. There are no others.

Live events and the relay's writers are listeners. To make one, override the steps that you need, and give it to
`Builder.add_listener` before the first chunk is read. A step is told at once, in the middle of reading an event, so a
listener may look at the builder but must not change it.
"""

from enum import Enum, auto
from typing import Any

from .events import Call
from .pending import PendingCall
from .record import Part


class Prose(Enum):
    """The kinds of text that are no call."""

    ANSWER = auto()
    REASONING = auto()  # It came in the provider's own field for reasoning.
    TAGGED_REASONING = auto()  # It stood between tags in the model's text, such as `<think>`.
    REFUSAL = auto()


ANSWER, REASONING, TAGGED_REASONING, REFUSAL = Prose


class Listener:
    """Each step does nothing here."""

    def prose(self, kind: Prose, text: str) -> None:
        """More prose has come. The text is never empty, and may end in half of a surrogate pair."""

    def call_began(self, call: PendingCall) -> None:
        """A call has joined the turn. It may have no name yet, and it may have text already, in `call.buffer`."""

    def arguments(self, call: PendingCall, text: str) -> None:
        """More of a call's argument text has come, as the server sent it. Some may come even after the release.

        If you collect this text, start again from `call.buffer.text()` in `call_changed`. It may end in half of a
        surrogate pair. The result's `raw` is what we keep of it, which can be shorter or longer.
        """

    def call_changed(self, call: PendingCall) -> None:
        """A waiting call has another name, id, kind or place in the turn, or other text, all in `call.buffer`."""

    def call_released(self, call: PendingCall, result: Call) -> None:
        """A call has its verdict.

        This is told again for each further object in its text, and for text that came late. It comes with no
        `call_began` for a call that the stop reason promised and that never came.
        """

    def call_answered_by_provider(self, call: PendingCall) -> None:
        """The provider has answered a call itself, so that call will never be released."""

    def part_opened(self, part: Part) -> None:
        """The wire has opened a block or an item that is no call. Its fields so far are in `part.data`."""

    def part_closed(self, part: Part, data: dict[str, Any], is_whole: bool) -> None:
        """The wire has closed such a part, whose final form is `data`. Responses does so again in its last event."""

    def field_read(self, part: Part | None, name: str, value: Any) -> None:
        """The reader has taken this field of the wire's own, which may have caused the steps just before.

        Only a listener that writes the wire out again needs this. Chat Completions tells of each `delta` that counted,
        and Responses of each piece of an item's prose, under the type of its content.
        """

    def blanks_skipped(self, count: int) -> None:
        """Raw text ends in this many blanks so far, where markup is due. They are in no call's text."""

    def turn_ending(self) -> None:
        """No more input will come. The calls that are still waiting are released next."""


class Both(Listener):
    """Tells two listeners of each step, in order."""

    def __init__(self, first: Listener, second: Listener) -> None:
        self._listeners = first, second

    def prose(self, kind: Prose, text: str) -> None:
        for listener in self._listeners:
            listener.prose(kind, text)

    def call_began(self, call: PendingCall) -> None:
        for listener in self._listeners:
            listener.call_began(call)

    def arguments(self, call: PendingCall, text: str) -> None:
        for listener in self._listeners:
            listener.arguments(call, text)

    def call_changed(self, call: PendingCall) -> None:
        for listener in self._listeners:
            listener.call_changed(call)

    def call_released(self, call: PendingCall, result: Call) -> None:
        for listener in self._listeners:
            listener.call_released(call, result)

    def call_answered_by_provider(self, call: PendingCall) -> None:
        for listener in self._listeners:
            listener.call_answered_by_provider(call)

    def part_opened(self, part: Part) -> None:
        for listener in self._listeners:
            listener.part_opened(part)

    def part_closed(self, part: Part, data: dict[str, Any], is_whole: bool) -> None:
        for listener in self._listeners:
            listener.part_closed(part, data, is_whole)

    def field_read(self, part: Part | None, name: str, value: Any) -> None:
        for listener in self._listeners:
            listener.field_read(part, name, value)

    def blanks_skipped(self, count: int) -> None:
        for listener in self._listeners:
            listener.blanks_skipped(count)

    def turn_ending(self) -> None:
        for listener in self._listeners:
            listener.turn_ending()
