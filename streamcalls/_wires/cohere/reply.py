"""The follow-up in Cohere's form."""

from typing import Any

from ..._core.media import IMAGES, Media
from ..transcript import Transcript


def reply(transcript: Transcript) -> list[Any]:
    steps = list(transcript)
    answers = [answer for _, answer in steps if answer]
    thinking, plan = (
        "".join(part.text for part, _ in steps if part.data.get("type") == kind) for kind in ("thinking", "tool_plan")
    )
    content = [{"type": "thinking", "thinking": thinking}] if thinking else []
    if transcript.text and not answers:  # Text beside calls is refused.
        content.append({"type": "text", "text": transcript.text})
    calls = [answer.as_function_call for answer in answers]
    given = {"content": content, "tool_plan": answers and plan, "tool_calls": calls}
    message = {key: value for key, value in given.items() if value}
    messages: list[Any] = [{"role": "assistant", **message}] if message else []
    files: list[str | Media] = []  # A tool's message holds no images.
    for answer in answers:
        answer, apart = answer.taking(IMAGES).with_media_apart()
        files += apart
        messages.append({"role": "tool", "tool_call_id": answer.call.id, "content": answer.content})
    if files:
        messages.append({"role": "user", "content": [_content(part) for part in files]})
    return messages + transcript.notice_as_message


def _content(part: str | Media) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {"type": "image_url", "image_url": {"url": part.url}}
