"""What a call's argument text means: one object, several, or a fault. Nothing here completes or repairs it."""

import json
import re
from typing import Any, TypeAlias

from ..faults import CUT_OFF, NOT_AN_OBJECT, TRAILING_TEXT, Fault, too_deep
from ..limits import Limits
from .loading import TooDeep, load
from .scanner import Scanner

# A call's own text, and its arguments or why it has none.
Reading: TypeAlias = tuple[str, dict[str, Any] | Fault]

SNAPSHOTS = Fault("malformed", "The arguments came as several differing versions. Send the call once.")

# Text with none of these cannot hold an argument, so after the object it is a stray token.
has_structure = re.compile(r'[",:{\[]').search
is_placeholder = re.compile(
    r"\s*+(?:null|\{\s*+\})?\s*+"
).fullmatch  # It says that there are no arguments, or none yet.
_next_mark = re.compile(r"\S").search


def lone_object(text: str, limits: Limits) -> dict[str, Any] | None:
    """The text's value, if that is just one object."""
    try:
        value = load(text, limits.depth)
    except ValueError:
        return None
    return value if type(value) is dict else None


def read_arguments(text: str, limits: Limits) -> list[Reading]:
    """The calls in one call's text. None at all means empty arguments: `""`, `null` or `{}`."""
    if (value := lone_object(text, limits)) is not None:
        return [(text, value)] if value else []
    if text.lstrip().startswith('"'):
        try:
            text = load(text, limits.depth)
        except ValueError:
            is_open = Scanner().advance(text, 0, len(text)) < 0
            return [(text, CUT_OFF if is_open and text.lstrip()[1:2] in ("", "{") else NOT_AN_OBJECT)]
    return [] if text.strip() in ("", "null") else _read_objects(text, limits)


def _read_object(text: str, limits: Limits) -> Reading:
    try:
        value = load(text, limits.depth)
    except TooDeep:
        return "", too_deep(limits.depth)
    except json.JSONDecodeError as error:
        return text, Fault("malformed", f"The arguments are not valid JSON: {error.msg} (character {error.pos}).")
    except ValueError as error:
        # Python's own words for an overlong integer are advice to programmers.
        cause = "a number has too many digits" if "int_max_str_digits" in str(error) else error
        return text, Fault("malformed", f"The arguments are not valid JSON: {cause}.")
    return text, value if type(value) is dict else NOT_AN_OBJECT


def _read_objects(text: str, limits: Limits) -> list[Reading]:
    """Split text that is not just one object."""
    readings: list[Reading] = []
    seen: set[str] = set()
    at = 0
    while (mark := _next_mark(text, at)) and mark[0] == "{":
        start = mark.start()
        at = Scanner().advance(text, start, len(text))
        if at < 0:
            return [*readings, (text[start:], CUT_OFF)]
        raw = text[start:at]
        if raw in seen:
            continue
        seen.add(raw)
        if len(seen) > limits.calls:
            return [("", Fault("limit", f"The arguments hold more than {limits.calls} objects."))]
        raw, value = _read_object(raw, limits)
        earlier = readings[-1][1] if readings else None
        if isinstance(value, dict) and isinstance(earlier, dict):
            if all(key in value and same(item, value[key]) for key, item in earlier.items()):
                readings.pop()
            elif _grows_into(earlier, value):
                return [(text, SNAPSHOTS)]
        if value:
            readings.append((raw, value))
    if not at:
        return [(text, NOT_AN_OBJECT)]
    return [(text, TRAILING_TEXT)] if has_structure(text, at) else readings


def same(first: Any, second: Any) -> bool:
    """Equality as JSON has it, where `true` is not `1`."""
    return bool(first == second) and _grows_into(first, second)


def _grows_into(earlier: Any, later: Any) -> bool:
    """Whether `earlier` could be a snapshot of `later`, taken while it was being written."""
    if type(earlier) is dict:
        return type(later) is dict and all(key in later and _grows_into(earlier[key], later[key]) for key in earlier)
    if type(earlier) is list:
        return type(later) is list and len(earlier) <= len(later) and all(map(_grows_into, earlier, later))
    if type(earlier) is str:
        return type(later) is str and later.startswith(earlier)
    return bool(earlier == later) and (type(earlier) is bool) == (type(later) is bool)
