"""Reading any provider's definition of a tool into one form.

These all give the same `Definition`:

    {"type": "function", "function": {"name": "f", "parameters": SCHEMA}}        Chat Completions
    {"type": "function", "name": "f", "parameters": SCHEMA}                      Responses
    {"name": "f", "input_schema": SCHEMA}                                        Anthropic
    {"functionDeclarations": [{"name": "f", "parametersJsonSchema": SCHEMA}]}    Gemini
    {"toolSpec": {"name": "f", "inputSchema": {"json": SCHEMA}}}                 Bedrock
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from ..._core.events import Kind
from ..._core.limits import NAME_SIZE
from ..._core.shapes import Fields, fields, string
from ..._core.strings import quoted
from ..schemas.dialects import TooLarge, from_flat, translated
from ..schemas.keywords import type_name
from .predefined import predefined_names, toolset_in

Provider = Literal["openai", "anthropic", "bedrock"]  # These have settings of the same names, with other rules.

# These keys mark an entry that we made from Python. They are part of the entry's JSON, so a pickle keeps them.
FROM_FUNCTION = "x-streamcalls-function"
FROM_CLASS = "x-streamcalls-class"
_JSON_SCHEMA_KEYS = ("input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema")
_PARAMETER_KEYS = ("parameters", "parameter_definitions")  # These may also hold OpenAPI's dialect, or a flat map.
_WRAPPERS = ("json", "jsonSchema", "schema")
_GEMINI_OBJECT_TYPES = ("OBJECT", 6)
_SOUND_LIKE_INPUT = ("schema", "param", "arg", "input", "properties")
_SOUND_LIKE_OUTPUT = ("output", "response", "return", "result", "example")
_MISPLACED = "it stands under the unknown key"


class Unreadable(ValueError):
    """An entry names no tool. The message completes a sentence that starts with "tool N"."""


@dataclass(frozen=True)
class Definition:
    """One tool. Its values are shared between toolsets, so they must not be changed."""

    namespace: str | None
    name: str
    kind: Kind
    given_schema: Any = None  # It is still in its own dialect. Custom and predefined tools have none.
    description: str = ""
    strict: bool | None = None  # It is None if the entry does not say.
    is_openapi: bool = False
    flaw: str = ""  # If no call to the tool can be checked, this says why.
    entry: Fields = field(default_factory=dict)  # The definition was read from this object.
    provider: Provider | None = None  # It was given in this provider's form. MCP's form is no provider's.
    is_from_function: bool = False
    is_from_class: bool = False
    toolset: str = ""  # If the tool is a provider's action, this is "computer" or "browser".

    @property
    def has_schema(self) -> bool:
        """This is true of a function tool that the user declared, even if it takes no parameters."""
        return self.given_schema is not None

    @property
    def is_misplaced(self) -> bool:
        """This is true if the schema stands under a key that no server reads."""
        return self.flaw.startswith(_MISPLACED)

    @cached_property
    def schema(self) -> Any:
        """This is the schema in JSON Schema 2020-12, fit to send to any provider. One too large to translate stays."""
        try:
            return translated(self.given_schema, self.is_openapi)
        except (TooLarge, RecursionError):
            return self.given_schema

    def checked_schema(self) -> Any:
        """Return the schema to check calls against. Raises `ValueError` with the reason if they cannot be checked."""
        if self.flaw:
            raise ValueError(self.flaw)
        if not self.has_schema:
            return True
        if self.schema is self.given_schema and type(self.given_schema) is dict:
            raise ValueError("it is too large or too deeply nested")
        return self.schema


def read_definitions(entry: Any, namespace: str | None = None) -> list[Definition]:
    """Return the tools in one entry that the client runs. A hosted tool or a cache point gives none."""
    if type(entry) is not dict:
        raise Unreadable(f"is {type(entry).__name__}, not a tool definition")
    kind = string(entry.get("type"))
    if type(entry.get("functionDeclarations")) is list:
        return [_read_function(fields(body), None, is_openapi=True) for body in entry["functionDeclarations"]]
    if kind == "namespace" and namespace is None:  # `requests` has cut it down to one member.
        return read_definitions(entry["tools"][0], _valid_name(entry.get("name")))
    if "toolSpec" in entry:
        return [_read_function(fields(entry["toolSpec"]), None)]
    if kind == "custom" and "input_schema" not in entry:  # Anthropic's `custom` tool is a function with a schema.
        return [_read_custom(fields(entry.get("custom", entry)), namespace)]
    predefined = _read_predefined(entry)
    if predefined or not _is_function(entry, kind):
        return predefined
    # Some programs put `strict` or the schema beside `function`, and not inside it.
    return [_read_function({**entry, **fields(entry.get("function"))}, namespace)]


def _is_function(entry: Fields, kind: str) -> bool:
    if kind in ("function", "custom", "object") or entry.get("function"):
        return True
    if kind == "tool_search":  # Gemini's has a name, and is called as a function. Responses' is a built-in.
        return entry.get("execution") == "client" and bool(entry.get("name"))
    has_schema = _first_value(entry, _JSON_SCHEMA_KEYS + _PARAMETER_KEYS) is not None
    if kind:
        return has_schema and bool(entry.get("name"))
    return has_schema or "name" in entry or "description" in entry


def _valid_name(name: Any) -> str:
    if type(name) is not str or not name:
        raise Unreadable("has no name")
    if len(name) > NAME_SIZE:
        raise Unreadable(f"has a name of more than {NAME_SIZE} characters")
    return name


def _read_custom(body: Fields, namespace: str | None) -> Definition:
    name = _valid_name(body.get("name"))
    return Definition(namespace, name, "custom", description=string(body.get("description")), entry=body)


def _read_predefined(entry: Fields) -> list[Definition]:
    return [
        Definition(namespace, _valid_name(name), "function", entry=entry, toolset=toolset_in(entry))
        for namespace, name in predefined_names(entry)
    ]


def _read_function(body: Fields, namespace: str | None, is_openapi: bool = False) -> Definition:
    name = _valid_name(body.get("name"))
    flaw = ""
    schema = _first_value(body, _JSON_SCHEMA_KEYS)
    if schema is not None:
        schema, is_openapi = _unwrapped(schema), False
    else:
        schema = _first_value(body, _PARAMETER_KEYS)
        if not schema:
            flaw = _misplaced_schema(body)
        if schema is None or schema == []:  # PHP and Lua write an empty object as a list.
            schema = {}
        is_openapi = is_openapi or _has_openapi_type(fields(schema))
        if not is_openapi:
            schema = from_flat(schema, body.get("required"))
    if not isinstance(schema, (dict, bool)):
        schema, flaw = False, f"it must be an object, not {type_name(schema)}"
    return Definition(
        namespace,
        name,
        "function",
        given_schema=schema,
        description=string(body.get("description")),
        strict=body["strict"] if type(body.get("strict")) is bool else None,
        is_openapi=is_openapi,
        flaw=flaw,
        entry=body,
        provider=_provider_of(body),
        is_from_function=FROM_FUNCTION in body,
        is_from_class=FROM_CLASS in body,
    )


def _provider_of(body: Fields) -> Provider | None:
    if body.get("type") == "function" or "function" in body:
        return "openai"
    if "input_schema" in body:
        return "anthropic"
    return "bedrock" if "json" in fields(body.get("inputSchema")) else None


def _first_value(body: Fields, keys: tuple[str, ...]) -> Any:
    return next((body[key] for key in keys if body.get(key) is not None), None)


def _has_openapi_type(schema: Fields) -> bool:
    return schema.get("type", schema.get("type_")) in _GEMINI_OBJECT_TYPES


def _unwrapped(schema: Any) -> Any:
    """Bedrock wraps a schema in `json`, and others in keys of their own. The wrapper itself would accept anything."""
    if type(schema) is not dict or len(schema) != 1:
        return schema
    inner = _first_value(schema, _WRAPPERS)
    return schema if inner is None else inner


def _misplaced_schema(body: Fields) -> str:
    """Return the flaw of a function whose schema seems to stand under a key that we do not know, or else nothing."""
    for key, value in body.items():
        if key != "function" and value and _seems_an_input_schema(key.lower(), value):
            return f"{_MISPLACED} {quoted(key)}"
    return ""


def _seems_an_input_schema(key: str, value: Any) -> bool:
    if any(word in key for word in _SOUND_LIKE_OUTPUT):
        return False
    if fields(value).get("type") in ("object", "OBJECT") or "properties" in fields(value):
        return True
    return type(value) in (dict, list, str) and any(word in key for word in _SOUND_LIKE_INPUT)
