"""The follow-up in Bedrock's form."""

import base64
from typing import Any

from ..._record import Part, TextPart
from ..._transcript import Answer, Transcript


def reply(transcript: Transcript) -> list[Any]:
    content: list[Any] = []
    results: list[Any] = []
    for part, answer in transcript:
        if answer:
            content.append({"toolUse": {"toolUseId": answer.call.id, "name": answer.name, "input": answer.arguments}})
            results.append({"toolResult": _result(answer)})
        elif "reasoningContent" in part.data:
            content += ({"reasoningContent": form} for form in _reasoning(part))
        elif not isinstance(part, TextPart):
            content.append(part.data)
        elif part.text.strip():  # Blank text is refused.
            content.append({"text": part.text})
    if notice := transcript.notice:
        results.append({"text": notice})
    turns = (("assistant", content), ("user", results))
    return [{"role": role, "content": blocks} for role, blocks in turns if blocks]


def _reasoning(part: Part) -> list[Any]:
    """Reasoning with no signature is refused, so it is left out."""
    held = part.data["reasoningContent"]
    signature = "".join(held.get("signature", ()))
    signed = [{"reasoningText": {"text": part.text, "signature": signature}}] if signature else []
    as_it_came = base64.b64decode if held.get("is_binary") else str
    return [*signed, *({"redactedContent": as_it_came(redacted)} for redacted in held.get("redacted", ()))]


def _result(answer: Answer) -> dict[str, Any]:
    content = {"json": answer.value} if type(answer.value) is dict else {"text": answer.nonblank_content}
    status = {"status": "error"} if answer.is_error else {}  # Not every model takes a status.
    return {"toolUseId": answer.call.id, "content": [content], **status}
