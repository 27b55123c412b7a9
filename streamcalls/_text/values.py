"""A tag's raw value, written out as JSON of the type that the tag or the schema gives it."""

import re

from .._core.draft import Draft
from .._faults import Fault, too_deep
from .._json.loading import TooDeep, load, quote
from .._strings import quoted
from .._tools.schemas import type_name

TEXT = frozenset({"string"})
STATED_JSON = frozenset({"json"})  # The markup says that the value is JSON, so nothing else will do.
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}
_python_word_or_string = re.compile(r'"(?:[^"\\]+|\\.)*"?|True|False|None', re.DOTALL)
_WORDS = (*_PYTHON_WORDS, *_PYTHON_WORDS.values())
_may_be_number = re.compile(r"[-\d][\d.eE+-]*").fullmatch
_HEAD_SIZE = 64


class ValueWriter:
    """Text streams. What may turn out to be another type is held until the value ends."""

    def __init__(self, draft: Draft, types: frozenset[str], held: Draft, on_own_line: bool) -> None:
        self.draft = draft
        self.types = types
        self.held: Draft | None = held
        self.skips_newline = on_own_line
        self.is_foreseen = bool(types) and "string" not in types
        self.head: str | None = None if self.is_foreseen else ""  # Its start, while it may still prove to be text.
        if types == TEXT:
            self._as_text()

    def add(self, text: str) -> None:
        if self.skips_newline:
            text, self.skips_newline = text.removeprefix("\n"), False
        if self.held is None:
            self.draft.add_value(quote(text)[1:-1])
            return
        self.held.add(text)
        self.draft.fail(self.held.fault)
        if self.is_foreseen:
            self.draft.foresee(text)
        elif self.head is not None:
            self.head = (self.head + text).lstrip()[:_HEAD_SIZE]
            if not self._may_be_json(self.head.rstrip()):
                self._as_text()
            elif len(self.head) == _HEAD_SIZE:
                self.head = None

    def close(self, key: str, depth: int) -> None:
        draft = self.draft
        if self.held is None:
            draft.add('"')
            return
        text = self.held.text()
        as_json = self._as_json(text, depth)
        if as_json is None and self.types == STATED_JSON:
            draft.fail(Fault("malformed", f"The value of {quoted(key)} is not valid JSON."))
        # What is no JSON goes in as text, and the schema then says what was expected.
        if self.is_foreseen:
            draft.confirm(as_json or quote(text), as_foreseen=as_json == text.strip())
        else:
            draft.add(as_json or quote(text))

    def _may_be_json(self, head: str) -> bool:
        opened = {"{": "object", "[": "array", '"': None}.get(head[:1], "")
        if opened != "":
            return not self.types or opened in self.types
        return any(word.startswith(head) for word in _WORDS) or bool(_may_be_number(head))

    def _as_json(self, text: str, depth: int) -> str | None:
        text = text.strip()
        if any(word in text for word in _PYTHON_WORDS):
            text = _python_word_or_string.sub(lambda found: _PYTHON_WORDS.get(found[0], found[0]), text)
        try:
            value = load(text, depth)
        except TooDeep:
            if "string" not in self.types:
                self.draft.fail(too_deep(depth))
            return None
        except ValueError:
            return None
        fits = "string" not in self.types or type(value) is not str and type_name(value) in self.types
        return text if fits else None

    def _as_text(self) -> None:
        assert self.held is not None
        self.draft.add(quote(self.held.text())[:-1])
        self.held = None
