"""Fields and events that no reader knows go on, unless they could carry a call."""

import re
from collections.abc import Container
from typing import Any

from .._core.shapes import Fields

# These match any wire's words for a client's call, since gateways attach the event of the provider behind them.
is_call_key = re.compile(r"tool_?calls?|tool_?use|function_?call|arguments|partial_json", re.IGNORECASE).fullmatch
is_call_type = re.compile(
    r"tool.?call(?!ing)|(?<!server_)(?<!mcp_)tool.?use(?!s)|function.?call|(?<![a-z])functions?(?![a-z])|input_json"
    r"|(?:shell|computer|apply_patch)_call(?!_output)",
    re.IGNORECASE,
).search
_TEXT_KEYS = frozenset(["arguments", "partial_json", "tool_calls", "function_call"])  # Even text here is a call's.


def is_call(value: Fields) -> bool:
    if "arguments" in value:
        return True
    kind = value.get("type")
    return bool(is_call_type(kind)) if kind and type(kind) is str else "name" in value and "input" in value


def screen(holder: dict[str, Any], known: Container[str] = ()) -> None:
    """Remove whatever looks like a call from the fields that are not `known`, at any depth."""
    calls = []
    for key, value in holder.items():
        kind = type(value)
        if kind is str:
            if key in _TEXT_KEYS and value and key not in known:
                calls.append(key)
        elif (kind is dict or kind is list) and value and key not in known and _screen_field(key, value):
            calls.append(key)
    for key in calls:
        del holder[key]


def _screen_field(key: Any, value: Any) -> bool:
    """Say whether a list or an object is itself a call. If it is not, remove the calls inside it."""
    if is_call_key(str(key)) or (type(value) is dict and is_call(value)):
        return True
    _screen_within(value)
    return False


def _screen_within(value: Any) -> None:
    if type(value) is dict:
        screen(value)
    elif type(value) is list:
        value[:] = [member for member in value if not (type(member) is dict and is_call(member))]
        for member in value:
            _screen_within(member)
