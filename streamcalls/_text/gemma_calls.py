"""Gemma's notation, JSON with bare keys and unescaped strings, written out as JSON."""

import re
from functools import cached_property, partial

from .._core.faults import CUT_OFF
from .._core.json.loading import dump, load, quote
from .._core.limits import NAME_SIZE
from .._core.pending import PendingCall
from .cursor import Sink, Step
from .grammar import BAD_MARKUP, Context, Form
from .markers import markers
from .values import PYTHON_WORDS, as_json

_LONGEST_WORD = 8 * NAME_SIZE
_python_word = re.compile(r"\b(?:True|False|None)\b")
_split_at_keys = re.compile(r'(?<![^{}\[\],:<])\s*+([^"{}\[\],:<][^{}\[\],:<]*+)(?=:)').split


class Gemma(Form, frozen=True, kw_only=True):
    """`call:NAME{KEY:VALUE,...}`."""

    quote_mark: str
    quotes_all: bool = False  # An argument of any type may be quoted, so the schema has to type it.

    @property
    def inner_markers(self) -> tuple[str, ...]:
        return (self.quote_mark,)

    @cached_property
    def plain_members(self) -> re.Pattern[str]:
        mark = re.escape(self.quote_mark)
        return re.compile(rf"""(?:[^<'"]*+{mark}[^<]*+{mark}){{1,256}}""")

    def read(self, cx: Context) -> Step[None]:
        head, marker = yield from cx.word(cx.call_ends.plus("{"))
        draft = cx.begin(cx.draft(head.strip().removeprefix("call:").removeprefix(":").strip()))
        cx.give_back(marker)
        if marker != "{":
            yield from cx.abandon(draft)
            return
        written = cx.draft() if self.quotes_all else draft

        def add_and_show(text: str) -> None:
            cx.builder.add(written, text)
            cx.builder.fail(draft, written.fault)
            cx.builder.foresee(draft, text)

        marker = yield from _Arguments(
            cx, self, draft, add_and_show if self.quotes_all else partial(cx.builder.add, draft)
        ).read()
        if marker != self.closer:
            cx.give_back(marker)
        if self.quotes_all and not written.fault:
            typed = _typed(cx, draft.name, written.buffer.text())
            cx.builder.confirm(draft, typed or written.buffer.text(), is_as_foreseen=not typed)
        cx.finish(draft, CUT_OFF if not marker else None if draft.is_closed() else BAD_MARKUP)


class _Arguments:
    def __init__(self, cx: Context, form: Gemma, draft: PendingCall, write: Sink) -> None:
        self.cx = cx
        self.form = form
        self.draft = draft
        self.write = write
        self.held = ""  # It may yet prove to be a key.

    def read(self) -> Step[str]:
        """Returns the marker that ended them."""
        cx, own_mark = self.cx, self.form.quote_mark
        ends = cx.call_ends.plus(own_mark, '"', "'")
        while True:
            self._take_plain_members()
            marker = yield from cx.until(ends, self._add_structure)
            if marker in ("'", '"') and self.held.strip():
                self._add_structure(marker)  # An apostrophe in a key.
                continue
            self._add_structure("", is_last=True)
            if marker not in (own_mark, "'", '"'):
                return marker
            if not (yield from self._read_string(marker)):
                return ""

    def _take_plain_members(self) -> None:
        """A shortcut: many short strings, and what is between them, in one step."""
        cx = self.cx
        if not self.held and (run := self.form.plain_members.match(cx.text, cx.at)):
            cx.at, parts = run.end(), run[0].split(self.form.quote_mark)
            parts[::2] = _as_json_structure("<".join(parts[::2]).replace("=", ":")).split("<")
            parts[1::2] = map(quote, parts[1::2])
            self.write("".join(parts))

    def _add_structure(self, text: str, is_last: bool = False) -> None:
        held = self.held + text.replace("=", ":")
        end = len(held) if is_last or len(held) > _LONGEST_WORD else max(map(held.rfind, "{}[],:<")) + 1
        if end:
            self.write(_as_json_structure(held[:end]))
        self.held = held[end:]

    def _read_string(self, mark: str) -> Step[bool]:
        """From after its first mark. False if the input ends first."""
        cx = self.cx
        self.write('"')
        if mark == '"':
            return (yield from self._read_json_string())
        # Between single quotes, a backslash may or may not be meant as an escape, except before a quote.
        ends = markers(mark, "\\'", "\\", self.form.quote_mark) if mark == "'" else markers(mark)
        while (marker := (yield from cx.until(ends, self._add_text))) not in (mark, ""):
            self.cx.builder.fail(self.draft, None if marker == "\\'" else BAD_MARKUP)
            self._add_text(marker[-1])
        self.write('"' if marker else "")
        return bool(marker)

    def _read_json_string(self) -> Step[bool]:
        while marker := (yield from self.cx.until(markers('"', '\\"', "\\\\"), self.write)):
            self.write(marker)
            if marker == '"':
                return True
        return False

    def _add_text(self, text: str) -> None:
        self.write(quote(text)[1:-1])


def _as_json_structure(structure: str) -> str:
    parts = _split_at_keys(structure)
    parts[1::2] = map(quote, map(str.rstrip, parts[1::2]))
    if "True" in structure or "False" in structure or "None" in structure:
        parts[::2] = (_python_word.sub(lambda found: PYTHON_WORDS[found[0]], part) for part in parts[::2])
    return "".join(parts)


def _typed(cx: Context, name: str, text: str) -> str:
    """The arguments, with each string decoded where the schema allows none. `""` if that changes nothing."""
    try:
        arguments = load(text, cx.limits.depth)
    except ValueError:
        return ""
    tool, decoded = cx.tool(name), {}
    for key, value in arguments.items():
        types = tool.types_of(key) if tool and type(value) is str else frozenset()
        if types and "string" not in types and (typed := as_json(cx, value, types, cx.draft())):
            decoded[key] = typed
    members = (f"{quote(key)}: {decoded.get(key) or dump(value)}" for key, value in arguments.items())
    return f"{{{', '.join(members)}}}" if decoded else ""
