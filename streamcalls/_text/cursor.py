"""The text that has arrived and is not yet read, and the few ways to read it.

Every reading is a generator that yields when it needs more text, so a grammar reads as if the text were whole. None
keeps more than a possible marker, and at the end of the input each returns with what it has.
"""

import io
import re
from collections.abc import Callable, Generator
from typing import TypeAlias, TypeVar

from .._core.builder import Builder
from .._core.errors import StreamError
from .._core.json.scanner import STRING, STRUCTURE, Scanner, flat_object
from .._core.limits import NAME_SIZE
from .markers import Markers

_Result = TypeVar("_Result")
Step: TypeAlias = Generator[None, None, _Result]
Sink: TypeAlias = Callable[[str], None]

_skip_blank = re.compile(r"\s*").match
_stays_in_string = re.compile(r'[^"\\]+').fullmatch


def discard(text: str) -> None:
    pass


class HeldText:
    """Text that waits for what follows to show what it is. It is bounded as the turn that it may join is."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._text = io.StringIO(newline="")

    def add(self, text: str) -> None:
        self._text.write(text)
        if self._text.tell() > self._limit:
            raise StreamError(f"the turn is larger than the limit of {self._limit} characters")

    def drop_last(self, size: int) -> None:
        self._text.truncate(self._text.seek(self._text.tell() - size))

    def text(self) -> str:
        return self._text.getvalue()


class Cursor:
    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self.limits = builder.limits
        self.text = ""
        self.at = 0
        self.ended = False
        self.in_string = False  # `json` is waiting for more of a string.
        # While a reading waits with nothing held: a test for text that it would only pass on, and where to.
        self.passing: tuple[Callable[[str], object], Sink] | None = None
        self.blank = ""  # What the last `peek` or `take` skipped.
        self.backlog = ""  # The driver feeds this before any more input.
        self.may_read_again = True  # Only once, which keeps the cost linear.
        self._recorded: HeldText | None = None
        self._recorded_from = 0

    def forget_what_is_read(self) -> None:
        if self._recorded:
            self._recorded.add(self.text[self._recorded_from : self.at])
            self.passing, self._recorded_from = None, 0
        self.text, self.at = self.text[self.at :], 0

    def record(self) -> None:
        """Keep what is read from here on, in case it turns out to be prose."""
        self._recorded, self._recorded_from = HeldText(self.limits.turn_size), self.at

    def stop_recording(self) -> str:
        recorded, self._recorded = self._recorded, None
        return recorded.text() + self.text[self._recorded_from : self.at] if recorded else ""

    def give_back(self, text: str) -> None:
        """Unread what was read last."""
        if len(text) <= self.at:
            self.at -= len(text)
            return
        self.forget_what_is_read()  # Some of it came in earlier pieces.
        if self._recorded:
            self._recorded.drop_last(len(text))
        self.text = text + self.text

    def read_again(self, text: str) -> Step[None]:
        """As `give_back`, for text of any length."""
        self.backlog, self.text, self.at = text + self.text[self.at :], "", 0
        self.may_read_again = False
        yield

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
            end, marker = wanted.locate(text, at, self.ended)
            self.at = end + len(marker)
            if end > at:
                sink(text[at:end])
            if marker or self.ended:
                return marker
            self.passing = wanted.is_clear_of, sink
            yield

    def word(self, wanted: Markers) -> Step[tuple[str, str]]:
        """A name or header, and the marker after it. No marker if the input ended, or the text is too long for one."""
        while True:
            text, at = self.text, self.at
            end, marker = wanted.locate(text, at, self.ended)
            if end - at >= NAME_SIZE:
                return "", ""
            if marker or self.ended:
                self.at = end + len(marker)
                return text[at:end], marker
            yield

    def word_ahead(self, wanted: Markers) -> Step[tuple[str, str]]:
        """As `word`, but it stays unread."""
        word, marker = yield from self.word(wanted)
        self.give_back(word + marker)
        return word, marker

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
        return self.skip_blanks() or (yield from self._skip_more_blanks())

    def skip_blanks(self) -> str:
        """As `peek`, in the text that has come."""
        text, start = self.text, self.at
        character = text[start : start + 1]
        if not character.isspace():
            self.blank = ""
            return character
        self.at = at = _skip_blank(text, start).end()  # type: ignore[union-attr]  # It matches the empty string.
        self.blank = text[start:at]
        return text[at : at + 1]

    def _skip_more_blanks(self) -> Step[str]:
        """Go on from a `skip_blanks` that found no character."""
        if self.ended:
            return ""
        earlier = self.blank
        yield
        if character := self.skip_blanks():  # Few runs of blanks span more than two pieces.
            self.blank = earlier + self.blank
            return character
        skipped = HeldText(self.limits.turn_size)
        skipped.add(earlier + self.blank)
        while self.at == len(self.text) and not self.ended:
            yield
            blank = _skip_blank(self.text, self.at)[0]  # type: ignore[index]
            skipped.add(blank)
            self.at += len(blank)
        self.blank = skipped.text()
        return self.text[self.at : self.at + 1]

    def take(self, wanted: Markers) -> Step[str]:
        """Skip blanks, and read a marker if one comes next."""
        if not self.skip_blanks():
            yield from self._skip_more_blanks()
        while self.text[self.at : self.at + wanted.longest] in wanted.beginnings and not self.ended:
            yield
        match = wanted.match
        if not (found := match(self.text, self.at)):
            return ""
        self.at = found.end()
        return found[0]

    def is_at_end(self, cutting: Markers | None = None) -> bool:
        """Whether the input has ended here, or in the middle of one of these markers."""
        if not self.ended:
            return False
        rest = self.text[self.at : self.at + NAME_SIZE]
        return not rest or (cutting is not None and rest in cutting.beginnings and rest not in cutting.texts)

    def json(self, stops: Markers, sink: Sink, depth: int = 0) -> Step[bool]:
        """Pass on one JSON object or string. False if the input ends first, or a marker comes outside its strings."""
        if not depth and (whole := flat_object(self.text, self.at)) and stops.is_clear_of(whole[0]):
            self.at = whole.end()  # A shortcut: it is all here, and no marker can start in it.
            sink(whole[0])
            return True
        scanner = Scanner(depth)
        while True:
            text, start = self.text, self.at
            at = start
            while True:
                limit, found = stops.locate(text, at, self.ended)
                end = scanner.advance(text, at, limit)
                if end >= 0 or limit == len(text) or scanner.state is STRUCTURE:
                    break
                at = limit + 1  # Within a string, a marker is text.
                scanner.advance(text, limit, at)
            self.at = limit if end < 0 else end
            if self.at > start:
                sink(text[start : self.at])
            if end >= 0 or found or self.ended:
                return end >= 0
            if scanner.state is STRING:
                self.in_string, self.passing = True, (_stays_in_string, sink)
            yield
            self.in_string = False
