"""What a call's argument text means: one object, several, or a fault. Nothing here completes or repairs it."""

import json
import re
from collections.abc import Iterator
from typing import Any, TypeAlias

from ..faults import CUT_OFF, NOT_AN_OBJECT, TRAILING_TEXT, Fault, too_deep
from ..limits import Limits
from .loading import TooDeep, load
from .scanner import Scanner

# This is one call's own text, with its arguments or the reason why it has none.
Parsed: TypeAlias = tuple[str, dict[str, Any] | Fault]

SNAPSHOTS = Fault("malformed", "The arguments came as several differing versions. Send the call once.")

# Text with none of these characters cannot hold an argument, so after an object it is only a stray token.
has_structure = re.compile(r'[",:{\[]').search
# A placeholder says that there are no arguments, or none yet.
is_placeholder = re.compile(r"\s*+(?:null|\{\s*+\})?\s*+").fullmatch
_find_nonblank = re.compile(r"\S").search


def parse_arguments(text: str, limits: Limits) -> list[Parsed]:
    """The calls in one call's text. An empty list means that the text is `""`, `null` or `{}`."""
    try:
        value = load(text, limits.depth)
    except ValueError:
        value = None
    if type(value) is dict:
        return [(text, value)] if value else []
    if type(value) is str:  # Some servers encode the arguments twice.
        text = value
    elif text.lstrip().startswith('"'):
        return [(text, _fault_of_string(text))]
    if text.strip() in ("", "null"):
        return []
    return _parse_several(text, limits)


def _fault_of_string(text: str) -> Fault:
    """An open string may be the start of arguments that are encoded twice."""
    is_open = Scanner().advance(text, 0, len(text)) < 0
    return CUT_OFF if is_open and text.lstrip()[1:2] in ("", "{") else NOT_AN_OBJECT


def _parse_one(text: str, limits: Limits) -> Parsed:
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


def _parse_several(text: str, limits: Limits) -> list[Parsed]:
    """Split text that is not just one object. Servers glue calls together, and send the same object again."""
    parsed: list[Parsed] = []
    seen: set[str] = set()
    end = 0
    for start, end in _object_spans(text):
        if end < 0:
            return [*parsed, (text[start:], CUT_OFF)]
        raw = text[start:end]
        if raw in seen:
            continue
        seen.add(raw)
        if len(seen) > limits.calls:
            return [("", Fault("limit", f"The arguments hold more than {limits.calls} objects."))]
        if not _add_object(parsed, _parse_one(raw, limits)):
            return [(text, SNAPSHOTS)]
    if not end:
        return [(text, NOT_AN_OBJECT)]
    return [(text, TRAILING_TEXT)] if has_structure(text, end) else parsed


def _object_spans(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each object, for as long as only blanks stand between them. An open one ends at -1."""
    end = 0
    while end >= 0 and (found := _find_nonblank(text, end)) and found[0] == "{":
        end = Scanner().advance(text, found.start(), len(text))
        yield found.start(), end


def _add_object(parsed: list[Parsed], later: Parsed) -> bool:
    """An object replaces the one before if it only adds keys. This returns false if it changes that one's values."""
    value = later[1]
    earlier = parsed[-1][1] if parsed else None
    if isinstance(value, dict) and isinstance(earlier, dict):
        if all(key in value and same(member, value[key]) for key, member in earlier.items()):
            parsed.pop()
        elif _grows_into(earlier, value):
            return False
    if value:
        parsed.append(later)
    return True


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
