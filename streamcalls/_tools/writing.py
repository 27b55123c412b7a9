"""Tool definitions in each wire's form, fitted to what its SDK accepts."""

from collections.abc import Callable, Iterable
from typing import Any

from .._core.record import WireName
from .definitions import Definition
from .flattening import for_ollama
from .keywords import STORES
from .references import follow

Json = dict[str, Any]


def write_definitions(tools: Iterable[Definition | Json], wire: WireName) -> list[Any]:
    """`tools` has the functions, and as they were given the entries that only their own provider knows."""
    if wire not in _WRITERS:
        raise ValueError(f"unknown wire {wire!r}: the wires are {', '.join(_WRITERS)}")
    written: list[Json] = []
    groups: dict[Any, list[Any]] = {}
    for tool in tools:
        entry = _WRITERS[wire](tool) if isinstance(tool, Definition) else tool
        # A toolset keeps each member of a namespace, or of Gemini's declarations, as an entry of its own.
        key = "tools" if entry.get("type") == "namespace" else "functionDeclarations"
        if key not in entry:
            written.append(entry)
        elif (group := (key, entry.get("name"))) in groups:
            groups[group] += entry[key]
        else:
            groups[group] = entry[key]
            written.append(entry)
    return written


def _described(tool: Definition, schema_key: str, *settings: str) -> Json:
    """The fields that every form has, and those of a provider's `settings` that the definition gave."""
    schema = _opened(tool.schema) if isinstance(tool.schema, dict) else {}
    return {
        "name": tool.name,
        **({"description": tool.description} if tool.description.strip() else {}),
        schema_key: {"type": "object", "properties": {}} | schema,  # Servers refuse a schema without these two.
        **_settings(tool, *settings),
    }


def _opened(schema: Json) -> Json:
    """For a recursive model, or zod's named one, the root is a mere reference, and would seem to have no parameters."""
    is_mere = type(schema.get("$ref")) is str and schema.keys() <= {"$ref", "title", "description", "type", *STORES}
    target = follow(schema["$ref"], schema) if is_mere else None
    return target | {key: schema[key] for key in schema if key != "$ref"} if type(target) is dict else schema


def _settings(tool: Definition, *keys: str) -> Json:
    return {key: tool.entry[key] for key in keys if tool.entry.get(key) is not None}


def _strict(tool: Definition) -> Json:
    return {"strict": True} if tool.strict else {}


def _chat(tool: Definition) -> Json:
    function = _described(tool, "parameters") | _strict(tool)
    return {"type": "function", "function": function} | _settings(tool, "cache_control")


def _responses(tool: Definition) -> Json:
    """Left unsaid, `strict` is the server's choice, and makes every optional parameter required."""
    output = ("output_schema",) if "parameters" in tool.entry else ()  # MCP's is not about the text that is sent.
    function = _described(tool, "parameters", "defer_loading", "allowed_callers", "async", *output)
    return {"type": "function", **function, "strict": bool(tool.strict)}


def _flat(tool: Definition) -> Json:
    return {"type": "function", **_described(tool, "parameters")}


def _anthropic(tool: Definition) -> Json:
    settings = ("cache_control", "defer_loading", "allowed_callers", "eager_input_streaming", "input_examples")
    return _described(tool, "input_schema", *settings) | _strict(tool)


def _gemini(tool: Definition) -> Json:
    return {"functionDeclarations": [_described(tool, "parametersJsonSchema", "behavior")]}


def _bedrock(tool: Definition) -> Json:
    spec = _described(tool, "inputSchema") | _strict(tool)
    return {"toolSpec": spec | {"inputSchema": {"json": spec["inputSchema"]}}}


def _cohere(tool: Definition) -> Json:
    return {"type": "function", "function": _described(tool, "parameters")}


def _ollama(tool: Definition) -> Json:
    function = _described(tool, "parameters")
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
