"""What every wire's writer has in common."""

import os
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from msgspec import DecodeError, json

from .._core.shapes import Fields, copy_of, fields
from .._wires.base import Wire
from .encoding import encoded, named_event, unnamed_event
from .listening import ListeningBuilder
from .outgoing import Conclusion

Event = dict[str, Any]
_decode_object = json.Decoder(dict).decode


class Writer(Wire):
    """A wire's reader that also writes, as it reads, all that is no client call. Its subclasses name it first.

    Events are decoded and encoded anew, so a client reads what the reader did, whatever it makes of a repeated key.
    """

    builder: ListeningBuilder
    has_event_names: ClassVar[bool] = True
    event_name: Callable[[], str] = str  # Of the server-sent event that is being read, if it has one.

    def attach(self, out: list[bytes], may_be_whole: bool) -> None:
        """Write to `out`. `may_be_whole` says that the input did not come as server-sent events."""
        self.out = out
        self._frame: Callable[[Any], bytes] = named_event if self.has_event_names else unnamed_event
        self.is_searched = self.say != self.builder.say  # For calls, under `syntax=`.
        self.sent = 0
        self.holds_more = False  # Than the calls that have begun: something that may yet prove to be one.
        self.kept: list[Event] | None = None  # The events that a whole response came to, in place of `out`.
        self.early: list[tuple[str, Event]] = []  # Events from before the wire was known, with their names.
        self._early_name: str | None = None  # Of the one that is being sent.
        self._may_be_whole = may_be_whole

    @staticmethod
    @abstractmethod
    def is_whole(event: Event) -> bool:
        """Whether this is a response that was not streamed."""

    @abstractmethod
    def pass_on(self, event: Event) -> None:
        """Read an event, which is ours to change, and send what may go now."""

    @abstractmethod
    def pass_unknown(self, event: Event) -> None:
        """Send an event that means nothing to the reader, unless it could carry a call."""

    @abstractmethod
    def flush(self) -> None:
        """Send the prose that was heard and that no event has carried."""

    @abstractmethod
    def keep_alive(self) -> None:
        """Send an event that says nothing. Clients' idle timers do not count comments."""

    @abstractmethod
    def send_ending(self, conclusions: Sequence[Conclusion]) -> None:
        """Send the calls and the closing events. There is a conclusion for each choice, this reader's first."""

    @abstractmethod
    def fold(self, events: list[Event]) -> Event:
        """The whole response that these events add up to."""

    def finish(self, conclusions: Sequence[Conclusion]) -> None:
        self.flush()
        self.send_ending(conclusions)
        if self.kept is not None:
            self.out.append(encoded(self.fold(self.kept)))

    def send(self, event: Event) -> None:
        self.sent += 1
        if self.kept is None:
            self.out.append(self._frame(event))
        else:
            self.kept.append(event)

    def send_unknown(self, event: Event) -> None:
        """Under the name that it came with, where it has no type to say the same."""
        name = self.event_name() if self._early_name is None else self._early_name
        if name and self.kept is None and (not self.has_event_names or "type" not in event):
            self.sent += 1
            self.out.append(named_event(event, name))
        else:
            self.send(event)

    def hold(self, held: Event, later: Event) -> None:
        """`overlay`, where new fields count against the turn's limit."""
        self.builder.hold({key: value for key, value in later.items() if key not in held or (value and not held[key])})
        overlay(held, later)

    def reader_for(self, chunk: Any) -> Callable[[Any], None]:
        return self.read

    def read_object(self, chunk: Any) -> None:
        self.read(chunk)

    def read(self, event: Fields) -> None:
        own = fields(event)
        if "snapshot" in own:  # An SDK helper's. It holds the calls so far, and to copy each would be quadratic.
            event = {key: value for key, value in own.items() if key != "snapshot"}
        self._take(copy_of(event))

    def skim_json(self, data: bytes | memoryview) -> bool:
        try:
            event = _decode_object(data)
        except (DecodeError, ValueError, RecursionError):
            return False
        self._take(event)
        return True

    def _take(self, event: Event) -> None:
        if self._may_be_whole:
            self._may_be_whole = False
            self.kept = [] if self.is_whole(event) else None
        elif self.kept is not None:  # It was a stream after all.
            self.out += map(self._frame, self.kept)
            self.kept = None
        self.pass_on(event)
        if self.early:
            self._pass_early()

    def _pass_early(self) -> None:
        """They follow the wire's first event, since clients want that first."""
        for name, event in self.early if self.kept is None else ():
            self._early_name = name
            self.pass_unknown(event)
        self.early, self._early_name = [], None


def new_id(prefix: str) -> str:
    return prefix + os.urandom(12).hex()


def object_in(holder: Event, key: str) -> Event:
    """A field that should be an object, or a new one."""
    value = holder.get(key)
    return value if type(value) is dict else {}


def overlay(held: Event, later: Event) -> None:
    """Add a later event's fields to those held. A null leaves an earlier value standing."""
    held.update(
        later if not held else {key: value for key, value in later.items() if value is not None or key not in held}
    )
