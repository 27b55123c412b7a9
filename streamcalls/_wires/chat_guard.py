"""A shortcut for the commonest Chat Completions chunk: only the next piece of whatever the last one added to.

It holds no rule. A chunk with anything else in it goes to `read`, which then says what to expect next. A property
test checks that the result is the same without the shortcut.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, Literal

import msgspec

from .._shapes import fields
from .base import Wire
from .chat_extras import EXTRA_KEYS, SIGNATURE_KEYS

CALLS = "tool_calls"
NO_CALL = object()  # As `index`: no call takes a bare fragment without routing.
DELTA_KEYS = frozenset({CALLS, "content", "refusal", "function_call", *EXTRA_KEYS})
_ENTRY_EXTRAS = ("custom", *SIGNATURE_KEYS)
_NO_MATCH = (AttributeError, LookupError, TypeError, ValueError)


class Guard(Wire):
    key: str | None = None  # The one field of the delta that the next chunk is expected to have.
    index: Any = NO_CALL  # For `CALLS`, the label of the call that `add` adds to.
    add: Callable[[str], None]

    @abstractmethod
    def read_lone_call(self, index: Any, id: Any, name: Any, arguments: Any) -> None:
        """Read a chunk that has nothing but one function call's delta."""

    def skim_json(self, data: bytes) -> bool:
        key = self.key
        if key is None:
            return False
        try:
            (choice,) = _DECODERS[key](data).choices
        except (msgspec.DecodeError, ValueError, RecursionError):
            return False
        expected = choice.delta.expected
        if not expected or choice.finish_reason or choice.index != self.choice:
            return False
        if key is not CALLS:
            self.add(expected)
            return True
        (entry,) = expected
        function = entry.function
        if entry.index == self.index and function.arguments and not (entry.id or function.name):
            self.add(function.arguments)
        else:
            self.read_lone_call(entry.index, entry.id, function.name, function.arguments)
        return True

    def read_dict(self, chunk: dict[str, Any]) -> None:
        key, text = self.key, None
        try:
            if key is not None and not (chunk.get("usage") or "error" in chunk or "x_groq" in chunk):
                (choice,) = chunk["choices"]
                delta = choice["delta"]
                if (
                    choice["index"] == self.choice
                    and not choice.get("finish_reason")
                    and (len(delta) == 1 or _has_only(key, delta))
                ):
                    if key is not CALLS:
                        text = delta[key]
                    else:
                        (entry,) = delta[key]
                        function = entry["function"]
                        if entry["index"] == self.index and (len(entry) + len(function) == 3 or _is_bare(entry)):
                            text = function["arguments"]
        except _NO_MATCH:
            pass
        if type(text) is str and text:
            self.add(text)
        else:
            self.read(chunk)

    def read_openai(self, chunk: Any) -> None:
        """The SDK raises a chunk's `error` itself. Its attributes are slow, so a count of fields speaks for most.

        A call would cost as much as the reading, so this goes on through `more` until there is something to deliver.
        """
        out, more, wanted = self.turn.out, self.more, self.choice
        while True:
            key, text = self.key, None
            try:
                if key is not None and chunk.usage is None:
                    (choice,) = chunk.choices
                    own = choice.__dict__
                    delta = own["delta"]
                    is_alone = not delta.__pydantic_extra__ and len(delta.__pydantic_fields_set__) == 1
                    is_alone = is_alone or _has_only(key, fields(delta))
                    if not is_alone or own["index"] != wanted or own["finish_reason"] is not None:
                        pass
                    elif key is not CALLS:
                        text = delta.content if key == "content" else delta.__pydantic_extra__[key]
                    elif calls := delta.tool_calls:
                        (call,) = calls
                        entry = call.__dict__
                        function = entry["function"].__dict__
                        name = function["name"]
                        text = None if call.__pydantic_extra__ else function["arguments"]
            except _NO_MATCH:
                pass
            if type(text) is not str or not text and key is not CALLS:
                self.read(fields(chunk))
            elif key is CALLS and (entry["index"] != self.index or entry["id"] or name or not text):
                self.read_lone_call(entry["index"], entry["id"], name, text)
            else:
                self.add(text)
            if out:
                return
            for chunk in more:  # noqa: B007, B020
                break
            else:
                return


def _has_only(key: str, delta: Any) -> bool:
    for name in DELTA_KEYS.intersection(delta):
        value = delta[name]
        if value is not None and name != key and (value or name in EXTRA_KEYS):
            return False
    return True


def _is_bare(entry: dict[str, Any]) -> bool:
    return not (entry.get("id") or entry["function"].get("name")) and entry.keys().isdisjoint(_ENTRY_EXTRAS)


def _struct(expected: list[Any], empty: Iterable[str] = (), null: Iterable[str] = (), **options: Any) -> Any:
    others = [(name, Literal[""] | None, None) for name in empty] + [(name, None, None) for name in null]
    return msgspec.defstruct("Part", expected + others, gc=False, **options)


class _Decoders(dict[str, Callable[[bytes], Any]]):
    """Each decodes just the expected chunk: it skips the fields that are never read, and fails if another is set."""

    def __missing__(self, key: str) -> Callable[[bytes], Any]:
        function = _struct([("name", str | None, None), ("arguments", str | None, None)])
        entry = _struct(
            [("function", function), ("index", int | None, None), ("id", str | None, None)], null=_ENTRY_EXTRAS
        )
        expected = [("expected", (tuple[entry] if key is CALLS else str) | None, None)]  # type: ignore[valid-type]
        delta = _struct(expected, DELTA_KEYS - EXTRA_KEYS - {key}, EXTRA_KEYS - {key}, rename={"expected": key})
        choice = _struct([("delta", delta), ("index", int, 0), ("finish_reason", str | None, None)])
        chunk = _struct([("choices", tuple[choice])], null=["usage", "error", "x_groq"])  # type: ignore[valid-type]
        return self.setdefault(key, msgspec.json.Decoder(chunk).decode)


_DECODERS = _Decoders()
