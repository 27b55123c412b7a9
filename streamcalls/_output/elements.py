"""Cuts the elements of one list out of JSON text that arrives in fragments, in linear time.

fragment            elements at ("rows",)
{"rows": [{"id
": 1}, 2            {"id": 1}
0]}                 20
"""

import re

from .._core.events import Path
from .._core.json.scanner import Scanner
from .answer import as_braces
from .outline import Outline

_CLOSERS = {"{": "}", "[": "]", '"': '"'}
_find_token = re.compile(r"[^ \t\r\n]").search
_find_scalar_end = re.compile(r"[ \t\r\n,\]]").search


class Elements:
    """It checks the text before the list and between the elements, and stops at a fault. It checks no element."""

    def __init__(self, outline: Outline, path: Path) -> None:
        self._outline: Outline | None = outline  # This reads the text until the list opens.
        self._path = path
        self._is_stopped = False
        self._needs_comma = False
        # The open element is `_scanned` and then `_unscanned`.
        self._scanned: list[str] = []
        self._unscanned: list[str] = []
        self._closer = ""  # The open element cannot end before this character. A number or a word has none.
        self._scanner = Scanner()

    def stop(self) -> None:
        self._is_stopped = True

    def feed(self, text: str) -> list[str] | None:
        """Return the text of each element that has closed."""
        if self._is_stopped:
            return None
        if self._closer not in text:
            self._unscanned.append(text)
            return None
        if self._unscanned:
            text = "".join(self._unscanned) + text
            self._unscanned.clear()
        if self._outline:
            text = self._after_list_start(self._outline, text)
        return self._cut(text)

    def _after_list_start(self, outline: Outline, text: str) -> str:
        at = 0
        while end := text.find("[", at) + 1:
            outline.feed(text[at:end])
            at = end
            if outline.is_in_list_at(self._path):
                self._outline = None
                return text[at:]
        outline.feed(text[at:])
        return ""

    def _cut(self, text: str) -> list[str]:
        closed = []
        braces = ""
        at = 0
        while at < len(text):
            if not self._scanned:
                at = self._start_element(text, at)
                if at < 0:
                    break
            if self._closer == "]":
                braces = braces or as_braces(text)
            end = self._end_of_element(braces if self._closer == "]" else text, at)
            if end < 0:
                self._scanned.append(text[at:])
                break
            closed.append("".join(self._scanned) + text[at:end])
            self._scanned.clear()
            self._closer, self._needs_comma = "", True
            at = end
        return closed

    def _start_element(self, text: str, at: int) -> int:
        """Return where the next element starts, or -1 if none does in this text."""
        while token := _find_token(text, at):
            character = token[0]
            if character == "]" or (character == ",") != self._needs_comma:
                self.stop()
                break
            if character != ",":
                self._closer = _CLOSERS.get(character, "")
                return token.start()
            self._needs_comma = False
            at = token.end()
        return -1

    def _end_of_element(self, text: str, at: int) -> int:
        if self._closer:
            return self._scanner.advance(text, at, len(text))
        found = _find_scalar_end(text, at)
        return found.start() if found else -1
