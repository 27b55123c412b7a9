"""What a row in the table of syntaxes is made of, and what its readers work with."""

from __future__ import annotations

import re
from collections.abc import Callable
from enum import Enum, auto
from functools import cached_property

from msgspec import Struct

from .._core.builder import Builder
from .._core.faults import CUT_OFF, TRAILING_TEXT, Fault
from .._core.json.splitting import has_structure
from .._core.pending import MARKUP, PendingCall
from .._tools.tool import Tool
from .answer import Answer
from .cursor import Cursor, Sink, Step, discard
from .markers import Markers, markers, spaced

BAD_MARKUP = Fault("malformed", "The call's markup does not follow the tool-call format.")
is_name = re.compile(r"[\w.:-]+").fullmatch
_has_word = re.compile(r"\w").search
# What may follow an opener, each with the pattern of its beginnings.
_PUNCTUATION = "`'\",.)"
_PUNCTUATION_OR_WORD = re.compile(rf"[{_PUNCTUATION}]| [a-z]"), re.compile(" ?")
_CALL_LIKE = (
    re.compile(r"""```\w*\s*[{\[]|["']\w+["']:| [\w.-]+[({]"""),
    re.compile(r"""`{1,3}\w*\s*|["']\w*["']?| [\w.-]*"""),
)
_MEMBER = re.compile(r', ?"[\w.-]+":'), re.compile(r'(?:, ?(?:"[\w.-]*"?)?)?')
_TWO_WORDS = re.compile(r" [a-z]+[,.]? [A-Za-z]"), re.compile(r" [a-z]+[,.]? ?")


class Scope(Enum):
    """Where a form is a call. Anywhere else it is text."""

    ANYWHERE = auto()
    OUTSIDE_CODE = auto()  # Prose may quote it in a code fence or span: it is plain XML, or a sibling's form.
    SECTION = auto()
    START = auto()  # It has no opener, and starts the answer.
    WHOLE_ANSWER = auto()  # It has no opener, and is all of the answer.


class Form(Struct, frozen=True, dict=True):
    """One way to write a call. A subclass has the reader, and the markers that are particular to it."""

    opener: str
    closer: str = ""
    scope: Scope = Scope.ANYWHERE
    starts: tuple[str, ...] = ()  # If any, one of these must follow the opener, blanks aside.
    may_precede_word: bool = True  # Else a word after the opener shows that prose only names it.

    def read(self, cx: Context) -> Step[None]:
        """Read from just after the opener."""
        raise NotImplementedError

    def take_whole(self, cx: Context) -> bool:
        """A shortcut for `read` in prose, where all of a plain call has come. It reads nothing of any other."""
        return False

    @property
    def finishers(self) -> tuple[str, ...]:
        """A call can only finish with one of these."""
        return (self.closer,)

    @property
    def inner_markers(self) -> tuple[str, ...]:
        """Those between its opener and closer."""
        return ()

    @property
    def wraps_calls(self) -> bool:
        """Whether it is only a section around calls, and no call itself."""
        return False


