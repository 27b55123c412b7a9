"""Blocks and items that go back to the provider as they came."""

from typing import Any

from .._core.json.loading import load
from .._core.limits import Limits
from .._core.record import Part

_NEVER_NULL = ("status", "caller", "namespace", "toolset_name")


def as_sent(data: dict[str, Any]) -> dict[str, Any]:
    """Undo what an SDK's plain `model_dump()` adds, which servers refuse: `async_` for `async`, and stray nulls."""
    return {
        str(key).removesuffix("_"): value
        for key, value in data.items()
        if value is not None or not (key in _NEVER_NULL or str(key).endswith("_"))
    }


def store_streamed_input(part: Part, holder: dict[str, Any], key: str, limits: Limits) -> bool:
    """A tool that the provider runs streams its input as JSON text, and needs it back as a value under `key`.

    This returns false if the text is not whole, in which case the block must not go back.
    """
    try:
        if text := part.text:
            holder[key] = load(text, limits.depth)
    except ValueError:
        return False
    return True
