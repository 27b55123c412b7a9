"""For the writer's shortcut: a decoder that takes only chunks with just the fields of one that was seen."""

from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any, Literal

import msgspec

from ..writing.base import Event
from ..writing.screening import is_call_key
from .reader import CALLS

CHUNK = "chat.completion.chunk"
# For a chunk, its choice and that one's delta: each key, and its value's type or, if that is empty, the value.
Shape = tuple[tuple[tuple[str, Any], ...], ...]
Decode = Callable[[bytes | memoryview], Any]

_TEXT = Annotated[str, msgspec.Meta(min_length=1)]
_KINDS: dict[Any, Any] = {str: str, int: int | float, float: int | float, bool: bool, None: None, "": Literal[""]}
_KINDS |= {"[]": tuple[()], "{}": msgspec.defstruct("Empty", [], forbid_unknown_fields=True)}
_NAMED = ("id", "choices", "delta", "role", "finish_reason")  # The fields that the writer touches, beside `said`.


def shape_of(chunk: Event, choice: Event, delta: Event) -> Shape:
    return tuple(
        [
            tuple([(key, type(value) if value else _kind_of_empty(value)) for key, value in holder.items()])
            for holder in (chunk, choice, delta)
        ]
    )


def _kind_of_empty(value: Any) -> Any:
    return value if value is None or value == "" else repr(value) if type(value) in (list, dict) else type(value)


@lru_cache(128)
def decoder_of(shape: Shape, said: str) -> Decode | None:
    """`said` is the delta's one field with content. None if another field could hide a call."""
    chunk, choice, delta = shape
    inner = _struct(delta, {said: msgspec.Raw if said == CALLS else _TEXT}, said)
    inner = inner and _struct(choice, {"delta": inner, "index": Literal[0]})
    inner = inner and _struct(chunk, {"choices": tuple[inner], "object": Literal["chat.completion.chunk"]})  # type: ignore[valid-type]
    return msgspec.json.Decoder(inner).decode if inner else None


def _struct(members: tuple[tuple[str, Any], ...], pinned: dict[str, Any], said: str | None = None) -> Any:
    typed, keys = [], {}
    for at, (key, kind) in enumerate(members):
        if key not in pinned and (kind not in _KINDS or (kind is str and is_call_key(key))):
            return None
        name = "said" if key == said else key if key in _NAMED else f"field_{at}"
        typed.append((name, pinned[key] if key in pinned else _KINDS[kind]))
        keys[name] = key
    try:
        return msgspec.defstruct("Part", typed, rename=keys, forbid_unknown_fields=True, gc=False)
    except ValueError:  # It takes no key that needs an escape.
        return None
