"""The form of a row in the table of syntaxes, and what its readers work with."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .._core.builder import Builder
from .._core.draft import Draft
from .._faults import CUT_OFF, TRAILING_TEXT, Fault
from .._json.splitting import has_structure
from .cursor import Cursor, Markers, Sink, Step, discard, markers

BAD_MARKUP = Fault("malformed", "The call's markup does not follow the tool-call format.")


@dataclass(frozen=True)
class Syntax:
    models: str  # A pattern for the ids of its models.
    read_call: Callable[[Context, str], Step[None]]  # Reads from just after an opener, which it is given.
    openers: tuple[str, ...]
    releases: tuple[str, ...]  # A call can only finish with one of these, which all end in one character.
    stops: tuple[str, ...]  # Tokens that end the output.
    assistant: tuple[str, ...]  # In a prompt, the model's turn starts after the last of these.
    closer: str = ""
    # What shows, just after an opener, that prose only names it, as in "the <tool_call> tag".
    mention: re.Pattern[str] = re.compile(r"[`'\",.)]")
    leading: str = ""  # A character that may open a call at the very start of the output.
    section: tuple[str, str] = ("", "")  # Around the calls. Other text in there is dropped.
    thinking: tuple[tuple[str, str], ...] = (("<think>", "</think>"),)
    ends_thinking: tuple[str, ...] = ()  # Other markers that end reasoning.
    noise: tuple[str, ...] = ()  # Markers that are dropped.
    trims: bool = False  # Blanks at both ends of text and reasoning are layout.
    form: Any = None  # The markers that are particular to its reader.
    read_turn: Callable[[Context], Step[None]] | None = None  # For output that is not prose with calls in it.

    @cached_property
    def call_ends(self) -> Markers:
        """What ends a call's markup, however broken that is."""
        return markers(self.closer, self.section[1], *self.openers, *self.stops)

    @property
    def prose_markers(self) -> tuple[str, ...]:
        return (self.section[0], *self.openers, *self.stops, *self.noise, *dict(self.thinking))

    @cached_property
    def in_prose(self) -> Markers:
        return markers(*self.prose_markers)


class Context(Cursor):
    """A cursor, with the turn that its text goes into."""

    def __init__(self, builder: Builder, syntax: Syntax, say: Sink, think: Sink) -> None:
        super().__init__()
        self.builder = builder
        self.syntax = syntax
        self.say = say
        self.think = think
        self.thinking_until = ""  # The marker that will close the reasoning which is open.
        self.was_cut = False

    def draft(self, name: str = "", id: str = "") -> Draft:
        return self.builder.text_draft(name, id)

    def begin(self, name: str = "", id: str = "") -> Draft:
        return self.builder.begin(self.draft(name, id))

    def finish(self, draft: Draft, fault: Fault | None = None) -> None:
        draft.fail(fault)
        self.was_cut = self.was_cut or fault is CUT_OFF
        self.builder.end(draft)
        self.builder.release()

    def skip_call(self, sink: Sink = discard) -> Step[bool]:
        """Read to the end of a call's markup. False if the input ends first."""
        marker = yield from self.until(self.syntax.call_ends, sink)
        if marker != self.syntax.closer:
            self.give_back(marker)
        return bool(marker)

    def abandon(self, draft: Draft) -> Step[None]:
        """The markup is not what the syntax says. It is still kept out of the text."""
        self.finish(draft, BAD_MARKUP if (yield from self.skip_call()) else CUT_OFF)

    def close_call(self, draft: Draft) -> Step[None]:
        """After whole arguments, a syntax with a closer needs it. A stray token before it does no harm."""
        if not self.syntax.closer:
            self.finish(draft)
            return

        def check_tail(text: str) -> None:
            if has_structure(text):
                draft.fail(TRAILING_TEXT)

        self.finish(draft, None if (yield from self.skip_call(check_tail)) else CUT_OFF)
