"""Keeping a schema's references good after parts of it have moved or changed."""

import re
from collections.abc import Callable
from typing import Any

from .keywords import STORES, Keywords
from .references import follow
from .subschemas import rewrite


def without_stores(schema: Any) -> Any:
    if type(schema) is not dict:
        return schema
    return {key: value for key, value in schema.items() if key not in STORES}


def relinked(schema: Keywords, original: Keywords, change: Callable[[Any], Any] = without_stores) -> Keywords:
    """Return a copy of `schema`, whose references point into `original`, with their targets under its own `$defs`.

    zod writes pointers such as `#/anyOf/0/properties/id`, which lead nowhere once that union is merged. Each target
    goes through `change`, and one that nothing refers to is left out.
    """
    names: dict[str, str] = {}  # Each reference has the name of its target here.
    stored: dict[str, Any] = {}
    waiting: list[str] = []

    def repoint(part: Keywords) -> Keywords:
        reference = part.get("$ref")
        if type(reference) is not str or follow(reference, original) is None:
            return part
        if reference not in names:
            name = re.sub(r"[^A-Za-z0-9_-]", "", reference.rpartition("/")[2]) or "Root"
            while name in stored:
                name = f"{name}_{len(stored)}"
            names[reference], stored[name] = name, None
            waiting.append(reference)
        return part | {"$ref": f"#/$defs/{names[reference]}"}

    root: Keywords = rewrite(without_stores(schema), repoint)
    for reference in waiting:  # The list grows as the targets' own references are found.
        stored[names[reference]] = rewrite(change(follow(reference, original)), repoint)
    return root | {"$defs": stored} if stored else root
