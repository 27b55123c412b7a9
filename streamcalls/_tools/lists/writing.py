"""Writing tool definitions in each wire's form, fitted to what its server and its SDK accept."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from ..._core.record import WireName
from ..._core.strings import printable
from .definitions import Definition, Provider, read_definitions
from .fitting import fitted_schema
from .ollama import for_ollama
from .rules import RULES

Json = dict[str, Any]


class _Fitted(NamedTuple):
    """A function tool, with the name and the schema that it is sent with."""

    definition: Definition
    name: str
    schema: Json
    is_made_strict: bool

    def common_fields(self, schema_key: str) -> Json:
        written: Json = {"name": self.name}
        if self.definition.description.strip():
            written["description"] = self.definition.description
        return written | {schema_key: self.schema}

    def settings(self, *keys: str) -> Json:
        """Return those of these settings that the tool has, in whichever form it was given."""
        entry = self.definition.entry
        return {key: entry[key] for key in keys if entry.get(key) is not None}

    def settings_for(self, provider: Provider, *keys: str) -> Json:
        """Return these settings, or none if the tool was given in another provider's form."""
        return self.settings(*keys) if self._may_be_for(provider) else {}

    def strict_for(self, provider: Provider) -> Json:
        is_strict = self.is_made_strict or (self.definition.strict and self._may_be_for(provider))
        return {"strict": True} if is_strict else {}

    def _may_be_for(self, provider: Provider) -> bool:
        return self.definition.provider in (None, provider)


def write_definitions(
    tools: Iterable[Definition | Json], wire: WireName, aliases: Mapping[str, str], is_strict: bool
) -> list[Any]:
    """Return the list to send. A dict among `tools` is an entry that only its own provider knows, and is passed on.

    `aliases` has the alias of each name that some wire forbids.
    """
    if wire not in _WRITERS:
        raise ValueError(f"unknown wire {wire!r}: the wires are {', '.join(_WRITERS)}")
    written = []
    for tool in tools:
        if isinstance(tool, Definition):
            name = tool.name if RULES[wire].name.fullmatch(tool.name) else aliases[tool.name]
            written.append(_write(tool, name, wire, is_strict))
        elif is_strict and wire == "openai-responses" and tool.get("type") == "namespace":
            written.append(_with_strict_member(tool))
        else:
            _check_no_stray_token(tool, wire)
            written.append(tool)
    return _regrouped(written)


def _check_no_stray_token(entry: Json, wire: WireName) -> None:
    """An entry for a hosted MCP server holds that server's token, which must not reach another provider."""
    owner = None
    if entry.get("type") == "mcp":
        owner = "openai"
    elif entry.get("type") == "mcp_server" or entry.get("mcpServers") or entry.get("mcp_servers"):
        owner = "gemini"
    if owner and not wire.startswith(owner):
        raise ValueError(f"a hosted MCP server in {owner}'s form cannot go to {wire}: leave it out of this toolset")


def _write(tool: Definition, name: str, wire: WireName, is_strict: bool) -> Json:
    refusal = f"tool {tool.name!r} cannot go to {wire}"
    try:
        schema = fitted_schema(tool, RULES[wire], is_strict)
    except ValueError as error:
        raise ValueError(printable(f"{refusal}: {error}")) from None
    except RecursionError:
        raise ValueError(printable(f"{refusal}: its schema nests too deeply")) from None
    return _WRITERS[wire](_Fitted(tool, name, schema, is_strict))


def _with_strict_member(namespace: Json) -> Json:
    """A `Toolset` keeps a namespace as one entry for each member."""
    for member in read_definitions(namespace):
        if member.has_schema:
            return namespace | {"tools": [_write(member, member.name, "openai-responses", is_strict=True)]}
    return namespace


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


def _chat(tool: _Fitted) -> Json:
    function = tool.common_fields("parameters") | tool.strict_for("openai")
    # Gateways to Anthropic take `cache_control` in this form.
    return {"type": "function", "function": function} | tool.settings_for("openai", "cache_control")


def _responses(tool: _Fitted) -> Json:
    function = tool.common_fields("parameters")
    function |= tool.settings_for("openai", "defer_loading", "allowed_callers", "async")
    if "parameters" in tool.definition.entry:  # MCP's `output_schema` does not describe the text that we send.
        function |= tool.settings("output_schema")
    # If `strict` is left out, the server may turn it on, which makes every optional parameter required.
    return {"type": "function", **function, "strict": False} | tool.strict_for("openai")


def _flat(tool: _Fitted) -> Json:
    return {"type": "function", **tool.common_fields("parameters")}


def _anthropic(tool: _Fitted) -> Json:
    function = tool.common_fields("input_schema")
    function |= tool.settings("cache_control", "eager_input_streaming", "input_examples")
    return function | tool.settings_for("anthropic", "defer_loading", "allowed_callers") | tool.strict_for("anthropic")


def _gemini(tool: _Fitted) -> Json:
    return {"functionDeclarations": [tool.common_fields("parametersJsonSchema") | tool.settings("behavior")]}


def _bedrock(tool: _Fitted) -> Json:
    spec = tool.common_fields("inputSchema") | tool.strict_for("bedrock")
    return {"toolSpec": spec | {"inputSchema": {"json": tool.schema}}}


def _cohere(tool: _Fitted) -> Json:
    return {"type": "function", "function": tool.common_fields("parameters")}


def _ollama(tool: _Fitted) -> Json:
    function = tool.common_fields("parameters") | {"parameters": for_ollama(tool.schema)}
    return {"type": "function", "function": function}


_WRITERS: dict[WireName, Callable[[_Fitted], Json]] = {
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
