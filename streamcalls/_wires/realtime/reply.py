"""The reply in Realtime's form: the events to send. The server keeps the conversation, so only answers go back."""

from typing import Any

from ..._core.media import Media
from ..._core.record import Part
from ..transcript import AnsweredCall, Transcript, is_known_to_server

_IMAGES = ("image/png", "image/jpeg")  # A session can be shown no other media.


def reply(transcript: Transcript) -> list[Any]:
    items, from_user = [], []
    for part, answer in transcript.calls():
        answer, files = answer.taking(_IMAGES).with_media_apart()
        items += _answering(part, answer)
        from_user += files
    if notice := transcript.notice:
        from_user.append(notice)
    if from_user:
        items.append({"type": "message", "role": "user", "content": [_input(part) for part in from_user]})
    events: list[Any] = [{"type": "conversation.item.create", "item": item} for item in items]
    return [*events, {"type": "response.create"}] if events else []


def _answering(part: Part, answer: AnsweredCall) -> list[Any]:
    call = answer.call
    if call.ok and call.kind == "builtin":
        return [answer.reply_item]
    output = {"type": "function_call_output", "call_id": call.id, "output": answer.content}
    if is_known_to_server(part, call):
        return [output]
    return [
        {"type": "function_call", "call_id": call.id, "name": answer.name, "arguments": answer.arguments_text},
        output,
    ]


def _input(part: str | Media) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "input_text", "text": part}
    return {"type": "input_image", "image_url": part.url}
