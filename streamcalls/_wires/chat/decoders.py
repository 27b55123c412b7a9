"""For the guard: decoders of a Chat Completions event that has just one field of the delta, the `expected` one.

They fail on an event with another field of the delta, a stop reason or an error. They skip all else but `usage`: what
more `Chat.read` looks at, such as a choice's `message`, counts only beside a stop reason or an empty delta.
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Annotated, Any, Literal

import msgspec

from .extras import DELTA_KEYS, ENTRY_EXTRAS, REASONING_KEYS

CALLS = "tool_calls"
_EMPTY = Literal[""] | tuple[()] | None


@cache
def decoders(unseen: frozenset[str]) -> dict[str, Callable[[bytes | memoryview], Any]]:
    """By the expected field. The `unseen` fields have to be null, where the others may also be empty."""
    return {key: _decoder(key, unseen) for key in (CALLS, "content", *REASONING_KEYS)}


def _decoder(key: str, unseen: frozenset[str]) -> Callable[[bytes | memoryview], Any]:
    function = _struct([("name", str | None, ""), ("arguments", str | None, "")])
    entry = _struct([("function", function), ("index", int | None, None), ("id", str | None, "")], null=ENTRY_EXTRAS)
    expected = tuple[entry] if key is CALLS else Annotated[str, msgspec.Meta(min_length=1)]  # type: ignore[valid-type]
    delta = _struct([("expected", expected)], DELTA_KEYS - unseen - {key}, unseen - {key}, rename={"expected": key})
    choice = _struct([("delta", delta), ("index", Literal[0], 0)], empty=["finish_reason"])
    choices = tuple[choice]  # type: ignore[valid-type]
    chunk = _struct([("choices", choices), ("usage", dict | None, None)], null=["error"])
    return msgspec.json.Decoder(chunk).decode


def _struct(read: list[Any], empty: Iterable[str] = (), null: Iterable[str] = (), **options: Any) -> Any:
    others = [(name, _EMPTY, None) for name in empty] + [(name, None, None) for name in null]
    return msgspec.defstruct("Part", read + others, gc=False, **options)
