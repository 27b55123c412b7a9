"""The reply in Gemini's form."""

import re
from typing import Any

from ..._core.media import PDF, Media
from ..._core.record import Part, TextPart
from ..transcript import AnsweredCall, Transcript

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
    for part, answer in transcript:
        if answer:
            parts.append({"functionCall": {**_labels(answer), "args": answer.arguments}, **part.data})
            result, apart = _result(answer, transcript.model)
            results.append(result)
            files += apart
        elif not _is_prose(part):
            parts.append(part.data)
        elif part.text or part.data:
            parts.append({"text": part.text, **part.data})
    if transcript.notice:
        files.append(transcript.notice)
    turns = (("model", parts), ("user", results), ("user", [_part(part) for part in files]))
    return [{"role": role, "parts": parts} for role, parts in turns if parts]


def _labels(answer: AnsweredCall) -> dict[str, str]:
    name = {"name": answer.name_allowing(".:")}
    return name if answer.made_id else name | {"id": answer.call.id}


def _result(answer: AnsweredCall, model: str) -> tuple[dict[str, Any], list[str | Media]]:
    """The `functionResponse`, and the files that it cannot hold."""
    action_fields = _fields_of_action(answer) if answer.is_action else None
    answer = answer.taking(_TAKEN)
    # The models before Gemini 3 take no media in a result, except for an action's screenshot.
    in_a_result = () if _predates_media_results(model) and not answer.is_action else _IN_A_RESULT
    apart: list[str | Media] = []
    if any(media.media_type not in in_a_result for media in answer.media):
        answer, apart = answer.with_media_apart()
    result: dict[str, Any] = {**_labels(answer), "response": action_fields or _response(answer)}
    if answer.media:
        result["parts"] = [_part(media) for media in answer.media]
    return {"functionResponse": result}, apart


def _part(part: str | Media) -> dict[str, Any]:
    if isinstance(part, str):
        return {"text": part}
    return {"inlineData": {"mimeType": part.media_type, "data": part.base64}}


def _is_prose(part: Part) -> bool:
    return isinstance(part, TextPart) or part.data.keys() - {"thoughtSignature"} == {"thought"}


def _response(answer: AnsweredCall) -> dict[str, Any]:
    """Gemini takes a `$ref` key for a reference to media, and refuses the request. Such a result goes as text."""
    return {"error" if answer.is_error else "output": answer.content if _has_ref(answer.value) else answer.own_value}


def _fields_of_action(answer: AnsweredCall) -> dict[str, Any] | None:
    """Gemini's computer use looks for `url` and `safety_acknowledgement` at the top of the response."""
    if answer.is_error:
        # It refuses an answer with no acknowledgement to a call that it has flagged, even if the call did not run.
        is_flagged = "safety_decision" in answer.arguments
        return _response(answer) | {"safety_acknowledgement": False} if is_flagged else None
    members = [member for member in answer.members if not isinstance(member, Media)]
    return None if _has_ref(members) else _merged(members)


def _merged(members: list[Any]) -> dict[str, Any] | None:
    """One object of an action's objects and texts, unless that would lose something."""
    merged: dict[str, Any] = {}
    texts = []
    for member in members:
        if type(member) is str:
            texts.append(member)
        elif type(member) is dict and merged.keys().isdisjoint(member):
            merged |= member
        else:  # The result is a list of records or of numbers.
            return None
    if texts and "output" in merged:
        return None
    return merged | {"output": "\n".join(texts)} if texts else merged


def _has_ref(value: Any) -> bool:
    if type(value) is dict:
        return "$ref" in value or any(map(_has_ref, value.values()))
    return type(value) is list and any(map(_has_ref, value))
