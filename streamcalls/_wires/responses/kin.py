"""Telling Responses from the two APIs whose events have the same names: Realtime, and OpenAI Live."""

from typing import Literal

from ..._core.shapes import Fields, fields, string

_REALTIME_SESSION_EVENTS = ("conversation.item.", "conversation.created", "input_audio_buffer.", "rate_limits.updated")


def api_of(event: Fields) -> Literal["responses", "realtime"] | None:
    kind = string(event.get("type"))
    sort = fields(event.get("response")).get("object") or event.get("object")
    if sort == "realtime.response" or kind.startswith(_REALTIME_SESSION_EVENTS):
        return "realtime"
    if event.get("object") == "response":
        return "responses"
    if not kind.startswith("response.") or kind == "response.event":  # Live has its events inside that one.
        return None
    has_realtimes_ids = ("event_id" in event or "response_id" in event) and "sequence_number" not in event
    return "realtime" if has_realtimes_ids and sort != "response" else "responses"
