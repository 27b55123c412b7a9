"""The stand-ins in a request's history, and a client's answers to them.

    call    invalid_tool_call {"tool": "write", "error": "It was cut off."}    becomes    write {}
    answer  "Tool invalid_tool_call not found"                                 becomes    "It was cut off."

The stand-in carries all that this needs, so a proxy keeps no state.
"""

import json
from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

from .._core.record import WireName
from .._core.shapes import string
from .._relay.encoding import Json
from .._relay.outgoing import STAND_IN
from .._tools.catalog import Catalog

MOST_FAILED_TURNS = 3


class Sort(Enum):
    USER = auto()  # The user has said something.
    CALL = auto()
    ANSWER = auto()


class Entry(NamedTuple):
    sort: Sort
    id: str
    holder: Json  # For a call, this is the object that has its name.
    key: str  # The holder has the call's arguments, or the answer's content, under this key.


def entries_of(request: Json, wire: WireName) -> list[Entry]:
    if wire == "openai-responses":
        return [*_responses_entries(request)]
    read = _chat_entries if wire == "openai-chat" else _anthropic_entries
    return [entry for message in _objects(request.get("messages")) for entry in read(message)]


def _chat_entries(message: Json) -> Iterator[Entry]:
    role = message.get("role")
    if role == "user":
        yield Entry(Sort.USER, "", message, "content")
    elif role in ("tool", "function"):  # The legacy form has one call a turn, with no id.
        yield Entry(Sort.ANSWER, string(message.get("tool_call_id")), message, "content")
    for call in _objects(message.get("tool_calls")):
        for holder in _objects([call.get("function") or call.get("custom")]):
            yield Entry(Sort.CALL, string(call.get("id")), holder, "arguments")
    for holder in _objects([message.get("function_call")]):
        yield Entry(Sort.CALL, "", holder, "arguments")


def _responses_entries(request: Json) -> Iterator[Entry]:
    for item in _objects(request.get("input")):
        id = string(item.get("call_id"))
        if item.get("role") == "user":
            yield Entry(Sort.USER, "", item, "content")
        elif id and string(item.get("type")).endswith("_output"):
            yield Entry(Sort.ANSWER, id, item, "output")
        elif id:
            yield Entry(Sort.CALL, id, item, "arguments")


def _anthropic_entries(message: Json) -> Iterator[Entry]:
    has_answers = False
    for block in _objects(message.get("content")):
        if block.get("type") == "tool_use":
            yield Entry(Sort.CALL, string(block.get("id")), block, "input")
        elif block.get("type") == "tool_result":
            has_answers = True
            yield Entry(Sort.ANSWER, string(block.get("tool_use_id")), block, "content")
    if message.get("role") == "user" and not has_answers:  # Text beside answers is the client's own reminder.
        yield Entry(Sort.USER, "", message, "content")


def _objects(listed: Any) -> list[Json]:
    return [member for member in listed if type(member) is dict] if type(listed) is list else []


def failed_turns(entries: list[Entry], is_kept_by_server: bool) -> int:
    """Count the turns in a row that had only stand-ins, at the end of the history and since the user last spoke."""
    failed = 0
    turn: list[bool] = []  # For each call of the turn that we are in, this says whether it is a stand-in.
    has_calls = False
    for entry in entries:
        if entry.sort is Sort.USER:
            failed, turn = 0, []
        elif entry.sort is Sort.CALL:
            has_calls = True
            turn.append(entry.holder.get("name") == STAND_IN)
        elif turn:
            failed, turn = failed + 1 if all(turn) else 0, []
        elif is_kept_by_server and not has_calls and STAND_IN in json.dumps(entry.holder.get(entry.key)):
            failed = MOST_FAILED_TURNS  # We cannot see the earlier turns, so we allow no second try.
    return failed


def give_back(entries: list[Entry], tools: Catalog) -> bool:
    """Turn each stand-in into its own call again, and its answer into the reason. This says whether any changed."""
    has_changed = False
    reasons: dict[str, tuple[str, str]] = {}  # The next answer with each id gets this reason, under this name.
    for entry in entries:
        if entry.sort is Sort.CALL:
            reasons.pop(entry.id, None)
            if carried := _carried_by(entry):
                _restore_call(entry, carried, tools)
                reasons[entry.id], has_changed = (carried["error"], entry.holder["name"]), True
        elif entry.sort is Sort.ANSWER and entry.id in reasons:
            _replace_answer(entry, *reasons.pop(entry.id))
    return has_changed


def _carried_by(call: Entry) -> Json | None:
    """The arguments of a stand-in. This is None for any other call."""
    if call.holder.get("name") != STAND_IN:
        return None
    carried = call.holder.get(call.key)
    try:
        carried = json.loads(carried) if type(carried) is str else carried
    except (ValueError, RecursionError):
        return None
    is_ours = type(carried) is dict and type(carried.get("tool")) is str and type(carried.get("error")) is str
    return carried if is_ours else None


def _restore_call(call: Entry, carried: Json, tools: Catalog) -> None:
    """Providers refuse a whole request for a name that they forbid, so only a declared function's comes back."""
    name, namespace = carried["tool"], string(carried.get("namespace")) or None
    tool = tools.find(namespace, name)
    if tool is None or tool.kind != "function":
        return
    call.holder["name"] = name
    call.holder[call.key] = "{}" if type(call.holder[call.key]) is str else {}
    if namespace:
        call.holder["toolset_name" if call.key == "input" else "namespace"] = namespace


def _replace_answer(answer: Entry, reason: str, name: str) -> None:
    answer.holder[answer.key] = reason
    if answer.holder.get("name") == STAND_IN:
        answer.holder["name"] = name
    if answer.holder.get("type") == "tool_result":
        answer.holder["is_error"] = True
