"""The way into this package. It sets up the readers for one turn's text, and ends them."""

from functools import partial

from .._core.builder import Builder
from .._core.errors import StreamError
from .._core.quirks import Quirk
from .._core.reader import Input
from .context import Context
from .cursor import Sink, discard
from .custom import Syntax, row_of
from .driver import Driver
from .grammar import Row
from .lazy import LazyInput
from .prose import read_prose
from .reasoning import read_field
from .trimmer import Trimmer


class TextReader:
    """This stands between the model's text, bare or from a wire, and the builder.

    With `keeps_blanks`, an answer that has no markup keeps the blanks at its ends in every syntax.
    """

    def __init__(self, builder: Builder, syntax: str | Syntax, prompt: str, keeps_blanks: bool = False) -> None:
        row = row_of(syntax)
        say: Sink = builder.say
        think: Sink = partial(_think_once, builder)
        self._keeps_blanks = keeps_blanks
        self._has_prompt = bool(prompt)
        self._trimmer: Trimmer | None = None
        if row.trims:
            self._trimmer = Trimmer(say, builder.limits.turn_size, self._keeps_ends)
            say = self._trimmer.add
            think = Trimmer(think, builder.limits.turn_size).add
        self._cx = cx = Context(builder, row, say, think)
        if prompt:
            cx.turn.thinking_until = _open_reasoning(row, prompt)
        read_turn = row.read_turn or read_prose
        self._driver = Driver(cx, read_turn(cx))
        self._lazy: LazyInput | None = None

    def input_for_bare_text(self) -> Input:
        """Return what reads the pieces of a text that comes through no wire."""
        if self._cx.builder.listener:
            return self._driver
        self._lazy = self._lazy or LazyInput(self._cx, self._driver)
        return self._lazy

    def say(self, piece: str) -> None:
        """Read a piece of a wire's visible text."""
        self._cx.turn.is_bare = False
        self._driver.read(piece)

    def catch_up(self) -> None:
        """Read any text that has piled up."""
        if self._lazy:
            self._lazy.catch_up()

    def close(self, is_whole: bool) -> bool:
        """The input is over. This returns whether the text ended outside of any call or reasoning."""
        builder, turn = self._cx.builder, self._cx.turn
        try:
            self.catch_up()
            turn.is_whole = is_whole
            self._driver.read_to_end()
        except StreamError:  # The last of the text has gone past a limit, and what came before it must not be lost.
            self._pass_on_the_rest(is_cut=True)
            raise
        self._pass_on_the_rest(is_cut=turn.was_cut or not is_whole)
        if is_whole and builder.has_field_reasoning and not (turn.answer.has_text or builder.calls_begun):
            _find_calls_in_field(builder, self._cx.row)
        return not turn.was_cut

    def _pass_on_the_rest(self, is_cut: bool) -> None:
        turn = self._cx.turn
        ends_in_quotation = turn.answer.close(is_cut, self._may_have_run_out_in_reasoning())
        if ends_in_quotation and not turn.was_cut_in_reasoning:  # An example need not be whole.
            turn.was_cut = False
        if self._trimmer:
            self._trimmer.close()

    def _may_have_run_out_in_reasoning(self) -> bool:
        """Many templates open the reasoning in the prompt. Without that, only a closer shows where it ended."""
        builder, turn = self._cx.builder, self._cx.turn
        is_past_reasoning = turn.has_reasoned or turn.answer.has_closer or builder.has_field_reasoning
        may_begin_in_reasoning = bool(self._cx.row.reasoning_closers) and not self._has_prompt
        return builder.progress.is_out_of_tokens and may_begin_in_reasoning and not is_past_reasoning

    def _keeps_ends(self) -> bool:
        return self._keeps_blanks and not self._cx.turn.has_markup


def _find_calls_in_field(builder: Builder, row: Row) -> None:
    """A server that splits off the reasoning takes the calls with it, if the model did not close it before them."""
    text = builder.parts.field_reasoning()
    if row.read_turn or not row.openers.search(text):
        return
    cx = Context(builder, row, discard, discard)
    cx.turn.is_bare = False
    cx.turn.is_whole = True
    driver = Driver(cx, read_field(cx))
    driver.resume(text)
    driver.read_to_end()
    cx.turn.answer.close(is_cut=False)


def _think_once(builder: Builder, text: str) -> None:
    """Once a reasoning field has given text, what stands between tags is a copy."""
    if not builder.has_field_reasoning:
        builder.think_tagged(text)
    elif text.strip():
        builder.note(Quirk.REASONING_TWICE)


def _open_reasoning(row: Row, prompt: str) -> str:
    """Return the closer of the reasoning that the prompt's last turn leaves open, or `""` if it leaves none."""
    turn = min((prompt.rpartition(marker)[2] for marker in row.assistant), key=len, default=prompt)
    for opener, closer in row.thinking:
        _, found, rest = turn.rpartition(opener.strip())
        if found and not any(end in rest for end in (closer.strip(), *row.ends_thinking, *row.stops)):
            return closer
    return ""
