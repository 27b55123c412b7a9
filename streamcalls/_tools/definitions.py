"""Every provider's definition of a tool, read into one form."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from .._core.events import Kind
from .._core.limits import NAME_SIZE
from .._core.shapes import Fields, fields, string
from .._core.strings import quoted
from .dialects import TooLarge, from_flat, translated
from .keywords import type_name
from .provided import provided_names, toolset_in

FROM_FUNCTION = "x-streamcalls-function"  # Marks an entry that was made from a signature, and outlives a pickle.
_SCHEMA_KEYS = ("input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema")
_PARAMETER_KEYS = ("parameters", "parameter_definitions")
_TAKE_A_SCHEMA = {*_SCHEMA_KEYS, *_PARAMETER_KEYS}
_WRAPPERS = ("json", "jsonSchema", "schema")
_SOUND_LIKE_INPUT = ("schema", "param", "arg", "input", "properties")
_SOUND_LIKE_OUTPUT = ("output", "response", "return", "result", "example")


class Unreadable(ValueError):
    """An entry that names no tool. Its message follows "tool N"."""


_MISPLACED = "it stands under the unknown key"


@dataclass(frozen=True)
class Definition:
    """One tool. Its values are shared between toolsets, so they must not be changed."""

    namespace: str | None
    name: str
    kind: Kind
    written: Any = None  # The schema in its own dialect. None for a custom tool, and for a provider's.
    description: str = ""
    strict: bool | None = None  # None where it was not stated.
    is_openapi: bool = False
    flaw: str = ""  # Why no call to it can be checked.
    entry: Fields = field(default_factory=dict)  # The object that it was read from.
    is_from_function: bool = False
    toolset: str = ""  # The provider's computer or browser, if this is one of its actions.

    @property
    def is_misplaced(self) -> bool:
        """Whether its schema stands under a key that no server reads."""
        return self.flaw.startswith(_MISPLACED)

    @cached_property
    def schema(self) -> Any:
        """Plain JSON Schema 2020-12, fit to send to any provider; None where there is nothing to check against."""
        try:
            return translated(self.written, self.is_openapi)
        except (TooLarge, RecursionError):
            return self.written

    def checked_schema(self) -> Any:
        """`schema`, or a `ValueError` that says why calls cannot be checked against it."""
        if self.flaw:
            raise ValueError(self.flaw)
        if self.written is None:
            return True
        if self.schema is self.written and type(self.written) is dict:
            raise ValueError("it is too large or too deeply nested")
        return self.schema


def read_definitions(entry: Any, namespace: str | None = None) -> list[Definition]:
    """The client tools in one entry, as `split` gives it. A server's own tool or a cache point has none."""
    if type(entry) is not dict:
        raise Unreadable(f"is {type(entry).__name__}, not a tool definition")
    kind = string(entry.get("type"))
    if type(declarations := entry.get("functionDeclarations")) is list:
        return [_function(fields(body), None, is_openapi=True) for body in declarations]
    if kind == "namespace" and namespace is None:
        return read_definitions(entry["tools"][0], _name(entry.get("name")))
    if "toolSpec" in entry:
        return [_function(fields(entry["toolSpec"]), None)]
    if kind == "custom" and "input_schema" not in entry:
        body = fields(entry.get("custom", entry))
        return [
            Definition(namespace, _name(body.get("name")), "custom", None, string(body.get("description")), entry=body)
        ]
    if provided := provided_names(entry):
        toolset = toolset_in(entry)
        return [Definition(family, _name(name), "function", entry=entry, toolset=toolset) for family, name in provided]
    if _is_function(entry, kind):
        # Some programs put `strict` or the schema beside `function`, and not inside it.
        return [_function({**entry, **fields(entry.get("function"))}, namespace)]
    return []


def _is_function(entry: Fields, kind: str) -> bool:
    if kind in ("function", "custom", "object") or entry.get("function"):
        return True
    has_schema = any(entry.get(key) is not None for key in _TAKE_A_SCHEMA)
    if kind == "tool_search":  # Gemini's has a name, and is called as a function. Responses' is a built-in.
        return entry.get("execution") == "client" and bool(entry.get("name"))
    return (
        (has_schema and bool(entry.get("name"))) if kind else (has_schema or "name" in entry or "description" in entry)
    )


def _name(name: Any) -> str:
    if type(name) is not str or not name:
        raise Unreadable("has no name")
    if len(name) > NAME_SIZE:
        raise Unreadable(f"has a name of more than {NAME_SIZE} characters")
    return name


def _function(body: Fields, namespace: str | None, is_openapi: bool = False) -> Definition:
    name, flaw = _name(body.get("name")), ""
    if (schema := _first(body, _SCHEMA_KEYS)) is not None:
        schema, is_openapi = _unwrapped(schema), False
    else:
        schema = _first(body, _PARAMETER_KEYS)
        if not schema and (key := _stray_key(body)):
            flaw = f"{_MISPLACED} {quoted(key)}"
        is_openapi = is_openapi or _has_openapi_type(fields(schema))
        schema = {} if schema is None or schema == [] else schema
        schema = schema if is_openapi else from_flat(schema, body.get("required"))
    if not isinstance(schema, (dict, bool)):
        schema, flaw = False, f"it must be an object, not {type_name(schema)}"
    strict = body["strict"] if type(body.get("strict")) is bool else None
    description, is_from_function = string(body.get("description")), FROM_FUNCTION in body
    return Definition(
        namespace, name, "function", schema, description, strict, is_openapi, flaw, body, is_from_function
    )


def _first(body: Fields, keys: tuple[str, ...]) -> Any:
    return next((body[key] for key in keys if body.get(key) is not None), None)


def _has_openapi_type(schema: Fields) -> bool:
    return schema.get("type", schema.get("type_")) in ("OBJECT", 6)


def _unwrapped(schema: Any) -> Any:
    """Bedrock wraps a schema in `json`, and others in keys of their own. As it stands, it would accept anything."""
    inner = _first(schema, _WRAPPERS) if type(schema) is dict and len(schema) == 1 else None
    return schema if inner is None else inner


def _stray_key(body: Fields) -> str | None:
    """A key that seems to hold the schema of a function which otherwise has none."""
    for key, value in body.items():
        words, own = key.lower(), fields(value)
        if key == "function" or not value or any(word in words for word in _SOUND_LIKE_OUTPUT):
            continue
        if own.get("type") in ("object", "OBJECT") or "properties" in own:
            return key
        if type(value) in (dict, list, str) and any(word in words for word in _SOUND_LIKE_INPUT):
            return key
    return None
