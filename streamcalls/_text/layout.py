"""Where a text has come to, as Markdown sees it: on what sort of line, and whether inside code.

Run `ls` like this:     A span of code closes on its own line, with as many backticks as opened it.
```sh                   A fence closes with at least as many backticks or tildes, on any later line.
ls -l
```
"""

import re
from typing import NamedTuple

_split_at_code_marks = re.compile(r"(`+|~+)").split
_is_latin_letter = re.compile(r"[A-Za-z]").fullmatch
_FENCE_SIZE = 3
_EDGE_SIZE = 64  # We keep so much of the text's start, of its end, and of a run of marks.
_MOST_UNREAD = 256


class Code:
    """One span or fence. Until it is over, nobody can tell it from a stray backtick."""

    def __init__(self, marks: str, is_fence: bool) -> None:
        self.marks = marks
        self.is_fence = is_fence
        self.is_on_first_line = True
        self.has_closed = False
        self.is_over = False  # It has closed, or its line or its message has ended.


class Place(NamedTuple):
    """Where a marker stands."""

    before: str  # This is the last visible character of prose on its line, if there is any.
    code: Code | None


class Layout:
    """Takes only prose, so the backticks in a call's arguments count for nothing. It reads that prose when asked."""

    def __init__(self) -> None:
        self.start = ""
        self.end = ""  # This is the end of the prose since the last markup.
        self._unread: list[str] = []
        self._before = ""
        self._is_line_blank = True
        self._code: Code | None = None
        self._run = ""  # The text ends in these backticks or tildes, and more may follow.
        self._before_run = ""
        self._run_starts_line = False

    def add(self, text: str) -> None:
        self._unread.append(text)
        if len(self._unread) > _MOST_UNREAD:
            self.catch_up()

    def place(self) -> Place:
        """Say where a marker stands that comes next."""
        if self._unread:
            self.catch_up()
        if self._run:
            self._end_run("<")
        return Place(self._before, self._code)

    def is_at_line_start(self) -> bool:
        self.catch_up()
        return self._is_line_blank

    def add_markup(self) -> None:
        self.end, self._is_line_blank = "", False

    def end_sentence(self) -> None:
        """What follows is no part of the sentence so far, although it may be on the same line."""
        self.catch_up()
        self._before = ""

    def end_message(self) -> None:
        """Code that one message leaves open does not go on in the next."""
        self.end_turn()
        self._leave_code(has_closed=False)
        self.end, self._before, self._is_line_blank = "", "", True

    def end_turn(self) -> None:
        """No more text is coming, so any marks at its end are all there."""
        self.catch_up()
        if self._run:
            self._end_run("")

    def catch_up(self) -> None:
        text = "".join(self._unread)
        self._unread.clear()
        if len(self.start) < _EDGE_SIZE:
            self.start += text[: _EDGE_SIZE - len(self.start)]
        has_marks = "`" in text or "~" in text
        for part in _split_at_code_marks(text) if has_marks else (text,):
            if part:
                self._read(part)

    def _read(self, part: str) -> None:
        """Read a run of marks, or the text between two such runs."""
        if self._run and part[0] != self._run[0]:
            self._end_run(part[0])
        if part[0] in "`~":
            if not self._run:
                self._before_run, self._run_starts_line = self.end[-1:], self._is_line_blank
            self._run = (self._run + part)[:_EDGE_SIZE]
        _, line_end, last_line = part.rpartition("\n")
        if line_end:
            self._before, self._is_line_blank = "", True
            if self._code and self._code.is_fence:
                self._code.is_on_first_line = False
            else:
                self._leave_code(has_closed=False)
        if visible := last_line.rstrip():
            self._before, self._is_line_blank = visible[-1], False
        self.end = (self.end + part)[-_EDGE_SIZE:]

    def _end_run(self, following: str) -> None:
        run, self._run = self._run, ""
        code = self._code
        if code and code.is_fence:
            if run.startswith(code.marks) and self._closes_fence(code, following):
                self._leave_code(has_closed=True)
        elif code and run == code.marks:
            self._leave_code(has_closed=True)
        elif self._opens_fence(run, following):
            self._leave_code(has_closed=False)
            self._code = Code(run, is_fence=True)
        elif code is None and self._opens_span(run, following):
            self._code = Code(run, is_fence=False)

    def _closes_fence(self, fence: Code, following: str) -> bool:
        """Markdown closes a fence only on a line of its own. Models also do so right after the fence's last text."""
        if self._run_starts_line:
            return not following.isalnum()  # The start of an inner fence names its language.
        if fence.is_on_first_line or not self._before_run:  # It is all on one line, or the marks touch a call.
            return True
        return not (self._before_run.isspace() or following.strip())

    def _opens_fence(self, run: str, following: str) -> bool:
        """In mid-line, backticks open a fence only before a letter, a digit, markup or the end of the line."""
        if len(run) < _FENCE_SIZE:
            return False
        return self._run_starts_line or (run[0] == "`" and (following.isalnum() or following in "\r\n<"))

    def _opens_span(self, run: str, following: str) -> bool:
        is_apostrophe = run == "`" and _is_latin_letter(self._before_run) and _is_latin_letter(following)
        return run[0] == "`" and not is_apostrophe

    def _leave_code(self, has_closed: bool) -> None:
        if self._code:
            self._code.has_closed, self._code.is_over = has_closed, True
        self._code = None
