"""The follow-up in Responses' form."""

from typing import Any

from ..._record import Part, TextPart
from ..._shapes import entries, fields, string
from ..._strings import join_prose
from ..._transcript import Answer, Transcript
from ..base import as_sent


def reply(transcript: Transcript) -> list[Any]:
    items, outputs = [], []
    for part, answer in transcript:
        data = as_sent(part.data)
        data.pop("created_by", None)  # Only the server may set it.
        if answer:
            item, output = _answered(data, answer)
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
        if answer.is_error or type(answer.value) is not dict:
            raise TypeError(f"the result for the built-in call {call.id!r} must be the provider's reply item")
        return item, answer.value
    if item.get("type") == "custom_tool_call":
        item["input"] = call.raw
    else:
        # A built-in call that cannot be answered in its own form goes back as a function call.
        item = item if item.get("type") == "function_call" else {"type": "function_call"}
        item["arguments"] = answer.arguments_text
    item.update(call_id=call.id, name=answer.name)
    if call.namespace:
        item["namespace"] = call.namespace
    if not call.ok:
        item.pop("status", None)
    output = {"type": f"{item['type']}_output", "call_id": call.id, "output": answer.content}
    return item, output | _only("caller", item)  # A program's call is answered to that program.


def _only(key: str, item: dict[str, Any]) -> dict[str, Any]:
    return {key: item[key]} if item.get(key) else {}
