"""What each keyword of JSON Schema 2020-12 holds, and which values it bears on."""

from collections.abc import Callable
from typing import Any

Keywords = dict[str, Any]  # This is a schema that is an object, and not `true` or `false`.

# These keywords hold one schema, a list of schemas, or a map from names to schemas.
HOLD_ONE = frozenset(
    ("additionalProperties", "unevaluatedProperties", "propertyNames", "not", "if", "then", "else")
    + ("items", "unevaluatedItems", "contains")
)
HOLD_LIST = frozenset(("prefixItems", "allOf", "anyOf", "oneOf"))
HOLD_MAP = frozenset(("properties", "patternProperties", "dependentSchemas"))
# These hold a map too, but its schemas apply only where a `$ref` points to them.
STORES = frozenset(("$defs", "definitions"))

COUNTS = frozenset(bound + what for bound in ("min", "max") for what in ("Length", "Items", "Contains", "Properties"))
BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")

_TYPE_NAMES = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    list: "array",
    dict: "object",
    type(None): "null",
}


def type_name(value: Any) -> str:
    """Return what JSON Schema calls the type of a decoded value."""
    return _TYPE_NAMES[type(value)]


def listed(value: Any) -> list[Any]:
    """Return a keyword's value as a list, since `type` and others may hold either one thing or several."""
    return value if type(value) is list else [value]


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _is_names(value: Any) -> bool:
    return type(value) is list and all(type(name) is str for name in value)


# These keywords hold no schema. Each has a function that says whether its value is well formed.
ASSERTIONS: dict[str, Callable[[Any], bool]] = {
    "type": lambda value: value != [] and all(name in _TYPE_NAMES.values() for name in listed(value)),
    "const": lambda value: True,
    "enum": lambda value: type(value) is list,
    "pattern": lambda value: type(value) is str,
    "multipleOf": lambda value: _is_number(value) and value > 0,
    "uniqueItems": lambda value: type(value) is bool,
    "required": _is_names,
    "dependentRequired": lambda value: type(value) is dict and all(map(_is_names, value.values())),
    **dict.fromkeys(BOUNDS, _is_number),
    **dict.fromkeys(COUNTS, lambda value: _is_number(value) and value >= 0 and value % 1 == 0),
}

_BY_TYPE = {
    "string": ("pattern", "minLength", "maxLength"),
    "number": ("multipleOf", *BOUNDS),
    "array": ("prefixItems", "uniqueItems", "minItems", "maxItems", "minContains", "maxContains"),
    "object": (*HOLD_MAP, "required", "dependentRequired", "minProperties", "maxProperties"),
}
# Each of these keywords can refuse only one type of value. For example, any number passes `maxLength`.
BEARS_ON = {keyword: name for name, keywords in _BY_TYPE.items() for keyword in keywords}
