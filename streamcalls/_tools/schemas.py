"""JSON Schemas as providers write them: their dialects, and what they declare."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

_SCHEMA_MAPS = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_SCHEMA_VALUES = {"additionalProperties", "unevaluatedProperties", "propertyNames", "not", "if", "then", "else"}
_SCHEMA_LISTS = ("items", "prefixItems", "allOf", "anyOf", "oneOf")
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
    if type(parameters) is not dict:
        return parameters
    members = dict(parameters)
    inside = members.pop("required") if type(members.get("required")) is list else []
    required = [*inside, *(key for key in required if key not in inside)] if type(required) is list else inside
    maps = (members[keyword] for keyword in _SCHEMA_MAPS if keyword in members)
    if (
        all(type(value) is dict for value in members.values())
        and not any(all(isinstance(value, (dict, bool)) for value in schemas.values()) for schemas in maps)
        and not (members and members.keys() <= _SCHEMA_VALUES)
    ):
        members = {"type": "object", "properties": members}
    return members | {"required": required} if required else members


def tidied(schema: Any, is_openapi: bool) -> Any:
    """Plain JSON Schema: without the null keywords that SDKs dump, and with OpenAPI's `nullable` spelled out."""
    if type(schema) is list:
        return [tidied(member, is_openapi) for member in schema]
    if type(schema) is not dict:
        return schema
    plain = {key: value for key, value in schema.items() if value is not None or key in ("const", "default")}
    if is_openapi:
        plain = _from_openapi(plain)
    for key, value in plain.items():
        if key in _SCHEMA_MAPS and type(value) is dict:
            plain[key] = {name: tidied(member, is_openapi) for name, member in value.items()}
        elif key in _SCHEMA_VALUES or key in _SCHEMA_LISTS:
            plain[key] = tidied(value, is_openapi)
    if type(plain.get("type")) is str and "," in plain["type"]:  # As Ollama's SDK writes a union.
        plain["type"] = plain["type"].replace(" ", "").split(",")
    if plain.get("nullable") is True:
        if "$ref" in plain:
            plain["anyOf"] = [{"$ref": plain.pop("$ref")}]
        for key, null in (("type", "null"), ("enum", None), ("anyOf", {"type": "null"})):
            listed = [plain[key]] if type(plain.get(key)) is str else plain.get(key)
            if type(listed) is list and null not in listed:
                plain[key] = [*listed, null]
    return plain


def _from_openapi(schema: dict[str, Any]) -> dict[str, Any]:
    """One level of Gemini's dialect, in the REST spelling or the SDK's."""
    plain: dict[str, Any] = {}
    for key, value in schema.items():
        key = re.sub("_(.)", lambda found: found[1].upper(), key)
        key = {"ref": "$ref", "defs": "$defs"}.get(key, key)
        if key == "type" and type(value) is str:
            value = value.lower()
        elif key == "$ref" and type(value) is str:
            value = value.replace("#/defs/", "#/$defs/", 1)
        elif key in _OPENAPI_COUNTS and type(value) is str and value.isdecimal():
            value = int(value)
        if value != "type_unspecified":
            plain[key] = value
    if plain.get("type") in ("integer", "number") and type(plain.get("enum")) is list:
        number = int if plain["type"] == "integer" else float  # The dialect's enums hold only strings.
        plain["enum"] = [number(value) if type(value) is str else value for value in plain["enum"]]
    return plain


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
    return _TYPE_NAMES[type(value)]
