"""The follow-up in Anthropic's form."""

from typing import Any

from ..._record import TextPart
from ..._transcript import Answer, Transcript


def reply(transcript: Transcript) -> list[Any]:
    content, results = [], []
    for part, answer in transcript:
        if answer:
            content.append(part.data | _tool_use(answer))
            results.append(_tool_result(answer))
        elif part.data.get("type") == "thinking":
            content.append(part.data | {"thinking": part.text})
        elif not isinstance(part, TextPart):
            content.append(part.data)
        elif part.text.strip():  # Blank text is refused.
            content.append(part.data | {"type": "text", "text": part.text})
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
    result = {"type": "tool_result", "tool_use_id": answer.call.id, "content": answer.content, **_toolset(answer)}
    return result | {"is_error": True} if answer.is_error else result


def _toolset(answer: Answer) -> dict[str, Any]:
    return {"toolset_name": answer.call.namespace} if answer.call.namespace else {}
