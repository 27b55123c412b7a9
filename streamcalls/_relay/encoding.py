"""Events, whole responses and errors as bytes."""

import json
import re
from functools import lru_cache
from typing import Any

import msgspec

from .._core.errors import StreamError
from .._core.limits import NAME_SIZE
from .._core.record import WireName
from .._core.shapes import string

_encode = msgspec.json.Encoder().encode
_is_name = re.compile(r"[\w.:/-]+", re.ASCII).fullmatch
_find_line_ends = re.compile(rb"\xc2\x85|\xe2\x80[\xa8\xa9]")  # Those of `str.splitlines`, which some clients use.


def encoded(value: Any) -> bytes:
    try:
        data = _encode(value)
    except UnicodeEncodeError:  # Half a surrogate pair, whose other half is in the next event.
        return json.dumps(msgspec.to_builtins(value), separators=(",", ":")).encode()
    return data if data.isascii() else _find_line_ends.sub(_escaped, data)


def _escaped(found: re.Match[bytes]) -> bytes:
    return b"\\u%04x" % ord(found[0].decode())


def unnamed_event(event: Any) -> bytes:
    return b"data: %b\n\n" % encoded(event)


def named_event(event: dict[str, Any], name: str = "") -> bytes:
    return b"%bdata: %b\n\n" % (_name_line((name or string(event.get("type")))[:NAME_SIZE]), encoded(event))


@lru_cache(128)
def _name_line(name: str) -> bytes:
    """None for a name that could end its line, and so forge an event."""
    return b"event: %b\n" % name.encode() if _is_name(name) else b""


def error_object(message: str, error: StreamError | None = None) -> dict[str, Any]:
    """The server's own type, code and message, if it gave them. Its other fields may repeat a call."""
    body, code = (error.body or {}, error.code) if error else ({}, None)
    kind = string(body.get("type"))
    return {
        "type": "api_error" if kind in ("", "error") else kind,
        "code": None if code == kind and body.get("code") is None else code,
        "message": string(body.get("message")) or message,
        "param": string(body.get("param")) or None,
    }


def error_json(wire: WireName | None, error: dict[str, Any]) -> dict[str, Any]:
    """With no wire known it is Anthropic's, which OpenAI's clients understand too."""
    return {"error": error} if wire in ("openai-chat", "openai-responses") else {"type": "error", "error": error}


def error_event(wire: WireName | None, error: dict[str, Any], sequence_number: int = 0) -> bytes:
    if wire == "openai-chat":
        return unnamed_event(error_json(wire, error))
    if wire == "openai-responses":  # Its protocol has the fields at the top, but its SDK raises only for `error`.
        return named_event(error | {"type": "error", "sequence_number": sequence_number, "error": error})
    return named_event(error_json(wire, error))


def error_body(wire: WireName | None, message: str) -> bytes:
    """The JSON body of an error response, as a client of this wire expects it."""
    return encoded(error_json(wire, error_object(message)))
