"""What every wire has in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from msgspec import DecodeError, json

from .._core.builder import Builder
from .._core.draft import Draft
from .._core.faults import CUT_OFF
from .._core.quirks import Quirk
from .._core.shapes import Fields, fields, string
from .._core.states import IN_ORDER, Stop
from .transcript import Transcript

_decode_object = json.Decoder(dict).decode
_NEVER_NULL = ("status", "caller", "namespace", "toolset_name")


class Wire(ABC):
    """Tells the builder what one provider's events say, and writes that provider's follow-up."""

    stops: ClassVar[Mapping[str, Stop]]  # By stop reason, in lower case. One that is not here counts as a cut.
    gives_ids: ClassVar[bool] = True  # Its protocol has an id on every call.
    can_be_stored: ClassVar[bool] = False  # Its server can keep the conversation, so that a reply is only the answers.
    has_choices: ClassVar[bool] = False

    def __init__(self, builder: Builder, say: Callable[[str], None], choice: int) -> None:
        self.builder = builder
        self.say = say  # Takes the visible text: the builder's own method, or a text reader's under `syntax=`.
        self.choice = choice
        self.saw_choice = self.saw_other_choice = False  # Kept by the wires that have choices.

    @staticmethod
    @abstractmethod
    def recognises(event: Fields) -> bool:
        """Whether this event, or whole response, can only be this wire's."""

    @abstractmethod
    def read(self, event: Fields) -> None:
        """Read one event, or a whole response. Any field may be missing or of the wrong type."""

    @staticmethod
    @abstractmethod
    def reply(transcript: Transcript) -> list[Any]:
        """The assistant's turn, then the answers."""

    def catch_up(self) -> None:  # noqa: B027
        """Someone is about to look at the turn: tell the builder what was put off."""

    def close(self) -> None:  # noqa: B027
        """No more events will come."""

    def reader_for(self, chunk: Any) -> Callable[[Any], None]:
        """The quickest way to read chunks of this one's type."""
        return self.read if type(chunk) is dict else self.read_object

    def read_object(self, chunk: Any) -> None:
        self.read(chunk if type(chunk) is dict else fields(chunk))

    def skim_json(self, data: bytes | memoryview) -> bool:
        """Read an undecoded event if it is a plain JSON object, and say whether it was."""
        try:
            event = _decode_object(data)
        except (DecodeError, ValueError, RecursionError):
            return False
        self.read(event)
        return True

    def lacks_choice(self) -> bool:
        return self.saw_other_choice and not self.saw_choice if self.has_choices else self.choice > 0

    def begin(self, draft: Draft, data: dict[str, Any] | None = None) -> Draft:
        if self.gives_ids and not draft.id:
            self.builder.note(Quirk.ID_MISSING)
        return self.builder.begin(draft, data)

    def stop(self, reason: Any) -> None:
        """The provider's stop reason, if this is one."""
        if reason := string(reason):
            self.builder.stop(self.stops.get(reason) or self.stops.get(bare_reason(reason), Stop.CUT), reason)

    def doubt_last_call(self, draft: Draft | None) -> None:
        """In a turn that was cut off, a last call whose object the model did not close itself is cut too."""
        if draft and self.builder.stopped not in (None, *IN_ORDER, Stop.REFUSED):
            draft.fail(CUT_OFF)


def bare_reason(reason: str) -> str:
    """A stop reason in lower case, without the detail that some add, as in "content_filter: SPII"."""
    return reason.lower().partition(":")[0]


def as_sent(data: dict[str, Any]) -> dict[str, Any]:
    """Undo what a plain `model_dump()` adds to an item, which servers refuse: `async_` for `async`, and stray nulls."""
    return {
        str(key).removesuffix("_"): value
        for key, value in data.items()
        if value is not None or not (key in _NEVER_NULL or str(key).endswith("_"))
    }
