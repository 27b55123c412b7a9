"""For the shortcuts: decoders of a Chat Completions event that has just one field of the delta, the `expected` one.

They fail on an event with another field of the delta, a stop reason or an error. They skip all else but `id` and
`usage`: what more the full reader looks at, such as a choice's `message`, counts only beside a stop reason or an empty
delta.
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Annotated, Any, Literal

import msgspec

from .extras import DELTA_KEYS, ENTRY_EXTRAS
from .reader import CALLS

_EMPTY = Literal[""] | tuple[()] | None


@cache
def decoder(key: str, unseen: frozenset[str]) -> Callable[[bytes | memoryview], Any]:
    """The `unseen` fields have to be null, where the others may also be empty."""
    function = _struct([("name", str | None, ""), ("arguments", str | None, "")])
    entry = _struct([("function", function), ("index", int | None, None), ("id", str | None, "")], null=ENTRY_EXTRAS)
    expected = tuple[entry] if key == CALLS else Annotated[str, msgspec.Meta(min_length=1)]  # type: ignore[valid-type]
    delta = _struct([("expected", expected)], DELTA_KEYS - unseen - {key}, unseen - {key}, rename={"expected": key})
    choice = _struct([("delta", delta), ("index", Literal[0], 0)], empty=["finish_reason"], null=["error"])
    choices = tuple[choice]  # type: ignore[valid-type]
    chunk = _struct([("choices", choices), ("id", str | None, None), ("usage", dict | None, None)], null=["error"])
    return msgspec.json.Decoder(chunk).decode


def _struct(read: list[Any], empty: Iterable[str] = (), null: Iterable[str] = (), **options: Any) -> Any:
    others = [(name, _EMPTY, None) for name in empty] + [(name, None, None) for name in null]
    return msgspec.defstruct("Part", read + others, gc=False, **options)
