"""What the framers share."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeAlias

import msgspec

from ..errors import StreamError
from ..quirks import Quirk
from ..strings import quoted

NOT_JSON: Any = object()
Note: TypeAlias = Callable[[Quirk], None]
_decode = msgspec.json.Decoder().decode
_has_raw_control = re.compile(rb'(?:[^"]++|"(?:[^"\\\x00-\x1f]++|\\.)*+")*+"').match  # In a string of whole JSON.


class Framer(ABC):
    """Cuts a body into events, and gives each to `emit`, decoded.

    An event of ordinary text is first offered to `skim` as its own bytes, perhaps more than once. If `skim` returns
    true it has read the event, which is then not emitted. `on_done` is called once, if the body says `[DONE]`, and
    `note` with each slip in the framing.
    """

    def __init__(self, emit: Callable[[Any], None], limit: int) -> None:
        self.emit = emit
        self.limit = limit
        self.skim: Callable[[bytes | memoryview], bool] = _read_nothing  # The wire's shortcut, once the wire is known.
        self.on_done: Callable[[], None] = _do_nothing
        self.note: Note = _note_nothing
        self.partial = bytearray()
        self.is_done = False

    @abstractmethod
    def feed(self, piece: bytes) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """An event that the end of the body cuts short is dropped, as a lost connection would drop it."""


def _read_nothing(data: bytes | memoryview) -> bool:
    return False


def _do_nothing() -> None:
    pass


def _note_nothing(quirk: Quirk) -> None:
    pass


def decode(data: bytes, note: Note = _note_nothing) -> Any:
    """An event's value, or `NOT_JSON`."""
    try:
        try:
            return _decode(data)
        except (msgspec.DecodeError, ValueError):
            # Half a surrogate pair, or a call's overlarge number, is that call's affair and must not end the stream.
            event = json.loads(data.decode("utf-8", "surrogatepass"), strict=False, parse_int=_integer)
            if _has_raw_control(data):
                note(Quirk.DATA_NOT_STRICT)
            return event
    except ValueError:
        return NOT_JSON
    except RecursionError:
        raise StreamError("an event is nested too deeply to read") from None


def decode_message(data: bytes, limit: int, note: Note) -> Any:
    """An event that came by itself, in a WebSocket message or an envelope."""
    check_size(len(data), limit)
    if (event := decode(data, note)) is NOT_JSON:
        raise corrupt(data)
    return event


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise StreamError(f"an event is larger than the limit of {limit} bytes")


def _integer(digits: str) -> int | float:
    try:
        return int(digits)
    except ValueError:
        return float("inf")


def corrupt(data: bytes) -> StreamError:
    try:
        return StreamError(f"the stream has a corrupt event: {quoted(data.decode())}")
    except UnicodeDecodeError:
        return StreamError(f"the input is not UTF-8: {quoted(data.decode(errors='backslashreplace'))}")
