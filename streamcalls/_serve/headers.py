"""Which headers go on, in either direction."""

from multidict import CIMultiDict, CIMultiDictProxy

from .._proxying.exchange import BODY_HEADERS

# These headers describe one connection, so they end at the proxy. `Alt-Svc` would show a client a way around it.
_HOP_HEADERS = {
    *("connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection", "te", "trailer"),
    *("transfer-encoding", "upgrade", "host", "expect", "alt-svc"),
}
_DECOMPRESSED = ("gzip", "deflate", "br", "zstd")  # aiohttp undoes these or fails, and leaves any other alone.


def passed_on(headers: CIMultiDictProxy[str], *, same_bytes: bool) -> CIMultiDict[str]:
    """Return the headers to send on. `same_bytes` is false if aiohttp decompressed the body, or we rewrote it."""
    dropped = set(_HOP_HEADERS)
    for value in headers.getall("Connection", ()):  # HTTP lets this header name more that end at the proxy.
        dropped.update(name.strip().lower() for name in value.split(","))
    if not same_bytes:
        dropped |= BODY_HEADERS
        if is_compressed(headers):
            dropped.add("content-encoding")
    return CIMultiDict((name, value) for name, value in headers.items() if name.lower() not in dropped)


def is_compressed(headers: CIMultiDictProxy[str]) -> bool:
    return headers.get("Content-Encoding", "").lower() in _DECOMPRESSED
