"""What the relay's writers have in common."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from .._core.buffer import Budget
from .._core.listener import ANSWER, Listener, Prose
from .._core.reader import decode_object
from .._core.shapes import copy_of, fields
from .._core.strings import WholeCharacters
from .encoding import Json, encoded, named_event, unnamed_event
from .outgoing import Conclusion


class Writer(Listener, ABC):
    """Writes one wire out again. It holds that wire's reader, and listens to learn what each event came to.

    We decode and encode each event anew, so a client reads what our reader did, whatever it makes of a repeated key.
    """

    # This is true while we withhold an item that may turn out to be a tool call.
    may_withhold_a_call = False

    @staticmethod
    @abstractmethod
    def is_whole(event: Json) -> bool:
        """Whether this is a response that was not streamed."""

    @abstractmethod
    def pass_on(self, event: Json) -> None:
        """Give an event to the reader, and send what may go now. The event is ours to change."""

    @abstractmethod
    def pass_unknown(self, event: Json) -> None:
        """Send an event that means nothing to the reader, unless it could carry a call."""

    @abstractmethod
    def flush(self) -> None:
        """Send the prose that was heard and that no event has carried."""

    @abstractmethod
    def keep_alive(self) -> None:
        """Send an event that says nothing. A comment would not do, since clients' idle timers do not count those."""

    @abstractmethod
    def send_ending(self, conclusions: Sequence[Conclusion]) -> None:
        """Send the calls and the closing events. There is a conclusion for each choice, the caller's first."""

    def send_failure(self, error: Json) -> None:
        """Send what the wire has before its error event."""

    @abstractmethod
    def fold(self, events: list[Json]) -> Json:
        """The whole response that these events add up to."""


class Outlet:
    """Where a writer's events go: into `pieces` as bytes or, for a whole response, into `collected`."""

    def __init__(self, event_name: Callable[[], str], budget: Budget) -> None:
        """`event_name` gives the name of the server-sent event that is being read. `budget` bounds `collected`."""
        self.pieces: list[bytes] = []
        self.collected: list[Json] | None = None
        self.sent = 0
        self.names_events = True  # Chat Completions has no `event` lines.
        self.early_name: str | None = None  # We are sending an event that came earlier, under this name.
        self._event_name = event_name
        self._budget = budget

    def send(self, event: Json) -> None:
        self.sent += 1
        if self.collected is not None:
            self.collected.append(self._budget.charge(event))
        else:
            self.pieces.append(named_event(event) if self.names_events else unnamed_event(event))

    def send_unknown(self, event: Json) -> None:
        """An unknown event keeps the name that it came under, unless its `type` says the same."""
        if self.collected is not None:  # A whole response has no place for it.
            return
        name = self._event_name() if self.early_name is None else self.early_name
        if name and not (self.names_events and "type" in event):
            self.sent += 1
            self.pieces.append(named_event(event, name))
        else:
            self.send(event)

    def stop_collecting(self) -> None:
        """What looked like a whole response was the start of a stream after all."""
        events, self.collected = self.collected or [], None
        self.sent -= len(events)
        for event in events:
            self.send(event)

    def take(self) -> bytes:
        piece = b"".join(self.pieces)
        self.pieces.clear()
        return piece


class WriterInput:
    """The `EventInput` of a relay. It gives the writer each event as plain JSON that the writer may change."""

    def __init__(self, writer: Writer, outlet: Outlet, early: list[tuple[str, Json]], may_be_whole: bool) -> None:
        """`early` has the events that came before the wire was known, each with its name."""
        self._writer = writer
        self._outlet = outlet
        self._early = early
        self._may_be_whole = may_be_whole
        self._seemed_whole = False

    def input_for(self, chunk: Any) -> "WriterInput":
        return self

    def read(self, chunk: Any) -> None:
        event = fields(chunk)
        if "snapshot" in event:  # An SDK's helper puts the calls so far here, and to copy each would be quadratic.
            chunk = {key: value for key, value in event.items() if key != "snapshot"}
        self.read_own(copy_of(chunk))

    def read_json(self, data: bytes) -> bool:
        event = decode_object(data)
        if event is not None:
            self.read_own(event)
        return event is not None

    def read_own(self, event: Json) -> None:
        if self._may_be_whole:
            self._may_be_whole = False
            self._seemed_whole = self._writer.is_whole(event)
            self._outlet.collected = [] if self._seemed_whole else None
        elif self._seemed_whole:
            self._seemed_whole = False
            self._outlet.stop_collecting()
        self._writer.pass_on(event)
        if self._early:
            self._pass_early()

    def _pass_early(self) -> None:
        """Clients want the wire's own first event first, so the early events follow it."""
        for name, event in self._early:
            self._outlet.early_name = name
            self._writer.pass_unknown(event)
        self._early, self._outlet.early_name = [], None


class Heard:
    """The prose that the builder has told a writer of, until the writer sends it."""

    def __init__(self) -> None:
        self.pieces: list[tuple[Prose, str]] = []
        self._characters = WholeCharacters()

    def add(self, kind: Prose, text: str) -> None:
        if kind is ANSWER:
            text = self._characters.take(text)
        if text:
            self.pieces.append((kind, text))

    def end(self) -> None:
        if rest := self._characters.rest():
            self.pieces.append((ANSWER, rest))

    def take(self) -> list[tuple[Prose, str]]:
        pieces, self.pieces = self.pieces, []
        return pieces


def finish(writer: Writer, outlet: Outlet, conclusions: Sequence[Conclusion]) -> None:
    writer.flush()
    writer.send_ending(conclusions)
    if outlet.collected is not None:
        outlet.pieces.append(encoded(writer.fold(outlet.collected)))


def new_id(prefix: str) -> str:
    return prefix + os.urandom(12).hex()


def object_in(holder: Json, key: str) -> Json:
    """A field that should be an object. If it is none, this is a new one."""
    value = holder.get(key)
    return value if type(value) is dict else {}


def merge(kept: Json, later: Json) -> None:
    """Add a later event's fields to those that we keep. A null leaves an earlier value standing."""
    if kept:
        later = {key: value for key, value in later.items() if value is not None or key not in kept}
    kept.update(later)


def merge_and_charge(kept: Json, later: Json, budget: Budget) -> None:
    budget.charge({key: value for key, value in later.items() if key not in kept or (value and not kept[key])})
    merge(kept, later)
