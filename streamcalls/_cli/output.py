"""The command's output: JSON lines for a pipe, and readable lines for a terminal."""

import json
import os
import sys
from typing import TextIO

from .._core.events import (
    ArgumentText,
    ArgumentValue,
    CallStarted,
    Event,
    InvalidCall,
    Path,
    Reasoning,
    Refusal,
    Text,
    ToolCall,
)
from .._core.json.loading import dump
from .._core.strings import dotted, printable, shorten
from .._tools.tool import qualified
from .._turns.turn import Turn

_BOLD, _DIM, _RED, _GREEN = "1", "2", "31", "32"


def complain(problem: object) -> None:
    print(f"streamcalls: {printable(str(problem))}", file=sys.stderr)


class JsonLines:
    """Writes one JSON object a line."""

    def __init__(self, file: TextIO) -> None:
        self.file = file

    def show(self, event: Event) -> None:
        self.file.write(json.dumps(event.to_dict()) + "\n")

    def end_line(self) -> None:
        self.file.flush()

    def summarise(self, turn: Turn) -> None:
        """Piped output holds nothing but events."""


class Terminal:
    """Writes for a person. All text from the stream goes through `printable`, so that it cannot drive the terminal."""

    def __init__(self, file: TextIO) -> None:
        self.file = file
        self.has_colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self.line_subject: object = None  # This identifies what the unfinished line shows, if there is one.
        self.previewed: int | None = None  # The latest lines show the arguments of the call with this index.

    def show(self, event: Event) -> None:
        match event:
            case Text(text) | Reasoning(text) | Refusal(text):
                if self.line_subject is not type(event):
                    self._start_line(type(event))
                    self.previewed = None
                self._write(printable(text, keep="\n\t"), _DIM if isinstance(event, Reasoning) else "")
            case CallStarted(index, name):
                self._heading(index, name)
            case ArgumentText(index, name, path, text):
                self._label(index, name, path)
                self._write(printable(text, keep="\n\t").replace("\n", "\n      "))
            case ArgumentValue(index, name, path, value):
                is_shown_already = value and isinstance(value, (str, list, dict))  # Its pieces came as events.
                if not is_shown_already:
                    self._label(index, name, path)
                    self._write(dump(value))
            case ToolCall():
                arguments = "" if self.previewed == event.index else shorten(dump(event.arguments), 400)
                self._verdict(event, "ok", _GREEN, arguments)
            case InvalidCall():
                self._verdict(event, event.reason, _RED, event.message)

    def end_line(self) -> None:
        self._start_line(None)
        self.file.flush()

    def summarise(self, turn: Turn) -> None:
        valid = sum(call.ok for call in turn.calls)
        ending = "ended in order" if turn.complete else "cut off"
        if turn.finish:
            ending = f"ended with {turn.finish}"
        summary = f"{valid} valid, {len(turn.calls) - valid} invalid; {turn.wire or 'raw text'}, {ending}"
        self._write(printable(summary), _DIM)
        self._write("\n")

    def _heading(self, index: int, name: str) -> None:
        self._start_line(CallStarted)
        self._write(printable(f"[{index}] {name}"), _BOLD)
        self.previewed = index

    def _label(self, index: int, name: str, path: Path) -> None:
        if self.previewed != index:
            self._heading(index, name)
        if self.line_subject != (index, path):
            self._start_line((index, path))
            self._write(f"    {printable(dotted(path))}: ", _DIM)

    def _verdict(self, call: ToolCall | InvalidCall, verdict: str, colour: str, details: str) -> None:
        if self.previewed == call.index:
            self._start_line(ToolCall)
            self._write("    ")
        else:
            self._heading(call.index, qualified(call.namespace, call.name))
            self._write("  ")
        self._write(verdict, colour)
        self._write(printable(f"  {details}".rstrip()))
        self.end_line()
        self.previewed = None

    def _start_line(self, subject: object) -> None:
        if self.line_subject is not None:
            self.file.write("\n")
        self.line_subject = subject

    def _write(self, text: str, style: str = "") -> None:
        self.file.write(f"\x1b[{style}m{text}\x1b[0m" if style and self.has_colour else text)
