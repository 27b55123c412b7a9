"""What a request's path asks for. Servers differ in which spellings they accept, so all of them count."""

import re
from urllib.parse import unquote

from .._core.record import WireName

_ENDPOINTS: dict[WireName, re.Pattern[str]] = {
    "openai-chat": re.compile(r".*/chat/completions"),
    "openai-responses": re.compile(r".*/responses"),
    "anthropic": re.compile(r"(?!.*/threads/[^/]+/messages$).*/messages"),  # Assistants' threads have messages too.
}
_MODEL_LISTING = re.compile(r"(/api|/openai|/anthropic|/v\d\w*)*/models(/.+)?|/api/tags")
_TOKEN_COUNT = re.compile(r".*/(messages/count_tokens|(responses|chat/completions)/input_tokens)")


def plain_path(raw_path: str) -> str:
    """The path without escapes, capitals, parameters, or doubled and trailing slashes."""
    segments = (segment.partition(";")[0].strip() for segment in re.split(r"[/\\]", unquote(raw_path).lower()))
    return "".join(f"/{segment}" for segment in segments if segment)


def is_direct(path: str) -> bool:
    """Whether a plain path leads where it seems to. With `..` it could leave the upstream's own path."""
    return path.isprintable() and {".", ".."}.isdisjoint(path.split("/")) and "?" not in path and "#" not in path


def wire_at(path: str) -> WireName | None:
    """The wire whose responses a POST to this plain path gets."""
    return next((wire for wire, endpoint in _ENDPOINTS.items() if endpoint.fullmatch(path)), None)


def is_free_of_calls(method: str, path: str) -> bool:
    """Whether the answer is known to hold no call, so that it may pass a policy unread."""
    if method in ("GET", "HEAD"):
        return bool(_MODEL_LISTING.fullmatch(path))
    return method == "OPTIONS" or (method == "POST" and bool(_TOKEN_COUNT.fullmatch(path)))  # A browser asks first.
