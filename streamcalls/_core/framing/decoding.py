"""One event's bytes into its value, and where a framer puts that value."""

import json
import re
from collections.abc import Callable
from typing import Any, Protocol

import msgspec

from ..errors import StreamError
from ..quirks import Quirk
from ..reader import EventInput
from ..strings import quoted

NOT_JSON: Any = object()
_decode = msgspec.json.Decoder().decode
# In whole JSON, this matches up to a string that holds a control character with no escape.
_has_raw_control = re.compile(rb'(?:[^"]++|"(?:[^"\\\x00-\x1f]++|\\.)*+")*+"').match


class EventSink(Protocol):
    """What a framer gives its events to, which is the pipeline's `Dispatcher`."""

    # Once the wire is known, a framer first offers an ordinary event's bytes to this input's `read_json`.
    direct: EventInput | None

    def read(self, event: Any) -> None:
        """Read a decoded event."""

    def note(self, quirk: Quirk) -> None:
        """The framing has left its protocol in this way."""

    def read_done(self) -> None:
        """The body has said `[DONE]`."""


def decode(data: bytes, note: Callable[[Quirk], None] | None = None) -> Any:
    """An event's value, or `NOT_JSON`."""
    try:
        try:
            return _decode(data)
        except (msgspec.DecodeError, ValueError):
            # msgspec refuses half a surrogate pair and an overlarge number. Those spoil one call, and not the stream.
            event = json.loads(data.decode("utf-8", "surrogatepass"), strict=False, parse_int=_integer)
            if note and _has_raw_control(data):
                note(Quirk.DATA_NOT_STRICT)
            return event
    except ValueError:
        return NOT_JSON
    except RecursionError:
        raise StreamError("an event is nested too deeply to read") from None


def decode_message(data: bytes, limit: int, note: Callable[[Quirk], None]) -> Any:
    """The value of an event that came by itself, in a WebSocket message or an envelope."""
    check_size(len(data), limit)
    event = decode(data, note)
    if event is NOT_JSON:
        raise corrupt(data)
    return event


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise StreamError(f"an event is larger than the limit of {limit} bytes")


def corrupt(data: bytes) -> StreamError:
    try:
        return StreamError(f"the stream has a corrupt event: {quoted(data.decode())}")
    except UnicodeDecodeError:
        return StreamError(f"the input is not UTF-8: {quoted(data.decode(errors='backslashreplace'))}")


def _integer(digits: str) -> int | float:
    try:
        return int(digits)
    except ValueError:  # Python reads no more than 4,300 digits.
        return float("inf")
