"""The text that has arrived and is not yet read, and the few ways to read it.

Every reading is a generator that yields when it needs more text, so a grammar reads as if the text were whole. None
keeps more than a possible marker, and at the end of the input each returns with what it has.
"""

import re
from collections.abc import Callable, Generator
from functools import cache
from typing import TypeAlias, TypeVar

from .._json.scanner import Scanner
from .._limits import NAME_SIZE

_Result = TypeVar("_Result")
Step: TypeAlias = Generator[None, None, _Result]
Sink: TypeAlias = Callable[[str], None]

_skip_blank = re.compile(r"\s*").match


def discard(text: str) -> None:
    pass


class Markers:
    def __init__(self, markers: tuple[str, ...]) -> None:
        either = re.compile("|".join(map(re.escape, sorted(markers, key=len, reverse=True))) or "(?!)")
        self.search, self.match = either.search, either.match
        self.beginnings = {marker[:size] for marker in markers for size in range(1, len(marker))}
        self.longest = max(map(len, markers), default=0)
        self._find_first = re.compile("|".join({re.escape(marker[0]) for marker in markers}) or "(?!)").search

    def unfinished_at(self, text: str, at: int) -> int:
        """Where a marker that the end of the text cuts short may begin; the text's length if nowhere."""
        at = max(at, len(text) - self.longest)
        while found := self._find_first(text, at):
            if text[found.start() :] in self.beginnings:
                return found.start()
            at = found.end()
        return len(text)


@cache
def markers(*texts: str) -> Markers:
    return Markers(tuple(text for text in texts if text))


class Cursor:
    def __init__(self) -> None:
        self.text = ""
        self.at = 0
        self.ended = False
        self.is_whole = False  # The input ended where the model stopped, as far as anyone can tell.
        self.in_string = False  # `json` is waiting for more of a string.
        self.blank = ""  # What the last `peek` or `take` skipped.
        self._recorded: list[str] | None = None
        self._recorded_from = 0

    def forget_what_is_read(self) -> None:
        if self._recorded is not None:
            self._recorded.append(self.text[self._recorded_from : self.at])
        self.text, self.at, self._recorded_from = self.text[self.at :], 0, 0

    def record(self) -> None:
        """Keep what is read from here on, in case it turns out to be prose."""
        self._recorded, self._recorded_from = [], self.at

    def stop_recording(self) -> str:
        recorded, self._recorded = self._recorded, None
        return "" if recorded is None else "".join(recorded) + self.text[self._recorded_from : self.at]

    def give_back(self, marker: str) -> None:
        """Unread what was read last."""
        if self.text.endswith(marker, 0, self.at):
            self.at -= len(marker)
        else:  # It came in earlier pieces.
            self.text, self.at = marker + self.text[self.at :], 0

    def ahead(self, decided: re.Pattern[str], undecided: re.Pattern[str]) -> Step[re.Match[str] | None]:
        """Match what comes next without reading it, waiting for as long as all of it fits `undecided`."""
        while not (found := decided.match(self.text, self.at, self.at + NAME_SIZE)):
            if self.ended or len(self.text) - self.at >= NAME_SIZE or not undecided.fullmatch(self.text, self.at):
                break
            yield
        return found

    def until(self, wanted: Markers, sink: Sink) -> Step[str]:
        """Pass text on up to a marker, and read that marker. `""` at the end of the input."""
        while True:
            text, at = self.text, self.at
            found = wanted.search(text, at)
            end = found.start() if found else len(text) if self.ended else wanted.unfinished_at(text, at)
            self.at = found.end() if found else end
            if end > at:
                sink(text[at:end])
            if found or self.ended:
                return found[0] if found else ""
            yield

    def word(self, wanted: Markers) -> Step[tuple[str, str]]:
        """A name or header, and the marker after it. No marker if the input ended, or the text is too long for one."""
        while True:
            text, at = self.text, self.at
            found = wanted.search(text, at, at + NAME_SIZE)
            if found:
                self.at = found.end()
                return text[at : found.start()], found[0]
            if len(text) - at >= NAME_SIZE:
                return "", ""
            if self.ended:
                self.at = len(text)
                return text[at:], ""
            yield

    def run(self, pattern: re.Pattern[str]) -> Step[str]:
        """The longest run, up to a name's size, of the characters that the pattern repeats."""
        while True:
            found = pattern.match(self.text, self.at, self.at + NAME_SIZE)
            assert found
            if found.end() < len(self.text) or self.ended:
                self.at = found.end()
                return found[0]
            yield

    def peek(self) -> Step[str]:
        """Skip blanks and return the next character, unread. `""` at the end of the input."""
        character = self.text[self.at : self.at + 1]
        if character and not character.isspace():
            self.blank = ""
            return character
        skipped = []
        while True:
            end = _skip_blank(self.text, self.at).end()  # type: ignore[union-attr]
            skipped.append(self.text[self.at : end])
            self.at = end
            if end < len(self.text) or self.ended:
                self.blank = "".join(skipped)
                return self.text[end : end + 1]
            yield

    def take(self, wanted: Markers) -> Step[str]:
        """Skip blanks, and read a marker if one comes next."""
        yield from self.peek()
        while not (found := wanted.match(self.text, self.at)):
            if self.ended or self.text[self.at : self.at + wanted.longest] not in wanted.beginnings:
                return ""
            yield
        self.at = found.end()
        return found[0]

    def is_at_end(self, cutting: Markers | None = None) -> bool:
        """Whether the input has ended here, or in the middle of one of these markers."""
        rest = self.text[self.at : self.at + NAME_SIZE]
        return self.ended and (not rest or cutting is not None and rest in cutting.beginnings)

    def json(self, stops: Markers, sink: Sink, depth: int = 0) -> Step[bool]:
        """Pass on one JSON object or string. False if the input ends first, or a marker comes outside its strings."""
        scanner = Scanner()
        scanner.depth = depth
        while True:
            text, start = self.text, self.at
            at = start
            while True:
                found = stops.search(text, at)
                limit = found.start() if found else len(text) if self.ended else stops.unfinished_at(text, at)
                end = scanner.advance(text, at, limit)
                if end >= 0 or limit == len(text) or not scanner.in_string:
                    break
                at = limit + 1  # Within a string, a marker is text.
                scanner.advance(text, limit, at)
            self.at = limit if end < 0 else end
            if self.at > start:
                sink(text[start : self.at])
            if end >= 0 or found or self.ended:
                return end >= 0
            self.in_string = scanner.in_string and not scanner.escaped
            yield
            self.in_string = False
