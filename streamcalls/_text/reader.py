"""Drives a syntax's readers with the pieces of a model's text."""

import re
from collections.abc import Callable
from functools import cache

from .._core.builder import Builder
from .grammar import Context, Syntax
from .prose import Trimmer, read_prose
from .syntaxes import SYNTAXES

# Text is read in slices of this size, which bounds every look ahead.
_SLICE_SIZE = 2048


class TextReader:
    """Stands between the model's text, bare or from a wire, and the builder."""

    def __init__(self, builder: Builder, name: str, prompt: str) -> None:
        if name not in SYNTAXES:
            raise ValueError(f"unknown syntax {name!r}: use syntax_for(model), or one of {', '.join(sorted(SYNTAXES))}")
        syntax = SYNTAXES[name]
        say, think = builder.say, builder.think_tagged
        if syntax.trims:
            say, think = Trimmer(say).add, Trimmer(think).add
        self._context = cx = Context(builder, syntax, say, think)
        if prompt:
            cx.thinking_until = _open_reasoning(syntax, prompt)
        self._steps = (syntax.read_turn or read_prose)(cx)
        self._last_character, self._may_release = _releases(syntax.releases)
        self._waiting: list[str] = []
        self._room = _SLICE_SIZE

    def feed(self, piece: str) -> None:
        cx = self._context
        for at in range(0, len(piece), _SLICE_SIZE):
            cx.text += piece[at : at + _SLICE_SIZE]
            self._step()

    def feed_lazily(self, piece: str) -> None:
        """For those who see only calls: text just piles up until a piece could finish one."""
        self._waiting.append(piece)
        self._room -= len(piece)
        if self._room < 0:
            self.catch_up()
        elif self._last_character in piece:
            cx, recent, self._waiting = self._context, "".join(self._waiting), []
            cx.text += recent
            unescaped = recent.replace("\\\\", "").replace('\\"', "")
            if cx.in_string and '"' not in unescaped:  # A brace inside a string closes nothing.
                if unescaped[-1] == "\\":
                    cx.text, self._waiting = cx.text[:-1], ["\\"]
                return
            cx.in_string = False
            if self._may_release(cx.text):
                self.catch_up()

    def catch_up(self) -> None:
        text, self._waiting, self._room = "".join(self._waiting), [], _SLICE_SIZE
        self._context.text += text[:_SLICE_SIZE]
        self._step()
        self.feed(text[_SLICE_SIZE:])

    def _step(self) -> None:
        next(self._steps, None)
        self._context.forget_what_is_read()

    def close(self, is_whole: bool) -> bool:
        """Returns whether the text ended outside of any call or reasoning."""
        cx = self._context
        self.catch_up()
        cx.ended, cx.is_whole = True, is_whole
        next(self._steps, None)
        return not cx.was_cut


@cache
def _releases(markers: tuple[str, ...]) -> tuple[str, Callable[[str], object]]:
    (last_character,) = {marker[-1] for marker in markers}
    return last_character, re.compile("|".join(map(re.escape, markers))).search


def _open_reasoning(syntax: Syntax, prompt: str) -> str:
    """The closer of the reasoning that the prompt's last turn leaves open, if it does."""
    turn = min((prompt.rpartition(marker)[2] for marker in syntax.assistant), key=len)
    for opener, closer in syntax.thinking:
        _, found, rest = turn.rpartition(opener.strip())
        if found and not any(end in rest for end in (closer.strip(), *syntax.ends_thinking, *syntax.stops)):
            return closer
    return ""
