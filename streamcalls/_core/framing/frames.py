"""AWS event-stream frames, in which Bedrock streams.

    | total length | headers' length | checksum of those two | headers | payload | checksum of it all |

The first three fields are the prelude. The header `:event-type` names the event, and the payload is its JSON.
"""

import struct
from functools import lru_cache
from zlib import crc32

from ..errors import StreamError
from .decoding import NOT_JSON, EventSink, check_size, corrupt, decode

_read_prelude = struct.Struct(">III").unpack_from
_PRELUDE_SIZE = 12
_CHECKSUM_SIZE = 4
# The keys are the types of a header's value. The other types state their size.
_FIXED_SIZES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}


class FrameReader:
    event_name = b""

    def __init__(self, sink: EventSink, limit: int) -> None:
        self._sink = sink
        self._limit = limit
        self._partial = bytearray()
        self._needed = _PRELUDE_SIZE  # The partial frame must grow to this size before we look at it again.

    def read(self, piece: bytes) -> None:
        if self._partial:
            self._partial += piece
            if len(self._partial) < self._needed:
                return
            piece = bytes(self._partial)
            self._partial.clear()
        at = 0
        self._needed = _PRELUDE_SIZE
        while len(piece) - at >= _PRELUDE_SIZE:
            size, headers_size, checksum = _read_prelude(piece, at)
            if crc32(piece[at : at + 8]) != checksum or size < _PRELUDE_SIZE + headers_size + _CHECKSUM_SIZE:
                raise StreamError("the input has a damaged frame, or is not UTF-8 text: a prelude's checksum is wrong")
            if size > self._limit:
                check_size(size, self._limit)
            if at + size > len(piece):
                self._needed = size
                break
            self._read_frame(piece[at : at + size], _PRELUDE_SIZE + headers_size)
            at += size
        if at < len(piece):
            self._partial += piece[at:]

    def close(self) -> None:
        self._partial.clear()

    def _read_frame(self, frame: bytes, payload_start: int) -> None:
        if crc32(frame[:-_CHECKSUM_SIZE]) != int.from_bytes(frame[-_CHECKSUM_SIZE:]):
            raise StreamError("the stream has a damaged frame: its checksum is wrong")
        headers, data = frame[_PRELUDE_SIZE:payload_start], frame[payload_start:-_CHECKSUM_SIZE]
        name, error = _parse_usual_headers(headers) if len(headers) < 256 else _parse_headers(headers)
        payload = decode(data or b"{}", self._sink.note)
        if error:
            text = payload.get("message") or payload.get("Message") if type(payload) is dict else None
            self._sink.read({"error": {"code": name, "message": text or error}})
        elif payload is NOT_JSON:
            raise corrupt(data)
        else:
            self._sink.read({name: payload})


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


_parse_usual_headers = lru_cache(32)(_parse_headers)  # A stream has only a few different blocks of headers.
