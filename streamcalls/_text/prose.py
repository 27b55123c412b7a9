"""The text around calls: the answer, reasoning, and the markers between them."""

from .cursor import Sink, Step, discard, markers
from .grammar import BAD_MARKUP, Context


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
    if cx.thinking_until:
        if not (yield from cx.take(markers(*dict(syntax.thinking)))):  # Some models open it again.
            cx.think(cx.blank)
        yield from _read_reasoning(cx, cx.thinking_until)
    elif syntax.leading:
        first, blank = (yield from cx.peek()), cx.blank
        cx.say(blank)
        if first == syntax.leading:
            yield from syntax.read_call(cx, "")
    while marker := (yield from cx.until(syntax.in_prose, cx.say)):
        if marker in syntax.openers:
            yield from syntax.read_call(cx, marker)
        elif marker == syntax.section[0]:
            yield from _read_section(cx)
        elif marker in syntax.stops:
            following = yield from cx.take(syntax.in_prose)
            cx.give_back(following)
            if not (following or cx.is_at_end()):
                cx.say(marker + cx.blank)
        elif marker not in syntax.noise:
            yield from _read_reasoning(cx, dict(syntax.thinking)[marker])


def _read_reasoning(cx: Context, closer: str) -> Step[None]:
    syntax = cx.syntax
    ends = markers(closer, closer.lstrip(), *syntax.ends_thinking, *syntax.stops)
    while (marker := (yield from cx.until(ends, cx.think))) in syntax.stops and (yield from cx.peek()):
        cx.think(marker + cx.blank)
    if marker in syntax.ends_thinking:
        cx.give_back(marker)
    cx.was_cut = cx.was_cut or not marker


def _read_section(cx: Context) -> Step[None]:
    syntax = cx.syntax
    wanted = markers(syntax.section[1], syntax.closer, *syntax.openers, *syntax.stops)
    while (marker := (yield from cx.until(wanted, discard))) in syntax.openers or marker == syntax.closer:
        if marker in syntax.openers:
            yield from syntax.read_call(cx, marker)
        else:  # The end of a call whose start is missing. Dropping it would lose the call in silence.
            cx.finish(cx.begin(), BAD_MARKUP)
    cx.was_cut = cx.was_cut or not marker
