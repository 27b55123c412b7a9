"""Which headers go on, in either direction."""

from multidict import CIMultiDict, CIMultiDictProxy

# These are about one connection. `Alt-Svc` would show a client a way around the proxy.
_OF_ONE_HOP = {
    *("connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection", "te", "trailer"),
    *("transfer-encoding", "upgrade", "host", "expect", "alt-svc"),
}
_OF_THE_BYTES = {"content-length", "content-md5", "content-digest", "repr-digest", "digest", "etag"}
_DECOMPRESSED = ("gzip", "deflate", "br", "zstd")  # aiohttp undoes these or fails, and leaves any other alone.


def passed_on(headers: CIMultiDictProxy[str], *, same_bytes: bool) -> CIMultiDict[str]:
    """Without `same_bytes`, the body was read through aiohttp's decompression and may have been rewritten."""
    named = (name.strip().lower() for value in headers.getall("Connection", ()) for name in value.split(","))
    dropped = _OF_ONE_HOP.union(named)
    if not same_bytes:
        dropped |= _OF_THE_BYTES
        if is_compressed(headers):
            dropped.add("content-encoding")
    return CIMultiDict((name, value) for name, value in headers.items() if name.lower() not in dropped)


def is_compressed(headers: CIMultiDictProxy[str]) -> bool:
    return headers.get("Content-Encoding", "").lower() in _DECOMPRESSED
