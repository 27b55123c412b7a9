"""What a text body holds that is no event: keep-alives, unknown fields, HTTP headers, or a page in place of a stream.

The standard lets a server send any field, and any text under any event name. But to skip a damaged event could drop a
fragment of a call, so whatever may be the remains of one is not noise.
"""

import re
from typing import Any

from ..errors import StreamError
from ..strings import quoted

_MOST_PREAMBLE = 2**16
_HEARTBEAT = re.compile(rb"ping|pong|keep.?alive|heart.?beat", re.IGNORECASE)
# The wires' own event names are made of these words. An event with no name is a `message`.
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
    if text.startswith(b":") or _HEARTBEAT.fullmatch(text):  # Some servers send a comment or a bare word as data.
        return True
    return not (may_carry_content(name) or _JSON_REMAINS.search(text))


def is_heartbeat(name: bytes, event: Any) -> bool:
    """Whether a JSON event only keeps the connection alive. Its `message` could otherwise pass for an error's."""
    if not _HEARTBEAT.fullmatch(name) or type(event) is not dict or "type" in event:
        return False
    return not any(isinstance(value, (dict, list)) for value in event.values())


class Preamble:
    """The lines before a body's first event. If no event comes, they tell what the input was instead."""

    def __init__(self) -> None:
        self.text = bytearray()

    def add(self, line: bytes) -> None:
        self.text += line[:_MOST_PREAMBLE] + b"\n"
        if len(self.text) > _MOST_PREAMBLE:
            self.refuse()

    def is_markup(self) -> bool:
        return self.text.startswith(b"<")

    def refuse(self) -> None:
        """Raise an error that describes the lines, if there were any."""
        page = self.text.decode(errors="replace").strip()
        if not page:
            return
        if "\0" in page:
            raise StreamError("the input is not UTF-8: it is binary, or UTF-16")
        if not re.search(r"<(!doctype|\?xml|html|head|body|title|h1)", page, re.IGNORECASE):
            raise StreamError(f"the input is no known stream, and raw model text needs a syntax: {quoted(page)}")
        raise StreamError(f"the input is an HTML page, not a stream: {quoted(title_of(page) or page)}")


def title_of(page: str) -> str:
    title = re.search(r"<(?:title|h1)[^<>]*>([^<]*)", page, re.IGNORECASE)
    return title[1] if title else ""
