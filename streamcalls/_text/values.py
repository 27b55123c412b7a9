"""A tag's raw value, written out as JSON of the type that the tag or the schema gives it."""

import re

from .._core.faults import Fault, too_deep
from .._core.json.loading import TooDeep, load, quote
from .._core.pending import PendingCall
from .._core.strings import quoted
from .._tools.schemas import type_name
from .grammar import Context
from .literals import literal_as_json

TEXT = frozenset({"string"})
STATED_JSON = frozenset({"json"})  # The markup says that the value is JSON, so nothing else will do.
PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}
_python_word_or_string = re.compile(r'"(?:[^"\\]+|\\.)*"?|True|False|None', re.DOTALL)
_WORDS = (*PYTHON_WORDS, *PYTHON_WORDS.values())
_may_be_number = re.compile(r"[-\d][\d.eE+-]*").fullmatch
_HEAD_SIZE = 64


class ValueWriter:
    """Text streams. What may turn out to be another type is held until the value ends."""

    def __init__(self, cx: Context, draft: PendingCall, types: frozenset[str]) -> None:
        self.cx = cx
        self.draft = draft
        self.types = types
        self.held = None if types == TEXT else cx.draft()
        self.layout = ""  # What the text starts with that is no part of the value.
        self.is_foreseen = bool(types) and "string" not in types
        self.head: str | None = None if self.is_foreseen else ""  # Its start, while it may still prove to be text.
        if types == TEXT:
            cx.builder.add(draft, '"')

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
            self.cx.builder.add(self.draft, quote(text)[1:-1])
            return
        self.cx.builder.add(self.held, text)
        self.cx.builder.fail(self.draft, self.held.fault)
        if self.is_foreseen:
            self.cx.builder.foresee(self.draft, text)

    def close(self, key: str) -> None:
        draft = self.draft
        if self.held is None:
            self.cx.builder.add(draft, '"')
            return
        text = _text_of(self.held)
        typed = as_json(self.cx, text, self.types, draft)
        if not typed and self.types == STATED_JSON:
            self.cx.builder.fail(draft, Fault("malformed", f"The value of {quoted(key)} is not valid JSON."))
        # What is no JSON goes in as text, and the schema then says what was expected.
        if self.is_foreseen:
            self.cx.builder.confirm(draft, typed or quote(text), is_as_foreseen=bool(typed) and typed == text.strip())
        else:
            self.cx.builder.add(draft, typed or quote(text))

    def _may_be_json(self, head: str) -> bool:
        opened = {"{": "object", "[": "array", '"': None}.get(head[:1], "")
        if opened != "":
            return not self.types or opened in self.types
        return any(word.startswith(head) for word in _WORDS) or bool(_may_be_number(head))

    def _as_text(self) -> None:
        assert self.held is not None
        self.cx.builder.add(self.draft, quote(_text_of(self.held))[:-1])
        self.held = None


def _text_of(held: PendingCall) -> str:
    """What is left of an overlong one depends on where the stream was cut."""
    return "" if held.buffer.is_too_long else held.buffer.text()


def _with_json_words(text: str) -> str:
    """With JSON's words for Python's three, outside of strings."""
    if "True" in text or "False" in text or "None" in text:
        return _python_word_or_string.sub(lambda found: PYTHON_WORDS.get(found[0], found[0]), text)
    return text


def as_json(cx: Context, raw: str, types: frozenset[str], draft: PendingCall) -> str:
    """The JSON that a raw value stands for. `""` if it is just text."""
    raw = raw.strip()
    typed = _checked(cx, _with_json_words(raw), types, draft)
    # Templates print containers as Python does. Where a string is allowed, that may be all that it is.
    if not typed and raw.startswith(("[", "{")) and types & {"array", "object"} and "string" not in types:
        return _checked(cx, literal_as_json(raw, cx, cx.draft()), types, draft)
    return typed


def _checked(cx: Context, text: str, types: frozenset[str], draft: PendingCall) -> str:
    try:
        value = load(text, cx.limits.depth)
    except TooDeep:
        if "string" not in types:
            cx.builder.fail(draft, too_deep(cx.limits.depth))
        return ""
    except ValueError:
        return ""
    fits = "string" not in types or (type(value) is not str and type_name(value) in types)
    return text if fits else ""
