"""Tools: what a request declares, and whether a call fits it.

| Path | Its job |
|---|---|
| `toolset.py` | The public `Toolset`, which reads a tool list into a `Catalog` |
| `catalog.py` | Which tool a call means, and whether the call fits it |
| `tool.py` | One tool with its validator, and the cache that all toolsets share |
| `lists/` | Reading and writing each provider's tool list |
| `schemas/` | Checking values against a JSON Schema |
| `functions/` | Making a tool of a Python function or class, and converting its arguments |
"""

import msgspec

from .toolset import Toolset, as_toolset


def _compiled(source: bytes) -> Toolset:
    """Rebuild a toolset from its list as JSON. The pickles of release 0.1.0 call this by name."""
    return as_toolset(msgspec.json.decode(source))
