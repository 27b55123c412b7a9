"""What comes before a body's first event: HTTP headers, or the signs that it is no stream at all."""

import re

from ..errors import StreamError
from ..strings import quoted

_MAX_SIZE = 2**16


class Preamble:
    """Is forgotten once an event comes. If none does, it explains what the input was instead."""

    def __init__(self) -> None:
        self.text = bytearray()

    def add(self, line: bytes) -> None:
        self.text += line[:_MAX_SIZE] + b"\n"
        if len(self.text) > _MAX_SIZE:
            self.refuse()

    def is_markup(self) -> bool:
        return self.text.startswith(b"<")

    def refuse(self) -> None:
        """Raise, unless there was nothing."""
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
