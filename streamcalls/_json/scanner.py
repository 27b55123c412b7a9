"""The state machine that finds where a JSON object or string ends: brace depth, strings and escapes."""

import re

# Each skips a run in one step. The repeats are bounded because the engine keeps a mark for every round.
_skip_structure = re.compile(r'(?:[^{}"]++|"[^"\\]*+"){0,512}').match
_skip_top_level = re.compile(r'[^{"]*').match
_skip_string = re.compile(r'[^"\\]*(?:\\.[^"\\]*){0,512}', re.DOTALL).match


class Scanner:
    """Reads text cut anywhere, each character once. It checks no grammar: `json` does that afterwards."""

    __slots__ = ("depth", "escaped", "in_string")

    def __init__(self) -> None:
        self.depth = 0
        self.in_string = False
        self.escaped = False

    def advance(self, text: str, at: int, end: int) -> int:
        """Read `text[at:end]`, and return the position just past the first top-level value to close, or -1."""
        while at < end:
            if self.escaped:
                self.escaped = False
                at += 1
                continue
            if not self.in_string:
                skip = _skip_structure if self.depth else _skip_top_level
            elif text.find('"', at, end) < 0 and text[end - 1] != "\\":
                break
            else:
                skip = _skip_string
            at = skip(text, at, end).end()  # type: ignore[union-attr]  # The patterns match the empty string.
            if at == end:
                break
            character = text[at]
            at += 1
            if character == '"':
                self.in_string = not self.in_string
                if not (self.in_string or self.depth):
                    return at
            elif self.in_string:
                self.escaped = True
            elif character == "{":
                self.depth += 1
            elif character == "}":
                self.depth -= 1
                if not self.depth:
                    return at
        return -1
