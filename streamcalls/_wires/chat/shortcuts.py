"""Shortcuts for the commonest Chat Completions chunks: those with just one call's delta, or a piece of prose.

There is one for each input form, and they hold no rule. Each takes that thing out, and hands it to the method that the
full reader would. Any other chunk goes to that reader. Tests check that the result is the same without them.
"""

from collections.abc import Callable
from typing import Any

from msgspec import DecodeError

from ..._core.shapes import Fields, fields
from .decoders import decoder
from .extras import DELTA_KEYS, ENTRY_EXTRAS
from .reader import CALLS, ChatReader

_NO_MATCH = (AttributeError, LookupError, TypeError, ValueError)


class Chat(ChatReader):
    def reader_for(self, chunk: Any) -> Callable[[Any], None]:
        if type(chunk) is dict:
            return self.read_dict
        is_openai = type(chunk).__module__ == "openai.types.chat.chat_completion_chunk"
        return self.read_openai if is_openai else self.read_object

    def skim_json(self, data: bytes | memoryview) -> bool:
        decode = self.decode
        if decode is None:
            if self.expected is None or self.choice:  # The decoders are for choice 0.
                return ChatReader.skim_json(self, data)
            decode = self.decode = decoder(self.expected, self.unseen)
        try:
            chunk = decode(data)
        except (DecodeError, ValueError, RecursionError):
            return ChatReader.skim_json(self, data)
        if chunk.id != self.steady_id:
            self.read_id(chunk.id)
        said = chunk.choices[0].delta.expected
        if type(said) is str:
            self.read_prose(said)
        else:
            (entry,), router = said, self.router
            function = entry.function
            if entry.index == router.index and function.arguments and not (entry.id or function.name):
                router.direct.add(function.arguments)
                if router.direct.is_too_long:
                    self.builder.release()
            else:
                self._route(entry.index, entry.id, function.name, function.arguments)
        if chunk.usage:  # Some servers count as they go.
            self.read_usage(chunk.usage, closes=False)
        return True

    def read_dict(self, chunk: dict[str, Any]) -> None:
        key, text = self.expected, None
        try:
            if key is not None and "error" not in chunk:
                (choice,) = chunk["choices"]
                delta = choice["delta"]
                if (
                    choice["index"] == self.choice
                    and not (choice.get("finish_reason") or "error" in choice)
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
            return
        if chunk.get("id") != self.steady_id:
            self.read_id(chunk.get("id"))
        if key is not CALLS:
            self.read_prose(text)
        elif index == self.router.index and text and (is_bare or not (entry.get("id") or function.get("name"))):
            draft = self.router.direct
            draft.add(text)
            if draft.is_too_long:
                self.builder.release()
        else:
            self._route(index, entry.get("id"), function.get("name"), text)
        if chunk.get("usage"):
            self.read_usage(fields(chunk["usage"]), closes=False)

    def read_openai(self, chunk: Any) -> None:
        """The SDK raises a chunk's `error` itself, and keeps the fields that it does not know as a model's extras."""
        key, text = self.expected, None
        try:
            top = chunk.__dict__  # Its keys are quicker than a model's attributes.
            if key is not None:
                id, usage, (choice,) = top["id"], top["usage"], top["choices"]
                own = choice.__dict__
                delta = own["delta"]
                said, extra = delta.__dict__, delta.__pydantic_extra__
                if (
                    own["index"] != self.choice
                    or own["finish_reason"]
                    or "error" in choice.__pydantic_extra__
                    or said["refusal"]
                    or said.get("audio")
                    or (extra and not self._has_only(key, extra))
                ):
                    pass
                elif key is not CALLS:
                    if not (said["tool_calls"] or said["function_call"]):
                        text = (said["content"] if key == "content" else not said["content"] and extra[key]) or None
                elif not said["content"]:
                    (call,) = said["tool_calls"]
                    entry = call.__dict__
                    function = entry["function"].__dict__
                    text = None if call.__pydantic_extra__ else function["arguments"]
        except _NO_MATCH:
            pass
        if type(text) is not str:
            self.read(fields(chunk))
            return
        if id != self.steady_id:
            self.read_id(id)
        if key is not CALLS:
            self.read_prose(text)
        elif entry["index"] == self.router.index and text and not (entry["id"] or function["name"]):
            draft = self.router.direct
            draft.add(text)
            if draft.is_too_long:
                self.builder.release()
        else:
            self._route(entry["index"], entry["id"], function["name"], text)
        if usage is not None:
            self.read_usage(fields(usage), closes=False)

    def _route(self, index: Any, id: Any, name: Any, text: Any) -> None:
        """A delta that has labels: the head of a call, or a fragment from a server that repeats them."""
        router = self.router
        latest = router.latest
        self.saw_choice = self.has_deltas = True
        if text and index == router.index and (not id or id == router.id) and (not name or name == router.name):
            self.builder.add(router.direct, text)
        else:
            router.route(index, id, name, text, "function")
        if latest and router.latest is not latest:
            self.builder.release()

    def _has_only(self, key: str | None, delta: Fields) -> bool:
        """Many servers pad each delta with a role and empty fields."""
        for name, value in delta.items():
            if value is not None and name != key and (name in self.unseen or (value and name in DELTA_KEYS)):
                return False
        return True
