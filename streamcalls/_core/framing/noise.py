"""Telling harmless noise in an SSE body from damage.

The standard lets a server send any field, and any text under any event name. But to skip a damaged event could drop
a fragment of a call, so whatever may be the remains of one is not noise.
"""

import re
from typing import Any

_HEARTBEAT = re.compile(rb"ping|pong|keep.?alive|heart.?beat", re.IGNORECASE)
# The words that the wires' own event names are made of. An event with no name is a `message`.
_CONTENT_NAME = re.compile(rb"^$|message|response|content|tool|step|interaction|completion|chunk|delta|data")
_JSON_REMAINS = re.compile(rb'\{\s*(?:"|$)|"\s*[:}]')
_FIELD = re.compile(rb'[^:"{}\[\]<>]*(?::|$)|#|//')


def may_carry_content(name: bytes) -> bool:
    return bool(_CONTENT_NAME.search(name))


def is_unknown_field(line: bytes) -> bool:
    """Whether a line is a field or a comment, and not a piece of JSON or of a proxy's page."""
    return bool(_FIELD.match(line))


def is_noise(name: bytes, text: bytes) -> bool:
    """Whether an event's data, which is not JSON, can be skipped."""
    if text.startswith(b":") or _HEARTBEAT.fullmatch(text):  # A comment sent as data, or a bare word.
        return True
    return not (may_carry_content(name) or _JSON_REMAINS.search(text))


def is_heartbeat(name: bytes, event: Any) -> bool:
    """Whether a JSON event only keeps the connection alive. Its `message` could otherwise pass for an error's."""
    if not _HEARTBEAT.fullmatch(name) or type(event) is not dict or "type" in event:
        return False
    return not any(isinstance(value, (dict, list)) for value in event.values())
