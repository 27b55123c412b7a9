"""Finding the JSON in an answer. It is at the very start, or else in the first JSON code fence:

Here they are:
```json
{"rows": []}
```
"""

import re

from .._core.json.loading import load
from .._core.json.scanner import Scanner
from .._core.limits import Limits
from .problems import CUT_OFF, DRAFT, NO_VALUE, TRAILING_TEXT, Problem

_FENCE = "```"
_DEPTH = Limits().depth
_find_fence_language = re.compile(r"```[ \t]*+([^`\s]*+)\s*+$").search
_find_end_of_reasoning = re.compile(r"(?<!`)</[\w:]{0,16}think(?:ing)?>\s*+\S").search


def as_braces(text: str) -> str:
    """The `Scanner` counts only braces. In this form of the text, it finds where a list ends too."""
    return text.replace("[", "{").replace("]", "}")


class AnswerStart:
    """Reads an answer that is cut anywhere, and passes on all of it from the first character of its JSON."""

    def __init__(self, fenced_only: bool = False) -> None:
        self.is_fenced = False
        self._has_begun = False
        self._may_begin = not fenced_only  # The next character that is not blank may be the value's first.
        self._line: list[str] = []

    def take(self, text: str) -> str:
        if self._has_begun:
            return text
        lines = text.splitlines(keepends=True)
        for at, line in enumerate(lines):
            if self._may_begin and not line.isspace():
                self._may_begin = False
                if line.lstrip().startswith(("{", "[")):
                    self._has_begun = True
                    return "".join(lines[at:]).lstrip()
            self._line.append(line)
            if line.endswith("\n"):
                self._end_line()
        return ""

    def _end_line(self) -> None:
        line = "".join(self._line).strip()
        self._line.clear()
        if self.is_fenced:
            self.is_fenced = not line.startswith(_FENCE)
        elif line.count(_FENCE) == 1 and (found := _find_fence_language(line)):
            self.is_fenced = True
            self._may_begin = found[1].lower() in ("json", "")


def json_in(answer: str) -> str | Problem:
    """The text of a whole answer's value, which is known to load."""
    start = AnswerStart()
    text = start.take(answer)
    if not text:
        return NO_VALUE
    value, rest = _split_value(text)
    if value and rest and not start.is_fenced and _may_start_prose(value):
        start = AnswerStart(fenced_only=True)
        if fenced := start.take(rest):
            value, rest = _split_value(fenced)
    if not value:
        return CUT_OFF
    if rest and not (start.is_fenced and rest.startswith(_FENCE)):
        return TRAILING_TEXT
    if _find_end_of_reasoning(rest):
        return DRAFT
    try:
        load(value, _DEPTH)
    except ValueError as error:
        return Problem("malformed", f"The result is not valid JSON: {str(error) or 'it nests too deeply'}.")
    return value


def _may_start_prose(value: str) -> bool:
    """Prose can start with a bracket, as a link or a citation does. But JSON with a key or a string in it is data."""
    try:
        load(value, _DEPTH)
    except ValueError:
        return True
    return '"' not in value


def _split_value(text: str) -> tuple[str, str]:
    """Split text after the object or list that it starts with. Both parts are empty if that never closes."""
    end = Scanner().advance(as_braces(text), 0, len(text))
    if end < 0:
        return "", ""
    return text[:end], text[end:].lstrip()
