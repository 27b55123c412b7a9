"""The state machine that finds where a JSON object or string ends: brace depth, strings and escapes."""

import re
from enum import Enum, auto


class State(Enum):
    STRUCTURE = auto()  # Outside any string, where braces count.
    STRING = auto()  # Braces are text here.
    ESCAPE = auto()  # Just after a backslash in a string, so even a quote is text.


STRUCTURE, STRING, ESCAPE = State  # A plain name is several times quicker to read than an enum's member.

# The characters that change the state. Any character leads from ESCAPE back to STRING.
TRANSITIONS = {(STRUCTURE, '"'): STRING, (STRING, '"'): STRUCTURE, (STRING, "\\"): ESCAPE}
_FROM_STRUCTURE, _FROM_STRING = (
    {character: after for (before, character), after in TRANSITIONS.items() if before is state}
    for state in (STRUCTURE, STRING)
)

# Each skips, in one step, a run that leaves the state and the depth as they are. The repeats are bounded because the
# engine keeps a mark for every round.
_skip_top_level = re.compile(r'[^{"]*').match
_FLAT = r'[^{}"]++|"[^"\\]*+"'
_FLAT_OBJECT = rf"\{{(?:{_FLAT}){{0,512}}+\}}"  # It has no other in it, and no escape.
_skip_structure = re.compile(rf"(?:{_FLAT}|{_FLAT_OBJECT}){{0,512}}").match
_skip_string = re.compile(r'[^"\\]*(?:\\.[^"\\]*){0,512}', re.DOTALL).match
flat_object = re.compile(_FLAT_OBJECT).match


class Scanner:
    """Reads text cut anywhere, each character once. It checks no grammar: `json` does that afterwards."""

    __slots__ = ("depth", "has_closed", "state")

    def __init__(self, depth: int = 0) -> None:
        self.state = STRUCTURE
        self.depth = depth
        self.has_closed = False  # Whether any top-level value has.

    def advance(self, text: str, at: int, end: int) -> int:
        """Read `text[at:end]`, and return the position just past the first top-level value to close, or -1."""
        while at < end:
            if self.state is ESCAPE:
                self.state, at = STRING, at + 1
                continue
            if self.depth or text[at] != "{":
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
        if self.state is STRING:
            self.state = _FROM_STRING.get(character, STRING)
            return self.state is STRUCTURE and not self.depth
        self.state = _FROM_STRUCTURE.get(character, STRUCTURE)
        if character == "{":
            self.depth += 1
        elif character == "}":
            self.depth -= 1
            return not self.depth
        return False
