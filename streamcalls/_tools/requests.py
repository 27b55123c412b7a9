"""The tools in a list, a request or an SDK's config, wherever it holds them, as one piece of JSON a tool."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

import msgspec

from .._core.limits import NAME_SIZE
from .._core.shapes import Fields, dump_model, entries, fields, string
from .availability import ALL, Selector, allowed_by, builtin_selector, selectors_in, tool_choice_in

_DECLARATION_KEYS = ("functionDeclarations", "function_declarations")
# Bedrock's and Gemini's configs, Realtime's and Gemini Live's events, a batch's line, and MCP's answer.
_HOLDERS = ("toolConfig", "config", "session", "response", "setup", "request", "body", "params", "extra_body", "result")
_SIGNS_OF_A_REQUEST = {"tools", "functions", "model", "modelId", "messages", "contents", "input", "instructions"}
_MAX_NESTING = 3
_DESCRIPTION_SIZE = 4096  # A namespace's is repeated for each of its members.
_encode = msgspec.json.Encoder(enc_hook=dump_model, decimal_format="number").encode

# A `declared` tool is the user's. An `updated` one is the user's too, and replaces an earlier one of its name.
# A `loaded` one came from a search, and gives way to any other. The last three are rulings on which tools may be
# called: the tool choice leaves only those that are `allowed`, and a conversation has `removed` or `restored` some.
Origin = Literal["declared", "updated", "loaded", "allowed", "removed", "restored"]
RULINGS = ("allowed", "removed", "restored")


class Entry(NamedTuple):
    origin: Origin
    # This is a tool list's entry as JSON, or a ruling's selectors. A namespace or a list of declarations is cut down to
    # one member.
    source: bytes


def find_entries(tools: Any, define: Callable[[Any], Any]) -> Iterator[Entry]:
    """Nothing else in a request is copied or kept: a conversation can be large, and need not be JSON.

    `define` gives the definition of a callable in a list. One in a request is the SDK's to run, and raises.
    """
    if isinstance(tools, str | bytes) or _is_object(tools) or not isinstance(tools, Iterable):
        holder = _fields(tools)
        if any(holder.get(key) for key in _DECLARATION_KEYS):
            return split("declared", [tools])
        if not _is_request(holder):
            raise ValueError("tools must be a list of tool definitions, or a request that holds one under 'tools'")
        return _in_request(holder, _MAX_NESTING)
    return split("declared", (define(tool) if callable(tool) else tool for tool in tools))


def split(origin: Origin, tools: Any) -> Iterator[Entry]:
    """An entry for each tool, so that lists which differ in one tool share the rest."""
    for tool in _listed(tools):
        try:
            plain = tool if type(tool) is dict else _copied(tool)
            for one in _singly(plain):
                yield Entry(origin, _as_json(one))
        except (RecursionError, UnicodeError):
            yield Entry(origin, b"null")  # It could not have been sent either.


def _is_object(value: Any) -> bool:
    return isinstance(value, Mapping) or hasattr(value, "model_dump")  # A pydantic model can be iterated too.


def _listed(tools: Any) -> Iterable[Any]:
    if type(tools) is list:
        return tools
    if not tools:  # Also an SDK's marker for an argument that is not given.
        return ()
    return (tools,) if isinstance(tools, str) or _is_object(tools) or not isinstance(tools, Iterable) else tools


def _fields(value: Any) -> Fields:
    return fields(value if _is_object(value) else _copied(value))


def _as_json(value: Any) -> bytes:
    try:
        return _encode(value)
    except TypeError as error:
        raise ValueError(f"tools must be definitions with JSON schemas, as dicts or SDK objects: {error}") from None


def _copied(value: Any) -> Any:
    return msgspec.json.decode(_as_json(value))


def _singly(tool: Any) -> Iterator[Any]:
    own = fields(tool)
    if declarations := own.get("functionDeclarations") or own.get("function_declarations"):
        yield from ({"functionDeclarations": [declaration]} for declaration in _listed(declarations))
        if others := {key: value for key, value in own.items() if key not in _DECLARATION_KEYS}:
            yield others
    elif own.get("type") == "namespace":
        name = string(own.get("name"))[: NAME_SIZE + 1]
        head = {"type": "namespace", "name": name, "description": string(own.get("description"))[:_DESCRIPTION_SIZE]}
        yield from (head | {"tools": [member]} for member in _listed(own.get("tools")))
    else:
        yield tool


def _is_request(holder: Fields) -> bool:
    is_marked = not _SIGNS_OF_A_REQUEST.isdisjoint(holder) or holder.get("type") == "realtime"
    return is_marked or any(_is_object(holder.get(key)) for key in _HOLDERS)


def _in_request(request: Fields, nesting: int) -> Iterator[Entry]:
    yield from split("declared", request.get("tools"))
    yield from split("declared", request.get("functions"))
    if (choice := tool_choice_in(request)) is not None:
        yield _ruling("allowed", allowed_by(choice))
    for key in _HOLDERS if nesting else ():
        if _is_object(request.get(key)):
            yield from _in_request(fields(request[key]), nesting - 1)
    for item in (*entries(request.get("input")), *entries(request.get("messages"))):
        yield from _in_item(fields(item))


def _in_item(item: Fields) -> Iterator[Entry]:
    """The tools that a conversation adds and removes on its way: in Responses' items, and in Anthropic's blocks."""
    kind = item.get("type")
    if kind == "additional_tools":
        yield from split("declared", item.get("tools"))
    elif kind == "tool_search_output":
        yield from split("loaded", item.get("tools"))
    elif kind == "configuration_update":
        yield from _in_update(fields(item.get("tools")))
    for block in map(fields, entries(item.get("content"))):
        for change in (block, *map(fields, entries(block.get("tool_changes")))):
            if change.get("type") == "tool_addition":
                yield from _added(fields(change.get("tool")).get("definition"), change.get("tool"))
            elif change.get("type") == "tool_removal":
                yield _ruling("removed", selectors_in(change.get("tool")))


def _in_update(update: Fields) -> Iterator[Entry]:
    if update.get("replace") is not None:
        yield _ruling("removed", [ALL])
    for reference in entries(update.get("remove")):
        # To remove one MCP server, or one of its methods, says nothing of the other servers' calls.
        yield _ruling("removed", [one for one in selectors_in(reference) if one != builtin_selector("mcp")])
    for change in map(fields, entries(update.get("replace") or update.get("add"))):
        yield from _added(change.get("definition"), change.get("reference"))


def _added(definition: Any, reference: Any) -> Iterator[Entry]:
    """A conversation gives a tool by its definition, or brings one back by a reference."""
    yield from split("updated", definition)
    yield _ruling("restored", selectors_in(definition or reference))


def _ruling(origin: Origin, selectors: list[Selector]) -> Entry:
    return Entry(origin, json.dumps(selectors).encode())
