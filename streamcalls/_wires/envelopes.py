"""What a host or an SDK puts around another wire's events."""

from binascii import a2b_base64
from collections.abc import Callable
from typing import Any

from .._core.errors import StreamError
from .._core.shapes import Fields, fields, string

Opener = Callable[[Any], Any]  # Gives the event inside, decoded or as its JSON bytes. Anything else passes through.


def opener_for(event: Fields) -> Opener | None:
    if "chunk" in event and "bytes" in fields(event["chunk"]):
        return _open_bedrocks
    if "event" in event and string(event["event"]) and "type" in fields(event.get("data")):
        return _open_mistrals
    return None


def raw_if_unknown(own: Fields) -> Fields:
    """Google's and Mistral's SDKs keep what they cannot type under `raw`."""
    return fields(own.get("raw")) if own.get("is_unknown") is True else own


def _open_bedrocks(event: Any) -> Any:
    """InvokeModel has the model's own event as bytes from boto3, and as base64 in a raw frame."""
    data = fields(fields(event).get("chunk")).get("bytes")
    if not isinstance(data, str):
        return data if type(data) is bytes else event
    try:
        return a2b_base64(data, strict_mode=True)
    except ValueError:
        raise StreamError("the stream has a corrupt event: a chunk's bytes are not base64") from None


def _open_mistrals(event: Any) -> Any:
    return raw_if_unknown(fields(fields(event).get("data", event)))
