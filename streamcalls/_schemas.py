"""JSON Schemas as providers write them: their dialects, and what they declare."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

_SCHEMA_MAPS = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_SCHEMA_VALUES = {"additionalProperties", "unevaluatedProperties", "propertyNames", "not", "if", "then", "else"}
_OPENAPI_COUNTS = {"minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties"}
_TYPE_NAMES = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    list: "array",
    dict: "object",
    type(None): "null",
}


def from_flat(parameters: Any, required: Any) -> Any:
    """Gray Swan's form, a bare map of properties with `required` beside it, would accept anything as it stands.

    A property may be called `type` or `properties`, so the values decide.
    """
    if type(parameters) is not dict or not all(type(value) is dict for value in parameters.values()):
        return parameters
    maps = (parameters[keyword] for keyword in _SCHEMA_MAPS if keyword in parameters)
    if any(all(isinstance(value, (dict, bool)) for value in schemas.values()) for schemas in maps):
        return parameters
    if parameters and parameters.keys() <= _SCHEMA_VALUES:
        return parameters
    return {"type": "object", "properties": parameters, "required": required or []}


def from_openapi(schema: Any) -> Any:
    """Gemini's dialect, in the REST spelling or the SDK's, as JSON Schema."""
    if type(schema) is not dict:
        return schema
    converted: dict[str, Any] = {}
    for key, value in schema.items():
        key = re.sub("_(.)", lambda found: found[1].upper(), key)
        key = {"ref": "$ref", "defs": "$defs"}.get(key, key)
        if value is None or key == "type" and value == "TYPE_UNSPECIFIED":
            continue
        if key == "type" and type(value) is str:
            value = value.lower()
        elif key == "$ref" and type(value) is str:
            value = value.replace("#/defs/", "#/$defs/", 1)
        elif key in _SCHEMA_MAPS and type(value) is dict:
            value = {name: from_openapi(member) for name, member in value.items()}
        elif key in ("items", "additionalProperties"):
            value = from_openapi(value)
        elif key == "anyOf" and type(value) is list:
            value = [from_openapi(member) for member in value]
        elif key in _OPENAPI_COUNTS and type(value) is str and value.isdecimal():
            value = int(value)
        converted[key] = value
    if converted.get("type") in ("integer", "number") and type(converted.get("enum")) is list:
        number = int if converted["type"] == "integer" else float  # The dialect's enums hold only strings.
        converted["enum"] = [number(value) if type(value) is str else value for value in converted["enum"]]
    if converted.pop("nullable", False):
        shared = {"$defs": converted.pop("$defs")} if "$defs" in converted else {}
        return {"anyOf": [converted, {"type": "null"}], **shared}
    return converted


def branches(schema: Any, root: Any) -> Iterator[dict[str, Any]]:
    """The schema, and every schema that it applies to the same value."""
    waiting, seen = [schema], set()
    while waiting:
        branch = waiting.pop()
        if type(branch) is not dict or id(branch) in seen:
            continue
        seen.add(id(branch))
        yield branch
        waiting += (branch.get("then"), branch.get("else"), _follow(branch.get("$ref"), root))
        waiting += branch.get("dependentSchemas", {}).values()
        for keyword in ("allOf", "anyOf", "oneOf"):
            waiting += branch.get(keyword, ())


def _follow(reference: Any, root: Any) -> Any:
    if type(reference) is not str or reference.partition("/")[0] != "#":
        return None
    for step in unquote(reference).split("/")[1:]:
        step = step.replace("~1", "/").replace("~0", "~")
        if type(root) is list:
            root = dict(zip(map(str, range(len(root))), root, strict=True))
        root = root.get(step) if type(root) is dict else None
    return root


def property_types(schema: Any, key: str) -> frozenset[str]:
    """The JSON types that a top-level property may have; none if the schema does not say."""
    parents = list(branches(schema, schema))
    members = [parent["properties"][key] for parent in parents if key in parent.get("properties", ())]
    types: set[str] = set()
    for member in members or [parent.get("additionalProperties") for parent in parents]:
        for branch in branches(member, schema):
            listed = branch.get("type", ())
            types.update([listed] if type(listed) is str else listed)
            types.update(map(type_name, [branch["const"]] if "const" in branch else branch.get("enum", ())))
    return frozenset(types | {"integer"} if "number" in types else types)


def type_name(value: Any) -> str:
    return "integer" if type(value) is float and value.is_integer() else _TYPE_NAMES[type(value)]
