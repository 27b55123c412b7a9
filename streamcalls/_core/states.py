"""The named states of a call and of a turn."""

from enum import Enum, auto


class Origin(Enum):
    """What can tell that a call is over."""

    MARKED = auto()  # Its wire has an event that ends a call.
    UNMARKED = auto()  # Only a later call, or the end of the turn.
    TEXT = auto()  # It was found in the model's text, whose reader checks the closing markup.


class Life(Enum):
    """A call goes from OPEN to RELEASED or DROPPED, and never back."""

    OPEN = auto()  # It is being written.
    ENDED = auto()  # The server is done with it, which does not prove that it is whole.
    AWAITS_NEXT = auto()  # It ended unclosed or as `{}`. A later call, or the end of the turn, settles what it means.
    AWAITS_END = auto()  # It has no text, or may be a run of snapshots. Only the end of the turn can tell.
    RELEASED = auto()
    DROPPED = auto()  # It was released as too long, and the rest of it may still be arriving.


class Stop(Enum):
    """What a provider's stop reason means."""

    NORMAL = auto()
    CALLS = auto()  # It says that the turn has calls.
    PAUSED = auto()  # The model goes on once the messages are sent back.
    CONTINUED = auto()  # The rest follows as a further response in the same stream. If it does not, this is a cut.
    CUT = auto()
    MALFORMED_CALL = auto()  # The provider could not parse a call of the model's.
    REFUSED = auto()


class Phase(Enum):
    """How far the turn has come."""

    STREAMING = auto()
    CONCLUDED = auto()  # The wire's last event has come, so no call is owed more arguments.
    CLOSED = auto()
    FAILED = auto()  # It was closed by an error, or by a reader who left.


IN_ORDER = (Stop.NORMAL, Stop.CALLS, Stop.PAUSED)

# Reading a member from its enum class costs several times what a plain name does, and every call passes these.
MARKED, UNMARKED, TEXT = Origin
OPEN, ENDED, AWAITS_NEXT, AWAITS_END, RELEASED, DROPPED = Life
NORMAL, CALLS, PAUSED, CONTINUED, CUT, MALFORMED_CALL, REFUSED = Stop
STREAMING, CONCLUDED, CLOSED, FAILED = Phase
