"""A shortcut for a chunk that has just the fields of the one before it. It makes the relay several times as quick.

It holds no rule. It watches what the writer does with a chunk of some shape, and does the same with the next ones: a
piece of a call goes only to the reader, and prose goes on as it came. A test checks that the results are the same
without this file.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any, Literal

import msgspec

from ..._core.listener import ANSWER
from ..._core.reader import Input, decode_object
from ..._wires.chat.extras import DELTA_KEYS
from ..._wires.chat.shortcut import CALLS, STREAMED_KEYS, ChatShortcut, entries_type
from ..encoding import Json, unnamed_event
from ..screening import is_call_key
from ..writer import Outlet, WriterInput
from .choice import ChoiceCleaner
from .writer import CHUNK, ChatWriter, has_counts

# For a chunk, its choice and that one's delta, a shape has each key with its value's type, or with its empty value.
Shape = tuple[tuple[tuple[str, Any], ...], ...]
Decode = Callable[[bytes], Any]

_MOST_SHAPES = 32  # Making a decoder costs as much as fifty chunks, unless an earlier stream had the same shape.
_TYPES: dict[Any, Any] = {str: str, int: int | float, float: int | float, bool: bool, None: None, "": Literal[""]}
_TYPES |= {"[]": tuple[()], "{}": msgspec.defstruct("Empty", [], forbid_unknown_fields=True)}
_NAMED = ("id", "usage", "choices", "delta", "role", "finish_reason")  # We need these fields under their own names.


class RepeatedShapes:
    """The `EventInput` in front of a Chat Completions writer's."""

    def __init__(
        self, full: WriterInput, writer: ChatWriter, cleaner: ChoiceCleaner, outlet: Outlet, reads_markup: bool
    ) -> None:
        self._full = full
        self._writer = writer
        self._cleaner = cleaner
        self._outlet = outlet
        self._reads_markup = reads_markup
        self._reading = ChatShortcut(cleaner.reader)
        self._decode: Decode | None = None  # This takes only chunks of the last one's shape.
        self._key = ""  # That shape's delta has content in this one field.
        self._shapes: set[Shape] = set()

    def input_for(self, chunk: Any) -> Input:
        return self

    def read(self, chunk: Any) -> None:
        self._decode = None
        self._full.read(chunk)

    def read_json(self, data: bytes) -> bool:
        try:
            chunk = self._decode(data) if self._decode else None
        except (msgspec.DecodeError, ValueError, RecursionError):
            chunk = None
        if chunk is None:
            return self._read_in_full(data)
        if self._key is CALLS:
            self._withhold(chunk)
        else:
            self._pass_prose(chunk)
        return True

    def _withhold(self, chunk: Any) -> None:
        usage = getattr(chunk, "usage", None)
        self._reading.read_entry(chunk.choices[0].delta.said[0], getattr(chunk, "id", None), usage)
        if type(usage) is dict and has_counts(usage):  # Some servers count tokens as they go.
            self._writer.keep_usage(usage)

    def _pass_prose(self, chunk: Any) -> None:
        (choice,) = chunk.choices
        delta, heard = choice.delta, self._cleaner.heard.pieces
        usage = getattr(chunk, "usage", None)
        self._reading.read_prose(delta.said, chunk.id, usage)
        if self._reads_markup and self._key == "content" and heard != [(ANSWER, delta.said)]:
            self._writer.flush()
            return
        heard.clear()
        chunk.id = self._writer.envelope["id"]
        if getattr(delta, "role", None):
            delta.role = msgspec.UNSET
        if getattr(choice, "finish_reason", None) is not None:
            choice.finish_reason = None
        self._outlet.pieces.append(unnamed_event(chunk))

    def _read_in_full(self, data: bytes) -> bool:
        self._decode = None
        event = decode_object(data)
        if event is None:
            return False
        key, shape = self._shape_of(event)  # The writer is about to change the event.
        sent = self._outlet.sent
        self._full.read_own(event)
        # A piece of a call goes on only if it has news, which the same fields again will not be.
        is_routine = key is CALLS or self._outlet.sent > sent or self._cleaner.has_withheld
        if shape and is_routine and self._outlet.collected is None and self._reading.expect(key):
            self._learn(key, shape)
        return True

    def _learn(self, key: str, shape: Shape) -> None:
        if shape in self._shapes or len(self._shapes) < _MOST_SHAPES:
            self._shapes.add(shape)
            self._key, self._decode = key, _decoder_of(shape, key)

    def _shape_of(self, chunk: Json) -> tuple[str, Shape | None]:
        """The delta's one field with content, and the chunk's shape. A chunk that needs any more care has no shape."""
        choice = _only_choice(chunk)
        key = choice and _only_content(choice["delta"])
        if not choice or not key or self._cleaner.index:
            return "", None
        if chunk.get("usage") and (self._reads_markup or not has_counts(chunk["usage"])):
            return "", None
        if key is not CALLS and not (type(chunk.get("id")) is str and chunk.get("object", CHUNK) == CHUNK):
            return "", None
        return key, tuple(map(_fields_of, (chunk, choice, choice["delta"])))


