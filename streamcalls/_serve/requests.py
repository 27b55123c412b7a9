"""What the proxy reads in a request, and why it may refuse one."""

import json
from contextlib import suppress
from dataclasses import dataclass

from aiohttp import web

from .._core.shapes import string
from .._reading.parser import syntax_for
from .._running.options import AsyncApprove
from .._tools.toolset import Toolset, as_toolset, catalog_of

REQUEST_SIZE = 64 * 2**20  # This is more than OpenAI or Anthropic accept.


@dataclass(frozen=True)
class Settings:
    syntax: str | None = None  # This is a syntax's name, or "auto" to find it from each request's model.
    coerce: bool = False
    approve: AsyncApprove | None = None


class Refused(Exception):
    """The proxy answers by itself, with this status and message. The message is logged too."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


async def read_body(request: web.Request) -> bytes:
    """Return the decompressed body. aiohttp's `request.read()` would keep it in memory until the answer has ended."""
    body = bytearray()
    too_large = Refused(413, f"the request is larger than {REQUEST_SIZE >> 20} MiB")
    if (request.content_length or 0) > REQUEST_SIZE:
        raise too_large
    try:
        async for piece in request.content.iter_any():
            body += piece
            if len(body) > REQUEST_SIZE:
                raise too_large
    except web.RequestPayloadError:
        raise Refused(400, "the request's body is damaged or cannot be decompressed") from None
    return bytes(body)


class Question:
    """What we keep of a request to a model in order to relay its answer: the tools, the syntax and two flags."""

    def __init__(self, body: bytes, settings: Settings) -> None:
        try:
            request = json.loads(body)
        except (ValueError, RecursionError):
            request = None
        if not isinstance(request, dict):  # An upstream might still make sense of it, and we would not know its tools.
            raise Refused(400, "the request's body is not a JSON object")
        self.wants_stream = bool(request.get("stream"))
        self.is_background = request.get("background") not in (None, False)
        if self.is_background and settings.approve:
            raise Refused(403, "with --approve, background is refused: its calls would be fetched past the policy")
        try:
            tools = as_toolset({"tools": None} | request, settings.coerce)
        except ValueError as error:
            raise Refused(400, f"the request's tools cannot be read: {error}") from None
        catalog = catalog_of(tools)
        self.tools: Toolset | None = None if catalog.is_empty else tools
        may_call = any(catalog.allows(tool) for tool in catalog.tools)
        self.syntax = _syntax(settings.syntax, string(request.get("model"))) if may_call else None


def _syntax(setting: str | None, model: str) -> str | None:
    if setting != "auto":
        return setting
    with suppress(ValueError):
        return syntax_for(model)
    return None