class Row(Struct, frozen=True, kw_only=True, dict=True):
    """The syntax of one family of models. Nothing in it is compiled before it is used."""

    family: str  # Its models, as the docs name them.
    ids: str  # A pattern for their ids, in lower case and with hyphens between words.
    forms: tuple[Form, ...]  # Of those with one opener, the first that fits is taken.
    stops: tuple[str, ...]  # Tokens that end the output.
    assistant: tuple[str, ...]  # In a prompt, the model's turn starts after the last of these.
    thinking: tuple[tuple[str, str], ...] = (("<think>", "</think>"),)
    ends_thinking: tuple[str, ...] = ()  # Other markers that end reasoning.
    noise: tuple[str, ...] = ()  # Markers that are dropped.
    trims: bool = False  # Blanks at both ends of text and reasoning are layout.
    needs_stop: bool = True  # In bare text, calls at the end of reasoning count only before a stop token.
    read_turn: Callable[[Context], Step[None]] | None = None  # For output that is not prose with calls in it.

    @cached_property
    def by_opener(self) -> dict[str, list[Form]]:
        forms: dict[str, list[Form]] = {}
        for form in self.forms:
            forms.setdefault(form.opener, []).append(form)
        return forms

    @cached_property
    def openers(self) -> Markers:
        """Those that count outside a section."""
        return markers(*(form.opener for form in self.forms if form.scope is not Scope.SECTION))

    @cached_property
    def call_openers(self) -> tuple[str, ...]:
        return tuple(form.opener for form in self.forms if form.opener and not form.wraps_calls)

    @cached_property
    def call_closers(self) -> tuple[str, ...]:
        return tuple(form.closer for form in self.forms if form.closer and not form.wraps_calls)

    @cached_property
    def boundaries(self) -> Markers:
        """What ends a call's markup, however broken that is."""
        section_closers = (form.closer for form in self.forms if form.wraps_calls)
        return markers(*self.call_openers, *section_closers, *self.stops)

    @cached_property
    def in_prose(self) -> Markers:
        return self.openers.plus(*self.stops, *self.noise, *dict(self.thinking))

    @cached_property
    def finishers(self) -> tuple[str, ...]:
        return tuple(text for form in self.forms if form.scope is not Scope.WHOLE_ANSWER for text in form.finishers)


class NotACall(Exception):
    """What was read on trial is prose."""


def is_past_a_limit(draft: PendingCall) -> bool:
    return bool(draft.name and draft.fault and draft.fault.reason == "limit")