def _only_choice(chunk: Json) -> Json | None:
    """The chunk's choice, if it has just the first one, and that has a delta and has neither stopped nor failed."""
    choices = chunk.get("choices")
    choice = choices[0] if type(choices) is list and len(choices) == 1 else None
    if type(choice) is not dict or choice.get("index") != 0 or type(choice.get("delta")) is not dict:
        return None
    has_error = chunk.get("error") is not None or choice.get("error") is not None
    return None if has_error or choice.get("finish_reason") not in (None, "") else choice


def _only_content(delta: Json) -> str | None:
    """An unknown field can go on beside prose. Beside a call, the writer has to take it out and send it."""
    key = next((key for key in STREAMED_KEYS if delta.get(key)), None)
    if key is None or type(delta[key]) is not (list if key is CALLS else str):
        return None
    others = {name for name, value in delta.items() if value} - {key, "role"}
    return None if others and (key is CALLS or others & DELTA_KEYS) else key


def _fields_of(holder: Json) -> tuple[tuple[str, Any], ...]:
    return tuple([(key, type(value) if value else _name_of_empty(value)) for key, value in holder.items()])


def _name_of_empty(value: Any) -> Any:
    if value is None or value == "":
        return value
    return repr(value) if type(value) in (list, dict) else type(value)


@lru_cache(128)
def _decoder_of(shape: Shape, key: str) -> Decode | None:
    """There is none for a shape in which another field than `key` could hide a call."""
    chunk, choice, delta = shape
    said = entries_type() if key is CALLS else Annotated[str, msgspec.Meta(min_length=1)]
    delta_type = _struct(delta, {key: said}, said_key=key)
    choice_type = delta_type and _struct(choice, {"delta": delta_type, "index": Literal[0]})
    if choice_type is None:
        return None
    own_types: dict[str, Any] = {"choices": tuple[choice_type]}  # type: ignore[valid-type]
    if ("usage", dict) in chunk:
        own_types["usage"] = dict
    defaults = []
    if key is not CALLS:  # The writer adds `object` where it is missing.
        chunk = tuple(field for field in chunk if field[0] != "object")
        defaults = [("object", Literal["chat.completion.chunk"], CHUNK)]
    chunk_type = _struct(chunk, own_types, defaults=defaults)
    return msgspec.json.Decoder(chunk_type).decode if chunk_type else None


def _struct(
    fields: tuple[tuple[str, Any], ...], own_types: dict[str, Any], said_key: str | None = None, defaults: Any = ()
) -> Any:
    """A type for msgspec with just these fields. The field `said_key` gets the name `said`."""
    typed, keys = [], {}
    for at, (key, kind) in enumerate(fields):
        if key not in own_types and (kind not in _TYPES or (kind is str and is_call_key(key))):
            return None
        name = key if key in _NAMED else f"field_{at}"
        if key == said_key:
            name = "said"
        typed.append((name, own_types[key] if key in own_types else _TYPES[kind]))
        keys[name] = key
    try:
        return msgspec.defstruct("Shape", [*typed, *defaults], rename=keys, forbid_unknown_fields=True, gc=False)
    except ValueError:  # msgspec takes no key that needs an escape.
        return None
