"""A call in the making."""

from dataclasses import dataclass, field
from typing import Any

from .arguments import ArgumentBuffer
from .events import Call, Kind
from .record import CallPart
from .states import OPEN, RELEASED, Life, Origin


@dataclass(slots=True, eq=False, repr=False)
class Draft(ArgumentBuffer):
    """Anyone may add to its text, fail it or rename it. Its other fields are written by the builder alone."""

    life: Life = OPEN
    ended_at: int = 0  # How many calls had begun when it ended.
    is_withdrawn: bool = False
    made_id: str = ""  # The id that its next call will have, once one had to be made.
    text_hash: int | None = None  # Of the text that it was released with, where its calls do not hold just that.
    # The builder sets these as it makes the draft.
    id: str = field(init=False)
    name: str = field(init=False)
    kind: Kind = field(init=False)
    namespace: str | None = field(init=False)
    index: Any = field(init=False)  # Its label on the wire, if it has one.
    origin: Origin = field(init=False)
    calls: list[Call] = field(init=False)  # What it was released as.
    part: CallPart = field(init=False)  # Its place in the record, from when it begins.

    def rename(self, name: str) -> None:
        self.name = name

    def foresee(self, text: str) -> None:
        """Text that is held back until it can be checked. Only a preview has a use for it."""

    def confirm(self, text: str, as_foreseen: bool) -> None:
        """Add what the foreseen text turned out to be."""
        self.add(text)

    def stated_text(self) -> str:
        """Its arguments as they stand: what it was released with, or else its text so far."""
        return self.calls[0].raw if self.calls else self.text()

    def is_blank(self) -> bool:
        """Whether it has had no argument text at all."""
        return not (self.packed_size or self.fragments or self.calls)

    def is_closed(self) -> bool:
        return self.life is RELEASED or ArgumentBuffer.is_closed(self)

    def is_closed_and_filled(self) -> bool:
        return self.life is RELEASED or ArgumentBuffer.is_closed_and_filled(self)
