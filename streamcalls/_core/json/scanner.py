"""The state machine that finds where a JSON object or string ends: brace depth, strings and escapes."""

import re
from enum import Enum, auto


class State(Enum):
    STRUCTURE = auto()  # We are outside any string, where braces count.
    STRING = auto()  # Braces are text here.
    ESCAPE = auto()  # A backslash has just come in a string, so even a quote is text.


STRUCTURE, STRING, ESCAPE = State  # Python 3.11 reads a plain name several times as quickly as an enum's member.
OTHER = ""  # This stands for any character that has no entry of its own.

# In each state, a character gives the next state and what it adds to the depth.
TRANSITIONS: dict[State, dict[str, tuple[State, int]]] = {
    STRUCTURE: {"{": (STRUCTURE, +1), "}": (STRUCTURE, -1), '"': (STRING, 0), OTHER: (STRUCTURE, 0)},
    STRING: {'"': (STRUCTURE, 0), "\\": (ESCAPE, 0), OTHER: (STRING, 0)},
    ESCAPE: {OTHER: (STRING, 0)},
}
_FROM_STRUCTURE, _FROM_STRING, _FROM_ESCAPE = TRANSITIONS.values()  # Hashing an enum's member is slow too.

# Each pattern skips, in one step, a run of text that leaves the state and the depth as they are. We bound the repeats
# because the regular expression engine keeps a mark for every round.
_skip_top_level = re.compile(r'[^{"]*').match
_FLAT = r'[^{}"]++|"[^"\\]*+"'
_FLAT_OBJECT = rf"\{{(?:{_FLAT}){{0,512}}+\}}"  # A flat object holds no other object, and no escape.
_skip_structure = re.compile(rf"(?:{_FLAT}|{_FLAT_OBJECT}){{0,512}}").match
_skip_string = re.compile(r'[^"\\]*(?:\\.[^"\\]*){0,512}', re.DOTALL).match
flat_object = re.compile(_FLAT_OBJECT).match


class Scanner:
    """Reads text cut anywhere, each character once. It checks no grammar: `json` does that afterwards."""

    __slots__ = ("depth", "has_closed", "state")

    def __init__(self, depth: int = 0) -> None:
        self.state = STRUCTURE
        self.depth = depth
        self.has_closed = False  # This turns true when the first top-level value closes.

    def advance(self, text: str, at: int, end: int) -> int:
        """Read `text[at:end]`, and return the position just past the first top-level value to close, or -1."""
        while at < end:
            if self.state is not ESCAPE and (self.depth or text[at] != "{"):
                at = self._skip(text, at, end)
            if at < end and self._step(text[at]):
                self.has_closed = True
                return at + 1
            at += 1
        return -1

    def _skip(self, text: str, at: int, end: int) -> int:
        """The position of the next character that could matter."""
        if self.state is STRUCTURE:
            skip = _skip_structure if self.depth else _skip_top_level
        elif text.find('"', at, end) < 0 and text[end - 1] != "\\":
            return end
        else:
            skip = _skip_string
        return skip(text, at, end).end()  # type: ignore[union-attr]  # The patterns match the empty string.

    def _step(self, character: str) -> bool:
        """Read one character, and say whether it closes a top-level value."""
        before = self.state
        if before is STRUCTURE:
            row = _FROM_STRUCTURE
        else:
            row = _FROM_STRING if before is STRING else _FROM_ESCAPE
        self.state, change = row.get(character) or row[OTHER]
        self.depth += change
        if self.depth or self.state is not STRUCTURE:
            return False
        return before is STRING or change < 0
