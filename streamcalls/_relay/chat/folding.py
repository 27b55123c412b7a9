"""The whole Chat Completions response that a stream's chunks add up to."""

import base64
from collections.abc import Iterable, Mapping
from typing import Any

from ..._core.record import Part
from ..._core.strings import join_prose
from ..._wires.chat.extras import LIST_KEYS, REASONING_KEYS
from ..._wires.chat.reply import restore
from ..encoding import Json

# These come in pieces. Any other text that is the same each time is a label, such as an `id`.
_TEXT_KEYS = frozenset(["content", "refusal", "transcript", "thinking", *REASONING_KEYS])
_GROWS_IN_CHOICE = ("logprobs", "token_ids", "content_parts")


def whole_response(chunks: list[Json], parts: Mapping[int, Iterable[Part]]) -> Json:
    """`parts` has what the reader kept of each choice."""
    response: Json = {}
    pieces: dict[int, list[Json]] = {}
    for chunk in chunks:
        _update(response, chunk)
        for choice in chunk["choices"]:
            pieces.setdefault(choice["index"], []).append(choice)
    response.pop("obfuscation", None)  # It only hides the size of a chunk.
    choices = [_whole_choice(pieces[index], parts[index]) for index in sorted(pieces)]
    return response | {"object": "chat.completion", "choices": choices}


def _update(kept: Json, later: Json) -> None:
    """An empty value leaves an earlier one standing. Azure's reports of its filter have a blank `id` and `model`."""
    for key, value in later.items():
        if value or kept.get(key) is None:
            kept[key] = value


def _whole_choice(pieces: list[Json], parts: Iterable[Part]) -> Json:
    choice: Json = {}
    for piece in pieces:
        _update(choice, piece)
    del choice["delta"]
    choice.pop("text", None)  # Together repeats each delta's text here.
    for key in _GROWS_IN_CHOICE:
        if key in choice:
            choice[key] = _sum_of(key, [piece.get(key) for piece in pieces])
    return choice | {"message": _whole_message([piece["delta"] for piece in pieces], parts)}


def _whole_message(deltas: list[Json], parts: Iterable[Part]) -> Json:
    message = {"content": None} | _sum_of_objects(deltas)
    for entry in message.get("tool_calls") or ():
        del entry["index"]
    # Only the reader knows where one entry of a signed list ends and the next begins.
    streamed = [key for key in LIST_KEYS if sum(1 for delta in deltas if delta.get(key)) > 1]
    restored: Json = {}
    for part in parts:
        if part.data.get("key") in streamed:
            restore(part, restored)
    return message | restored


def _sum_of_objects(pieces: list[Json]) -> Json:
    by_key: dict[str, list[Any]] = {}
    for piece in pieces:
        for key, value in piece.items():
            by_key.setdefault(key, []).append(value)
    return {key: _sum_of(key, values) for key, values in by_key.items()}


def _sum_of(key: str, given: list[Any]) -> Any:
    """The value of a field that came in these pieces."""
    values = [value for value in given if value is not None]
    if not values:
        return None
    kind = type(values[-1])
    values = [value for value in values if type(value) is kind]
    if len(values) == 1:
        return values[0]
    if kind is dict:
        return _sum_of_objects(values)
    if kind is list:
        if key == "images":  # Each image comes whole, and OpenRouter gives them all the index 0.
            return [image for listed in values for image in listed]
        return _sum_of_lists(values)
    return _sum_of_texts(key, values) if kind is str else values[-1]


def _sum_of_lists(lists: list[list[Any]]) -> list[Any]:
    """Entries with the same `index` are pieces of one."""
    slots: dict[Any, list[Any]] = {}
    for listed in lists:
        for entry in listed:
            index = entry.get("index") if type(entry) is dict else None
            slots.setdefault(index if type(index) is int else object(), []).append(entry)
    return [_sum_of("", pieces) for pieces in slots.values()]


def _sum_of_texts(key: str, texts: list[str]) -> str:
    if key == "data":
        try:  # Each piece of speech is padded base64 of its own.
            return base64.b64encode(b"".join(base64.b64decode(text, validate=True) for text in texts)).decode()
        except ValueError:
            return "".join(texts)
    if key not in _TEXT_KEYS and len(set(texts)) == 1:
        return texts[0]
    return join_prose("".join(texts))
