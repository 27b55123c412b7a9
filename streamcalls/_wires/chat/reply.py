"""The reply in Chat Completions' form."""

from typing import Any

from ..._core.media import IMAGES, PDF, Media
from ..._core.record import Part
from ..transcript import AnsweredCall, Transcript
from .extras import REASONING_KEYS

_SOUNDS = {"audio/wav": "wav", "audio/mpeg": "mp3"}


def reply(transcript: Transcript) -> list[Any]:
    message = _assistant_message(transcript)
    messages = [message]
    files: list[str | Media] = []  # A tool's message holds only text, so these follow in a user's.
    for part, answer in transcript.calls():
        answer, apart = answer.taking((*IMAGES, PDF, *_SOUNDS)).with_media_apart()
        files += apart
        _add_call(messages, part, answer)
    if files:
        messages.append({"role": "user", "content": [_content_part(part) for part in files]})
    if message["content"] is None and len(messages) == 1:  # Servers refuse an assistant's message that says nothing.
        if message.keys() <= {"role", "content", *REASONING_KEYS}:
            return transcript.notice_as_message
        message["content"] = ""  # What else it holds is signed or stored, and its server needs that back.
    return messages + transcript.notice_as_message


def _assistant_message(transcript: Transcript) -> dict[str, Any]:
    """All but its calls. Some servers refuse blank content, so that becomes None."""
    text, refusal = transcript.text, transcript.refusal
    message: dict[str, Any] = {"role": "assistant", "content": text if text.strip() else refusal.strip() or None}
    if refusal:
        message["refusal"] = refusal
    reasoning: dict[str, list[str]] = {}
    for part in transcript.other_parts():
        if part.data.get("key") in REASONING_KEYS:
            reasoning.setdefault(part.data["key"], []).append(part.text)
        elif "key" in part.data:
            restore(part, message)
    return message | {key: "".join(pieces) for key, pieces in reasoning.items()}


def _add_call(messages: list[dict[str, Any]], part: Part, answer: AnsweredCall) -> None:
    if part.data.get("type") != "legacy":
        messages[0].setdefault("tool_calls", []).append(_entry(answer, part.data))
        messages.append(_result(answer))
        return
    if len(messages) > 1:  # The legacy form has room for one call in each message.
        messages.append({"role": "assistant", "content": None})
    messages[-1]["function_call"] = answer.as_function_call["function"]
    messages.append({"role": "function", "name": answer.name, "content": answer.nonblank_content})


def _entry(answer: AnsweredCall, data: dict[str, Any]) -> dict[str, Any]:
    if data.pop("type", None) == "custom":
        return {
            "id": answer.call.id,
            "type": "custom",
            "custom": {"name": answer.name, "input": answer.call.raw},
        } | data
    return answer.as_function_call | data


def _result(answer: AnsweredCall) -> dict[str, Any]:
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


def restore(part: Part, message: dict[str, Any]) -> None:
    """Put an extension back into the assistant's message, under the key that it came in."""
    key, entry = part.data["key"], part.data.get("entry")
    if entry is None:
        message[key] = part.data.get("value", "")
    elif key == "content":
        _restore_thinking(part.text, entry["signature"], message)
    else:
        streamed = {part.data["field"]: part.text} if "field" in part.data else {}
        message.setdefault(key, []).append(entry | streamed)


def _restore_thinking(thought: str, signature: str, message: dict[str, Any]) -> None:
    """Mistral wants its thinking back in a list of content, before the text."""
    thinking: dict[str, Any] = {"type": "thinking", "thinking": [{"type": "text", "text": thought}]}
    if signature:
        thinking["signature"] = signature
    content = message["content"]
    if type(content) is not list:
        content = message["content"] = [{"type": "text", "text": content}] if content else []
    ends_with_text = bool(content) and content[-1]["type"] == "text"
    content.insert(len(content) - ends_with_text, thinking)
