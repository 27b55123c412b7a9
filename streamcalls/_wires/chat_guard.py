"""A shortcut for the commonest Chat Completions chunk: only the next piece of whatever the last one added to.

It holds no rule. A chunk with anything else in it goes to `read`, which then says what to expect next. A property
test checks that the result is the same without the shortcut.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, Literal

import msgspec

from .._shapes import fields
from .base import Wire
from .chat_extras import EXTRA_KEYS, SIGNATURE_KEYS

CALLS = "tool_calls"
_DELTA_KEYS = frozenset({CALLS, "content", "refusal", "function_call", *EXTRA_KEYS})
_NO_MATCH = (AttributeError, LookupError, TypeError, ValueError)


class Guard(Wire):
    key: str | None = None  # The one field of the delta that the next chunk is expected to have.
    index: Any = None  # For `CALLS`, the call's label.
    add: Callable[[str], None]

    def skim_json(self, data: bytes) -> bool:
        key = self.key
        if key is None:
            return False
        try:
            choice = _decoder(key)(data).choices[0]
        except (msgspec.DecodeError, ValueError, RecursionError):
            return False
        text = choice.delta.expected
        if key is CALLS:
            text = text[0].function.arguments if text[0].index == self.index else ""
        if not text or choice.index != self.choice:
            return False
        self.add(text)
        return True

    def read_dict(self, chunk: dict[str, Any]) -> None:
        key, text = self.key, None
        try:
            if key is not None and not (chunk.get("usage") or "error" in chunk or "x_groq" in chunk):
                (choice,) = chunk["choices"]
                delta = choice["delta"]
                is_plain = choice["index"] == self.choice and not (choice.get("finish_reason") or "error" in choice)
                if is_plain and (len(delta) == 1 or _has_only(key, delta)):
                    text = delta[key]
                    if key is CALLS:
                        (entry,), text = text, None
                        function = entry["function"]
                        is_bare = len(entry) == 2 and len(function) == 1 or _is_bare(entry, function)
                        if is_bare and entry["index"] == self.index:
                            text = function["arguments"]
        except _NO_MATCH:
            text = None
        if text and type(text) is str:
            self.add(text)
        else:
            self.read(chunk)

    def read_openai(self, chunk: Any) -> None:
        """Each attribute of a pydantic model is slow to read, so the count of fields that were sent speaks for most."""
        key, text = self.key, None
        try:
            if key is not None and not (chunk.usage or chunk.__pydantic_extra__):
                (choice,) = chunk.choices
                delta = choice.delta
                is_plain = choice.index == self.choice and not (choice.finish_reason or choice.__pydantic_extra__)
                if is_plain and (len(delta.__pydantic_fields_set__) == 1 or _has_only(key, fields(delta))):
                    if key is CALLS:
                        (entry,) = delta.tool_calls
                        function = entry.function
                        if entry.index == self.index and not (entry.id or function.name or entry.__pydantic_extra__):
                            text = function.arguments
                    else:
                        text = delta.content if key == "content" else delta.__pydantic_extra__[key]
        except _NO_MATCH:
            text = None
        if text and type(text) is str:
            self.add(text)
        else:
            self.read(fields(chunk))


def _has_only(key: str, delta: Any) -> bool:
    for name in _DELTA_KEYS.intersection(delta):
        value = delta[name]
        if value is not None and name != key and (value or name in EXTRA_KEYS):
            return False
    return True


def _is_bare(entry: dict[str, Any], function: dict[str, Any]) -> bool:
    return not (entry.get("id") or function.get("name") or "custom" in entry) and entry.keys().isdisjoint(
        SIGNATURE_KEYS
    )


@cache
def _decoder(key: str) -> Callable[[bytes], Any]:
    """Decodes just the expected chunk: it skips the fields that are never read, and fails if another has a value."""

    def struct(expected: list[Any], empty: Any = (), null: Any = (), **options: Any) -> Any:
        others = [(name, Literal[""] | None, None) for name in empty] + [(name, None, None) for name in null]
        return msgspec.defstruct("Part", expected + others, gc=False, **options)

    function = struct([("arguments", str)], empty=["name"])
    entry = struct(
        [("function", function), ("index", int | None, None)], empty=["id"], null=["custom", *SIGNATURE_KEYS]
    )
    expected = [("expected", tuple[entry] if key is CALLS else str)]  # type: ignore[valid-type]
    delta = struct(expected, _DELTA_KEYS - EXTRA_KEYS - {key}, EXTRA_KEYS - {key}, rename={"expected": key})
    choice = struct([("delta", delta), ("index", int, 0)], empty=["finish_reason"], null=["error"])
    chunk = struct([("choices", tuple[choice])], null=["usage", "error", "x_groq"])  # type: ignore[valid-type]
    return msgspec.json.Decoder(chunk).decode
