"""Gemini's `partialArgs`, written out as the argument text that other wires send.

{"jsonPath": "$.city", "stringValue": "Os", "willContinue": true}        {"city": "Os
{"jsonPath": "$.city", "stringValue": "lo"}                              lo"
{"jsonPath": "$.days[0]", "numberValue": 3}                              , "days": [3
"""

import json
import re
from typing import Any, NamedTuple

from ..._core.builder import Builder
from ..._core.events import Path
from ..._core.faults import CUT_OFF, Fault, too_long
from ..._core.json.loading import dump, load, quote
from ..._core.pending import PendingCall
from ..._core.shapes import Fields, string

_NO_VALUE: Any = object()
_VALUE_KEYS = ("stringValue", "numberValue", "boolValue", "string_value", "number_value", "bool_value")
_ENTRY_SIZE = 16  # A value that we set aside costs this beside its text.
_BAD_PATH = Fault("malformed", "The streamed arguments do not add up to one JSON object.")
_STEP = r"""\.([^.\[]++)|\[([0-9]{1,9})\]|\[('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")\]"""
_find_steps = re.compile(rf"{_STEP}|((?s:.+))").findall  # The last group is whatever is no step.


class _SetAside(NamedTuple):
    """A value whose place in the text we had already passed."""

    path: Path
    pieces: list[Any]
    resumes: bool  # It is more of a string that was left unfinished.


class PathWriter:
    """Values nearly always come in document order, so the text only grows. We set any others aside until the end."""

    def __init__(self, builder: Builder, call: PendingCall) -> None:
        self._builder = builder
        self.call = call
        self._path: Path = ()  # This is the path of the last value written.
        self._members: list[set[str | int]] = [set()]  # These are the keys or indexes of each container along it.
        self._open_string: str | None = None  # This is the JSON path of a string whose quote is still open.
        self._unfinished: dict[str, list[Any]] = {}  # We had to close these strings, and collect their rest here.
        self._set_aside: list[_SetAside] = []
        self._room = builder.limits.call_size  # This much more may be set aside.

    @property
    def has_written(self) -> bool:
        return bool(self._path)

    def write(self, entry: Fields) -> None:
        if "jsonPath" in entry:
            address, value = entry["jsonPath"], entry.get("stringValue")
        else:
            address, value = entry.get("json_path"), entry.get("string_value")
        if value is None:
            value = _value_in(entry)
        continues = (entry.get("willContinue") or entry.get("will_continue")) is True
        is_more_of_string = address == self._open_string and address is not None
        if is_more_of_string and (type(value) is str or value is _NO_VALUE):
            text = "" if value is _NO_VALUE else quote(value)[1:-1]
            if not continues:
                self._open_string, text = None, text + '"'
            self._builder.add(self.call, text)
        else:
            self._write_new_value(string(address), value, continues)

    def end(self) -> None:
        if self._open_string is not None:
            self._builder.fail(self.call, CUT_OFF)
        elif self._path:
            self._builder.add(self.call, _closers(self._path))
        if self._set_aside and not self.call.fault:
            try:
                text = self._with_set_aside()
            except (ValueError, LookupError, TypeError, RecursionError):
                self._builder.fail(self.call, _BAD_PATH)
            else:
                self._builder.replace_text(self.call, text)

    def _write_new_value(self, address: str, value: Any, continues: bool) -> None:
        path = _parse_path(address)
        if not path or self.call.fault:
            self._builder.fail(self.call, _BAD_PATH)
            return
        resumes = address in self._unfinished
        if value is _NO_VALUE:  # The SDK turns a null into no value at all.
            value = "" if resumes or continues else None
        continues = continues and type(value) is str
        lead = None if resumes else self._move_to(path)
        if lead is None:
            self._put_aside(address, path, value, continues)
            return
        self._open_string = address if continues else None
        self._builder.add(self.call, lead + _written(value, continues))

    def _move_to(self, path: Path) -> str | None:
        """The text between the last value and one at `path`. It is None if that place is behind us or out of reach."""
        last = self._path
        shared = _shared_length(last, path)
        step, deeper = path[shared], path[shared + 1 :]
        if not self._can_follow(shared, step, deeper):
            return None
        text = f"{_closers(last[shared + 1 :])}, " if last else "{"
        if type(step) is str:
            text += f"{quote(step)}: "
        for inner in deeper:
            text += f"{{{quote(inner)}: " if type(inner) is str else "["
        if self._open_string is not None:
            self._unfinished[self._open_string] = []
            text = '"' + text
        self._members[shared].add(step)
        if deeper:
            self._members[shared + 1 :] = [{inner} for inner in deeper]
        self._path = path
        return text

    def _can_follow(self, shared: int, step: str | int, deeper: Path) -> bool:
        """Whether the container at the depth `shared` can take this step as its next member."""
        last = self._path
        if last and (shared == len(last) or type(last[shared]) is not type(step)):
            return False
        siblings = self._members[shared]
        if step in siblings or (type(step) is int and step != len(siblings)):
            return False
        return not deeper or all(type(inner) is str or inner == 0 for inner in deeper)

    def _put_aside(self, address: str, path: Path, value: Any, continues: bool) -> None:
        resumes = address in self._unfinished
        pieces = self._unfinished.pop(address, [])
        size = len(dump(value))
        if not pieces:
            self._set_aside.append(_SetAside(path, pieces, resumes))
            size += len(address)
        pieces.append(value)
        if continues:
            self._unfinished[address] = pieces
        self._builder.budget.spend(size + _ENTRY_SIZE)
        self._room -= size
        if self._room < 0:
            self._builder.fail(self.call, too_long(self._builder.limits.call_size))

    def _with_set_aside(self) -> str:
        arguments = load(self.call.buffer.text() or "{}", self._builder.limits.depth)
        for path, pieces, resumes in self._set_aside:
            value = "".join(pieces) if resumes or len(pieces) > 1 else pieces[0]
            _put(arguments, path, value, resumes)
        return dump(arguments)


