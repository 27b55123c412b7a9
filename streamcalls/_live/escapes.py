"""The escapes of a JSON string that arrives in fragments, which may end anywhere: `caf\\u0`, then `0e9"`."""

from collections.abc import Callable
from json import decoder

import msgspec

_scan_string: Callable[[str, int, bool], tuple[str, int]] = decoder.scanstring  # type: ignore[attr-defined]
_decode_string = msgspec.json.Decoder(str).decode


def split_half_escape(text: str) -> tuple[str, str]:
    """Split off an escape that the end of the text cuts short. The text has a backslash, and starts in no escape."""
    before, _, after = text.rpartition("\\")
    if after:
        is_half_of_unicode = after[0] == "u" and len(after) < len("u0000") and '"' not in after
        if not is_half_of_unicode:
            return text, ""
    backslashes_before = len(before) - len(before.rstrip("\\"))
    if backslashes_before % 2:  # The last backslash is itself escaped, so it begins nothing.
        return text, ""
    return before, "\\" + after


def decode_middle(text: str) -> str:
    """Quickly decode text from the middle of a string. We return `""` if the string ends in it, or it is unusual."""
    try:
        return _decode_string(f'"{text}"')
    except (msgspec.DecodeError, ValueError):
        return ""


def decode_to_quote(text: str) -> tuple[str, str, str]:
    """Do what `text.partition('"')` does, but pass over escaped quotes and decode the first part.

    A bad escape raises `ValueError`.
    """
    piece, end = _scan_string(text + '"', 0, False)  # The scanner needs a closing quote, which may not have come yet.
    return piece, text[end - 1 : end], text[end:]
