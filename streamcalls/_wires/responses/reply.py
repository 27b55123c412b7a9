"""The follow-up in Responses' form."""

from typing import Any

from ..._core.json.loading import dump
from ..._core.media import IMAGES, PDF, Media
from ..._core.record import Part, TextPart
from ..._core.shapes import entries, fields, string
from ..._core.strings import join_prose
from ..base import as_sent
from ..transcript import Answer, Transcript

_SOUNDS = tuple(f"audio/{format}" for format in ("wav", "mpeg", "mp4", "webm", "ogg"))


def reply(transcript: Transcript) -> list[Any]:
    items, outputs = [], []
    ids: set[str] = set()
    thoughts: set[tuple[str, str]] = set()
    for part, answer in transcript:
        data = as_sent(part.data)
        data.pop("created_by", None)  # Only the server may set it.
        id = string(data.get("id"))
        if id and data.get("type") == "reasoning":
            thought = id, dump([data.get(key) or None for key in ("encrypted_content", "summary", "content")])
            if thought in thoughts:
                continue
            thoughts.add(thought)  # xAI gives the reasoning before and after a search one id, and needs both back.
        elif id in ids:  # It came twice, and an id may stand only once.
            if not answer:
                continue
            del data["id"]
        elif id:
            ids.add(id)
        if answer:
            item, output = _answered(data, answer)
            if not transcript.server_holds(part, answer.call):
                items.append(item)
            outputs.append(output)
        elif not isinstance(part, TextPart) or _holds_its_text(part):
            items.append(data)
        elif part.text:
            items.append({"role": "assistant", "content": part.text} | _only("phase", data))
    while items and items[-1].get("type") == "reasoning":  # Refused without the item that it led to.
        items.pop()
    return items + outputs + transcript.notice_as_message


def _holds_its_text(message: Part) -> bool:
    """Not if it was cut, or if calls were taken out of its text."""
    content = [part for part in map(fields, entries(message.data.get("content"))) if part.get("type") == "output_text"]
    return "type" in message.data and join_prose("".join(string(part.get("text")) for part in content)) == message.text


def _answered(item: dict[str, Any], answer: Answer) -> tuple[dict[str, Any], Any]:
    call = answer.call
    if call.ok and call.kind == "builtin":
        return item, answer.reply_item
    if item.get("type") == "custom_tool_call":
        item["input"] = call.raw
    else:
        # A built-in call that cannot be answered in its own form goes back as a function call.
        item = item if item.get("type") == "function_call" else {"type": "function_call"}
        item["arguments"] = answer.arguments_text
    item.update(call_id=call.id, name=answer.name_in_namespace)
    if call.namespace:
        item["namespace"] = call.namespace
    if not call.ok:
        item.pop("status", None)
    answer = answer.taking((*IMAGES, PDF, *_SOUNDS))
    content = [_input(part) for part in answer.parts] or answer.content
    output = {"type": f"{item['type']}_output", "call_id": call.id, "output": content}
    return item, output | _only("caller", item)  # A program's call is answered to that program.


def _input(part: str | Media) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "input_text", "text": part}
    if part.media_type == PDF:
        return {"type": "input_file", "filename": "result.pdf", "file_data": part.url}
    if part.media_type in _SOUNDS:
        return {"type": "input_audio", "audio_url": part.url}
    return {"type": "input_image", "image_url": part.url, "detail": "auto"}


def _only(key: str, item: dict[str, Any]) -> dict[str, Any]:
    return {key: item[key]} if item.get(key) else {}
