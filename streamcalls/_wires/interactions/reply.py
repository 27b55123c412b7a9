"""The reply in the Interactions API's form: a flat list of steps for `input`."""

from typing import Any

from ..._core.media import IMAGES, PDF, Media
from ..._core.record import Part, ReasoningPart, TextPart
from ..transcript import AnsweredCall, Transcript
from .steps import CONTENT_KEYS

_MEDIA_TYPES = (
    *(*IMAGES, "image/heic", "image/heif", "image/bmp", "image/tiff", PDF),
    *(f"audio/{format}" for format in ("wav", "mpeg", "aiff", "aac", "ogg", "flac", "opus", "webm")),
    *(f"video/{format}" for format in ("mp4", "mpeg", "webm", "3gpp")),
)
_STEP_OF: dict[type[Part], str] = {TextPart: "model_output", ReasoningPart: "thought"}


def reply(transcript: Transcript) -> list[Any]:
    steps: list[dict[str, Any]] = []
    results = []
    for part, answer in transcript:
        if answer:
            if not transcript.server_holds(part, answer.call):
                call = {"type": "function_call", "id": answer.call.id, "name": answer.name}
                steps.append(part.data | call | {"arguments": answer.arguments})
            results.append(_result(answer.taking(_MEDIA_TYPES)))
        elif isinstance(part, (TextPart, ReasoningPart)) or "type" not in part.data:
            _add_content(steps, part)
        else:
            steps.append(part.data)
    if notice := transcript.notice:
        results.append({"type": "user_input", "content": [{"type": "text", "text": notice}]})
    return [step for step in steps if step["type"] != "model_output" or "content" in step] + results


def _add_content(steps: list[dict[str, Any]], part: Part) -> None:
    """A block belongs to the step before it. Text that followed a call in the model's markup gets a new step."""
    block = part.data | {"type": "text", "text": part.text} if part.text else part.data.get("block")
    if not block:
        return
    kind = _STEP_OF.get(type(part))
    if not steps or steps[-1]["type"] not in ([kind] if kind else CONTENT_KEYS):
        steps.append({"type": kind or "model_output"})
    steps[-1].setdefault(CONTENT_KEYS[steps[-1]["type"]], []).append(block)


def _result(answer: AnsweredCall) -> dict[str, Any]:
    """An object goes as it is, unless it has a `$ref`, which Gemini takes to name a file. All else goes as text."""
    content = answer.content
    result = answer.own_value if type(answer.value) is dict and '"$ref"' not in content else content
    step: dict[str, Any] = {"type": "function_result", "call_id": answer.call.id, "name": answer.name}
    step["result"] = [_block(part) for part in answer.parts] or result
    return step | {"is_error": True} if answer.is_error else step


def _block(part: str | Media) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    kind = "document" if part.media_type == PDF else part.media_type.partition("/")[0]
    return {"type": kind, "mime_type": part.media_type, "data": part.base64}
