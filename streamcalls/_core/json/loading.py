"""Loading JSON only where it has one meaning, and writing it without repairs."""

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
# We do not use msgspec here, since it would write NaN as null and so repair it.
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
_IN_DOUBT = object()
_escapes_surrogate = re.compile(r"\\u[dD][89a-fA-F]").search


def load(text: str, depth: int) -> Any:
    """`json.loads(text, strict=False)`, or a `ValueError` that says why the text has no single meaning."""
    try:
        value = _load_quickly(text) if len(text) < _QUICK_SIZE else _IN_DOUBT
        needs_care = value is _IN_DOUBT
        if needs_care:
            value = _decode(text)
        if len(text) > 2 * depth and _nests_past(value, depth):
            raise TooDeep
        if needs_care and _has_half_pair(text, value):
            raise ValueError("a string holds half of a surrogate pair")
    except RecursionError:
        raise TooDeep from None
    return value


def _load_quickly(text: str) -> Any:
    """msgspec refuses all that we do, except a repeated key. That shows as a colon which the value lacks."""
    try:
        value = _decode_quickly(text)
    except (msgspec.DecodeError, ValueError):
        return _IN_DOUBT
    colons = text.count(":")
    if type(value) is dict and colons == len(value):
        return value
    may_escape_a_colon = "\\u003" in text
    return _IN_DOUBT if may_escape_a_colon or colons != _encode_quickly(value).count(b":") else value


def _has_half_pair(text: str, value: Any) -> bool:
    may_have_one = ("\\u" in text and _escapes_surrogate(text)) or has_surrogate(text)
    return bool(may_have_one) and has_surrogate(dump(value))


def _nests_past(value: Any, depth: int) -> bool:
    level = [value]
    for _ in range(depth):
        if not (level := gc.get_referents(*level)):  # This gives the members of all a level's containers at once.
            return False
    return any(type(member) in (dict, list) for member in level)


def reload(raw: str) -> Any:
    """A fresh copy of the value of text that `load` has accepted."""
    return json.loads(raw, strict=False)


def as_text(arguments: Any) -> str:
    """Arguments as JSON text. An empty object gives no text, since servers send it to say that there are none yet."""
    if isinstance(arguments, str):
        return str(arguments)
    return "" if arguments is None or arguments == {} else dump(arguments)
