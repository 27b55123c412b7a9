"""What a row in the table of syntaxes is made of."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct

from .._core.faults import Fault
from .cursor import Step
from .markers import Markers, markers

if TYPE_CHECKING:
    from .context import Context

BAD_MARKUP = Fault("malformed", "The call's markup does not follow the tool-call format.")


class Scope(Enum):
    """A scope says where a form is a call. Anywhere else it is text."""

    ANYWHERE = auto()
    SECTION = auto()  # It stands inside a section, as MiniMax M2's `<invoke>` does.
    START = auto()  # It has no opener and starts the answer, as Llama 3's JSON does.
    WHOLE_ANSWER = auto()  # It has no opener and is all of the answer, as xLAM's array is.


class Form(Struct, frozen=True, dict=True):
    """A form is one way to write a call. A subclass has the reader, and the markers that are particular to it."""

    opener: str
    closer: str = ""
    scope: Scope = Scope.ANYWHERE
    starts: tuple[str, ...] = ()  # If there are any, one of these must follow the opener, blanks aside.
    may_be_fenced: bool = False  # Small models put a code fence around a real call in this form, and write no more.

    def read(self, cx: Context) -> Step[None]:
        """Read from just after the opener."""
        raise NotImplementedError

    def take_whole(self, cx: Context) -> bool:
        """Read a plain call in prose in one step, if all of it has come. This shortcut reads nothing of any other."""
        return False

    @property
    def finishers(self) -> tuple[str, ...]:
        """A call can only finish with one of these."""
        return (self.closer,)

    @property
    def beginners(self) -> tuple[str, ...]:
        """A call can only begin with one of these."""
        return (self.opener,)

    @property
    def is_header(self) -> bool:
        """This is True for the header of a message, which is no call itself."""
        return False

    @property
    def inner_markers(self) -> tuple[str, ...]:
        """These markers stand between the opener and the closer."""
        return ()

    @property
    def wraps_calls(self) -> bool:
        """This is True for a section around calls, which is no call itself."""
        return False


class Row(Struct, frozen=True, kw_only=True, dict=True):
    """A row is the syntax of one family of models. Nothing in it is compiled before it is used."""

    family: str  # The docs name its models in these words.
    ids: str  # This pattern fits its models' ids, in lower case and with hyphens between words.
    forms: tuple[Form, ...]  # Of the forms that share an opener, we take the first that fits.
    stops: tuple[str, ...]  # These tokens end the output.
    assistant: tuple[str, ...]  # In a prompt, the model's turn starts after the last of these.
    thinking: tuple[tuple[str, str], ...] = (("<think>", "</think>"),)
    ends_thinking: tuple[str, ...] = ()  # These markers also end reasoning, as the start of Cohere's response does.
    noise: tuple[str, ...] = ()  # We drop these markers from the text.
    message_end: str = ""  # Where a turn is a run of messages, this piece of noise ends each.
    trims: bool = False  # Blanks at both ends of text and reasoning are layout.
    needs_stop: bool = True  # In bare text, calls at the end of reasoning count only before a stop token.
    read_turn: Callable[[Context], Step[None]] | None = None  # Harmony has this in place of `read_prose`.

    @cached_property
    def by_opener(self) -> dict[str, list[Form]]:
        forms: dict[str, list[Form]] = {}
        for form in self.forms:
            forms.setdefault(form.opener, []).append(form)
        return forms

    @cached_property
    def openers(self) -> Markers:
        """These openers count outside a section."""
        return markers(*(form.opener for form in self.forms if form.scope is not Scope.SECTION))

    @cached_property
    def call_openers(self) -> tuple[str, ...]:
        return tuple(form.opener for form in self.forms if form.opener and not form.wraps_calls)

    @cached_property
    def call_closers(self) -> tuple[str, ...]:
        return tuple(form.closer for form in self.forms if form.closer and not form.wraps_calls)

    @cached_property
    def boundaries(self) -> Markers:
        """Any of these ends a call's markup, however broken that is."""
        section_closers = (form.closer for form in self.forms if form.wraps_calls)
        return markers(*self.call_openers, *section_closers, *self.stops)

    @cached_property
    def in_prose(self) -> Markers:
        reasoning_markers = (*dict(self.thinking), *self.reasoning_closers)
        return self.openers.plus(*self.stops, *self.noise, *reasoning_markers, *self.endings_before_closer)

    @cached_property
    def reasoning_closers(self) -> tuple[str, ...]:
        """A message's end may close reasoning too, but it also follows every call, so it is not among these."""
        return tuple(closer.strip() for _, closer in self.thinking if closer != self.message_end)

    @cached_property
    def endings_before_closer(self) -> dict[str, tuple[str, ...]]:
        """For each closer of a call, the ways in which that call's arguments can end."""
        endings: dict[str, tuple[str, ...]] = {}
        for form in self.forms:
            if form.closer and form.scope is Scope.ANYWHERE and not (form.wraps_calls or form.is_header):
                tags = [marker for marker in form.inner_markers if len(marker) > 1 and not form.starts]
                endings[form.closer] = (*endings.get(form.closer, ("}", "}]")), *tags)
        return endings

    @cached_property
    def finishers(self) -> tuple[str, ...]:
        return tuple(text for form in self.forms if form.scope is not Scope.WHOLE_ANSWER for text in form.finishers)

    @cached_property
    def beginners(self) -> tuple[str, ...]:
        return tuple(text for form in self.forms for text in form.beginners if text)
