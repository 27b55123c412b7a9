"""What a request's path asks for. Servers differ in which spellings they accept, so all of them count."""

import re
from urllib.parse import unquote

from .._core.record import WireName
from .settings import Refused, Settings

_ENDPOINTS: dict[WireName, re.Pattern[str]] = {
    "openai-chat": re.compile(r".*/chat/completions"),
    "openai-responses": re.compile(r".*/responses"),
    # OpenAI's Assistants API has `/threads/ID/messages`, which is not Anthropic's endpoint.
    "anthropic": re.compile(r"(?!.*/threads/[^/]+/messages$).*/messages"),
}
_MODEL_LISTING = re.compile(r"(/api|/openai|/anthropic|/v\d\w*)*/models(/.+)?|/api/tags")
_TOKEN_COUNT = re.compile(r".*/(messages/count_tokens|(responses|chat/completions)/input_tokens)")


def wire_for(method: str, raw_path: str, settings: Settings) -> WireName | None:
    """The wire in which a request will be answered. With None, the request and its answer pass unchanged."""
    path = plain_path(raw_path)
    wire = wire_at(path) if method == "POST" else None
    if settings.approve and not (wire or (is_direct(path) and _is_free_of_calls(method, path))):
        raise Refused(403, "with approve, only Chat Completions, Responses, Messages, models and token counts pass")
    return wire


def plain_path(raw_path: str) -> str:
    """The path without escapes, capitals, parameters, or doubled and trailing slashes."""
    segments = (segment.partition(";")[0].strip() for segment in re.split(r"[/\\]", unquote(raw_path).lower()))
    return "".join(f"/{segment}" for segment in segments if segment)


def is_direct(path: str) -> bool:
    """Whether a plain path leads where it seems to. With `..` it could leave the upstream's own path."""
    if not path.isprintable() or "?" in path or "#" in path:
        return False
    return {".", ".."}.isdisjoint(path.split("/"))


def wire_at(path: str) -> WireName | None:
    """The wire whose responses a POST to this plain path gets."""
    for wire, endpoint in _ENDPOINTS.items():
        if endpoint.fullmatch(path):
            return wire
    return None


def _is_free_of_calls(method: str, path: str) -> bool:
    """Whether the answer is known to hold no call, so that it may pass a policy unread."""
    if method in ("GET", "HEAD"):
        return bool(_MODEL_LISTING.fullmatch(path))
    if method == "POST":
        return bool(_TOKEN_COUNT.fullmatch(path))
    return method == "OPTIONS"  # A browser sends this before a request to another origin.
