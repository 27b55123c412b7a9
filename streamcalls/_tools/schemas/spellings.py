"""Respelling one level of a schema, from any dialect or older version, in the keywords of JSON Schema 2020-12.

    {"type": "List[str]", "minItems": "1"}   becomes   {"type": "array", "items": {"type": "str"}, "minItems": 1}

`dialects` then does the same for the schemas inside. Each rule reads only its own keywords, so that none switches off
another. A keyword that no rule knows stays as it is.
"""

import re
from typing import Any

from .keywords import ASSERTIONS, COUNTS, HOLD_LIST, HOLD_MAP, HOLD_ONE, Keywords, listed

_OPENAPI_KEYS = {"ref": "$ref", "defs": "$defs", "type_": "type", "format_": "format"}
_GEMINI_TYPES = dict(enumerate(("any", "string", "number", "integer", "boolean", "array", "object", "null")))
_TYPES = {
    **{name: name for name in _GEMINI_TYPES.values()},
    "str": "string",
    "int": "integer",
    "long": "integer",
    "float": "number",
    "double": "number",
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
_LONGEST_GENERIC = 199
_match_generic = re.compile(
    r"(?:[Ll]ist\[(?P<item>.+)|[Dd]ict\[str,(?P<value>.+)|Optional\[(?P<optional>.+))\]"
).fullmatch
_is_whole = re.compile(r"-?[0-9]{1,30}").fullmatch
_is_decimal = re.compile(r"-?[0-9]{0,30}\.?[0-9]{1,30}([eE][-+]?[0-9]{1,2})?").fullmatch


def respelled(schema: Keywords, is_openapi: bool) -> Keywords:
    """Return a copy in the keywords of 2020-12. The schemas inside it are untouched, and so is `nullable`."""
    plain = {
        _openapi_key(key) if is_openapi else key: value for key, value in schema.items() if _is_meaningful(key, value)
    }
    for rule in _RULES:
        rule(plain)
    if is_openapi and plain.get("type") in ("integer", "number") and type(plain.get("enum")) is list:
        plain["enum"] = [_as_number(value) for value in plain["enum"]]  # Gemini's enums hold only strings.
    return plain


def allowing_null(schema: Keywords) -> Keywords:
    """Return the schema with null allowed too, as OpenAPI's `nullable` asks. The given one is used up."""
    if schema.keys().isdisjoint(_MAY_REFUSE_NULL):
        if "type" in schema and "null" not in listed(schema["type"]):
            schema["type"] = [*listed(schema["type"]), "null"]
        if type(schema.get("enum")) is list and None not in schema["enum"]:
            schema["enum"] = [*schema["enum"], None]
        return schema
    annotations = {key: schema.pop(key) for key in list(schema) if key not in _CONSTRAINTS}
    return annotations | {"anyOf": [schema, {"type": "null"}]}


def constrain(schema: Keywords, more: Keywords) -> None:
    """Add keywords to a schema. If it has any of them already, they go under `allOf`, so that both hold."""
    if schema.keys().isdisjoint(more):
        schema.update(more)
    else:
        schema["allOf"] = [*listed(schema.get("allOf", [])), more]


def _is_meaningful(key: str, value: Any) -> bool:
    """SDKs write null for each keyword that is not set, and servers refuse an annotation of the wrong type."""
    if value is None:
        return key in ("const", "default")
    return isinstance(value, _ANNOTATION_TYPES.get(key, object))


def _openapi_key(key: str) -> str:
    """Gemini's SDK writes `any_of` and `type_` where its REST API has `anyOf` and `type`."""
    return _OPENAPI_KEYS.get(key) or re.sub("_(.)", lambda found: found[1].upper(), key)


def _as_number(value: Any) -> Any:
    if type(value) is str and _is_whole(value):
        return int(value)
    if type(value) is str and _is_decimal(value):
        return float(value)
    return value


def _json_type(name: Any) -> Any:
    if type(name) is str:
        return _TYPES.get(name.strip().lower(), name)
    if type(name) is int:
        return _GEMINI_TYPES.get(name, name)
    return name


# Each of the rules below changes a schema in place.


def _respell_generic_type(schema: Keywords) -> None:
    """People write Python's `List[str]`, `Dict[str, int]` and `Optional[str]` as a type."""
    stated = schema.get("type")
    if type(stated) is not str or len(stated) > _LONGEST_GENERIC:
        return
    found = _match_generic(stated.strip())
    if not found:
        return
    del schema["type"]
    if found["item"]:
        schema["type"] = "array"
        constrain(schema, {"items": {"type": found["item"]}})
    elif found["value"]:
        schema["type"] = "object"
        constrain(schema, {"additionalProperties": {"type": found["value"]}})
    else:
        constrain(schema, {"anyOf": [{"type": found["optional"]}, {"type": "null"}]})


def _split_union_type(schema: Keywords) -> None:
    """Ollama's SDK writes a union as `"integer, null"`, and Python as `"int | None"`."""
    stated = schema.get("type")
    if type(stated) is str and "[" not in stated and ("," in stated or "|" in stated):
        schema["type"] = re.split("[,|]", stated)


def _respell_type_names(schema: Keywords) -> None:
    """A type may have Python's name or Gemini's. In JSON Schema Draft 3, a list of types may also hold schemas."""
    stated = schema.get("type")
    if stated is None:
        return
    names = [_json_type(name) for name in listed(stated)]
    if "any" in names:
        del schema["type"]
    elif type(stated) is not list:
        schema["type"] = names[0]
    elif any(type(name) is dict for name in names):
        del schema["type"]
        constrain(schema, {"anyOf": [name if type(name) is dict else {"type": name} for name in names]})
    else:
        schema["type"] = names


def _respell_bounds(schema: Keywords) -> None:
    """In JSON Schema Draft 4, `exclusiveMinimum` is a flag beside `minimum`."""
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if type(schema.get(exclusive)) is bool:
            is_exclusive = schema.pop(exclusive)
            if is_exclusive and bound in schema:
                schema[exclusive] = schema.pop(bound)
    for key in COUNTS.intersection(schema):  # Protobuf's JSON writes 64-bit integers as strings.
        schema[key] = _as_number(schema[key])


def _respell_required(schema: Keywords) -> None:
    """JSON Schema Draft 3 marks a required property on the property itself."""
    if type(schema.get("required")) is bool:
        del schema["required"]
    if schema.get("properties") == []:  # PHP and Lua write an empty object as a list.
        schema["properties"] = {}
    properties = schema.get("properties")
    if type(properties) is not dict:
        return
    marked = [key for key, value in properties.items() if type(value) is dict and value.get("required") is True]
    if marked:
        stated = listed(schema.get("required", []))
        known = {name for name in stated if type(name) is str}
        schema["required"] = [*stated, *(key for key in marked if key not in known)]


def _respell_tuple(schema: Keywords) -> None:
    """Before 2020-12, a tuple has a list under `items`, and `additionalItems` covers the rest."""
    rest = {"items": schema.pop("additionalItems")} if "additionalItems" in schema else {}
    if type(schema.get("items")) is list:
        first = schema.pop("items")
        constrain(schema, {"prefixItems": first or [rest.get("items", True)], **rest})


def _respell_dependencies(schema: Keywords) -> None:
    """Before 2019-09, one keyword holds both the names and the schemas that a key requires."""
    if type(schema.get("dependencies")) is not dict:
        return
    by_key = schema.pop("dependencies")
    names = {key: listed(value) for key, value in by_key.items() if type(value) in (list, str)}
    schemas = {key: value for key, value in by_key.items() if key not in names}
    if names:
        constrain(schema, {"dependentRequired": names})
    if schemas:
        constrain(schema, {"dependentSchemas": schemas})


def _respell_retired_keywords(schema: Keywords) -> None:
    """Only JSON Schema Draft 3 has these three."""
    if "divisibleBy" in schema:
        constrain(schema, {"multipleOf": schema.pop("divisibleBy")})
    if "disallow" in schema:
        constrain(schema, {"not": {"type": listed(schema.pop("disallow"))}})
    if type(schema.get("extends")) in (dict, list):
        bases = schema.pop("extends")
        if bases:
            constrain(schema, {"allOf": listed(bases)})


_RULES = (
    _respell_generic_type,
    _split_union_type,
    _respell_type_names,
    _respell_bounds,
    _respell_required,
    _respell_tuple,
    _respell_dependencies,
    _respell_retired_keywords,
)
