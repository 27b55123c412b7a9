"""The inputs for chunks that need a step before a framer or the dispatcher can read them."""

import re
from typing import Any

from .._core.errors import StreamError
from .._core.framing import Framer
from .._core.framing.decoding import decode_message
from .._core.shapes import fields
from .._wires import wire_of
from .._wires.connection import CONNECTION_WIRES, OneResponse
from .._wires.unsupported import refuse_if_unsupported
from .dispatch import Dispatcher
from .options import KEEP_OPEN_USE

BODY_TYPES = (bytes, str, bytearray, memoryview)
_START_SIZE = 256
_FIRST_CHARACTERS = "deir:\r\n\ufeff"  # A field's name, a comment, a blank line or a byte order mark starts so.
_is_body = re.compile(r"(?:(?:(?:event|id|retry)?:[^\n]*)?\n)*data: ?(?:\{|\[DONE\])").match
_may_become_body = re.compile(r"(?:(?:(?:event|id|retry)?:[^\n]*)?\n)*(?:[a-z]{0,5}|[a-z]{0,5}:[^\n]*)").fullmatch


def as_bytes(piece: str | bytes | bytearray | memoryview) -> bytes:
    return piece.encode("utf-8", "surrogatepass") if isinstance(piece, str) else bytes(piece)


class AsBytes:
    """Takes the pieces of a body that are not `bytes`."""

    def __init__(self, framer: Framer) -> None:
        self._framer = framer

    def read(self, chunk: str | bytearray | memoryview) -> None:
        self._framer.read(as_bytes(chunk))


class ConnectionInput:
    """Takes a WebSocket's messages under `keep_open`, and passes on those of one response."""

    def __init__(self, dispatcher: Dispatcher, event_size: int) -> None:
        self._dispatcher = dispatcher
        self._event_size = event_size
        self.response = OneResponse()

    def read(self, chunk: Any) -> None:
        if isinstance(chunk, BODY_TYPES):
            chunk = decode_message(as_bytes(chunk), self._event_size, self._dispatcher.note)
        is_admitted = self.response.admits(fields(chunk))
        if self._dispatcher.wire is None:
            _refuse_other_wires(chunk)
        if is_admitted:
            self._dispatcher.read(chunk)
        if self.response.has_ended:
            self._dispatcher.read_done()


def _refuse_other_wires(chunk: Any) -> None:
    wire = wire_of(fields(chunk))
    if wire is None:
        refuse_if_unsupported(chunk)
    elif wire not in CONNECTION_WIRES:
        raise StreamError(f"{KEEP_OPEN_USE}, and the input is {wire}")


class TextStart:
    """Under `syntax=`, a `str` is model text. A body that was passed as `str` by mistake must not be read as that."""

    def __init__(self) -> None:
        self._text = ""

    def is_settled_by(self, piece: str) -> bool:
        """Whether we now know that the text is no body. This raises if it is one."""
        if not self._text and piece[:1] not in _FIRST_CHARACTERS:
            return True
        self._text += piece[: _START_SIZE - len(self._text)]
        start = self._text.lstrip("\ufeff").replace("\r", "\n")
        if _is_body(start):
            raise StreamError("the text starts like a server-sent body: pass wire= to read it as one, or pass bytes")
        return len(self._text) == _START_SIZE or not _may_become_body(start)
