"""Text from a model or a server, made safe to keep and to show."""

import re
from collections.abc import Iterable

# A terminal or a log would act on control characters, line separators, direction overrides and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def has_surrogate(text: str) -> bool:
    try:
        return not (text.isascii() or text.encode())
    except UnicodeEncodeError:
        return True


def join_pairs(text: str, lone: str = "surrogatepass") -> str:
    """Rejoin surrogate pairs that arrived in two chunks. `lone` is the error handler for unpaired halves."""
    if not has_surrogate(text):
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", lone)


def split_half_pair(text: str) -> tuple[str, str]:
    """Split off a last character that is the first half of a surrogate pair."""
    return (text[:-1], text[-1]) if "\ud800" <= text[-1:] <= "\udbff" else (text, "")


def join_prose(text: str) -> str:
    """Streamed prose as text that can be encoded."""
    return join_pairs(text, "replace")


class WholeCharacters:
    """Passes streamed prose on, holding back half a surrogate pair until its other half has come."""

    def __init__(self) -> None:
        self.half = ""

    def take(self, text: str) -> str:
        if self.half or not text.isascii():
            text, self.half = split_half_pair(self.half + text)
            return join_prose(text)
        return text

    def rest(self) -> str:
        return join_prose(self.half)


def printable(text: str, keep: str = "") -> str:
    """Spell out the characters that a terminal or a log would act on, except those in `keep`."""
    return _UNPRINTABLE.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def shorten(text: str, size: int) -> str:
    """Cut the middle out of a long text. We keep its end, where a message says what was expected."""
    return text if len(text) <= size else f"{text[: size // 2 - 2]}...{text[1 - size // 2 :]}"


def quoted(text: str) -> str:
    """Someone else's text, short and harmless enough for a message."""
    return f'"{printable(shorten(text, 80))}"'


def dotted(path: Iterable[str | int]) -> str:
    """A path into the arguments, as in `rows[3].name`."""
    return "".join(f"[{step}]" if type(step) is int else f".{step}" for step in path).removeprefix(".")
