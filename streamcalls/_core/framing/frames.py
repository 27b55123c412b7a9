"""AWS event-stream frames: two lengths, a checksum of those, headers, a payload, and a checksum of it all."""

import struct
from functools import lru_cache
from zlib import crc32

from ..errors import StreamError
from .base import NOT_JSON, Framer, check_size, corrupt, decode

_read_prelude = struct.Struct(">III").unpack_from
_PRELUDE_SIZE = 12
_FIXED_SIZES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}  # By a header's type; the others state their size.


class FrameReader(Framer):
    needed = _PRELUDE_SIZE

    def feed(self, piece: bytes) -> None:
        if self.partial:
            self.partial += piece
            if len(self.partial) < self.needed:
                return
            piece = bytes(self.partial)
            self.partial.clear()
        at, size = 0, len(piece)
        while at < size:
            self.needed = _PRELUDE_SIZE
            if size - at >= _PRELUDE_SIZE:
                self.needed, headers_size, checksum = _read_prelude(piece, at)
                if crc32(piece[at : at + 8]) != checksum or self.needed < headers_size + 16:
                    raise StreamError(
                        "the input has a damaged frame, or is not UTF-8 text: a prelude's checksum is wrong"
                    )
                if self.needed > self.limit:
                    check_size(self.needed, self.limit)
            end = at + self.needed
            if end > size:
                self.partial += piece[at:]
                return
            if crc32(piece[at : end - 4]) != int.from_bytes(piece[end - 4 : end]):
                raise StreamError("the stream has a damaged frame: its checksum is wrong")
            body = at + _PRELUDE_SIZE + headers_size
            name, is_error = _read_headers(piece[at + _PRELUDE_SIZE : body])
            payload = decode(piece[body : end - 4] or b"{}", self.note)
            if is_error:
                text = payload.get("message") or payload.get("Message") if type(payload) is dict else None
                self.emit({"error": {"code": name, "message": text or is_error}})
            elif payload is NOT_JSON:
                raise corrupt(piece[body : end - 4])
            else:
                self.emit({name: payload})
            at = end

    def close(self) -> None:
        self.partial.clear()


def _parse_headers(data: bytes) -> tuple[str, str]:
    """The event's name, and for an error what the headers say of it."""
    headers = {}
    at = 0
    while at < len(data):
        name_end = at + 1 + data[at]
        if name_end >= len(data) or data[name_end] > 9:
            raise StreamError("the stream has a damaged frame: its headers cannot be read")
        start, size = name_end + 1, _FIXED_SIZES.get(data[name_end])
        if size is None:
            start, size = start + 2, int.from_bytes(data[start : start + 2])
        headers[data[at + 1 : name_end]] = data[start : start + size].decode(errors="replace")
        at = start + size
    if error := headers.get(b":exception-type") or headers.get(b":error-code"):
        return error, headers.get(b":error-message") or error
    return headers.get(b":event-type", ""), ""


_parse_usual_headers = lru_cache(32)(_parse_headers)


def _read_headers(data: bytes) -> tuple[str, str]:
    """A stream has only a few different header blocks."""
    return _parse_usual_headers(data) if len(data) < 256 else _parse_headers(data)
