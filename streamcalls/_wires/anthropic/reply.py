"""The follow-up in Anthropic's form."""

from typing import Any

from ..._media import IMAGES, PDF, Media
from ..._record import TextPart
from ..._transcript import Answer, Transcript


def reply(transcript: Transcript) -> list[Any]:
    content, results, files = [], [], []
    for part, answer in transcript:
        if answer:
            content.append(part.data | _tool_use(answer))
            answer = answer.taking((*IMAGES, PDF))
            if answer.is_error:  # An error may hold only text.
                answer, apart = answer.with_media_apart()
                files += apart
            results.append(_tool_result(answer))
        elif part.data.get("type") == "thinking":
            content.append(part.data | {"thinking": part.text})
        elif not isinstance(part, TextPart):
            content.append(part.data)
        elif part.text.strip():  # Blank text is refused.
            content.append(part.data | {"type": "text", "text": part.text})
    results += map(_block, files)
    if notice := transcript.notice:
        results.append({"type": "text", "text": notice})
    turns = (("assistant", content), ("user", results))
    return [{"role": role, "content": blocks} for role, blocks in turns if blocks]


def _tool_use(answer: Answer) -> dict[str, Any]:
    return {
        "type": "tool_use",
        "id": answer.call.id,
        "name": answer.name,
        "input": answer.arguments,
        **_toolset(answer),
    }


def _tool_result(answer: Answer) -> dict[str, Any]:
    content = [_block(part) for part in answer.parts] or answer.content
    result = {"type": "tool_result", "tool_use_id": answer.call.id, "content": content, **_toolset(answer)}
    return result | {"is_error": True} if answer.is_error else result


def _block(part: str | Media) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    source = {"type": "base64", "media_type": part.media_type, "data": part.base64}
    return {"type": "document" if part.media_type == PDF else "image", "source": source}


def _toolset(answer: Answer) -> dict[str, Any]:
    return {"toolset_name": answer.call.namespace} if answer.call.namespace else {}
