"""Gemma's notation, JSON with bare keys and unescaped strings, written out as JSON."""

import re

from .._arguments import CUT_OFF
from .._json import quote
from .._limits import NAME_SIZE
from .cursor import Step, markers
from .grammar import BAD_MARKUP, Context

_GEMMA_QUOTE = '<|"|>'
_bare_key = re.compile(r'(?:(?<=[{,])|^)\s*+([^"{}\[\],:][^{}\[\],:]*+):')


def read_gemma(cx: Context, opener: str) -> Step[None]:
    syntax = cx.syntax
    head, marker = yield from cx.word(markers("{", syntax.closer, *syntax.openers, *syntax.stops))
    draft = cx.begin(head.strip().removeprefix("call:").strip())
    cx.give_back(marker)
    if marker != "{":
        yield from cx.abandon(draft)
        return
    held: list[str] = []  # It may yet prove to be a key.

    def add_structure(text: str) -> None:
        settled = max(text.rfind(","), text.rfind(":"), text.rfind("]"), text.rfind("}")) + 1
        if settled:
            draft.add(_bare_key.sub(lambda key: quote(key[1].rstrip()) + ":", "".join(held) + text[:settled]))
            held.clear()
        if len(held) <= NAME_SIZE:
            held.append(text[settled:])
        else:
            draft.fault = draft.fault or BAD_MARKUP

    ends = markers(_GEMMA_QUOTE, syntax.closer, *syntax.openers, *syntax.stops)
    while (marker := (yield from cx.until(ends, add_structure))) == _GEMMA_QUOTE:
        draft.add("".join(held) + '"')
        held.clear()
        if not (yield from cx.until(markers(_GEMMA_QUOTE), lambda text: draft.add(quote(text)[1:-1]))):
            marker = ""
            break
        draft.add('"')
    if marker != syntax.closer:
        cx.give_back(marker)
    cx.finish(draft, CUT_OFF if not marker else None if draft.is_closed() else BAD_MARKUP)
