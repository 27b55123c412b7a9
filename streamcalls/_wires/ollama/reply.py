"""The reply in Ollama's form."""

from typing import Any

from ..._core.record import TextPart
from ..transcript import Transcript

_IMAGES = ("image/png", "image/jpeg", "image/webp")


def reply(transcript: Transcript) -> list[Any]:
    message: dict[str, Any] = {"role": "assistant", "content": transcript.text}
    results = []
    for part, answer in transcript:
        if answer:
            call: dict[str, Any] = {"function": {"name": answer.name, "arguments": answer.arguments}}
            answer = answer.taking(_IMAGES)
            result: dict[str, Any] = {"role": "tool", "tool_name": answer.name, "content": answer.content}
            if answer.media:
                result["images"] = [image.base64 for image in answer.media]
            if not answer.made_id:
                call["id"] = result["tool_call_id"] = answer.call.id
            message.setdefault("tool_calls", []).append(call)
            results.append(result)
        elif part.text and not isinstance(part, TextPart):
            message["thinking"] = message.get("thinking", "") + part.text
    return [message, *results]
