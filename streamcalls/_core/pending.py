"""A call that is still arriving, or is waiting for its release."""

from enum import Enum, auto
from typing import Any

from .argument_buffer import ArgumentBuffer
from .events import Call, Kind
from .faults import Fault
from .record import CallPart


class Boundary(Enum):
    """What shows that the model has finished a call."""

    END_EVENT = auto()  # The wire has an event that ends a call.
    NEXT_CALL = auto()  # Chat Completions has no such event, so only a later call or the end of the turn shows it.
    MARKUP = auto()  # The call stands in the model's text, whose reader looks for the closing markup.


class CallState(Enum):
    """A call goes from NEW to RELEASED or DROPPED, and never back."""

    NEW = auto()  # It is no part of the turn yet. Raw text's readers keep such calls while they are in doubt.
    OPEN = auto()  # The model is writing it.
    ENDED = auto()  # The server is done with it, which does not prove that it is whole.
    AWAITS_NEXT = auto()  # It ended unclosed or as `{}`. A later call, or the end of the turn, settles what it means.
    AWAITS_END = auto()  # It has no text, or its fragments may be snapshots. Only the end of the turn can tell.
    RELEASED = auto()
    DROPPED = auto()  # We released it as too long, and the rest of it may still be arriving.


# Python 3.11 reads a plain name several times as quickly as an enum's member, and every call passes these.
END_EVENT, NEXT_CALL, MARKUP = Boundary
NEW, OPEN, ENDED, AWAITS_NEXT, AWAITS_END, RELEASED, DROPPED = CallState


class PendingCall:
    """Readers and listeners may look at one. Only the `Builder` and its `CallQueue` change it."""

    __slots__ = (
        *("boundary", "buffer", "calls_before_end", "fault", "id", "index", "initial_text", "is_withdrawn", "kind"),
        *("made_id", "may_be_resent", "name", "namespace", "part", "released_as", "released_hash", "state"),
    )

    def __init__(
        self,
        buffer: ArgumentBuffer,
        id: str,
        name: str,
        namespace: str | None,
        kind: Kind,
        index: Any,
        boundary: Boundary,
    ) -> None:
        self.buffer = buffer
        self.id = id
        self.name = name
        self.namespace = namespace
        self.kind = kind
        self.index = index  # This is its label on the wire, if it has one, and not its place in the turn.
        self.boundary = boundary
        self.state = NEW
        self.fault: Fault | None = None  # This says why the call must not run, where its text alone does not.
        self.is_withdrawn = False
        self.may_be_resent = False  # It has no id, and came after a stop reason or under a new response id.
        self.initial_text = ""  # These arguments came in the call's start, and count only if no text follows.
        self.calls_before_end = 0  # This many calls had begun when this one ended.
        self.made_id = ""  # We made this id for the next call that it is released as.
        self.released_as: list[Call] = []  # There are several if its text held several objects.
        self.released_hash: int | None = None  # We hash its text at the release, unless a call's `raw` is just that.
        self.part = CallPart({}, True, self.released_as)

    def stated_text(self) -> str:
        """Its arguments as they stand: what it was released with, or else its text so far."""
        return self.released_as[0].raw if self.released_as else self.buffer.text()

    def is_blank(self) -> bool:
        """Whether it has had no argument text at all."""
        return not self.released_as and self.buffer.is_empty()

    def lacks_braces(self) -> bool:
        """For a call whose arguments are empty: whether the model has not even written `{}`."""
        return "}" not in self.buffer.text()

    def is_closed(self) -> bool:
        return self.state is RELEASED or self.buffer.is_closed()

    def is_closed_and_filled(self) -> bool:
        return self.state is RELEASED or self.buffer.is_closed_and_filled()
