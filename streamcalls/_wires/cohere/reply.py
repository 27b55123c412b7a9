"""The reply in Cohere's form."""

from typing import Any

from ..._core.media import IMAGES, Media
from ..._core.record import Part
from ..transcript import AnsweredCall, Transcript


def reply(transcript: Transcript) -> list[Any]:
    answers = [answer for _, answer in transcript.calls()]
    message = _assistant_fields(transcript, answers)
    messages: list[Any] = [{"role": "assistant", **message}] if message else []
    files: list[str | Media] = []  # A tool's message holds no images.
    for answer in answers:
        answer, apart = answer.taking(IMAGES).with_media_apart()
        files += apart
        messages.append({"role": "tool", "tool_call_id": answer.call.id, "content": answer.content})
    if files:
        messages.append({"role": "user", "content": [_content(part) for part in files]})
    return messages + transcript.notice_as_message


def _assistant_fields(transcript: Transcript, answers: list[AnsweredCall]) -> dict[str, Any]:
    parts = transcript.other_parts()
    thinking, plan = _text_of(parts, "thinking"), _text_of(parts, "tool_plan")
    content = [{"type": "thinking", "thinking": thinking}] if thinking else []
    if transcript.text and not answers:  # Cohere refuses text beside calls.
        content.append({"type": "text", "text": transcript.text})
    given = {
        "content": content,
        "tool_plan": plan if answers else "",
        "tool_calls": [answer.as_function_call for answer in answers],
    }
    return {key: value for key, value in given.items() if value}


def _text_of(parts: list[Part], type: str) -> str:
    return "".join(part.text for part in parts if part.data.get("type") == type)


def _content(part: str | Media) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {"type": "image_url", "image_url": {"url": part.url}}
