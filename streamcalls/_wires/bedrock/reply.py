"""The reply in Bedrock's form."""

import base64
import zlib
from collections.abc import Sequence
from typing import Any

from ..._core.media import IMAGES, PDF, Media
from ..._core.record import Part, TextPart
from ..transcript import AnsweredCall, Transcript

_OFFICE = "application/vnd.openxmlformats-officedocument"
# This gives Bedrock's kind of block, and its name of the format, for each media type.
_FORMS = {
    **{name: ("image", name.removeprefix("image/")) for name in IMAGES},
    **{f"video/{format}": ("video", format) for format in ("mp4", "webm", "mpeg")},
    "video/quicktime": ("video", "mov"),
    PDF: ("document", "pdf"),
    "application/msword": ("document", "doc"),
    "application/vnd.ms-excel": ("document", "xls"),
    f"{_OFFICE}.wordprocessingml.document": ("document", "docx"),
    f"{_OFFICE}.spreadsheetml.sheet": ("document", "xlsx"),
}


def reply(transcript: Transcript) -> list[Any]:
    content: list[Any] = []
    results: list[Any] = []
    files: list[Any] = []
    for part, answer in transcript:
        if answer:
            content.append({"toolUse": {"toolUseId": answer.call.id, "name": answer.name, "input": answer.arguments}})
            answer = answer.taking(_FORMS)
            if answer.is_error:  # Anthropic's models take only text in an error.
                answer, apart = answer.with_media_apart()
                files += _blocks(apart, answer)
            results.append({"toolResult": _result(answer)})
        elif "reasoningContent" in part.data:
            content += ({"reasoningContent": form} for form in _reasoning(part))
        elif not isinstance(part, TextPart):
            content.append(part.data)
        elif part.text.strip():  # Bedrock refuses blank text.
            content.append({"text": part.text})
    results += files
    if notice := transcript.notice:
        results.append({"text": notice})
    turns = (("assistant", content), ("user", results))
    return [{"role": role, "content": blocks} for role, blocks in turns if blocks]


def _reasoning(part: Part) -> list[Any]:
    """Bedrock refuses reasoning with no signature, so we leave that out."""
    kept = part.data["reasoningContent"]
    signature = "".join(kept.get("signature", ()))
    signed = [{"reasoningText": {"text": part.text, "signature": signature}}] if signature else []
    as_it_came = base64.b64decode if kept.get("is_binary") else str
    return [*signed, *({"redactedContent": as_it_came(redacted)} for redacted in kept.get("redacted", ()))]


def _result(answer: AnsweredCall) -> dict[str, Any]:
    content = {"json": answer.own_value} if type(answer.value) is dict else {"text": answer.nonblank_content}
    status = {"status": "error"} if answer.is_error else {}  # Not every model takes a status.
    return {"toolUseId": answer.call.id, "content": _blocks(answer.parts, answer) or [content], **status}


def _blocks(parts: Sequence[str | Media], answer: AnsweredCall) -> list[Any]:
    """A document needs a name that no other in the conversation has, in a small alphabet."""
    blocks: list[Any] = []
    for position, part in enumerate(parts):
        if isinstance(part, str):
            blocks.append({"text": part})
            continue
        kind, format = _FORMS[part.media_type]
        name = {"name": f"file-{zlib.crc32(ascii(answer.call.id).encode()):x}-{position}"} if kind == "document" else {}
        blocks.append({kind: {"format": format, **name, "source": {"bytes": part.data}}})
    return blocks
