"""The names of Responses' events, and how to tell them from those of Realtime and OpenAI Live, which share many."""

from typing import Literal

from ..._core.shapes import Fields, fields, string

ITEM_ADDED, ITEM_DONE = "response.output_item.added", "response.output_item.done"
# These two tables give the type of the item that an event is about.
ARGUMENT_DELTAS = {
    "response.function_call_arguments.delta": "function_call",
    "response.custom_tool_call_input.delta": "custom_tool_call",
}
ARGUMENTS_DONE = {kind.replace(".delta", ".done"): item for kind, item in ARGUMENT_DELTAS.items()}
# This table gives the type of the content that a delta adds to.
PROSE_DELTAS = {
    "response.output_text.delta": "output_text",
    "response.refusal.delta": "refusal",
    "response.reasoning_summary_text.delta": "summary_text",
    "response.reasoning_text.delta": "reasoning_text",
}
ITEM_OF_CONTENT = {
    "output_text": "message",
    "refusal": "message",
    "summary_text": "reasoning",
    "reasoning_text": "reasoning",
}
UNFINISHED_STATUSES = ("incomplete", "failed", "cancelled")
LAST_EVENTS = tuple(f"response.{status}" for status in ("completed", *UNFINISHED_STATUSES))
_REALTIME_SESSION_EVENTS = ("conversation.item.", "conversation.created", "input_audio_buffer.", "rate_limits.updated")


def api_of(event: Fields) -> Literal["responses", "realtime"] | None:
    kind = string(event.get("type"))
    object_name = fields(event.get("response")).get("object") or event.get("object")
    if object_name == "realtime.response" or kind.startswith(_REALTIME_SESSION_EVENTS):
        return "realtime"
    if event.get("object") == "response":
        return "responses"
    if not kind.startswith("response.") or kind == "response.event":  # Live wraps its events in that one.
        return None
    has_realtimes_ids = ("event_id" in event or "response_id" in event) and "sequence_number" not in event
    return "realtime" if has_realtimes_ids and object_name != "response" else "responses"
