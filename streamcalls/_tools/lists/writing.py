"""Writing tool definitions in each wire's form, fitted to what its SDK accepts."""

from collections.abc import Callable, Iterable
from typing import Any

from ..._core.record import WireName
from ..schemas.keywords import STORES
from ..schemas.references import follow
from .definitions import Definition
from .ollama import for_ollama

Json = dict[str, Any]

_MAY_STAND_BESIDE_A_ROOT_REFERENCE = {"$ref", "title", "description", "type", *STORES}


def write_definitions(tools: Iterable[Definition | Json], wire: WireName) -> list[Any]:
    """Return the list to send. A dict among `tools` is an entry that only its own provider knows, and is passed on."""
    if wire not in _WRITERS:
        raise ValueError(f"unknown wire {wire!r}: the wires are {', '.join(_WRITERS)}")
    write = _WRITERS[wire]
    return _regrouped(write(tool) if isinstance(tool, Definition) else tool for tool in tools)


def _regrouped(entries: Iterable[Json]) -> list[Json]:
    """Join the members of each namespace, and Gemini's declarations, which a `Toolset` keeps as separate entries."""
    joined: list[Json] = []
    members_by_group: dict[tuple[str, Any], list[Any]] = {}
    for entry in entries:
        key = "tools" if entry.get("type") == "namespace" else "functionDeclarations"
        if key not in entry:
            joined.append(entry)
            continue
        group = key, entry.get("name")
        if group in members_by_group:
            members_by_group[group] += entry[key]
        else:
            members_by_group[group] = entry[key]
            joined.append(entry)
    return joined


def _common_fields(tool: Definition, schema_key: str, *settings: str) -> Json:
    """Return the name, the description and the schema, with those of a provider's `settings` that the tool has."""
    written: Json = {"name": tool.name}
    if tool.description.strip():
        written["description"] = tool.description
    schema = _without_root_reference(tool.schema) if isinstance(tool.schema, dict) else {}
    written[schema_key] = {"type": "object", "properties": {}} | schema  # Servers refuse a schema without these two.
    return written | _settings(tool, *settings)


def _without_root_reference(schema: Json) -> Json:
    """pydantic writes a recursive model, and zod a named one, as a bare `$ref`, which seems to have no parameters."""
    if type(schema.get("$ref")) is not str or not schema.keys() <= _MAY_STAND_BESIDE_A_ROOT_REFERENCE:
        return schema
    target = follow(schema["$ref"], schema)
    if type(target) is not dict:
        return schema
    return target | {key: schema[key] for key in schema if key != "$ref"}


def _settings(tool: Definition, *keys: str) -> Json:
    return {key: tool.entry[key] for key in keys if tool.entry.get(key) is not None}


def _strict(tool: Definition) -> Json:
    return {"strict": True} if tool.strict else {}


def _chat(tool: Definition) -> Json:
    function = _common_fields(tool, "parameters") | _strict(tool)
    return {"type": "function", "function": function} | _settings(tool, "cache_control")


def _responses(tool: Definition) -> Json:
    function = _common_fields(tool, "parameters", "defer_loading", "allowed_callers", "async")
    if "parameters" in tool.entry:  # MCP has an `output_schema` too, but it does not describe the text that we send.
        function |= _settings(tool, "output_schema")
    # If `strict` is left out, the server may turn it on, which makes every optional parameter required.
    return {"type": "function", **function, "strict": bool(tool.strict)}


def _flat(tool: Definition) -> Json:
    return {"type": "function", **_common_fields(tool, "parameters")}


def _anthropic(tool: Definition) -> Json:
    settings = ("cache_control", "defer_loading", "allowed_callers", "eager_input_streaming", "input_examples")
    return _common_fields(tool, "input_schema", *settings) | _strict(tool)


def _gemini(tool: Definition) -> Json:
    return {"functionDeclarations": [_common_fields(tool, "parametersJsonSchema", "behavior")]}


def _bedrock(tool: Definition) -> Json:
    spec = _common_fields(tool, "inputSchema") | _strict(tool)
    return {"toolSpec": spec | {"inputSchema": {"json": spec["inputSchema"]}}}


def _cohere(tool: Definition) -> Json:
    return {"type": "function", "function": _common_fields(tool, "parameters")}


def _ollama(tool: Definition) -> Json:
    function = _common_fields(tool, "parameters")
    return {"type": "function", "function": function | {"parameters": for_ollama(function["parameters"])}}


_WRITERS: dict[WireName, Callable[[Definition], Json]] = {
    "openai-chat": _chat,
    "openai-responses": _responses,
    "openai-realtime": _flat,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "gemini-interactions": _flat,
    "bedrock-converse": _bedrock,
    "cohere": _cohere,
    "ollama": _ollama,
}
