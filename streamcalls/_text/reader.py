"""Drives a syntax's readers with the pieces of a model's text."""

from collections.abc import Callable
from functools import lru_cache, partial

from .._core.builder import Builder
from .._quirks import Quirk
from .answer import Trimmer
from .cursor import Sink, Step, discard
from .custom import Syntax, row_of
from .grammar import Context, Row
from .markers import markers
from .prose import read_prose
from .reasoning import read_field

# Text is read in slices of this size, which bounds every look ahead.
_SLICE_SIZE = 2048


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
        self._last_characters, self._find_finisher = _finishers(row.finishers)
        self._waiting: list[str] = []
        self._room = _SLICE_SIZE
        self._tail = ""  # The latest text, with enough before it to hold the start of a finisher.
        self._overlap = max(map(len, row.finishers), default=1)

    def feed(self, piece: str) -> None:
        """Read a piece of bare text."""
        _feed(self._context, self._steps, piece)

    def feed_content(self, piece: str) -> None:
        """Read a piece of a wire's visible text."""
        self._context.is_bare = False
        _feed(self._context, self._steps, piece)

    def feed_lazily(self, piece: str) -> None:
        """A shortcut for `feed`, for those who see only calls: text just piles up until a piece could finish one."""
        self._waiting.append(piece)
        self._room -= len(piece)
        first, second, third = self._last_characters
        if self._room < 0 or ((first in piece or second in piece or third in piece) and self._may_finish()):
            self.catch_up()

    def _may_finish(self) -> bool:
        cx, recent, self._waiting = self._context, "".join(self._waiting), []
        cx.text += recent
        self._tail = tail = self._tail[-self._overlap :] + recent
        if cx.in_string:  # A brace inside a string closes nothing.
            unescaped = recent.replace("\\\\", "").replace('\\"', "")
            if '"' not in unescaped:
                if unescaped.endswith("\\"):
                    cx.text, self._waiting = cx.text[:-1], ["\\"]
                return False
            cx.in_string = False
        return self._find_finisher(tail) is not None

    def catch_up(self) -> None:
        """Read what has piled up."""
        cx = self._context
        text, self._waiting, self._room = "".join(self._waiting), [], _SLICE_SIZE
        self._tail = (self._tail + text)[-self._overlap :]
        _feed(cx, self._steps, text)
        if cx.is_deciding:
            self._room = 0
        form = cx.form if cx.on_trial is None else None
        self._last_characters, self._find_finisher = _finishers((form and form.finishers) or cx.row.finishers)

    def close(self, is_whole: bool) -> bool:
        """Returns whether the text ended outside of any call or reasoning."""
        cx = self._context
        self.catch_up()
        cx.is_whole = is_whole
        _read_to_end(cx, self._steps)
        if self._trimmer:
            self._trimmer.close()
        if is_whole and cx.builder.has_field_reasoning and not (cx.answer.has_text or cx.builder.calls_begun):
            _find_calls_in_field(cx.builder, cx.row)
        return not cx.was_cut


def _feed(cx: Context, steps: Step[None], text: str) -> None:
    for at in range(0, len(text) or 1, _SLICE_SIZE):
        cx.text += text[at : at + _SLICE_SIZE]
        next(steps, None)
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
    text = builder.field_reasoning()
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
def _finishers(texts: tuple[str, ...]) -> tuple[list[str], Callable[[str], object]]:
    """The three characters, at most, in which they end, and a search for them. `in` is the quickest test of a piece."""
    return [*sorted({text[-1] for text in texts}), "\0", "\0", "\0"][:3], markers(*texts).search


def _open_reasoning(row: Row, prompt: str) -> str:
    """The closer of the reasoning that the prompt's last turn leaves open, if it does."""
    turn = min((prompt.rpartition(marker)[2] for marker in row.assistant), key=len, default=prompt)
    for opener, closer in row.thinking:
        _, found, rest = turn.rpartition(opener.strip())
        if found and not any(end in rest for end in (closer.strip(), *row.ends_thinking, *row.stops)):
            return closer
    return ""
