"""Drives a syntax's readers with the pieces of a model's text."""

from collections.abc import Callable
from functools import lru_cache, partial
from types import SimpleNamespace

from .._core.builder import Builder
from .._core.quirks import Quirk
from .._core.reader import Input
from .answer import Trimmer
from .cursor import Sink, Step, discard
from .custom import Syntax, row_of
from .grammar import Context, Form, Row
from .markers import markers
from .prose import read_prose
from .reasoning import read_field

# Text is read in slices of this size, which bounds every look ahead.
_SLICE_SIZE = 2048
_FIRST_LOOK = 256  # Where forms finish in several characters, learning the form early leaves one to look for.


class TextReader:
    """Stands between the model's text, bare or from a wire, and the builder.

    With `keeps_blanks`, an answer that has no markup keeps the blanks at its ends in every syntax.
    """

    def __init__(self, builder: Builder, syntax: str | Syntax, prompt: str, keeps_blanks: bool = False) -> None:
        row = row_of(syntax)
        say: Sink = builder.say
        think: Sink = partial(_think_once, builder)
        self._trimmer: Trimmer | None = None
        if row.trims:
            limit = builder.limits.turn_size
            self._trimmer = Trimmer(say, limit, (lambda: not cx.has_markup) if keeps_blanks else bool)
            say, think = self._trimmer.add, Trimmer(think, limit).add
        cx: Context = Context(builder, row, say, think)
        cx.thinking_until = _open_reasoning(row, prompt) if prompt else ""
        self._context = cx
        self._steps = (row.read_turn or read_prose)(cx)
        self._form: Form | None = None  # The one whose finishers are watched for. With None, they are the row's.
        self._last, self._lasts, self._find_finisher, self._overlap = _watching(row.finishers)
        self._waiting: list[str] = []
        self._room = _SLICE_SIZE if self._last else _FIRST_LOOK
        self._tail_size = 0  # Of the text that was read and still heads `_waiting`, since a finisher may start in it.
        self._checked = 0  # How much of `_waiting` is known to finish no call.

    def feed(self, piece: str) -> None:
        """Read a piece of bare text."""
        cx = self._context
        if cx.passing and not cx.text:  # A shortcut past the readers, for text that they would only pass on.
            is_plain, sink = cx.passing
            if is_plain(piece):
                sink(piece)
                return
        _feed(cx, self._steps, piece)

    def input_for_bare_text(self) -> Input:
        return SimpleNamespace(read=self.feed if self._context.builder.listener else self.feed_lazily)

    def say(self, piece: str) -> None:
        """Read a piece of a wire's visible text."""
        self._context.is_bare = False
        self.feed(piece)

    def feed_lazily(self, piece: str) -> None:
        """A shortcut for `feed`, for those who see only calls: text just piles up until a piece could finish one."""
        self._waiting.append(piece)
        self._room -= len(piece)
        if self._room < 0 or (self._last in piece and not self._lasts.isdisjoint(piece) and self._may_finish()):
            self.catch_up()

    def _may_finish(self) -> bool:
        text, checked = "".join(self._waiting), self._checked
        self._waiting = [text]
        if self._context.in_string:  # A brace inside a string closes nothing.
            unescaped = text[checked:].replace("\\\\", "").replace('\\"', "")
            if '"' not in unescaped:
                self._checked = len(text) - (unescaped[-1:] == "\\")
                return False
            self._context.in_string = False
        self._checked, find = len(text), self._find_finisher
        return find(text, checked - self._overlap) is not None

    def catch_up(self) -> None:
        """Read what has piled up."""
        cx, text = self._context, "".join(self._waiting)
        unread, tail = text[self._tail_size :], text[-self._overlap :]
        self._waiting, self._room = [tail], _SLICE_SIZE
        self._tail_size = self._checked = len(tail)
        _feed(cx, self._steps, unread)
        if cx.is_deciding:
            self._room = 0
        form = cx.form if cx.on_trial is None else None
        if form is not self._form:
            self._form, finishers = form, (form and form.finishers) or cx.row.finishers
            self._last, self._lasts, self._find_finisher, _ = _watching(finishers)

    def close(self, is_whole: bool) -> bool:
        """Returns whether the text ended outside of any call or reasoning."""
        cx = self._context
        if self._room != _SLICE_SIZE:
            self.catch_up()
        cx.is_whole = is_whole
        _read_to_end(cx, self._steps)
        if self._trimmer:
            self._trimmer.close()
        if is_whole and cx.builder.has_field_reasoning and not (cx.answer.has_text or cx.builder.calls_begun):
            _find_calls_in_field(cx.builder, cx.row)
        return not cx.was_cut


def _feed(cx: Context, steps: Step[None], text: str) -> None:
    if len(text) > _SLICE_SIZE:
        for at in range(0, len(text), _SLICE_SIZE):
            _feed(cx, steps, text[at : at + _SLICE_SIZE])
        return
    cx.text += text
    cx.passing = None
    next(steps, None)
    if cx.on_trial:
        cx.forget_overlong_trial()
    cx.forget_what_is_read()
    if cx.backlog:
        backlog, cx.backlog, cx.ended = cx.backlog, "", False
        _feed(cx, steps, backlog)


def _read_to_end(cx: Context, steps: Step[None]) -> None:
    while not cx.ended:  # A backlog puts the end off.
        cx.ended = True
        _feed(cx, steps, "")


def _find_calls_in_field(builder: Builder, row: Row) -> None:
    """A server that splits off the reasoning takes the calls with it, if the model did not close it before them."""
    text = builder.parts.field_reasoning()
    if not row.read_turn and row.openers.search(text):
        cx = Context(builder, row, discard, discard)
        cx.is_bare, cx.is_whole, steps = False, True, read_field(cx)
        _feed(cx, steps, text)
        _read_to_end(cx, steps)


def _think_once(builder: Builder, text: str) -> None:
    """Once a reasoning field has given text, what stands between tags is a copy."""
    if not builder.has_field_reasoning:
        builder.think_tagged(text)
    elif text.strip():
        builder.note(Quirk.REASONING_TWICE)


@lru_cache(256)
def _watching(finishers: tuple[str, ...]) -> tuple[str, frozenset[str], Callable[[str, int], object], int]:
    """The one character in which they end, all such, a search for them, and how much of one can precede its end.

    `in` is the quickest test of a piece. Where there are several characters, the first result is `""`, which passes it.
    """
    wanted, lasts = markers(*finishers), frozenset(text[-1] for text in finishers)
    return min(lasts) if len(lasts) == 1 else "", lasts, wanted.search, max(wanted.longest - 1, 1)


def _open_reasoning(row: Row, prompt: str) -> str:
    """The closer of the reasoning that the prompt's last turn leaves open, if it does."""
    turn = min((prompt.rpartition(marker)[2] for marker in row.assistant), key=len, default=prompt)
    for opener, closer in row.thinking:
        _, found, rest = turn.rpartition(opener.strip())
        if found and not any(end in rest for end in (closer.strip(), *row.ends_thinking, *row.stops)):
            return closer
    return ""
