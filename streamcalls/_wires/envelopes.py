"""What a host or an SDK puts around another wire's events."""

from binascii import a2b_base64
from collections.abc import Callable
from typing import Any

from .._core.errors import StreamError
from .._core.shapes import Fields, fields, string

# It gives the event inside an envelope, decoded or as its JSON bytes. What is no envelope passes through.
Unwrap = Callable[[Any], Any]


def unwrapper_for(event: Fields) -> Unwrap | None:
    """How to unwrap a stream whose first event this is. None means that the event is no envelope."""
    if "chunk" in event and "bytes" in fields(event["chunk"]):
        return _unwrap_bedrocks
    if "event" in event and string(event["event"]) and "type" in fields(event.get("data")):
        return _unwrap_mistrals
    return None


def raw_if_unknown(own: Fields) -> Fields:
    """Google's and Mistral's SDKs keep what they cannot type under `raw`."""
    return fields(own.get("raw")) if own.get("is_unknown") is True else own


def _unwrap_bedrocks(event: Any) -> Any:
    """InvokeModel has the model's own event as bytes from boto3, and as base64 in a raw frame."""
    data = fields(fields(event).get("chunk")).get("bytes")
    if not isinstance(data, str):
        return data if type(data) is bytes else event
    try:
        return a2b_base64(data, strict_mode=True)
    except ValueError:
        raise StreamError("the stream has a corrupt event: a chunk's bytes are not base64") from None


def _unwrap_mistrals(event: Any) -> Any:
    """Mistral's SDK has each Responses event under `data`."""
    return raw_if_unknown(fields(fields(event).get("data", event)))
