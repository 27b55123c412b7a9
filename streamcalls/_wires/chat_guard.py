"""Shortcuts for the commonest Chat Completions chunks: those with nothing but one call's delta, or a piece of prose.

There is one for each input form, and they hold no rule. Each takes that one thing out, and hands it to the method that
`read` would. Any other chunk goes to `read`. Tests check that the result is the same without them.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from functools import cache
from typing import Annotated, Any, Literal

import msgspec

from .._shapes import Fields, fields
from .base import Wire
from .chat_extras import DELTA_KEYS, ENTRY_EXTRAS, EXTRA_KEYS
from .chat_routing import Router

CALLS = "tool_calls"
_NO_MATCH = (AttributeError, LookupError, TypeError, ValueError)


class Guard(Wire):
    router: Router
    key: str | None  # The one field of the delta that the next chunk is likely to have.
    add_prose: Callable[[str], None]  # Takes that field's text, unless it is `CALLS`.

    @abstractmethod
    def read_lone_call(self, index: Any, id: Any, name: Any, arguments: Any) -> None:
        """Read a chunk that has nothing but one function call's delta."""

    def skim_json(self, data: bytes | memoryview) -> bool:
        key = self.key
        if key is None or self.choice:  # The decoders are for choice 0.
            return super().skim_json(data)
        try:
            expected = _decoder(key)(data).choices[0].delta.expected
        except (msgspec.DecodeError, ValueError, RecursionError):
            return super().skim_json(data)
        if key is not CALLS:
            self.add_prose(expected)
            return True
        (entry,) = expected
        function = entry.function
        if entry.index == self.router.index and function.arguments and not (entry.id or function.name):
            self.router.direct.add(function.arguments)
        else:
            self.read_lone_call(entry.index, entry.id, function.name, function.arguments)
        return True

    def read_dict(self, chunk: dict[str, Any]) -> None:
        key, text = self.key, None
        try:
            if key is not None and not (chunk.get("usage") or "error" in chunk):
                (choice,) = chunk["choices"]
                delta = choice["delta"]
                if (
                    choice["index"] == self.choice
                    and not choice.get("finish_reason")
                    and (len(delta) == 1 or _has_only(key, delta))
                ):
                    if key is not CALLS:
                        text = delta[key] or None
                    else:
                        (entry,) = delta[key]
                        index, function = entry["index"], entry["function"]
                        is_bare = len(entry) + len(function) == 3  # Just those two, and the arguments.
                        if is_bare or entry.keys().isdisjoint(ENTRY_EXTRAS):
                            text = function["arguments"]
        except _NO_MATCH:
            pass
        if type(text) is not str:
            self.read(chunk)
        elif key is not CALLS:
            self.add_prose(text)
        elif index == self.router.index and text and (is_bare or not (entry.get("id") or function.get("name"))):
            self.router.direct.add(text)
        else:
            self.read_lone_call(index, entry.get("id"), function.get("name"), text)

    def read_openai(self, chunk: Any) -> None:
        """The SDK raises a chunk's `error` itself, and keeps the fields that it does not know as a model's extras."""
        text = None
        try:
            if chunk.usage is None:
                (choice,) = chunk.choices
                own = choice.__dict__  # Quicker than three attributes.
                if own["finish_reason"] is None and own["index"] == self.choice:
                    delta = own["delta"]
                    said, extra = delta.__dict__, delta.__pydantic_extra__
                    if calls := said["tool_calls"]:
                        if not (said["content"] or said["refusal"]) and (not extra or _has_only(CALLS, extra)):
                            (call,) = calls
                            entry = call.__dict__
                            function = entry["function"]
                            text = None if call.__pydantic_extra__ else function.arguments
                    elif not (said["refusal"] or said["function_call"]) and (not extra or _has_only(self.key, extra)):
                        if not said["content"]:
                            text = extra.get(self.key) or None
                        elif self.key == "content":
                            text = said["content"]
        except _NO_MATCH:
            pass
        if type(text) is not str:
            self.read(fields(chunk))
        elif not calls:
            self.add_prose(text)
        elif entry["index"] == self.router.index and entry["id"] is None and function.name is None and text:
            self.router.direct.add(text)
        else:
            self.read_lone_call(entry["index"], entry["id"], function.name, text)


def _has_only(key: str | None, delta: Fields) -> bool:
    """About half of all servers pad each delta with a role and nulls."""
    for name, value in delta.items():
        if value is not None and name != key and name in DELTA_KEYS and (value or name in EXTRA_KEYS):
            return False
    return True


def _struct(read: list[Any], empty: Iterable[str] = (), null: Iterable[str] = (), **options: Any) -> Any:
    others = [(name, Literal[""] | None, None) for name in empty] + [(name, None, None) for name in null]
    return msgspec.defstruct("Part", read + others, gc=False, **options)


@cache
def _decoder(key: str) -> Callable[[bytes | memoryview], Any]:
    """Decodes just the expected chunk: it skips the fields that are never read, and fails if another is set."""
    function = _struct([("name", str | None, ""), ("arguments", str | None, "")])
    entry = _struct([("function", function), ("index", int | None, None), ("id", str | None, "")], null=ENTRY_EXTRAS)
    expected = tuple[entry] if key is CALLS else Annotated[str, msgspec.Meta(min_length=1)]  # type: ignore[valid-type]
    delta = _struct(
        [("expected", expected)], DELTA_KEYS - EXTRA_KEYS - {key}, EXTRA_KEYS - {key}, rename={"expected": key}
    )
    choice = _struct([("delta", delta), ("index", Literal[0], 0)], empty=["finish_reason"])
    chunk = _struct([("choices", tuple[choice])], null=["usage", "error"])  # type: ignore[valid-type]
    return msgspec.json.Decoder(chunk).decode
