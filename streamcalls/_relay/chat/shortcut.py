"""For the writer's shortcut: a decoder that takes only chunks with just the fields of one that was seen."""

from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any, Literal

import msgspec

from ..._wires.chat.extras import DELTA_KEYS
from ..._wires.chat.reader import CALLS
from ..screening import is_call_key
from ..writer import Event

CHUNK = "chat.completion.chunk"
# For a chunk, its choice and that one's delta: each key, and its value's type or, if that is empty, the value.
Shape = tuple[tuple[tuple[str, Any], ...], ...]
Decode = Callable[[bytes | memoryview], Any]

_TEXT = Annotated[str, msgspec.Meta(min_length=1)]
_KINDS: dict[Any, Any] = {str: str, int: int | float, float: int | float, bool: bool, None: None, "": Literal[""]}
_KINDS |= {"[]": tuple[()], "{}": msgspec.defstruct("Empty", [], forbid_unknown_fields=True)}
_OBJECT = [("object", Literal["chat.completion.chunk"], CHUNK)]  # Which is mended where it is missing.
# The fields that the writer touches, beside `said`.
_NAMED = ("id", "usage", "choices", "delta", "role", "finish_reason")


def shape_of(chunk: Event, said: str) -> Shape | None:
    """Of a chunk whose one choice is the first, has not stopped, and has nothing in its delta but `said` and a role."""
    choices = chunk.get("choices")
    if type(choices) is not list or len(choices) != 1 or type(choice := choices[0]) is not dict:
        return None
    if choice.get("index") != 0 or choice.get("finish_reason") not in (None, "") or chunk.get("error") is not None:
        return None
    if choice.get("error") is not None:
        return None
    delta = choice.get("delta")
    if type(delta) is not dict or type(delta.get(said)) is not (list if said is CALLS else str) or not delta[said]:
        return None
    for key, value in delta.items():
        # An unknown field can go on beside prose, but beside a call it has to be taken out and sent.
        if value and key != said and key != "role" and (said is CALLS or key in DELTA_KEYS):
            return None
    if said is not CALLS and not (type(chunk.get("id")) is str and chunk.get("object", CHUNK) == CHUNK):
        return None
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
    delta_type = _struct(delta, {said: msgspec.Raw if said is CALLS else _TEXT}, said)
    choice_type = delta_type and _struct(choice, {"delta": delta_type, "index": Literal[0]})
    pinned: dict[str, Any] = {"choices": tuple[choice_type]}  # type: ignore[valid-type]
    if ("usage", dict) in chunk:
        pinned["usage"] = dict
    if said is not CALLS:
        chunk = tuple(member for member in chunk if member[0] != "object")
    chunk_type = choice_type and _struct(chunk, pinned, more=() if said is CALLS else _OBJECT)
    return msgspec.json.Decoder(chunk_type).decode if chunk_type else None


def _struct(
    members: tuple[tuple[str, Any], ...], pinned: dict[str, Any], said: str | None = None, more: Any = ()
) -> Any:
    typed, keys = [], {}
    for at, (key, kind) in enumerate(members):
        if key not in pinned and (kind not in _KINDS or (kind is str and is_call_key(key))):
            return None
        name = "said" if key == said else key if key in _NAMED else f"field_{at}"
        typed.append((name, pinned[key] if key in pinned else _KINDS[kind]))
        keys[name] = key
    try:
        return msgspec.defstruct("Part", [*typed, *more], rename=keys, forbid_unknown_fields=True, gc=False)
    except ValueError:  # It takes no key that needs an escape.
        return None
