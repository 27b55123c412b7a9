"""Python values as JSON values that any SDK can encode. No iterator or file is ever consumed."""

import dataclasses
import json
import math
import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, MappingView, Set
from datetime import date, time
from enum import Enum
from typing import Any

import msgspec

from .._json.loading import dump
from .._media import Media
from .._strings import join_pairs


def as_json_value(value: Any) -> Any:
    """A copy that later changes to `value` leave alone. Raises `TypeError` if it has no such form."""
    try:
        return _plain(value)
    except RecursionError:
        raise TypeError("the result is not JSON: it holds itself, or nests too deeply") from None
    except Exception as error:  # A model's own serialisers can raise anything.
        raise TypeError(f"the result is not JSON: {error}") from error


def encodable(text: str) -> str:
    """Spell out lone surrogates, which is what the undecodable bytes of a file's name become."""
    return join_pairs(text).encode("utf-8", "backslashreplace").decode()


def _plain(value: Any) -> Any:
    if value is None or type(value) is bool or (type(value) is str and value.isascii()):
        return value
    if isinstance(value, Enum):
        return _plain(value.value)
    if isinstance(value, str):
        return encodable(value)
    if isinstance(value, int):
        return int(int.__repr__(value))  # Raises here, and not in the SDK, for one with too many digits to write.
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else json.dumps(value)
    if isinstance(value, Mapping):
        return {_key(key): _plain(member) for key, member in value.items()}
    if isinstance(value, (list, tuple, deque, MappingView)):
        return [_plain(member) for member in value]  # type: ignore[union-attr]
    if isinstance(value, Set):
        return _in_order([_plain(member) for member in value])
    return _plain(_simpler(value))


def _key(key: Any) -> str:
    plain = _plain(key)
    return plain if type(plain) is str else dump(plain)


def _in_order(members: list[Any]) -> list[Any]:
    """A set's own order differs from one process to the next."""
    try:
        return sorted(members)
    except TypeError:
        return sorted(members, key=dump)


def _simpler(value: Any) -> Any:
    """An object, one step nearer to JSON."""
    kind = type(value)
    if isinstance(value, Media):
        raise TypeError("Media must be the whole result, or a member of a list that is")
    if isinstance(value, (date, time)):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, (bytes, bytearray)):
        return value.decode()
    if hasattr(kind, "model_dump"):
        # JSON mode would exhaust an iterator, which Python mode only wraps.
        if _holds_iterator(value.model_dump(warnings=False)):
            raise TypeError("it holds an iterator")
        return value.model_dump(mode="json", by_alias=True)
    if dataclasses.is_dataclass(kind) or isinstance(value, msgspec.Struct):
        return msgspec.to_builtins(value, enc_hook=_plain, builtin_types=(bytes, bytearray))
    if hasattr(kind, "tolist"):  # NumPy's arrays and numbers.
        return value.tolist()
    if isinstance(value, Iterable):
        raise TypeError(f"it holds a {kind.__name__}")
    from pydantic_core import to_jsonable_python  # Decimals, durations, UUIDs, URLs and their like.

    return to_jsonable_python(value)


def _holds_iterator(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_iterator, value.values()))
    if isinstance(value, (list, tuple, set, frozenset, deque)):
        return any(map(_holds_iterator, value))
    return isinstance(value, Iterator)
