"""Gemini's `partialArgs`, values addressed by JSON path, written out as the argument text that other wires send."""

import json
import re
from typing import Any

from ..._core.draft import Draft
from ..._core.events import Path
from ..._core.faults import CUT_OFF, Fault, too_long
from ..._core.json.loading import dump, load, quote

NO_VALUE: Any = object()
_ENTRY_SIZE = 16  # What a value that is set aside costs beside its text.
_BAD_PATH = Fault("malformed", "The streamed arguments do not add up to one JSON object.")
_STEP = r"""\.([^.\[]++)|\[([0-9]{1,9})\]|\[('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")\]"""
_find_steps = re.compile(rf"{_STEP}|((?s:.+))").findall  # The last group is whatever is no step.


def _parse_path(text: str) -> Path:
    """Empty if the text is no path to a member of the arguments."""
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


class PathWriter:
    """Values come in document order, so the text only grows. Any that do not are set aside until the end."""

    def __init__(self, draft: Draft, depth: int) -> None:
        self.draft = draft
        self.depth = depth
        self.path: Path = ()  # Of the last value written.
        self.seen: list[set[str | int]] = [set()]  # The members of each container along it.
        self.open_string: str | None = None  # The path, as it was sent, of a string whose quote is still open.
        self.unfinished: dict[str, list[Any]] = {}  # Strings left with more to come, and what has come since.
        self.set_aside: list[tuple[Path, list[Any], bool]] = []
        self.room = draft.limit  # For what is set aside.

    def write(self, address: str, value: Any, continues: bool) -> None:
        draft = self.draft
        if address == self.open_string and (type(value) is str or value is NO_VALUE):
            quoted = '""' if value is NO_VALUE else quote(value)
            if not continues:
                self.open_string = None
                draft.add(quoted[1:])
            elif len(quoted) > 2:
                draft.add(quoted[1:-1])
            return
        path = _parse_path(address)
        if not path or draft.fault:
            draft.fail(_BAD_PATH)
            return
        resumes = address in self.unfinished
        if type(value) is not str:
            if value is NO_VALUE:
                value = "" if resumes or continues else None  # The SDK turns a null into no value at all.
            continues = continues and value == ""
        lead = None if resumes else self._move_to(path)
        if lead is None:
            pieces = self.unfinished.pop(address, [])
            if not pieces:
                self.set_aside.append((path, pieces, resumes))
            pieces.append(value)
            if continues:
                self.unfinished[address] = pieces
            size = len(dump(value)) + (len(address) if len(pieces) == 1 else 0)
            draft.budget.spend(size + _ENTRY_SIZE)
            self.room -= size
            draft.fail(too_long(draft.limit) if self.room < 0 else None)
        elif type(value) is str:
            self.open_string = address if continues else None
            draft.add(lead + (quote(value)[:-1] if continues else quote(value)))
        else:
            self.open_string = None
            draft.add(lead + (repr(value) if type(value) in (int, float) else dump(value)))

    def end(self) -> None:
        draft = self.draft
        if self.open_string is not None:
            draft.fail(CUT_OFF)
        elif self.path:
            draft.add(_closers(self.path))
        if self.set_aside and not draft.fault:
            try:
                arguments = load(draft.text() or "{}", self.depth)
                for path, pieces, resumes in self.set_aside:
                    _put(arguments, path, "".join(pieces) if resumes or pieces[1:] else pieces[0], resumes)
                text = dump(arguments)
            except (ValueError, LookupError, TypeError, RecursionError):
                draft.fail(_BAD_PATH)
            else:
                draft.clear()
                draft.add(text)

    def _move_to(self, path: Path) -> str | None:
        """The text between the last value and one at `path`; None if that place is behind or out of reach."""
        last = self.path
        shared = len(path) - 1
        if path[:shared] != last[:shared]:
            shared = 0
            while shared < len(last) and last[shared] == path[shared]:
                shared += 1
        step, below = path[shared], shared + 1
        deeper = path[below:]
        if last and (shared == len(last) or type(last[shared]) is not type(step)):
            return None
        siblings = self.seen[shared]
        if step in siblings or (type(step) is int and step != len(siblings)):
            return None
        text = f"{quote(step)}: " if type(step) is str else ""
        for inner in deeper:
            if inner and type(inner) is int:
                return None
            text += f"{{{quote(inner)}: " if type(inner) is str else "["
        text = f"{_closers(last[below:]) if len(last) > below else ''}, {text}" if last else "{" + text
        if self.open_string is not None:
            self.unfinished[self.open_string] = []
            text = '"' + text
        siblings.add(step)
        if deeper:  # Else what lies below is never looked at again.
            self.seen[below:] = [{inner} for inner in deeper]
        self.path = path
        return text


def _closers(path: Path) -> str:
    return "".join(["}" if type(step) is str else "]" for step in reversed(path)])


def _put(parent: Any, path: Path, value: Any, resumes: bool) -> None:
    """Raises for a path that contradicts the values so far."""
    for step, deeper in zip(path, (*path[1:], None), strict=True):
        if not isinstance(parent, dict if type(step) is str else list):
            raise TypeError
        members: Any = parent
        new = value if deeper is None else {} if type(deeper) is str else []
        if type(step) is str and step not in members:
            members[step] = new
        elif step == len(members):
            members.append(new)
        elif deeper is None and resumes:
            members[step] += value
        elif deeper is None:
            raise ValueError
        parent = members[step]