class Context(Cursor):
    """A cursor, with the turn that its text goes into.

    Where only the end of the turn can tell whether markup is a call, it is read on trial: by the same readers, but its
    drafts are kept from the turn, and its text is recorded.
    """

    call_ends: Markers  # What ends the markup of the form that is being read.

    def __init__(self, builder: Builder, row: Row, say: Sink, think: Sink) -> None:
        super().__init__(builder)
        self.row = row
        self.answer = Answer(say)
        self.say = self.answer.say
        self.think = think
        self.form: Form | None = None  # The one that is being read.
        self.on_trial: list[PendingCall] | None = None
        self.thinking_until = ""  # The marker that will close the reasoning which is open.
        self.is_bare = True  # No wire tells how the turn ends.
        self.is_whole = False  # The input ended where the model stopped, as far as anyone can tell.
        self.was_cut = False
        self.has_markup = False
        self.is_deciding = False  # Whatever comes next may finish a call.

    # Forms

    def choose(self, forms: list[Form]) -> Step[Form | None]:
        """The form that starts here, after its opener. None if prose only names it, as in "the <tool_call> tag"."""
        last = forms[-1]
        may_be_named = last.opener and self.text[self.at : self.at + 1].strip(" ") in _PUNCTUATION
        following = may_be_named and (yield from self.ahead(*_PUNCTUATION_OR_WORD))
        if following and (yield from self._is_only_named(last, before_word=following[0][0] == " ")):
            return None
        for form in forms:
            if not form.starts or (yield from self.ahead(*spaced(form.starts))):
                return form
        return None

    def _is_only_named(self, form: Form, before_word: bool) -> Step[bool]:
        if before_word and form.may_precede_word:  # One word may be the tool's name, and a section may hold any.
            return self.answer.is_mid_sentence and not form.wraps_calls and bool((yield from self.ahead(*_TWO_WORDS)))
        return not (yield from self.ahead(*_CALL_LIKE))

    def read(self, form: Form) -> Step[None]:
        outer, self.form = self.form, form
        self.call_ends = self.row.boundaries.plus(form.closer, self.thinking_until.lstrip())
        try:
            yield from form.read(self)
        finally:
            self.form = outer

    def tool(self, name: str) -> Tool | None:
        tools = self.builder.tools
        return None if tools is None else tools.find(None, name) or tools.find(None, name.removeprefix("functions."))

    def may_be_tool(self, name: str) -> bool:
        return bool(is_name(name) if self.builder.tools is None else self.tool(name))

    # Calls

    def draft(self, name: str = "", id: str = "") -> PendingCall:
        return self.builder.new_call(id, name, "function", None, MARKUP)

    def begin(self, draft: PendingCall) -> PendingCall:
        if self.on_trial is None:
            self.has_markup = True
            self.builder.begin(draft)
        elif len(self.on_trial) <= self.limits.calls:  # One too many is enough for the builder to refuse.
            self.on_trial.append(draft)
        return draft

    def finish(self, draft: PendingCall, fault: Fault | None = None) -> None:
        if fault:
            self.builder.fail(draft, fault)
            self.was_cut = self.was_cut or fault is CUT_OFF
        if self.on_trial is None:
            self.builder.end(draft)
            self.builder.release()

    def skip_call(self, sink: Sink = discard) -> Step[bool]:
        """Read to the end of a call's markup. False if the input ends first."""
        assert self.form
        if self.on_trial is None:
            marker = yield from self.until(self.call_ends, sink)
        else:
            marker = yield from self._skip_on_trial(self.form, sink)
        if marker != self.form.closer:
            self.give_back(marker)
        return bool(marker)

    def _skip_on_trial(self, form: Form, sink: Sink) -> Step[str]:
        """Words that no closer takes into the call are prose, so the model has gone on from a draft."""
        skipped, marker = yield from self.word(self.call_ends)
        is_closed = bool(marker) and marker == form.closer
        is_cut = not marker and self.is_at_end() and skipped.strip() in ("", *self.call_ends.beginnings)
        is_at_boundary = bool(marker) and bool(form.opener) and not _has_word(skipped)
        if not (is_closed or is_cut or is_at_boundary):
            self.give_back(skipped + marker)
            raise NotACall
        sink(skipped)
        return marker

    def abandon(self, draft: PendingCall) -> Step[None]:
        """The markup is not what the syntax says. It is still kept out of the text."""
        self.finish(draft, BAD_MARKUP if (yield from self.skip_call()) else CUT_OFF)

    def close_call(self, draft: PendingCall) -> Step[None]:
        """After whole arguments, a form with a closer needs it. A stray token before it does no harm."""
        if not (self.form and self.form.closer):
            self.finish(draft)
            if (yield from self.ahead(*_MEMBER)):  # A brace closed the arguments early, so the call lacks some.
                self.builder.withdraw(draft)
                yield from self.abandon(self.begin(self.draft(draft.name)))
            return
        if self.text.startswith(self.form.closer, self.at):  # As it nearly always does.
            self.at += len(self.form.closer)
            self.finish(draft)
            return
        fault = None

        def check_tail(text: str) -> None:
            nonlocal fault
            fault = TRAILING_TEXT if has_structure(text) else fault

        has_ended = yield from self.skip_call(check_tail)
        self.finish(draft, fault if has_ended else CUT_OFF)

    # Trials

    def start_trial(self) -> list[PendingCall]:
        self.on_trial = []
        self.record()
        return self.on_trial

    def forget_overlong_trial(self) -> None:
        if self.on_trial and not self.thinking_until and is_past_a_limit(self.on_trial[-1]):
            self.stop_recording()  # It is an overlong call whatever follows, and no text of such a call is kept.

    def end_trial(self) -> str:
        """Returns the text that was read on trial."""
        self.on_trial = None
        return self.stop_recording()

    def admit(self, drafts: list[PendingCall], is_in_order: bool) -> None:
        """What was on trial has proved to be calls. Unless the turn ended in order, more might have followed them."""
        is_cut = not is_in_order or any(draft.fault is CUT_OFF for draft in drafts)
        for draft in drafts:
            self.finish(self.begin(draft), CUT_OFF if is_cut else None)

    def read_ending(self) -> Step[tuple[bool, bool]]:
        """Whether the input ends here but for stop tokens and noise, and whether a stop token was among those.

        Unless it does end, nothing is read.
        """
        row, skipped, has_stop = self.row, "", False
        while marker := (yield from self.take(markers(*row.stops, *row.noise))):
            skipped += self.blank + marker
            has_stop = has_stop or marker in row.stops
            if len(skipped) > 4096:  # No ending is this long, and holding more would have no bound.
                self.give_back(skipped)
                return False, False
        if not self.is_at_end():
            self.give_back(skipped + self.blank)
            return False, False
        return True, has_stop
