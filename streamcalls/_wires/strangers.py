"""Neighbouring APIs that we do not read, and that must not pass for one that we do."""

from .._errors import StreamError
from .._shapes import Fields, fields, string

_GEMINI_LIVE = frozenset(
    ["serverContent", "setupComplete", "toolCall", "toolCallCancellation", "server_content", "setup_complete"]
)


def refuse_strangers(event: Fields) -> None:
    kind = string(event.get("type"))
    if not _GEMINI_LIVE.isdisjoint(event):
        raise StreamError("the input is a Gemini Live session, which streamcalls does not read")
    if kind == "response.event":
        raise StreamError("the input is an OpenAI Live session, which streamcalls does not read")
    names_its_response = "response_id" in event and "sequence_number" not in event
    if fields(event.get("response")).get("object") == "realtime.response" or (
        kind.startswith("response.") and ("event_id" in event or names_its_response)
    ):
        raise StreamError("the input is an OpenAI Realtime session, which streamcalls does not read")
