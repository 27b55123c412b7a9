"""Every provider's list of tools, read into one form."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from .._events import Kind
from .._shapes import fields, string
from .schemas import from_flat, tidied

ANY_NAME = "*"
# Anthropic's own tools that the client runs. Their schemas are built into the model.
_CLIENT_TOOLS = ("bash_2", "text_editor_2", "computer_2", "memory_2")
_CLIENT_TOOLSETS = ("computer_toolset_", "browser_toolset_")
_SCHEMA_KEYS = ("input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema")
_NAMED_BY = {"name", "description", "parameters", *_SCHEMA_KEYS}


class Definition(NamedTuple):
    namespace: str | None
    name: str
    kind: Kind
    schema: Any  # None where there is nothing to check against.


def read_definitions(tools: Any, namespace: str | None = None) -> Iterator[Definition]:
    """The client tools in a list of plain JSON values. The provider's own tools and other entries are skipped."""
    if type(tools) is dict:
        holder = fields(tools.get("toolConfig", tools))
        is_request = not tools.keys().isdisjoint(("model", "modelId", "messages", "contents", "input"))
        tools = holder.get("tools") or holder.get("functions") or ([] if is_request else holder.get("tools"))
    if type(tools) is not list:
        raise ValueError("tools must be a list of tool definitions, or a request that holds one under 'tools'")
    for position, entry in enumerate(tools):
        if type(entry) is not dict:
            raise ValueError(f"tool {position} is {type(entry).__name__}, not a tool definition")
        kind = string(entry.get("type"))
        declarations = entry.get("functionDeclarations") or entry.get("function_declarations")
        if type(declarations) is list:
            yield from (_function(fields(body), None, position, is_openapi=True) for body in declarations)
        elif kind == "namespace":
            yield from read_definitions(entry.get("tools"), _name(entry, position))
        elif "toolSpec" in entry:
            spec = fields(entry["toolSpec"])
            yield _function({**spec, "inputSchema": fields(spec.get("inputSchema")).get("json")}, None, position)
        elif kind == "custom" and "input_schema" not in entry:
            yield Definition(namespace, _name(fields(entry.get("custom", entry)), position), "custom", None)
        elif kind in ("function", "custom", "object") or entry.get("function") or not kind and _NAMED_BY & entry.keys():
            yield _function(fields(entry.get("function", entry)), namespace, position)
        elif kind.startswith(_CLIENT_TOOLSETS):
            yield Definition(kind.partition("_")[0], ANY_NAME, "function", None)
        elif kind.startswith(_CLIENT_TOOLS):
            yield Definition(None, _name(entry, position), "function", None)


def _name(body: Any, position: int) -> str:
    if name := string(body.get("name")):
        return name
    raise ValueError(f"tool {position} has no name")


def _function(body: Any, namespace: str | None, position: int, is_openapi: bool = False) -> Definition:
    name = _name(body, position)
    schema = next((body[key] for key in _SCHEMA_KEYS if body.get(key) is not None), None)
    is_openapi = schema is None and (is_openapi or fields(body.get("parameters")).get("type") == "OBJECT")
    if schema is None:
        schema = {} if body.get("parameters") is None else body["parameters"]
        schema = schema if is_openapi else from_flat(schema, body.get("required"))
    try:
        schema = tidied(schema, is_openapi)
    except ValueError as error:
        raise ValueError(f"tool {name!r} has a bad schema: {error}") from None
    if not isinstance(schema, (dict, bool)):
        raise ValueError(f"tool {name!r} has a bad schema: it must be an object, not {type(schema).__name__}")
    return Definition(namespace, name, "function", schema)
