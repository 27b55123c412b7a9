"""Estimates of the memory that a schema takes, for the cache of tools.

jsonschema-rs allocates outside Python's view, so we cannot ask. The weights come from the growth of a process's
resident size over hundreds of schemas, rounded up.
"""

import math
import re
from collections.abc import Sequence

from .graph import Node

_PER_TOOL = 2000
_PER_BYTE = 3  # We keep an entry's text, its decoded form, and the translation of that.
_PER_DECODED_VALUE = 150
_PER_NODE = 3000
_PER_LISTED_VALUE = 400
_PER_PATTERN = 16_000
# The engine makes a copy of a class for each counted repeat. A copy costs this much, by how much of Unicode it covers.
_PER_COPY = ((re.compile(r"\\[pP]"), 160_000), (re.compile(r"(?<!\\)\.|\[\^|\\[SWD]"), 4500), (re.compile(""), 400))
_LARGEST_PATTERN = 20 * 2**20  # The engine refuses to build a larger one.
_find_counts = re.compile(r"(\)?)\{(?:\d*,)?(\d{1,9}),?\}").findall


def of_entry(source: bytes, tools: int) -> int:
    """Estimate the bytes that an entry of a tool list takes once it has been read. `source` is its JSON."""
    return _PER_TOOL * max(tools, 1) + _PER_BYTE * len(source) + _PER_DECODED_VALUE * source.count(b",")


def of_compiled(nodes: Sequence[Node]) -> int:
    """Estimate the bytes that compiling a schema adds."""
    size = _PER_NODE * len(nodes)
    for node in nodes:
        for keyword, value in node.rules.items():
            if keyword == "pattern":
                size += _of_pattern(value)
            elif type(value) in (list, dict):
                text = repr(value)
                size += _PER_LISTED_VALUE * (text.count(",") + 1) + _PER_BYTE * len(text)
        size += sum(map(_of_pattern, node.maps.get("patternProperties", ())))
    return size


def _of_pattern(pattern: str) -> int:
    counts = _find_counts(pattern)
    copies = 1 + sum(int(count) for is_of_group, count in counts if not is_of_group)
    copies *= math.prod(max(int(count), 1) for is_of_group, count in counts[:16] if is_of_group)
    per_copy = next(size for sign, size in _PER_COPY if sign.search(pattern))
    return min(_PER_PATTERN + len(pattern) * _PER_DECODED_VALUE + copies * per_copy, _LARGEST_PATTERN)
