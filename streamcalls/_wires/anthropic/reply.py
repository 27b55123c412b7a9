"""The reply in Anthropic's form."""

from typing import Any

from ..._core.json.loading import dump
from ..._core.media import IMAGES, PDF, Media, fitted
from ..._core.record import TextPart
from ..._core.shapes import string
from ..transcript import AnsweredCall, Transcript

_MEDIA_TYPES = (*IMAGES, PDF)
_THINKING = ("thinking", "redacted_thinking")
# These are the blocks that a result can hold, each with a field that it must have.
_RESULT_BLOCKS = {"browser_state": "tabs", "image": "source", "document": "source", "text": "text"}


def reply(transcript: Transcript) -> list[Any]:
    content, results, files = [], [], []
    for part, answer in transcript:
        if answer:
            content.append(part.data | _tool_use(answer))
            if blocks := _blocks_of_action(answer):
                results.append(_tool_result(answer, blocks))
                continue
            answer = answer.taking(_MEDIA_TYPES)
            if answer.is_error:  # Anthropic takes only text in an error.
                answer, apart = answer.with_media_apart()
                files += apart
            results.append(_tool_result(answer, [_block(part) for part in answer.parts]))
        elif part.data.get("type") == "thinking":
            content.append(part.data | {"thinking": part.text})
        elif not isinstance(part, TextPart):
            content.append(part.data)
        elif part.text.strip():  # Anthropic refuses blank text.
            content.append(part.data | {"type": "text", "text": part.text})
    while content and content[-1].get("type") in _THINKING:  # Anthropic refuses a turn that ends in thinking.
        content.pop()
    results += map(_block, files)
    if notice := transcript.notice:
        results.append({"type": "text", "text": notice})
    turns = (("assistant", content), ("user", results))
    return [{"role": role, "content": blocks} for role, blocks in turns if blocks]


def _tool_use(answer: AnsweredCall) -> dict[str, Any]:
    return {
        "type": "tool_use",
        "id": answer.call.id,
        "name": answer.name_in_namespace,
        "input": answer.arguments,
        **_toolset(answer),
    }


def _tool_result(answer: AnsweredCall, blocks: list[dict[str, Any]]) -> dict[str, Any]:
    content = blocks or answer.content
    result = {"type": "tool_result", "tool_use_id": answer.call.id, "content": content, **_toolset(answer)}
    return result | {"is_error": True} if answer.is_error else result


def _blocks_of_action(answer: AnsweredCall) -> list[dict[str, Any]]:
    """A computer's or browser's result that has blocks in Anthropic's own form, such as `browser_state`."""
    is_action = answer.is_action or answer.call.namespace in ("computer", "browser")  # A turn may have no tools.
    members = answer.members if is_action and not answer.is_error else []
    if not any(map(_is_block, members)):
        return []
    blocks = []
    for member in members:
        if _is_block(member):
            blocks.append(member)
        elif isinstance(member, Media):
            blocks.append(_block(fitted(member, _MEDIA_TYPES)))
        elif not isinstance(member, str):
            blocks.append(_block(dump(member)))
        elif member.strip():
            blocks.append(_block(member))
    return blocks


def _is_block(member: Any) -> bool:
    kind = string(member.get("type")) if type(member) is dict else ""
    return kind in _RESULT_BLOCKS and _RESULT_BLOCKS[kind] in member


def _block(part: str | Media) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    source = {"type": "base64", "media_type": part.media_type, "data": part.base64}
    return {"type": "document" if part.media_type == PDF else "image", "source": source}


def _toolset(answer: AnsweredCall) -> dict[str, Any]:
    return {"toolset_name": answer.call.namespace} if answer.call.namespace else {}
