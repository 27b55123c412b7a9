"""Gemma's notation, JSON with bare keys and unescaped strings, written out as JSON."""

import re

from .._faults import CUT_OFF
from .._json.loading import quote
from .._limits import NAME_SIZE
from .cursor import Step, markers
from .grammar import BAD_MARKUP, Context

_LONGEST_WORD = 8 * NAME_SIZE
_GEMMA_QUOTE = '<|"|>'
_split_at_keys = re.compile(r'(?<![^{}\[\],:<])\s*+([^"{}\[\],:<][^{}\[\],:<]*+)(?=:)').split
_plain_members = re.compile(r'(?:[^<]*+<\|"\|>[^<]*+<\|"\|>){1,256}').match


def _quote_keys(structure: str) -> str:
    parts = _split_at_keys(structure)
    parts[1::2] = map(quote, map(str.rstrip, parts[1::2]))
    return "".join(parts)


def read_gemma(cx: Context, opener: str) -> Step[None]:
    syntax = cx.syntax
    head, marker = yield from cx.word(markers("{", syntax.closer, *syntax.openers, *syntax.stops))
    draft = cx.begin(head.strip().removeprefix("call:").strip())
    cx.give_back(marker)
    if marker != "{":
        yield from cx.abandon(draft)
        return
    held = ""  # It may yet prove to be a key.

    def add_structure(text: str, is_last: bool = False) -> None:
        nonlocal held
        held += text
        end = len(held) if is_last or len(held) > _LONGEST_WORD else max(map(held.rfind, "{}[],:<")) + 1
        if end:
            draft.add(_quote_keys(held[:end]))
            held = held[end:]

    ends = markers(_GEMMA_QUOTE, syntax.closer, *syntax.openers, *syntax.stops)
    while True:
        if not held and (run := _plain_members(cx.text, cx.at)):  # Many short strings, taken in one step.
            cx.at, parts = run.end(), run[0].split(_GEMMA_QUOTE)
            parts[::2] = _quote_keys("<".join(parts[::2])).split("<")
            parts[1::2] = map(quote, parts[1::2])
            draft.add("".join(parts))
        if (marker := (yield from cx.until(ends, add_structure))) != _GEMMA_QUOTE:
            break
        add_structure('"', is_last=True)
        if not (yield from cx.until(markers(_GEMMA_QUOTE), lambda text: draft.add(quote(text)[1:-1]))):
            marker = ""
            break
        draft.add('"')
    add_structure("", is_last=True)
    if marker != syntax.closer:
        cx.give_back(marker)
    cx.finish(draft, CUT_OFF if not marker else None if draft.is_closed() else BAD_MARKUP)
