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

Json = dict[str, Any]  # This is a decoded event, or an object in one, which the relay is free to change in place.
_encode = msgspec.json.Encoder().encode
_is_name = re.compile(r"[\w.:/-]+", re.ASCII).fullmatch
# httpx's `iter_lines` ends a line at U+0085, U+2028 and U+2029, as `str.splitlines` does, so we escape them.
_UNICODE_LINE_ENDS = re.compile(rb"\xc2\x85|\xe2\x80[\xa8\xa9]")


def encoded(value: Any) -> bytes:
    try:
        data = _encode(value)
    except UnicodeEncodeError:  # The value has half a surrogate pair, whose other half is in the next event.
        plain = msgspec.to_builtins(value, enc_hook=lambda raw: json.loads(bytes(raw)))  # A fold has raw JSON in it.
        return json.dumps(plain, separators=(",", ":")).encode()
    return data if data.isascii() else _UNICODE_LINE_ENDS.sub(_escaped, data)


def _escaped(found: re.Match[bytes]) -> bytes:
    return b"\\u%04x" % ord(found[0].decode())


def unnamed_event(event: Any) -> bytes:
    return b"data: %b\n\n" % encoded(event)


def named_event(event: Json, name: str = "") -> bytes:
    given = name or event.get("type")
    name = given[:NAME_SIZE] if type(given) is str else ""
    return b"%bdata: %b\n\n" % (_name_line(name), encoded(event))


@lru_cache(128)
def _name_line(name: str) -> bytes:
    """We write no line for a name that could end that line, and so forge an event."""
    return b"event: %b\n" % name.encode() if _is_name(name) else b""


def error_object(message: str, error: StreamError | None = None) -> Json:
    """We keep the server's own type, code and message. Its other fields may repeat a call, so we drop them."""
    body, code = (error.body or {}, error.code) if error else ({}, None)
    kind = string(body.get("type"))
    if code == kind and body.get("code") is None:  # The server gave no code, and `server_error` took its type for one.
        code = None
    return {
        "type": "api_error" if kind in ("", "error") else kind,
        "code": code,
        "message": string(body.get("message")) or message,
        "param": string(body.get("param")) or None,
    }


def error_json(wire: WireName | None, error: Json) -> Json:
    """If no wire is known we use Anthropic's form, which OpenAI's clients understand too."""
    return {"error": error} if wire in ("openai-chat", "openai-responses") else {"type": "error", "error": error}


def error_event(wire: WireName | None, error: Json, sequence_number: int = 0) -> bytes:
    if wire == "openai-chat":
        return unnamed_event(error_json(wire, error))
    if wire == "openai-responses":  # The protocol has the fields at the top, but OpenAI's SDK needs `error`.
        return named_event(error | {"type": "error", "sequence_number": sequence_number, "error": error})
    return named_event(error_json(wire, error))


def error_body(wire: WireName | None, message: str) -> bytes:
    """Make the JSON body of an HTTP error response, for a server of your own that refuses a request.

    Args:
        wire: The wire that the client speaks. With None, the body is one that OpenAI's and Anthropic's SDKs both read.
        message: What the client is told.

    Example:
        >>> error_body("openai-chat", "No such model.")
        b'{"error":{"type":"api_error","code":null,"message":"No such model.","param":null}}'
    """
    return encoded(error_json(wire, error_object(message)))
