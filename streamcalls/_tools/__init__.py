"""Tool lists into validators."""

import msgspec

from .toolset import Toolset, as_toolset


def _compiled(source: bytes) -> Toolset:
    """What 0.1.0's pickles call, with the tool list as JSON."""
    return as_toolset(msgspec.json.decode(source))
