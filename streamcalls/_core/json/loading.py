"""JSON with lossless readings only."""

import gc
import json
import math
import re
from collections.abc import Callable
from json.encoder import encode_basestring
from typing import Any

import msgspec

from ..strings import has_surrogate, quoted

quote: Callable[[str], str] = encode_basestring
# Not msgspec, which would write NaN as null and so repair it.
dump = json.JSONEncoder(ensure_ascii=False).encode


class TooDeep(ValueError):
    """The value nests past the limit."""


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"the key {quoted(key)} appears twice")
            seen.add(key)
    return members


def _finite(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError(f"{quoted(text)} is not a number that JSON can hold")
    return number


_decode = json.JSONDecoder(strict=False, object_pairs_hook=_unique, parse_float=_finite, parse_constant=_finite).decode
_decode_quickly = msgspec.json.Decoder().decode
_encode_quickly = msgspec.json.Encoder().encode
_QUICK_SIZE = 2**16  # Past this, the copy that the colons are counted in is not worth its memory.
_escapes_surrogate = re.compile(r"\\u[dD][89a-fA-F]").search


def load(text: str, depth: int) -> Any:
    """`json.loads(text, strict=False)`, or a `ValueError` that says why the text has no single meaning."""
    try:
        is_exact = False
        if len(text) < _QUICK_SIZE:
            try:
                # msgspec refuses all that we do, except a repeated key. That shows as a colon which the value lacks.
                value, colons = _decode_quickly(text), text.count(":")
                if type(value) is dict and colons == len(value) and len(text) <= 2 * depth:
                    return value
                is_exact = colons == _encode_quickly(value).count(b":") and "\\u003" not in text
            except (msgspec.DecodeError, ValueError):
                pass
        if not is_exact:
            value = _decode(text)
        if len(text) > 2 * depth and _nests_past(value, depth):
            raise TooDeep
        may_be_unpaired = not is_exact and (("\\u" in text and _escapes_surrogate(text)) or has_surrogate(text))
        if may_be_unpaired and has_surrogate(dump(value)):
            raise ValueError("a string holds half of a surrogate pair")
    except RecursionError:
        raise TooDeep from None
    return value


def _nests_past(value: Any, depth: int) -> bool:
    level = [value]
    for _ in range(depth):
        if not (level := gc.get_referents(*level)):  # The members of all of a level's containers, in one step.
            return False
    return any(type(member) in (dict, list) for member in level)


def reload(raw: str) -> Any:
    """A fresh copy of the value of text that `load` has accepted."""
    return json.loads(raw, strict=False)
