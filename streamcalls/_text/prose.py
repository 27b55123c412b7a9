"""The text around calls: the answer, reasoning, and the markers between them."""

import re

from .cursor import Markers, Sink, Step, markers
from .grammar import BAD_MARKUP, Context

_BACKTICK, _ONE_SPACE = re.compile("`"), re.compile(" ?")


class Trimmer:
    """Drops blanks at both ends of a streamed text, by holding each run of them until more text follows."""

    def __init__(self, sink: Sink) -> None:
        self.sink = sink
        self.blanks: list[str] | None = None  # None until the text has begun.

    def add(self, text: str) -> None:
        kept = text.rstrip()
        if kept:
            self.sink(kept.lstrip() if self.blanks is None else "".join(self.blanks) + kept)
            self.blanks = [text[len(kept) :]]
        elif self.blanks is not None:
            self.blanks.append(text)


def read_prose(cx: Context) -> Step[None]:
    syntax = cx.syntax
    wanted = syntax.in_prose
    if cx.thinking_until:
        reopened = yield from cx.take(markers(*dict(syntax.thinking)))
        if cx.builder.has_field_reasoning and not reopened:  # A server has already taken the reasoning out.
            cx.say(cx.blank)
        else:
            cx.think("" if reopened else cx.blank)
            wanted = yield from _read_reasoning(cx, cx.thinking_until)
    begun = -1
    while syntax.leading and begun < cx.builder.calls_begun:
        begun = cx.builder.calls_begun
        first, blank = (yield from cx.peek()), cx.blank
        cx.say(blank)
        if first == syntax.leading:
            yield from syntax.read_call(cx, "")
    while marker := (yield from cx.until(wanted, cx.say)):
        if marker in syntax.openers:
            if (yield from cx.ahead(syntax.mention, _ONE_SPACE)):
                cx.say(marker)
            else:
                yield from syntax.read_call(cx, marker)
        elif marker == syntax.section[0]:
            yield from _read_section(cx)
        elif marker in syntax.stops:
            following = yield from cx.take(syntax.in_prose)
            cx.give_back(following)
            if not (following or cx.is_at_end()):
                cx.say(marker + cx.blank)
        elif marker not in dict(syntax.thinking):
            wanted = wanted if marker in syntax.noise else syntax.in_prose
        elif (yield from cx.ahead(_BACKTICK, _ONE_SPACE)):
            cx.say(marker)
        else:
            wanted = yield from _read_reasoning(cx, dict(syntax.thinking)[marker])


def _read_reasoning(cx: Context, closer: str) -> Step[Markers]:
    """Returns the markers for the prose that follows. If a call ended the reasoning, its closer may still come."""
    syntax = cx.syntax
    ends = markers(closer, closer.lstrip(), *syntax.ends_thinking, *syntax.stops)
    while True:
        marker = yield from cx.until(ends, cx.think)
        if marker in syntax.stops and (yield from cx.peek()):
            cx.think(marker + cx.blank)
        elif marker in syntax.openers and (yield from cx.ahead(syntax.mention, _ONE_SPACE)):
            cx.think(marker)
        elif marker in syntax.ends_thinking:
            cx.give_back(marker)
            return markers(closer, *syntax.prose_markers)
        else:
            cx.was_cut = cx.was_cut or not marker or marker in syntax.stops
            return syntax.in_prose


def _read_section(cx: Context) -> Step[None]:
    """Stray text is dropped, unless it looks like a call whose start is missing: that would be lost in silence."""
    syntax = cx.syntax
    wanted = markers(syntax.section[1], syntax.closer, *syntax.openers, *syntax.stops)
    has_remains = False

    def drop(text: str) -> None:
        nonlocal has_remains
        has_remains = has_remains or "{" in text

    while True:
        marker = yield from cx.until(wanted, drop)
        if has_remains or marker == syntax.closer:
            cx.finish(cx.begin(), BAD_MARKUP)
            has_remains = False
        if marker in syntax.openers:
            yield from syntax.read_call(cx, marker)
        elif marker != syntax.closer:
            cx.was_cut = cx.was_cut or not marker
            return
