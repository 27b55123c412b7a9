"""For the writer's shortcut: a decoder that takes only chunks with just the fields of one that was seen."""

from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any, Literal

import msgspec

from ..writing.base import Event

CHUNK = "chat.completion.chunk"
Shape = tuple[tuple[str, Any], ...]
Decode = Callable[[bytes | memoryview], Any]

_TEXT = Annotated[str, msgspec.Meta(min_length=1)]
_BY_TYPE: dict[type, Any] = {str: str, int: int | float, float: int | float, bool: bool, type(None): None}
_PATH = ("choices", "delta", "tool_calls", "function")  # The only fields that may hold anything but a scalar.
_NAMED = ("id", "choices", "delta", "role")  # Those that the writer touches, beside `said`.


class _NotFlat(Exception):
    pass


def shape_of(chunk: Event, said: str) -> Shape | None:
    """Its fields and their types, with the delta's field `said` as text. None if any could hide a call."""
    try:
        return _shape(chunk, said, 0)
    except _NotFlat:
        return None


def _shape(holder: Any, said: str, depth: int) -> Shape:
    if type(holder) is not dict:
        raise _NotFlat
    shape = []
    for key, value in holder.items():
        kind = _BY_TYPE.get(type(value), _NotFlat)
        if value and depth < len(_PATH) and key == _PATH[depth]:
            is_listed = depth in (0, 2)
            if is_listed and (type(value) is not list or len(value) > 1):
                raise _NotFlat
            kind = _shape(value[0] if is_listed else value, said, depth + 1)
        elif depth == 2 and key == said:
            kind = "said"
        elif value == "" and depth < 3:  # An empty field of the delta, or an empty stop reason, has to stay so.
            kind = "empty"
        elif value == []:
            kind = "none"
        elif kind is _NotFlat:
            raise _NotFlat
        shape.append((key, kind))
    return tuple(shape)


@lru_cache(128)
def decoder_of(shape: Shape) -> Decode:
    return msgspec.json.Decoder(_struct(shape, 0)).decode


def _struct(shape: Shape, depth: int) -> Any:
    members: dict[str, tuple[Any, ...]] = {}
    names = {}
    for at, (key, kind) in enumerate(shape):
        name = "said" if kind == "said" else key if key in _NAMED else f"field_{at}"
        if type(kind) is tuple:
            kind = tuple[_struct(kind, depth + 1)] if depth in (0, 2) else _struct(kind, depth + 1)  # type: ignore[misc]
        elif (depth, key) == (0, "object"):
            kind = Literal["chat.completion.chunk"]
        elif (depth, key) == (1, "index"):
            kind = Literal[0]
        members[name], names[name] = (
            (name, {"said": _TEXT, "empty": Literal[""], "none": tuple[()]}.get(kind, kind)),
            key,
        )
    return msgspec.defstruct("Part", [*members.values()], rename=names, forbid_unknown_fields=True, gc=False)
