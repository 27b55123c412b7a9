"""Reading a request's body."""

from aiohttp import web

from .._proxying.settings import Refused

REQUEST_SIZE = 64 * 2**20  # This is more than OpenAI or Anthropic accept.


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
