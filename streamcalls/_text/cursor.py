"""The text that has arrived and is not yet read, and the few ways to read it.

A method that returns a `Step` is a generator that yields when it needs more text, so a reader is written as if the text
were whole. No step keeps more than a possible marker, and at the end of the input each returns with what it has.
"""

import io
import re
from collections.abc import Callable, Generator
from typing import TypeAlias, TypeVar

from .._core.errors import StreamError
from .._core.json.scanner import STRING, STRUCTURE, Scanner, flat_object
from .._core.limits import NAME_SIZE
from .markers import Markers

_Result = TypeVar("_Result")
Step: TypeAlias = Generator[None, None, _Result]
Sink: TypeAlias = Callable[[str], None]

_MOST_KEPT = 256  # While we record, we move the text that has been read into the recording once it is this long.
_MOST_LONG_READINGS = 4
_skip_blank = re.compile(r"\s*").match
_stays_in_string = re.compile(r'[^"\\]+').fullmatch


def discard(text: str) -> None:
    """This is the sink for text that nobody needs."""


class HeldText:
    """Text that waits for what follows to show what it is. It has the size limit of the turn that it may join."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._text = io.StringIO(newline="")

    def add(self, text: str) -> None:
        self._text.write(text)
        if self._text.tell() > self._limit:
            raise StreamError(f"the turn is larger than the limit of {self._limit} characters")

    def drop_last(self, size: int) -> None:
        self._text.truncate(self._text.seek(max(self._text.tell() - size, 0)))

    def text(self) -> str:
        return self._text.getvalue()


class Recording:
    """What a cursor has read since some place, in case that turns out to be prose."""

    __slots__ = ("earlier", "start")

    def __init__(self, start: int) -> None:
        self.earlier: HeldText | None = None  # The cursor has forgotten this much of it.
        self.start = start  # The rest begins here in the cursor's text.


class Cursor:
    """A place in the text. Others may look at its public fields, but only its own methods change them."""

    def __init__(self, limit: int) -> None:
        self.blank = ""  # The last `peek` or `take` skipped these blanks.
        self.has_ended = False  # No more text will come.
        self.recordings: list[Recording] = []
        self.passed: list[str] = []  # The driver has given these pieces to `passing`, and the recordings lack them.

        # These four describe the step that is waiting for more text.
        self.blanks_in_a_row = 0  # It has skipped this many, and nothing else has come yet.
        self.is_in_string = False  # It is inside a JSON string.
        self.is_deciding = False  # Whatever comes next may finish a call.
        self.passing: tuple[Callable[[str], object], Sink] | None = None  # Text that passes the test goes to the sink.

        self._limit = limit
        self._text = ""
        self._at = 0
        self._backlog = ""
        self._long_readings_left = _MOST_LONG_READINGS

    # For the driver

    def add(self, text: str) -> None:
        if self.passed:
            self._text += "".join(self.passed)
            self._at = len(self._text)
            self.passed.clear()
        self._text += text
        self.passing = None

    def end(self) -> None:
        self.has_ended = True

    def pause(self) -> str:
        """Forget what has been read, now that the readers wait. This returns any text that must be added again."""
        if self._at > _MOST_KEPT or not self.recordings:
            self._forget_what_is_read()
        if self._at < len(self._text):
            self.passing = None
        if not self._backlog:
            return ""
        backlog, self._backlog, self.has_ended = self._backlog, "", False
        return backlog

    def _forget_what_is_read(self) -> None:
        for recording in self.recordings:
            if self._at > recording.start:
                recording.earlier = recording.earlier or HeldText(self._limit)
                recording.earlier.add(self._text[recording.start : self._at])
            recording.start = 0
        self._text, self._at = self._text[self._at :], 0

    # Looking at the text that has come, without waiting for more

    def look(self, size: int) -> str:
        """Return up to this many of the next characters, and leave them unread."""
        return self._text[self._at : self._at + size]

    def starts_with(self, text: str) -> bool:
        return self._text.startswith(text, self._at)

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Match what comes next, and leave it unread."""
        return pattern.match(self._text, self._at)

    def match_rest(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Match all of the unread text, and leave it unread."""
        return pattern.fullmatch(self._text, self._at)

    def is_at_end(self, cutting: Markers | None = None) -> bool:
        """Say whether the input has ended here, or in the middle of one of these markers."""
        if not self.has_ended:
            return False
        rest = self._text[self._at : self._at + NAME_SIZE]
        return not rest or (cutting is not None and rest in cutting.beginnings and rest not in cutting.texts)

    # Reading the text that has come, without waiting for more

    def skip(self, size: int) -> None:
        """Read this many characters, which the caller has already seen."""
        self._at += size

    def skip_past(self, found: re.Match[str]) -> None:
        """Read to the end of a match that `match` or `ahead` has just returned."""
        self._at = found.end()

    def skip_rest(self) -> None:
        self._at = len(self._text)

    def skip_blanks(self) -> str:
        """Skip blanks and return the next character, unread. This returns `""` if none has come."""
        text, start = self._text, self._at
        character = text[start : start + 1]
        if not character.isspace():
            self.blank = ""
            return character
        self._at = at = _skip_blank(text, start).end()  # type: ignore[union-attr]  # It matches the empty string.
        self.blank = text[start:at]
        return text[at : at + 1]

    def take_text(self, text: str) -> bool:
        """Read this text if it comes next."""
        if not self._text.startswith(text, self._at):
            return False
        self._at += len(text)
        return True

    def take_match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Read what comes next if it matches."""
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found

    # Going back

    def give_back(self, text: str) -> None:
        """Unread what was read last."""
        if len(text) <= self._at:
            self._at -= len(text)
            return
        self._forget_what_is_read()  # Some of the text came in earlier pieces.
        for recording in self.recordings:
            if recording.earlier:
                recording.earlier.drop_last(len(text))
        self._text = text + self._text

    def may_read_again(self, text: str) -> bool:
        """We read only a few long texts a second time, which keeps the cost linear."""
        return len(text) <= NAME_SIZE or self._long_readings_left > 0

    def read_again(self, text: str) -> Step[None]:
        """Unread a text of any length. The driver adds a long one again in slices."""
        if len(text) <= NAME_SIZE:
            self.give_back(text)
            return
        self._long_readings_left -= 1
        self._backlog, self._text, self._at = text + self._text[self._at :], "", 0
        yield

    def record(self) -> Recording:
        recording = Recording(self._at)
        self.recordings.append(recording)
        return recording

    def stop_recording(self, recording: Recording) -> str:
        """Return what has been read since `record`. That is nothing if the recording was stopped before."""
        if recording not in self.recordings:
            return ""
        self.recordings.remove(recording)
        rest = self._text[recording.start : self._at]
        return recording.earlier.text() + rest if recording.earlier else rest

    # Steps, which wait for as much text as they need

    def peek(self) -> Step[str]:
        """Skip blanks and return the next character, unread. This returns `""` at the end of the input."""
        return self.skip_blanks() or (yield from self._skip_more_blanks())

    def _skip_more_blanks(self) -> Step[str]:
        """Go on from a `skip_blanks` that found no character."""
        if self.has_ended:
            return ""
        earlier = self.blank
        self.blanks_in_a_row = len(earlier)
        yield
        if character := self.skip_blanks():  # Few runs of blanks span more than two pieces.
            self.blank, self.blanks_in_a_row = earlier + self.blank, 0
            return character
        skipped = HeldText(self._limit)
        skipped.add(earlier + self.blank)
        while self._at == len(self._text) and not self.has_ended:
            self.blanks_in_a_row += len(self.blank)
            yield
            self.skip_blanks()
            skipped.add(self.blank)
        self.blank, self.blanks_in_a_row = skipped.text(), 0
        return self.look(1)

    def ahead(self, decided: re.Pattern[str], undecided: re.Pattern[str]) -> Step[re.Match[str] | None]:
        """Match `decided` against what comes next, and leave it unread. This waits while it all fits `undecided`."""
        while not (found := decided.match(self._text, self._at, self._at + NAME_SIZE)):
            is_all_here = self.has_ended or len(self._text) - self._at >= NAME_SIZE
            if is_all_here or not undecided.fullmatch(self._text, self._at):
                break
            yield
        return found

    def take(self, wanted: Markers) -> Step[str]:
        """Skip blanks, and read a marker if one comes next. This returns the marker, or `""`."""
        if not self.skip_blanks():
            yield from self._skip_more_blanks()
        while self._text[self._at : self._at + wanted.longest] in wanted.beginnings and not self.has_ended:
            yield
        match = wanted.match
        if not (found := match(self._text, self._at)):
            return ""
        self._at = found.end()
        return found[0]

    def until(self, wanted: Markers, sink: Sink) -> Step[str]:
        """Pass text on up to a marker, and read that marker. This returns it, or `""` at the end of the input."""
        while True:
            text, at = self._text, self._at
            end, marker = wanted.locate(text, at, self.has_ended)
            self._at = end + len(marker)
            if end > at:
                sink(text[at:end])
            if marker or self.has_ended:
                return marker
            self.passing = wanted.is_clear_of, sink
            yield

    def word(self, wanted: Markers) -> Step[tuple[str, str]]:
        """Read a name or a header, and the marker after it.

        The marker is `""` if the input ends first. If the text is too long for a name, both are, and nothing is read.
        """
        while True:
            text, at = self._text, self._at
            end, marker = wanted.locate(text, at, self.has_ended)
            if end - at >= NAME_SIZE:
                return "", ""
            if marker or self.has_ended:
                self._at = end + len(marker)
                return text[at:end], marker
            yield

    def word_ahead(self, wanted: Markers) -> Step[tuple[str, str]]:
        """Return what `word` would, and leave it unread."""
        word, marker = yield from self.word(wanted)
        self.give_back(word + marker)
        return word, marker

    def run(self, pattern: re.Pattern[str]) -> Step[str]:
        """Read what a pattern such as `[a-z]*` matches here, up to a name's size. It must also match no text."""
        while True:
            found = pattern.match(self._text, self._at, self._at + NAME_SIZE)
            assert found
            if found.end() < len(self._text) or self.has_ended:
                self._at = found.end()
                return found[0]
            yield

    def decide(self, step: Step[_Result]) -> Step[_Result]:
        """Run a step whose result may finish a call, although no closing markup comes."""
        self.is_deciding = True
        result = yield from step
        self.is_deciding = False
        return result

    def json(self, stops: Markers, sink: Sink, depth: int = 0) -> Step[bool]:
        """Pass on one JSON object or string, of which `depth` braces have been read already.

        This returns False if the input ends first, or if one of the `stops` comes outside a string.
        """
        if not depth and (whole := flat_object(self._text, self._at)) and stops.is_clear_of(whole[0]):
            self._at = whole.end()  # This is a shortcut: the object is all here, and no marker can start in it.
            sink(whole[0])
            return True
        scanner = Scanner(depth)
        while True:
            start = self._at
            is_whole, marker = self._scan(scanner, stops)
            if self._at > start:
                sink(self._text[start : self._at])
            if is_whole or marker or self.has_ended:
                return is_whole
            if scanner.state is STRING:
                self.is_in_string, self.passing = True, (_stays_in_string, sink)
            yield
            self.is_in_string = False

    def _scan(self, scanner: Scanner, stops: Markers) -> tuple[bool, str]:
        """Read the JSON that has come. This returns whether the value is whole, and the marker that stopped it."""
        text, at = self._text, self._at
        while True:
            limit, marker = stops.locate(text, at, self.has_ended)
            end = scanner.advance(text, at, limit)
            if end >= 0:
                self._at = end
                return True, ""
            if limit == len(text) or scanner.state is STRUCTURE:
                self._at = limit
                return False, marker
            at = limit + 1  # Within a string, a marker is text.
            scanner.advance(text, limit, at)
