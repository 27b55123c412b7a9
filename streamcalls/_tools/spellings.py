"""One level of a schema, from any draft or dialect into the keywords of Draft 2020-12.

Each rule reads only its own keywords, so that none switches off another. What no rule knows stays as it is.
"""

import re
from typing import Any

from .keywords import ASSERTIONS, COUNTS, HOLD_LIST, HOLD_MAP, HOLD_ONE, listed

Keywords = dict[str, Any]

_OPENAPI_KEYS = {"ref": "$ref", "defs": "$defs", "type_": "type", "format_": "format"}
_GEMINI_TYPES = dict(enumerate(("any", "string", "number", "integer", "boolean", "array", "object", "null")))
_TYPES = {
    **{name: name for name in _GEMINI_TYPES.values()},
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "dict": "object",
    "list": "array",
    "tuple": "array",
    "none": "null",
    "nonetype": "null",
    "type_unspecified": "any",
}
_ANNOTATION_TYPES: dict[str, type] = {
    **dict.fromkeys(("title", "description", "format", "$comment"), str),
    **dict.fromkeys(("deprecated", "readOnly", "writeOnly", "nullable"), bool),
    "examples": list,
}
_CONSTRAINTS = {"$ref", *ASSERTIONS, *HOLD_ONE, *HOLD_LIST, *HOLD_MAP}
_MAY_REFUSE_NULL = {"$ref", "const", "not", "if", "allOf", "anyOf", "oneOf"}
_generic = re.compile(r"(?:[Ll]ist\[(?P<item>.+)|[Dd]ict\[str,(?P<value>.+)|Optional\[(?P<optional>.+))\]").fullmatch
_is_whole = re.compile(r"-?[0-9]{1,30}").fullmatch
_is_decimal = re.compile(r"-?[0-9]{0,30}\.?[0-9]{1,30}([eE][-+]?[0-9]{1,2})?").fullmatch


def respelled(schema: Keywords, is_openapi: bool) -> Keywords:
    """A copy with today's keywords, and without the nulls that SDKs dump. The schemas inside it are untouched."""
    plain: Keywords = {
        _openapi_key(key) if is_openapi else key: value
        for key, value in schema.items()
        if (value is not None or key in ("const", "default")) and isinstance(value, _ANNOTATION_TYPES.get(key, object))
    }
    for rule in (_types, _bounds, _required, _tuples, _dependencies, _draft_3):
        rule(plain)
    if is_openapi and plain.get("type") in ("integer", "number") and type(plain.get("enum")) is list:
        plain["enum"] = [_number(value) for value in plain["enum"]]  # The dialect's enums hold only strings.
    return plain


def or_null(schema: Keywords) -> Keywords:
    """What OpenAPI's `nullable` makes of a schema."""
    if schema.keys().isdisjoint(_MAY_REFUSE_NULL):
        if "type" in schema and "null" not in listed(schema["type"]):
            schema["type"] = [*listed(schema["type"]), "null"]
        if type(schema.get("enum")) is list and None not in schema["enum"]:
            schema["enum"] = [*schema["enum"], None]
        return schema
    notes = {key: schema.pop(key) for key in list(schema) if key not in _CONSTRAINTS}
    return notes | {"anyOf": [schema, {"type": "null"}]}


def add(schema: Keywords, more: Keywords) -> None:
    """Constrain a schema further, whatever keywords it has already."""
    if schema.keys().isdisjoint(more):
        schema.update(more)
    else:
        schema["allOf"] = [*listed(schema.get("allOf", [])), more]


def _openapi_key(key: str) -> str:
    """Gemini's keywords come in the REST spelling or the SDK's."""
    return _OPENAPI_KEYS.get(key) or re.sub("_(.)", lambda found: found[1].upper(), key)


def _number(value: Any) -> Any:
    if type(value) is not str:
        return value
    return int(value) if _is_whole(value) else float(value) if _is_decimal(value) else value


def _type(name: Any) -> Any:
    if type(name) is str:
        return _TYPES.get(name.strip().lower(), name)
    return _GEMINI_TYPES.get(name, name) if type(name) is int else name


def _types(schema: Keywords) -> None:
    if (stated := schema.get("type")) is None:
        return
    if type(stated) is str and len(stated) < 200 and (found := _generic(stated.strip())):
        del schema["type"]
        for keyword, value in _from_generic(**found.groupdict()).items():
            add(schema, {keyword: value})
        return
    if type(stated) is str and "[" not in stated and ("," in stated or "|" in stated):
        stated = re.split("[,|]", stated)  # A union, as Ollama's SDK or Python writes it.
    names = [_type(name) for name in listed(stated)]
    if "any" in names:
        del schema["type"]
    elif type(stated) is list and any(type(name) is dict for name in names):
        del schema["type"]
        add(schema, {"anyOf": [name if type(name) is dict else {"type": name} for name in names]})
    else:
        schema["type"] = names if type(stated) is list else names[0]


def _from_generic(item: str | None, value: str | None, optional: str | None) -> Keywords:
    if item:
        return {"type": "array", "items": {"type": item}}
    if value:
        return {"type": "object", "additionalProperties": {"type": value}}
    return {"anyOf": [{"type": optional}, {"type": "null"}]}


def _bounds(schema: Keywords) -> None:
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if type(schema.get(exclusive)) is bool and schema.pop(exclusive) and bound in schema:
            schema[exclusive] = schema.pop(bound)
    for key in COUNTS.intersection(schema):  # Protobuf's JSON writes 64-bit integers as strings.
        schema[key] = _number(schema[key])


def _required(schema: Keywords) -> None:
    """Draft 3 marks a required property on the property itself."""
    if type(schema.get("required")) is bool:
        del schema["required"]
    if schema.get("properties") == []:  # As PHP and Lua write an empty object.
        schema["properties"] = {}
    if type(properties := schema.get("properties")) is dict:
        stated = listed(schema.get("required", []))
        known = {name for name in stated if type(name) is str}
        marked = [key for key, value in properties.items() if type(value) is dict and value.get("required") is True]
        if marked:
            schema["required"] = [*stated, *(key for key in marked if key not in known)]


def _tuples(schema: Keywords) -> None:
    rest = {"items": schema.pop("additionalItems")} if "additionalItems" in schema else {}
    if type(schema.get("items")) is list:
        first = schema.pop("items")
        add(schema, {"prefixItems": first or [rest.get("items", True)], **rest})


def _dependencies(schema: Keywords) -> None:
    if type(schema.get("dependencies")) is not dict:
        return
    by_key = schema.pop("dependencies")
    if names := {key: listed(value) for key, value in by_key.items() if type(value) in (list, str)}:
        add(schema, {"dependentRequired": names})
    if schemas := {key: value for key, value in by_key.items() if key not in names}:
        add(schema, {"dependentSchemas": schemas})


def _draft_3(schema: Keywords) -> None:
    if "divisibleBy" in schema:
        add(schema, {"multipleOf": schema.pop("divisibleBy")})
    if "disallow" in schema:
        add(schema, {"not": {"type": listed(schema.pop("disallow"))}})
    if type(schema.get("extends")) in (dict, list) and (bases := schema.pop("extends")):
        add(schema, {"allOf": listed(bases)})
