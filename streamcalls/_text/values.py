"""A tag's raw value, written out as JSON of the type that the tag or the schema gives it.

<parameter=days>3</parameter>    becomes 3 where the schema has an integer, and "3" where it has a string.

That is a first reading. If the whole schema then refuses the arguments, `settle_readings` tries the other one.
"""

import json
import re
from contextlib import suppress
from decimal import Decimal
from functools import reduce
from operator import getitem
from typing import Any

import msgspec

from .._core.faults import Fault, too_deep
from .._core.json.loading import TooDeep, load, quote
from .._core.pending import PendingCall
from .._core.strings import quoted
from .._tools.schemas import type_name
from .._tools.schemas.rereading import Path
from .context import Context
from .literals import literal_as_json

TEXT = frozenset({"string"})
STATED_JSON = frozenset({"json"})  # The markup says that the value is JSON, so nothing else will do.
PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}
_python_word_or_string = re.compile(r'"(?:[^"\\]+|\\.)*"?|True|False|None', re.DOTALL)
_WORDS = (*PYTHON_WORDS, *PYTHON_WORDS.values())
_may_be_number = re.compile(r"[-\d][\d.eE+-]*").fullmatch
_HEAD_SIZE = 64
_encode_exactly = msgspec.json.Encoder(decimal_format="number").encode


class ValueWriter:
    """This adds one value to a call. Text goes in as it comes, but what may be another type waits for its end."""

    def __init__(self, cx: Context, call: PendingCall, types: frozenset[str]) -> None:
        self.cx = cx
        self.call = call
        self.types = types
        self.other_reading: str | None = None  # This is the value's text, if we chose to read that as JSON.
        self.layout = ""  # The text starts with this, which is no part of the value.
        self.is_foreseen = bool(types) and "string" not in types  # A listener sees the text before we have checked it.
        self.head: str | None = None  # This is the value's start, for as long as that may show it to be text.
        if not self.is_foreseen:
            self.head = ""
        self.held: PendingCall | None = None  # This never begins. It holds the value within a call's size limit.
        if types == TEXT:
            cx.builder.add(call, '"')
        else:
            self.held = cx.turn.new_call()

    def add(self, text: str) -> None:
        if self.layout:
            text, self.layout = text.removeprefix(self.layout), ""
        if self.held is not None and self.head is not None:
            self.head = (self.head + text).lstrip()[:_HEAD_SIZE]
            if not self._may_be_json(self.head.rstrip()):
                self._as_text()
            elif len(self.head) == _HEAD_SIZE:
                self.head = None
        if self.held is None:
            self.cx.builder.add(self.call, quote(text)[1:-1])
            return
        self.cx.builder.add(self.held, text)
        self.cx.builder.fail(self.call, self.held.fault)
        if self.is_foreseen:
            self.cx.builder.foresee(self.call, text)

    def close(self, key: str) -> None:
        call = self.call
        if self.held is None:
            self.cx.builder.add(call, '"')
            return
        text = _text_of(self.held)
        typed = as_json(self.cx, text, self.types, call)
        if not typed and self.types == STATED_JSON:
            self.cx.builder.fail(call, Fault("malformed", f"The value of {quoted(key)} is not valid JSON."))
        if typed and self.types != STATED_JSON and not call.fault:
            self.other_reading = text
        # What is no JSON goes in as text, and the schema then says what was expected.
        if self.is_foreseen:
            self.cx.builder.confirm(call, typed or quote(text), is_as_foreseen=bool(typed) and typed == text.strip())
        else:
            self.cx.builder.add(call, typed or quote(text))

    def _may_be_json(self, head: str) -> bool:
        opened = {"{": "object", "[": "array", '"': None}.get(head[:1], "")
        if opened != "":
            return not self.types or opened in self.types
        return any(word.startswith(head) for word in _WORDS) or bool(_may_be_number(head))

    def _as_text(self) -> None:
        assert self.held is not None
        self.cx.builder.add(self.call, quote(_text_of(self.held))[:-1])
        self.held = None


def settle_readings(cx: Context, call: PendingCall, others: dict[Path, Any]) -> None:
    """The arguments are whole. Where they are valid only with some values read otherwise, we write them again."""
    if not others or call.fault or not (tool := cx.turn.tool(call.name)):
        return
    try:
        arguments = load(call.buffer.text(), cx.builder.limits.depth)
    except ValueError:  # The call's verdict will say what is wrong with them.
        return
    if not tool.is_valid(arguments) and (mended := tool.reread(arguments, others)):
        cx.builder.replace_text(call, _rewritten(call.buffer.text(), mended, others))


def _rewritten(text: str, mended: Any, others: dict[Path, Any]) -> str:
    """Put in the other readings that were chosen. All other numbers keep the digits that the model wrote."""
    exact = json.loads(text, strict=False, parse_float=Decimal)
    for path, other in others.items():
        with suppress(LookupError, TypeError):  # A value around this one has been given its own other reading.
            if reduce(getitem, path, mended) is other:
                reduce(getitem, path[:-1], exact)[path[-1]] = other
    return msgspec.json.format(_encode_exactly(exact), indent=0).decode()


def _text_of(held: PendingCall) -> str:
    """An overlong value has no text, since what is left of it depends on where the stream was cut."""
    if held.buffer.is_too_long:
        return ""
    return held.buffer.text()


def _with_json_words(text: str) -> str:
    """Replace Python's `True`, `False` and `None`, outside of strings. Qwen's chat template prints those."""
    if "True" in text or "False" in text or "None" in text:
        return _python_word_or_string.sub(lambda found: PYTHON_WORDS.get(found[0], found[0]), text)
    return text


def as_json(cx: Context, raw: str, types: frozenset[str], call: PendingCall) -> str:
    """Return the JSON that a raw value stands for, or `""` if the value is just text."""
    raw = raw.strip()
    typed = _checked(cx, _with_json_words(raw), types, call)
    # Some chat templates print containers as Python does. Where a string is allowed, such a value may be just that.
    if not typed and raw.startswith(("[", "{")) and types & {"array", "object"} and "string" not in types:
        return _checked(cx, literal_as_json(raw, cx.builder), types, call)
    return typed


def _checked(cx: Context, text: str, types: frozenset[str], call: PendingCall) -> str:
    try:
        value = load(text, cx.builder.limits.depth)
    except TooDeep:
        if "string" not in types:
            cx.builder.fail(call, too_deep(cx.builder.limits.depth))
        return ""
    except ValueError:
        return ""
    fits = "string" not in types or (type(value) is not str and type_name(value) in types)
    if not fits:
        return ""
    return text
