"""How far a turn has come, and how it stopped."""

from enum import Enum, auto

from .record import Ending


class Stop(Enum):
    """What a provider's stop reason means."""

    NORMAL = auto()
    HAS_CALLS = auto()
    PAUSED = auto()  # The model goes on once the messages are sent back.
    CONTINUED = auto()  # The rest follows as a further response in the same stream. If it does not, this is a cut.
    CUT = auto()
    MALFORMED_CALL = auto()  # The provider could not parse a call of the model's.
    REFUSED = auto()


class Phase(Enum):
    STREAMING = auto()
    CONCLUDED = auto()  # The wire's last event has come, so no call is owed more arguments.
    CLOSED = auto()
    FAILED = auto()  # An error has ended the turn, or the caller has stopped reading.


# A turn that stops in one of these ways has ended "in order": the model said all that it meant to say.
IN_ORDER = (Stop.NORMAL, Stop.HAS_CALLS, Stop.PAUSED)
STREAMING, CONCLUDED, CLOSED, FAILED = Phase


class Progress:
    """Anyone may look at it, and only the `Builder` changes it."""

    __slots__ = ("finish", "has_failed_fast", "is_out_of_tokens", "is_refused", "phase", "stop")

    def __init__(self) -> None:
        self.phase = STREAMING
        self.stop: Stop | None = None
        self.finish: str | None = None  # This is the stop reason in the provider's own word.
        self.is_refused = False
        self.has_failed_fast = False  # We cut the turn ourselves, and the server may still be writing.
        self.is_out_of_tokens = False  # `finish` cannot tell, since a gateway may add a normal stop after the cut.

    @property
    def in_order(self) -> bool:
        return self.stop in IN_ORDER and self.phase is not FAILED

    @property
    def is_over(self) -> bool:
        return self.phase is CLOSED or self.phase is FAILED

    def ending(self, has_calls: bool) -> Ending | None:
        if not self.is_over:
            return None
        if self.is_refused and self.phase is not FAILED:
            return "refused"
        if not self.in_order:
            return "cut"
        if has_calls:
            return "calls"
        return "paused" if self.stop is Stop.PAUSED else "answer"
