"""Gemini's `partialArgs`, values addressed by JSON path, written out as the argument text that other wires send."""

import json
import re
from typing import Any

from .._arguments import CUT_OFF, Fault
from .._draft import Draft
from .._events import Path
from .._json import dump, load, quote

NO_VALUE: Any = object()
_BAD_PATH = Fault("malformed", "The streamed arguments do not add up to one JSON object.")
_STEP = re.compile(r"""\.([^.\[]+)|\[(\d{1,9})\]|\['((?:[^'\\]|\\.)*)'\]|\["((?:[^"\\]|\\.)*)"\]""")


def _parse_path(text: str) -> Path:
    """Empty if the text is no path to a member of the arguments."""
    steps: list[str | int] = []
    at = 1
    while step := _STEP.match(text, at):
        at = step.end()
        if step[1] or step[2]:
            steps.append(step[1] or int(step[2]))
            continue
        as_json = re.sub(
            r"""\\.|\"""", lambda found: {"\\'": "'", '"': '\\"'}.get(found[0], found[0]), step[3] or step[4] or ""
        )
        try:
            steps.append(json.loads(f'"{as_json}"', strict=False))
        except ValueError:
            return ()
    return tuple(steps) if text.startswith("$") and at == len(text) and steps and type(steps[0]) is str else ()


class PathWriter:
    """Values come in document order, so the text only grows. Any that do not are set aside until the end."""

    def __init__(self, draft: Draft, depth: int) -> None:
        self.draft = draft
        self.depth = depth
        self.path: Path = ()  # Of the last value written.
        self.seen: list[set[str | int]] = [set()]  # The members of each container along it.
        self.open_string: str | None = None  # The path, as it was sent, of a string whose quote is still open.
        self.unfinished: set[str] = set()  # Strings that were left with more to come.
        self.set_aside: list[tuple[Path, Any, bool]] = []

    def write(self, address: str, value: Any, continues: bool) -> None:
        draft = self.draft
        if address == self.open_string and (type(value) is str or value is NO_VALUE):
            text = "" if value is NO_VALUE else quote(value)[1:-1]
            if not continues:
                self.open_string = None
                text += '"'
            if text:
                draft.add(text)
            return
        path = _parse_path(address)
        if not path or draft.fault:
            draft.fault = draft.fault or _BAD_PATH
            return
        resumes = address in self.unfinished
        if value is NO_VALUE:
            value = "" if resumes or continues else None  # The SDK turns a null into no value at all.
        continues = continues and type(value) is str
        lead = None if resumes else self._move_to(path)
        if lead is None:
            self.set_aside.append((path, value, resumes))
            (self.unfinished.add if continues else self.unfinished.discard)(address)
        else:
            self.open_string = address if continues else None
            draft.add(lead + (quote(value)[:-1] if continues else dump(value)))

    def end(self) -> None:
        draft = self.draft
        if self.open_string is not None:
            draft.fault = draft.fault or CUT_OFF
        elif self.path:
            draft.add(_closers(self.path))
        if self.set_aside and not draft.fault:
            try:
                arguments = load(draft.text() or "{}", self.depth)
                for path, value, resumes in self.set_aside:
                    _put(arguments, path, value, resumes)
                text = dump(arguments)
            except (ValueError, LookupError, TypeError, RecursionError):
                draft.fault = _BAD_PATH
            else:
                draft.clear()
                draft.add(text)

    def _move_to(self, path: Path) -> str | None:
        """The text between the last value and one at `path`; None if that place is behind or out of reach."""
        last = self.path
        shared = 0
        while shared < min(len(last), len(path)) and last[shared] == path[shared]:
            shared += 1
        if shared == len(path) or last and (shared == len(last) or type(last[shared]) is not type(path[shared])):
            return None
        step, siblings, deeper = path[shared], self.seen[shared], path[shared + 1 :]
        skips = type(step) is int and step != len(siblings) or any(type(inner) is int and inner for inner in deeper)
        if skips or step in siblings:
            return None
        text = f"{_closers(last[shared + 1 :])}, " if last else "{"
        if self.open_string is not None:
            self.unfinished.add(self.open_string)
            text = '"' + text
        if type(step) is str:
            text += f"{quote(step)}: "
        siblings.add(step)
        self.seen[shared + 1 :] = [{inner} for inner in deeper]
        self.path = path
        return text + "".join(f"{{{quote(inner)}: " if type(inner) is str else "[" for inner in deeper)


def _closers(path: Path) -> str:
    return "".join("}" if type(step) is str else "]" for step in reversed(path))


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
