"""The reply in Responses' form."""

from typing import Any

from ..._core.json.loading import dump
from ..._core.media import IMAGES, PDF, Media
from ..._core.record import Part, TextPart
from ..._core.shapes import entries, fields, string
from ..._core.strings import join_prose
from ..blocks import as_sent
from ..transcript import AnsweredCall, Transcript

_SOUNDS = tuple(f"audio/{format}" for format in ("wav", "mpeg", "mp4", "webm", "ogg"))


def reply(transcript: Transcript) -> list[Any]:
    items: list[dict[str, Any]] = []
    outputs = []
    seen = _SeenItems()
    for part, answer in transcript:
        data = as_sent(part.data)
        data.pop("created_by", None)  # Only the server may set it.
        is_copy = seen.is_copy(data)
        if answer:
            if is_copy or transcript.is_stored:  # Every call needs its answer, but an item's id may stand only once.
                data.pop("id", None)
            item, output = _answered(data, answer)
            outputs.append(output)
            if not transcript.server_holds(part, answer.call):
                items.append(item)
        elif not is_copy:
            if isinstance(part, TextPart) and "type" not in data:  # A cut message goes back without its item.
                _drop_last_reasoning(items)
            items += _other_item(part, data)
    _drop_last_reasoning(items)
    return items + outputs + transcript.notice_as_message


def _drop_last_reasoning(items: list[dict[str, Any]]) -> None:
    """OpenAI refuses reasoning without the item that it led to."""
    while items and items[-1].get("type") == "reasoning":
        items.pop()


class _SeenItems:
    """Finds the items that a gateway has sent twice."""

    def __init__(self) -> None:
        self._keys: set[tuple[str, str]] = set()

    def is_copy(self, item: dict[str, Any]) -> bool:
        id, content = string(item.get("id")), ""
        if item.get("type") == "reasoning":  # xAI gives the reasoning before and after a search one id.
            content = dump([item.get(key) or None for key in ("encrypted_content", "summary", "content")])
        is_known = (id, content) in self._keys
        self._keys.add((id, content))
        return bool(id) and is_known


def _other_item(part: Part, data: dict[str, Any]) -> list[dict[str, Any]]:
    if not isinstance(part, TextPart) or _holds_its_text(part):
        return [data]
    return [{"role": "assistant", "content": part.text} | _only("phase", data)] if part.text else []


def _holds_its_text(message: Part) -> bool:
    """A message's item no longer has its text if it was cut, or if we took calls out of that text."""
    content = [part for part in map(fields, entries(message.data.get("content"))) if part.get("type") == "output_text"]
    return "type" in message.data and join_prose("".join(string(part.get("text")) for part in content)) == message.text


def _answered(item: dict[str, Any], answer: AnsweredCall) -> tuple[dict[str, Any], Any]:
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
