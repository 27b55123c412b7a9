"""Finding the tools in a list, a request or an SDK's config.

Each tool becomes an `Entry` with its own piece of JSON, which is the key of the cache. So two lists that differ in one
tool share all the others.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

import msgspec

from ..._core.limits import NAME_SIZE
from ..._core.shapes import Fields, dump_model, entries, fields, string
from .availability import ALL, Selector, allowed_by, builtin_selector, selectors_in, tool_choice_in

_DECLARATION_KEYS = ("functionDeclarations", "function_declarations")
# A request's tools may be nested under these keys: in Bedrock's and Gemini's configs, Realtime's and Gemini Live's
# events, a line of a batch, and MCP's answer.
_HOLDERS = ("toolConfig", "config", "session", "response", "setup", "request", "body", "params", "extra_body", "result")
_SIGNS_OF_A_REQUEST = {"tools", "functions", "model", "modelId", "messages", "contents", "input", "instructions"}
_MAX_NESTING = 3
_DESCRIPTION_SIZE = 4096  # A namespace's description is repeated in the entry of each of its members.
_encode = msgspec.json.Encoder(enc_hook=dump_model, decimal_format="number").encode

EntryKind = Literal[
    # These entries hold a tool.
    "declared",  # The user gave it.
    "updated",  # The user gave it later in the conversation, and it replaces an earlier one of its name.
    "loaded",  # A tool search found it, and it gives way to any other of its name.
    # These entries are rulings. They hold selectors, and say which tools may be called.
    "allowed",  # The tool choice allows only these.
    "removed",  # The conversation took these away.
    "restored",  # The conversation brought these back.
]
RULINGS = ("allowed", "removed", "restored")


class Entry(NamedTuple):
    """One tool, or one ruling. A namespace or Gemini's list of declarations makes an entry for each member."""

    kind: EntryKind
    source: bytes  # This is the tool, or the ruling's selectors, as JSON.


def find_entries(tools: Any, expand: Callable[[Iterable[Any]], Iterable[Any]]) -> Iterator[Entry]:
    """Return the entries of a tool list or a request, in order.

    Nothing else in a request is copied or kept, since a conversation can be large and need not be JSON. `expand` turns
    a list's members into definitions or entries. A callable in a request is the SDK's to run, and is a `ValueError`.
    """
    if _is_collection(tools) and not isinstance(tools, bytes):
        return entries_of("declared", expand(tools))
    holder = _fields_of(tools)
    if any(holder.get(key) for key in _DECLARATION_KEYS):
        return entries_of("declared", [tools])
    if not _is_request(holder):
        raise ValueError("tools must be a list of tool definitions, or a request that holds one under 'tools'")
    return _in_request(holder, _MAX_NESTING)


def entries_of(kind: EntryKind, tools: Any) -> Iterator[Entry]:
    """Yield an entry for each of these tools."""
    for tool in _as_collection(tools):
        if type(tool) is Entry:
            yield tool
            continue
        try:
            plain = tool if type(tool) is dict else _plain_copy(tool)
            for member in _one_by_one(plain):
                yield Entry(kind, _as_json(member))
        except (RecursionError, UnicodeError):
            yield Entry(kind, b"null")  # No SDK could have sent this tool either, so it counts as unreadable.


def _is_object(value: Any) -> bool:
    return isinstance(value, Mapping) or hasattr(value, "model_dump")


def _is_collection(value: Any) -> bool:
    """A string, a mapping and a pydantic model can be iterated too, but each is one thing."""
    return isinstance(value, Iterable) and not isinstance(value, str) and not _is_object(value)


def _as_collection(tools: Any) -> Iterable[Any]:
    if type(tools) is list:
        return tools
    if not tools:  # An SDK's marker for an argument that was not given is false too.
        return ()
    return tools if _is_collection(tools) else (tools,)


def _fields_of(value: Any) -> Fields:
    return fields(value if _is_object(value) else _plain_copy(value))


def _as_json(value: Any) -> bytes:
    try:
        return _encode(value)
    except TypeError as error:
        raise ValueError(f"tools must be definitions with JSON schemas, as dicts or SDK objects: {error}") from None


def _plain_copy(value: Any) -> Any:
    return msgspec.json.decode(_as_json(value))


def _one_by_one(tool: Any) -> Iterator[Any]:
    """Cut a group of tools into groups of one, and pass anything else on."""
    own = fields(tool)
    declarations = own.get("functionDeclarations") or own.get("function_declarations")
    if declarations:
        for declaration in _as_collection(declarations):
            yield {"functionDeclarations": [declaration]}
        others = {key: value for key, value in own.items() if key not in _DECLARATION_KEYS}
        if others:
            yield others
    elif own.get("type") == "namespace":
        name = string(own.get("name"))[: NAME_SIZE + 1]
        description = string(own.get("description"))[:_DESCRIPTION_SIZE]
        for member in _as_collection(own.get("tools")):
            yield {"type": "namespace", "name": name, "description": description, "tools": [member]}
    else:
        yield tool


def _is_request(holder: Fields) -> bool:
    is_marked = not _SIGNS_OF_A_REQUEST.isdisjoint(holder) or holder.get("type") == "realtime"
    return is_marked or any(_is_object(holder.get(key)) for key in _HOLDERS)


def _in_request(request: Fields, nesting: int) -> Iterator[Entry]:
    yield from entries_of("declared", request.get("tools"))
    yield from entries_of("declared", request.get("functions"))
    choice = tool_choice_in(request)
    if choice is not None:
        yield _ruling("allowed", allowed_by(choice))
    for key in _HOLDERS:
        if nesting and _is_object(request.get(key)):
            yield from _in_request(fields(request[key]), nesting - 1)
    for item in (*entries(request.get("input")), *entries(request.get("messages"))):
        yield from _in_item(fields(item))


def _in_item(item: Fields) -> Iterator[Entry]:
    """Yield the tools that one of Responses' items, or one of Anthropic's messages, adds and removes."""
    kind = item.get("type")
    if kind == "additional_tools":
        yield from entries_of("declared", item.get("tools"))
    elif kind == "tool_search_output":
        yield from entries_of("loaded", item.get("tools"))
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
    yield from entries_of("updated", definition)
    yield _ruling("restored", selectors_in(definition or reference))


def _ruling(kind: EntryKind, selectors: list[Selector]) -> Entry:
    return Entry(kind, json.dumps(selectors).encode())
