"""The one walk over the schemas inside a schema.

Only some keywords hold schemas. In `{"properties": {"type": {}}, "default": {"type": 1}}` the first `type` is the name
of a property and the second is data, so a walk over every dict would damage both.

These functions expect the keywords of JSON Schema 2020-12. They follow no `$ref`, and never change their input.
"""

from collections.abc import Callable
from typing import Any

from .keywords import HOLD_LIST, HOLD_MAP, HOLD_ONE, STORES, Keywords

# A location leads from a schema to one directly inside it, as in `("items",)`, `("anyOf", 0)` or `("$defs", "Row")`.
Location = tuple[str] | tuple[str, str | int]
Replace = Callable[[Any, Location], Any]

_HOLD_NAMED = HOLD_MAP | STORES


def rewrite(schema: Any, change: Callable[[Keywords], Any]) -> Any:
    """Return a copy in which `change` has replaced every schema object, innermost first and the root last.

    `change` gets a new dict, which it may edit and return. The schemas `true` and `false` stay as they are.
    """
    if type(schema) is not dict:
        return schema
    return change(map_subschemas(schema, lambda subschema, _: rewrite(subschema, change)))


def map_subschemas(schema: Keywords, replace: Replace) -> Keywords:
    """Return a copy in which `replace(subschema, location)` stands for each schema directly inside this one.

    `replace` decides whether to go deeper. It may be given `true`, `false`, or a value that is no schema at all.
    """
    return {keyword: map_keyword(keyword, value, replace) for keyword, value in schema.items()}


def map_keyword(keyword: str, value: Any, replace: Replace) -> Any:
    """Apply `replace` to each schema in one keyword's value. A value that holds no schemas is returned as it is."""
    if keyword in HOLD_ONE:
        return replace(value, (keyword,))
    if keyword in HOLD_LIST and type(value) is list:
        return [replace(subschema, (keyword, index)) for index, subschema in enumerate(value)]
    if keyword in _HOLD_NAMED and type(value) is dict:
        return {name: replace(subschema, (keyword, name)) for name, subschema in value.items()}
    return value
