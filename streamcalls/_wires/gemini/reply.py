"""The follow-up in Gemini's form."""

import re
from typing import Any

from ..._media import PDF, Media
from ..._record import Part, TextPart
from ..._transcript import Answer, Transcript

_IN_A_RESULT = ("image/png", "image/jpeg", "image/webp", PDF)
_TAKEN = (
    *_IN_A_RESULT,
    *(f"image/{format}" for format in ("heic", "heif")),
    *(f"audio/{format}" for format in ("wav", "mpeg", "aac", "ogg", "flac")),
    *(f"video/{format}" for format in ("mp4", "mpeg", "webm", "quicktime")),
)
_predates_media_results = re.compile(r"gemini-[12]\b").search


def reply(transcript: Transcript) -> list[Any]:
    parts: list[Any] = []
    results: list[Any] = []
    files: list[str | Media] = []
    in_a_result = () if _predates_media_results(transcript.model) else _IN_A_RESULT
    for part, answer in transcript:
        if answer:
            named = {"name": answer.name_allowing(".:")} | ({} if answer.made_id else {"id": answer.call.id})
            parts.append({"functionCall": {**named, "args": answer.arguments}, **part.data})
            answer = answer.taking(_TAKEN)
            if any(media.media_type not in in_a_result for media in answer.media):
                answer, apart = answer.with_media_apart()
                files += apart
            held = {"parts": [_part(media) for media in answer.media]} if answer.media else {}
            results.append({"functionResponse": {**named, "response": _response(answer), **held}})
        elif not _is_prose(part):
            parts.append(part.data)
        elif part.text or part.data:
            parts.append({"text": part.text, **part.data})
    notice: list[str | Media] = [transcript.notice] if transcript.notice else []
    turns = (("model", parts), ("user", results), ("user", [_part(part) for part in files + notice]))
    return [{"role": role, "parts": parts} for role, parts in turns if parts]


def _part(part: str | Media) -> dict[str, Any]:
    if isinstance(part, str):
        return {"text": part}
    return {"inlineData": {"mimeType": part.media_type, "data": part.base64}}


def _is_prose(part: Part) -> bool:
    return isinstance(part, TextPart) or part.data.keys() - {"thoughtSignature"} == {"thought"}


def _response(answer: Answer) -> dict[str, Any]:
    """Gemini takes a `$ref` key for a reference to media, and refuses the request. Such a result goes as text."""
    return {"error" if answer.is_error else "output": answer.content if _has_ref(answer.value) else answer.own_value}


def _has_ref(value: Any) -> bool:
    if type(value) is dict:
        return "$ref" in value or any(map(_has_ref, value.values()))
    return type(value) is list and any(map(_has_ref, value))
