"""A shortcut for the commonest Chat Completions chunk, whose delta has just more of what the one before had.

It makes a long stream three to five times as quick. It holds no rule: it takes the one field out of the chunk, and
hands it to the method that the full reader would. Any other chunk goes to that reader. A test checks that the results
are the same without this file.
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Annotated, Any, Literal

import msgspec

from ..._core.pending import PendingCall
from ..._core.reader import Input, ReaderInput, decode_object
from ..._core.shapes import Fields, fields
from .extras import DELTA_KEYS, ENTRY_EXTRAS, REASONING_KEYS
from .reader import ChatReader

CALLS = "tool_calls"
STREAMED_KEYS = (CALLS, "content", *REASONING_KEYS)
_OTHER_SHAPE = (AttributeError, LookupError, TypeError, ValueError)  # Taking such a chunk apart raises one of these.
_NO_INDEX = object()


class ChatShortcut:
    """The input for dicts and bytes. `OpenAIShortcut` is that for the openai package's objects."""

    def __init__(self, reader: ChatReader) -> None:
        self.reader = reader
        self.builder = reader.builder
        self._full = ReaderInput(reader)
        self.key = ""  # We expect more of this field of the delta. While it is empty we take no chunk.
        self._unseen: frozenset[str] = frozenset()
        self._decode: Callable[[bytes], Any] | None = None
        # The router has said that text with these three labels continues this call.
        self.index: Any = _NO_INDEX
        self.id: Any = None
        self.name: Any = None
        self.call: PendingCall

    def input_for(self, chunk: Any) -> Input:
        is_openai = type(chunk).__module__ == "openai.types.chat.chat_completion_chunk"
        return OpenAIShortcut(self) if is_openai else self

    def read(self, chunk: Any) -> None:
        said = None
        try:
            if self.key and type(chunk) is dict and "error" not in chunk:
                (choice,) = chunk["choices"]
                delta = choice["delta"]
                goes_on = choice["index"] == self.reader.choice and not choice.get("finish_reason")
                if goes_on and "error" not in choice and (len(delta) == 1 or self.has_no_other_field(delta)):
                    said = delta[self.key]
        except _OTHER_SHAPE:
            pass
        if self.key is CALLS:
            self._read_entries(chunk, said)
        elif said and type(said) is str:
            self.read_prose(said, chunk.get("id"), chunk.get("usage"))
        else:
            self.read_in_full(chunk)

    def _read_entries(self, chunk: dict[str, Any], entries: Any) -> None:
        try:
            (entry,) = entries
            index, function = entry.get("index"), entry["function"]
            is_bare = len(entry) + len(function) == 3 and index is not None  # It has only its index and its text.
            text = function["arguments"] if is_bare or entry.keys().isdisjoint(ENTRY_EXTRAS) else None
        except _OTHER_SHAPE:
            text = None
        if type(text) is not str:
            self.read_in_full(chunk)
            return
        if chunk.get("id") != self.reader.steady_id:
            self.read_id(chunk.get("id"))
        id, name = (None, None) if is_bare else (entry.get("id"), function.get("name"))
        if index == self.index and id == self.id and name == self.name:
            self.builder.add(self.call, text)
        else:
            self.route(index, id, name, text)
        if chunk.get("usage") or self.builder.is_release_due:
            self.end_chunk(chunk.get("usage"))

    def read_json(self, data: bytes) -> bool:
        if self.key and self._took_json(data):
            return True
        event = decode_object(data)
        if event is not None:
            self.read_in_full(event)
        return event is not None

    def _took_json(self, data: bytes) -> bool:
        self._decode = self._decode or _decoder(self.key, self._unseen, self.reader.choice)
        try:
            chunk = self._decode(data)
        except (msgspec.DecodeError, ValueError, RecursionError):
            return False
        said = chunk.choices[0].delta.said  # `_decoder` gives this name to the delta's field `self.key`.
        if type(said) is str:
            self.read_prose(said, chunk.id, chunk.usage)
        else:
            self.read_entry(said[0], chunk.id, chunk.usage)
        return True

    def read_entry(self, entry: Any, id: Any, usage: Any) -> None:
        """`entry` was decoded as a member of `entries_type`. The `id` and the `usage` are its chunk's."""
        if id != self.reader.steady_id:
            self.read_id(id)
        function = entry.function
        if entry.index == self.index and entry.id == self.id and function.name == self.name:
            self.builder.add(self.call, function.arguments)
        else:
            self.route(entry.index, entry.id, function.name, function.arguments)
        if usage or self.builder.is_release_due:
            self.end_chunk(usage)

    def read_prose(self, text: str, id: Any, usage: Any) -> None:
        if id != self.reader.steady_id:
            self.read_id(id)
        self.reader.read_prose(self.key, text)
        if usage or self.builder.is_release_due:
            self.end_chunk(usage)

    def read_id(self, id: Any) -> None:
        self.index = _NO_INDEX
        self.reader.read_id(id)

    def route(self, index: Any, id: Any, name: Any, text: Any) -> None:
        router = self.reader.router
        if call := text and router.continued_by(index, id, name):
            self.index, self.id, self.name, self.call = index, id, name, call
            self.builder.add(call, text)
        else:
            self.index = _NO_INDEX
            router.route(index, id, name, text)

    def end_chunk(self, usage: Any) -> None:
        if usage:  # Some servers count tokens as they go.
            self.reader.read_usage(fields(usage), is_closing=False)
        if self.builder.is_release_due:
            self.builder.release()

    def has_no_other_field(self, delta: Fields) -> bool:
        """Many servers pad each delta with a role and with empty fields."""
        for key, value in delta.items():
            if value is not None and key != self.key and (key in self._unseen or (value and key in DELTA_KEYS)):
                return False
        return True

    def read_in_full(self, chunk: Any) -> None:
        event = fields(chunk)
        self.key = ""
        self._full.read(event)
        try:
            delta = fields(fields(event["choices"][0])["delta"])
        except _OTHER_SHAPE:
            return
        for key in STREAMED_KEYS:
            if said := delta.get(key):
                # The next chunk is most likely like this one, so we try it only if we could have taken this.
                if (key is CALLS or type(said) is str) and self.expect(key) and not self.has_no_other_field(delta):
                    self.key = ""
                return

    def expect(self, key: str) -> bool:
        """The full reader has just read this field of a delta. This says whether we can take more of it."""
        reader = self.reader
        self._unseen, self._decode, self.index = reader.unseen_fields(), None, _NO_INDEX
        # We never update these two flags of the reader's, so we run only while they say that content came last.
        is_amid_content = reader.has_deltas and not reader.ends_with_usage
        self.key = key if is_amid_content and key not in self._unseen else ""
        return bool(self.key)


