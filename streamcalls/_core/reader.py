"""What every wire's reader has in common, and the inputs through which the pipeline reaches one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Protocol

import msgspec

from .builder import Builder
from .faults import CUT_OFF
from .pending import PendingCall
from .progress import IN_ORDER, Stop
from .quirks import Quirk
from .shapes import Fields, fields, string

_decode_object = msgspec.json.Decoder(dict).decode
# Gateways pass on the word of the provider behind them, so any of these can come on any wire.
TOKEN_LIMITS = frozenset(
    ["length", "model_length", "error_limit", "max_tokens", "max_output_tokens", "model_context_window_exceeded"]
)


class AnswerSink(Protocol):
    """Where a reader puts the visible answer: the `Builder`, or under `syntax=` a `TextReader` in front of it."""

    def say(self, text: str) -> None: ...


class Reader(ABC):
    """Tells the builder what one wire's events say. It holds no rule that is not particular to its wire.

    `_wires.WIRES` lists the readers.
    """

    stops: ClassVar[Mapping[str, Stop]]  # The keys are stop reasons in lower case. Any other reason counts as a cut.
    token_limits: ClassVar[frozenset[str]] = TOKEN_LIMITS  # These stop reasons say that the tokens ran out.
    gives_ids: ClassVar[bool] = True  # Its protocol has an id on every call.

    def __init__(self, builder: Builder, answer: AnswerSink, choice: int) -> None:
        self.builder = builder
        self.answer = answer
        self.choice = choice

    @abstractmethod
    def read(self, event: Fields) -> None:
        """Read one event, or a whole response. Any field may be missing or of the wrong type."""

    def catch_up(self) -> None:  # noqa: B027
        """Someone is about to look at the turn, so tell the builder whatever was put off."""

    def close(self) -> None:  # noqa: B027
        """No more events will come."""

    def lacks_choice(self) -> bool:
        """Whether the response had no alternative of the number that the caller asked for."""
        return self.choice > 0

    def begin(self, call: PendingCall, data: dict[str, Any] | None = None) -> PendingCall:
        if self.gives_ids and not call.id:
            self.builder.note(Quirk.ID_MISSING)
        return self.builder.begin(call, data)

    def stop(self, reason: Any) -> None:
        """Tell the builder of the provider's stop reason, if this is one."""
        if reason := string(reason):
            self.builder.stop(self.stops.get(reason) or self.stops.get(bare_reason(reason), Stop.CUT), reason)
            if bare_reason(reason) in self.token_limits:
                self.builder.run_out_of_tokens()

    def fail_if_cut(self, call: PendingCall | None) -> None:
        """The server closed this last call's object, and not the model. So if the turn was cut, the call was too."""
        if call and self.builder.progress.stop not in (None, *IN_ORDER, Stop.REFUSED):
            self.builder.fail(call, CUT_OFF)


def bare_reason(reason: str) -> str:
    """A stop reason in lower case, without the detail that some servers add, as in "content_filter: SPII"."""
    return reason.lower().partition(":")[0]


class Input(Protocol):
    """Whatever the pipeline gives chunks to: a `Framer`, the `Dispatcher`, an `EventInput`, or raw text's `Driver`."""

    def read(self, chunk: Any) -> None: ...


class EventInput(Protocol):
    """The input for one wire's events: a `ReaderInput`, the `ChatShortcut` in front of one, or a relay's."""

    def read(self, chunk: Any) -> None:
        """Read a decoded event, as a dict or as an SDK's object."""

    def read_json(self, data: bytes) -> bool:
        """Read an event from its bytes if they are a plain JSON object, and say whether they were."""

    def input_for(self, chunk: Any) -> Input:
        """The quickest input for decoded events of this one's type."""


class ReaderInput:
    """Gives each event to a reader, and then releases the calls that the event lets go."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._builder = reader.builder

    def read(self, chunk: Any) -> None:
        self._reader.read(chunk if type(chunk) is dict else fields(chunk))
        if self._builder.is_release_due:
            self._builder.release()

    def read_json(self, data: bytes) -> bool:
        event = decode_object(data)
        if event is None:
            return False
        self.read(event)
        return True

    def input_for(self, chunk: Any) -> Input:
        return self


def decode_object(data: bytes) -> dict[str, Any] | None:
    """None for anything but a strict JSON object. The framing then decodes it with more care."""
    try:
        return _decode_object(data)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None
