"""The follow-up in Gemini's form."""

from typing import Any

from ..._record import Part, TextPart
from ..._transcript import Answer, Transcript


def reply(transcript: Transcript) -> list[Any]:
    parts: list[Any] = []
    results: list[Any] = []
    for part, answer in transcript:
        if answer:
            named = {"name": answer.name_allowing(".:")} | ({} if answer.made_id else {"id": answer.call.id})
            parts.append({"functionCall": {**named, "args": answer.arguments}, **part.data})
            results.append({"functionResponse": {**named, "response": _response(answer)}})
        elif not _is_prose(part):
            parts.append(part.data)
        elif part.text or part.data:
            parts.append({"text": part.text, **part.data})
    notice = [{"text": transcript.notice}] if transcript.notice else []
    turns = (("model", parts), ("user", results), ("user", notice))
    return [{"role": role, "parts": parts} for role, parts in turns if parts]


def _is_prose(part: Part) -> bool:
    return isinstance(part, TextPart) or part.data.keys() - {"thoughtSignature"} == {"thought"}


def _response(answer: Answer) -> dict[str, Any]:
    """Gemini takes a `$ref` key for a reference to media, and refuses the request. Such a result goes as text."""
    return {"error" if answer.is_error else "output": answer.content if _has_ref(answer.value) else answer.value}


def _has_ref(value: Any) -> bool:
    if type(value) is dict:
        return "$ref" in value or any(map(_has_ref, value.values()))
    return type(value) is list and any(map(_has_ref, value))