class OpenAIShortcut:
    """The SDK raises a chunk's `error` itself, and keeps the fields that it does not know as a model's extras.

    We read each model's `__dict__`, which is much quicker than its attributes.
    """

    def __init__(self, shortcut: ChatShortcut) -> None:
        self._shortcut = shortcut

    def read(self, chunk: Any) -> None:
        shortcut, said = self._shortcut, None
        try:
            top = chunk.__dict__
            id, usage, (choice,) = top["id"], top["usage"], top["choices"]
            own = choice.__dict__
            known, extra = own["delta"].__dict__, own["delta"].__pydantic_extra__
            goes_on = own["index"] == shortcut.reader.choice and not own["finish_reason"]
            has_other = known["refusal"] or known["function_call"] or known.get("audio")
            if goes_on and not has_other and "error" not in choice.__pydantic_extra__:
                if not extra or shortcut.has_no_other_field(extra):
                    said = _only_field(known, extra, shortcut.key)
        except _OTHER_SHAPE:
            pass
        if type(said) is list and shortcut.key is CALLS:
            self._read_entries(chunk, said, id, usage)
        elif said and type(said) is str and shortcut.key is not CALLS:
            shortcut.read_prose(said, id, usage)
        else:
            shortcut.read_in_full(chunk)

    def _read_entries(self, chunk: Any, entries: list[Any], id: Any, usage: Any) -> None:
        shortcut = self._shortcut
        try:
            (call,) = entries
            entry = call.__dict__
            function = entry["function"].__dict__
            text = None if call.__pydantic_extra__ else function["arguments"]
        except _OTHER_SHAPE:
            text = None
        if type(text) is not str:
            shortcut.read_in_full(chunk)
            return
        if id != shortcut.reader.steady_id:
            shortcut.read_id(id)
        if entry["index"] == shortcut.index and entry["id"] == shortcut.id and function["name"] == shortcut.name:
            shortcut.builder.add(shortcut.call, text)
        else:
            shortcut.route(entry["index"], entry["id"], function["name"], text)
        if usage is not None or shortcut.builder.is_release_due:
            shortcut.end_chunk(usage)


def _only_field(known: Fields, extra: Fields, key: str) -> Any:
    if key is CALLS:
        return None if known["content"] else known[CALLS]
    if known[CALLS]:
        return None
    if key == "content":
        return known["content"]
    return None if known["content"] else extra[key]


def _struct(read: list[Any], empty: Iterable[str] = (), null: Iterable[str] = (), **options: Any) -> Any:
    """A type for msgspec that has the fields to `read`, and refuses a value in the `empty` and `null` ones."""
    others = [(name, Literal[""] | tuple[()] | None, None) for name in empty] + [(name, None, None) for name in null]
    return msgspec.defstruct("Shape", read + others, gc=False, **options)


def entries_type() -> Any:
    """The type of a `tool_calls` list that has one function's delta, and nothing that must go back in the reply."""
    function = _struct([("name", str | None, ""), ("arguments", str | None, "")])
    entry = _struct([("function", function), ("index", int | None, None), ("id", str | None, "")], null=ENTRY_EXTRAS)
    return tuple[entry]  # type: ignore[valid-type]


@cache
def _decoder(key: str, unseen: frozenset[str], index: int) -> Callable[[bytes], Any]:
    """This fails on a chunk with another field of the delta, a stop reason or an error, and skips all unread fields."""
    said = entries_type() if key == CALLS else Annotated[str, msgspec.Meta(min_length=1)]
    delta = _struct([("said", said)], DELTA_KEYS - unseen - {key}, unseen - {key}, rename={"said": key})
    own_index = ("index", Annotated[int, msgspec.Meta(ge=index, le=index)]) if index else ("index", Literal[0], 0)
    choice = _struct([("delta", delta), own_index], empty=["finish_reason"], null=["error"])
    choices = tuple[choice]  # type: ignore[valid-type]
    chunk = _struct([("choices", choices), ("id", str | None, None), ("usage", dict | None, None)], null=["error"])
    return msgspec.json.Decoder(chunk).decode
