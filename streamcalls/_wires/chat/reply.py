"""The follow-up in Chat Completions' form."""

from typing import Any

from ..._core.media import IMAGES, PDF, Media
from ..._core.record import Part
from ..transcript import Answer, Transcript
from .extras import REASONING_KEYS

_SOUNDS = {"audio/wav": "wav", "audio/mpeg": "mp3"}


def reply(transcript: Transcript) -> list[Any]:
    """Servers behind this wire refuse blank content, be it the assistant's or a tool's."""
    text, refusal = transcript.text, transcript.refusal
    message: dict[str, Any] = {"role": "assistant", "content": text if text.strip() else refusal.strip() or None}
    if refusal:
        message["refusal"] = refusal
    messages = [message]
    reasoning: dict[str, list[str]] = {}
    files: list[str | Media] = []  # A tool's message holds only text.
    for part, answer in transcript:
        if answer is None and part.data.get("key") in REASONING_KEYS:
            reasoning.setdefault(part.data["key"], []).append(part.text)
            continue
        if answer is None:
            _restore(part, message)
            continue
        answer, apart = answer.taking((*IMAGES, PDF, *_SOUNDS)).with_media_apart()
        files += apart
        if part.data.get("type") == "legacy":
            if len(messages) > 1:  # This form holds one call a message.
                messages.append({"role": "assistant", "content": None})
            messages[-1]["function_call"] = answer.as_function_call["function"]
            messages.append({"role": "function", "name": answer.name, "content": answer.nonblank_content})
        else:
            message.setdefault("tool_calls", []).append(_entry(answer, part.data))
            messages.append(_result(answer))
    if files:
        messages.append({"role": "user", "content": [_content_part(part) for part in files]})
    message.update((key, "".join(pieces)) for key, pieces in reasoning.items())
    if message["content"] is None and len(messages) == 1:
        if message.keys() <= {"role", "content", *REASONING_KEYS}:
            return transcript.notice_as_message
        message["content"] = ""  # What else it holds is signed or stored, and its server needs that back.
    return messages + transcript.notice_as_message


def _entry(answer: Answer, data: dict[str, Any]) -> dict[str, Any]:
    if data.pop("type", None) == "custom":
        return {
            "id": answer.call.id,
            "type": "custom",
            "custom": {"name": answer.name, "input": answer.call.raw},
        } | data
    return answer.as_function_call | data


def _result(answer: Answer) -> dict[str, Any]:
    name = {"name": answer.name} if answer.made_id else {}  # A server that gives no ids pairs by name.
    return {"role": "tool", "tool_call_id": answer.call.id, **name, "content": answer.nonblank_content}


def _content_part(part: str | Media) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    if part.media_type == PDF:
        return {"type": "file", "file": {"filename": "result.pdf", "file_data": part.url}}
    if part.media_type in _SOUNDS:
        return {"type": "input_audio", "input_audio": {"data": part.base64, "format": _SOUNDS[part.media_type]}}
    return {"type": "image_url", "image_url": {"url": part.url}}


def _restore(part: Part, message: dict[str, Any]) -> None:
    """Put an extension back into the assistant's message, under the key that it came in."""
    key, entry = part.data.get("key"), part.data.get("entry")
    if key is None:
        return
    if entry is None:
        message[key] = part.data.get("value", "")
    elif key == "content":
        signed = {"signature": entry["signature"]} if entry["signature"] else {}
        thinking = {"type": "thinking", "thinking": [{"type": "text", "text": part.text}], **signed}
        content = message["content"]
        if type(content) is not list:
            content = message["content"] = [{"type": "text", "text": content}] if content else []
        content.insert(len(content) - any(piece["type"] == "text" for piece in content[-1:]), thinking)
    else:
        streamed = {part.data["field"]: part.text} if "field" in part.data else {}
        message.setdefault(key, []).append(entry | streamed)