def _value_in(entry: Fields) -> Any:
    for key in _VALUE_KEYS:
        if (value := entry.get(key)) is not None:
            # Every number is a double on this wire, and the SDK makes 3.0 of a 3.
            is_integer = type(value) is float and value.is_integer() and abs(value) <= 2**53
            return int(value) if is_integer else value
    is_null = entry.get("null_value") or entry.get("nullValue") or ("nullValue" in entry and "boolValue" not in entry)
    return None if is_null else _NO_VALUE


def _written(value: Any, is_open: bool) -> str:
    if type(value) is str:
        return quote(value)[:-1] if is_open else quote(value)
    return repr(value) if type(value) in (int, float) else dump(value)


def _parse_path(text: str) -> Path:
    """The steps of a JSON path. There are none if the text is no path to a member of the arguments."""
    steps: list[str | int] = []
    for key, index, quoted, stray in _find_steps(text, 1):
        if stray:
            return ()
        try:
            steps.append(key or (int(index) if index else _unquote(quoted)))
        except ValueError:
            return ()
    return tuple(steps) if steps and text[0] == "$" and type(steps[0]) is str else ()


def _unquote(quoted: str) -> str:
    swapped = {"\\'": "'", '"': '\\"'}
    body = re.sub(r'\\.|"', lambda found: swapped.get(found[0], found[0]), quoted[1:-1])
    return str(json.loads(f'"{body}"', strict=False))


def _shared_length(last: Path, path: Path) -> int:
    """How many containers below the root two values have in common."""
    shared = len(path) - 1
    if path[:shared] == last[:shared]:
        return shared
    shared = 0
    while shared < len(last) and last[shared] == path[shared]:
        shared += 1
    return shared


def _closers(path: Path) -> str:
    return "".join(["}" if type(step) is str else "]" for step in reversed(path)]) if path else ""


def _put(parent: Any, path: Path, value: Any, resumes: bool) -> None:
    """This raises for a path that contradicts the values so far."""
    for step, deeper in zip(path, (*path[1:], None), strict=True):
        if not isinstance(parent, dict if type(step) is str else list):
            raise TypeError
        members: Any = parent
        is_new = step not in members if type(step) is str else step == len(members)
        if is_new:
            _add_member(members, step, value if deeper is None else _container_for(deeper))
        elif deeper is None:
            if not resumes:
                raise ValueError
            members[step] += value
        parent = members[step]


def _container_for(step: str | int) -> Any:
    return {} if type(step) is str else []


def _add_member(container: Any, step: str | int, member: Any) -> None:
    if type(step) is str:
        container[step] = member
    else:
        container.append(member)
