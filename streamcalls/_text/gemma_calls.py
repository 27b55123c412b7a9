"""Gemma's notation, which is JSON with bare keys and unescaped strings. We write it out as JSON.

<|tool_call>call:f{city:<|"|>Oslo<|"|>,days:3}<tool_call|>                      Gemma 4
<start_function_call>call:f{days:<escape>3<escape>}<end_function_call>          FunctionGemma
"""

import re
from functools import cached_property, partial
from typing import Any

from .._core.faults import CUT_OFF
from .._core.json.loading import dump, load, quote
from .._core.limits import NAME_SIZE
from .._core.pending import PendingCall
from .._tools.schemas.rereading import Path
from .context import Context
from .cursor import Sink, Step
from .grammar import BAD_MARKUP, Form
from .markers import markers
from .values import PYTHON_WORDS, TEXT, as_json, settle_readings

_LONGEST_WORD = 8 * NAME_SIZE
_python_word = re.compile(r"\b(?:True|False|None)\b")
_split_at_keys = re.compile(r'(?<![^{}\[\],:<])\s*+([^"{}\[\],:<][^{}\[\],:<]*+)(?=:)').split


class Gemma(Form, frozen=True, kw_only=True):
    quote_mark: str
    quotes_all: bool = False  # FunctionGemma may quote an argument of any type, so the schema has to type it.

    @property
    def inner_markers(self) -> tuple[str, ...]:
        return (self.quote_mark,)

    @cached_property
    def plain_members(self) -> re.Pattern[str]:
        mark = re.escape(self.quote_mark)
        return re.compile(rf"""(?:[^<'"]*+{mark}[^<]*+{mark}){{1,256}}""")

    def read(self, cx: Context) -> Step[None]:
        cursor = cx.cursor
        head, marker = yield from cursor.word(cx.call_ends.plus("{"))
        call = cx.turn.begin_new(head.strip().removeprefix("call:").removeprefix(":").strip())
        cursor.give_back(marker)
        if marker != "{":
            yield from cx.abandon(call)
            return
        if self.quotes_all:
            marker = yield from self._read_and_type(cx, call)
        else:
            marker = yield from _Arguments(cx, self, call, partial(cx.builder.add, call)).read()
        if marker != self.closer:
            cursor.give_back(marker)
        if not (marker or (cx.turn.has_stopped_normally and call.is_closed())):
            cx.turn.finish(call, CUT_OFF)
        elif call.is_closed():
            cx.turn.finish(call)
        else:
            cx.turn.finish(call, BAD_MARKUP)

    def _read_and_type(self, cx: Context, call: PendingCall) -> Step[str]:
        """Hold the arguments until they are whole and the schema can type them. This returns the marker after them."""
        held = cx.turn.new_call()

        def hold_and_show(text: str) -> None:
            cx.builder.add(held, text)
            cx.builder.fail(call, held.fault)
            cx.builder.foresee(call, text)

        marker = yield from _Arguments(cx, self, call, hold_and_show).read()
        if not held.fault:
            typed, others = _typed(cx, call.name, held.buffer.text())
            cx.builder.confirm(call, typed or held.buffer.text(), is_as_foreseen=not typed)
            settle_readings(cx, call, others)
        return marker


class _Arguments:
    def __init__(self, cx: Context, form: Gemma, call: PendingCall, write: Sink) -> None:
        self.cx = cx
        self.form = form
        self.call = call
        self.write = write
        self.held = ""  # This text may yet prove to be a key.

    def read(self) -> Step[str]:
        """Read from the opening brace. This returns the marker that ends the arguments, or `""` if none comes."""
        cx, own_mark = self.cx, self.form.quote_mark
        ends = cx.call_ends.plus(own_mark, '"', "'")
        while True:
            self._take_plain_members()
            marker = yield from cx.cursor.until(ends, self._add_structure)
            if marker in ("'", '"') and self.held.strip():
                self._add_structure(marker)  # This is an apostrophe in a key.
                continue
            self._add_structure("", is_last=True)
            if marker not in (own_mark, "'", '"'):
                return marker
            if not (yield from self._read_string(marker)):
                return ""

    def _take_plain_members(self) -> None:
        """This is a shortcut for a run of short strings and what stands between them."""
        if not self.held and (run := self.cx.cursor.take_match(self.form.plain_members)):
            parts = run[0].split(self.form.quote_mark)
            parts[::2] = _as_json_structure("<".join(parts[::2]).replace("=", ":")).split("<")
            parts[1::2] = map(quote, parts[1::2])
            self.write("".join(parts))

    def _add_structure(self, text: str, is_last: bool = False) -> None:
        held = self.held + text.replace("=", ":")
        if is_last or len(held) > _LONGEST_WORD:
            end = len(held)
        else:
            end = max(map(held.rfind, "{}[],:<")) + 1
        if end:
            self.write(_as_json_structure(held[:end]))
        self.held = held[end:]

    def _read_string(self, mark: str) -> Step[bool]:
        """Read from just after the first mark. Gemma also uses plain quotes. This returns False if the input ends."""
        self.write('"')
        if mark == '"':
            return (yield from self._read_json_string())
        ends = markers(mark)
        if mark == "'":  # Here a backslash may or may not be meant as an escape, except before a quote.
            ends = ends.plus("\\'", "\\", self.form.quote_mark)
        while marker := (yield from self.cx.cursor.until(ends, self._add_text)):
            if marker == mark:
                self.write('"')
                return True
            if marker != "\\'":
                self.cx.builder.fail(self.call, BAD_MARKUP)
            self._add_text(marker[-1])
        return False

    def _read_json_string(self) -> Step[bool]:
        while marker := (yield from self.cx.cursor.until(markers('"', '\\"', "\\\\"), self.write)):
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


def _typed(cx: Context, name: str, text: str) -> tuple[str, dict[Path, Any]]:
    """Decode each string where the schema allows none.

    This returns the arguments, or `""` if nothing changes, and the other reading of each value that has two.
    """
    try:
        arguments = load(text, cx.builder.limits.depth)
    except ValueError:
        return "", {}
    tool, decoded = cx.turn.tool(name), {}
    others: dict[Path, Any] = {}
    for key, value in arguments.items():
        if not tool or type(value) is not str:
            continue
        types = tool.types_of(key)
        if types == TEXT or not (typed := as_json(cx, value, types, cx.turn.new_call())):
            continue
        if types and "string" not in types:
            decoded[key], others[key,] = typed, value
        else:
            others[key,] = load(typed, cx.builder.limits.depth)
    if not decoded:
        return "", others
    members = (f"{quote(key)}: {decoded.get(key) or dump(value)}" for key, value in arguments.items())
    return "{" + ", ".join(members) + "}", others
