"""Shortcuts for the commonest Chat Completions chunks: those with just one call's delta, or a piece of prose.

There is one for each input form, and they hold no rule. Each takes that thing out, and hands it to the method that
`read` would; the one for bodies does so with a running token count too. Any other chunk goes to `read`. Tests check
that the result is the same without them.
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

from msgspec import DecodeError

from ..._shapes import Fields, fields
from ..base import Wire
from .decoders import CALLS, decoders
from .extras import DELTA_KEYS, ENTRY_EXTRAS
from .routing import Router

_NO_MATCH = (AttributeError, LookupError, TypeError, ValueError)


class Guard(Wire):
    router: Router
    key: str | None  # The one field of the delta that the next chunk is likely to have.
    add_prose: Callable[[str], None]  # Takes that field's text, unless it is `CALLS`.
    unseen: frozenset[str]  # The fields that tell something even when they are empty.
    decoders: dict[str, Callable[[bytes | memoryview], Any]]

    @abstractmethod
    def read_lone_call(self, index: Any, id: Any, name: Any, arguments: Any) -> None:
        """Read a chunk that has nothing but one function call's delta."""

    @abstractmethod
    def read_usage(self, usage: Fields, closes: bool) -> None: ...

    def watch_for(self, unseen: frozenset[str]) -> None:
        self.unseen, self.decoders = unseen, decoders(unseen)

    def skim_json(self, data: bytes | memoryview) -> bool:
        key = self.key
        if key is None or self.choice:  # The decoders are for choice 0.
            return super().skim_json(data)
        try:
            chunk = self.decoders[key](data)
        except (DecodeError, ValueError, RecursionError):
            return super().skim_json(data)
        if key is not CALLS:
            self.add_prose(chunk.choices[0].delta.expected)
        else:
            (entry,) = chunk.choices[0].delta.expected
            function = entry.function
            if entry.index == self.router.index and function.arguments and not (entry.id or function.name):
                self.router.direct.add(function.arguments)
            else:
                self.read_lone_call(entry.index, entry.id, function.name, function.arguments)
        if chunk.usage:  # Some servers count as they go.
            self.read_usage(chunk.usage, closes=False)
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
                    and (len(delta) == 1 or self._has_only(key, delta))
                ):
                    if key is not CALLS:
                        text = delta[key] or None
                    else:
                        (entry,) = delta[key]
                        index, function = entry.get("index"), entry["function"]
                        is_bare = len(entry) + len(function) == 3 and index is not None  # Only the arguments besides.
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
                if not own["finish_reason"] and own["index"] == self.choice:
                    delta = own["delta"]
                    said, extra = delta.__dict__, delta.__pydantic_extra__
                    calls = said["tool_calls"]
                    if not calls:
                        key = self.key
                        if not (said["refusal"] or said["function_call"]) and (not extra or self._has_only(key, extra)):
                            if not said["content"]:
                                text = extra.get(key) or None
                            elif key == "content":
                                text = said["content"]
                    elif not (said["refusal"] or said["content"]) and (not extra or self._has_only(CALLS, extra)):
                        (call,) = calls
                        entry = call.__dict__
                        function = entry["function"]
                        text = None if call.__pydantic_extra__ else function.arguments
        except _NO_MATCH:
            pass
        if type(text) is not str:
            self.read(fields(chunk))
        elif not calls:
            self.add_prose(text)
        elif entry["index"] == self.router.index and text and not (entry["id"] or function.name):
            self.router.direct.add(text)
        else:
            self.read_lone_call(entry["index"], entry["id"], function.name, text)

    def _has_only(self, key: str | None, delta: Fields) -> bool:
        """Many servers pad each delta with a role and empty fields."""
        for name, value in delta.items():
            if value is not None and name != key and name in DELTA_KEYS and (value or name in self.unseen):
                return False
        return True
