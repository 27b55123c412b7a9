"""One call's argument text into live events, in linear time.

ijson does the structure. It would re-read an open string on every push and show none of it, so strings are decoded
here, and ijson is given `""` in their place.
"""

import copy
import re
from json.decoder import scanstring  # type: ignore[attr-defined]
from typing import Any

import ijson

from ._events import ArgumentText, ArgumentValue, Path
from ._strings import has_surrogate, join_pairs, split_half_pair

_whole_characters = re.compile(r'[^"\\]*(?:\\(?:u[^"\\]{4}|[^u])[^"\\]*){0,512}').match
# Python reads no longer integer, and ijson's C backend does not survive the attempt.
_LONGEST_NUMBER = 4300
_has_overlong_number = re.compile(rf"(?<!\d)\d{{{_LONGEST_NUMBER + 1}}}").search
_PACK_COUNT = 512


class _Events(list[tuple[str, Any]]):
    send = list.append


class Preview:
    """Stops for good at the end of the object, or at the first thing that is wrong with it."""

    def __init__(self, out: list[Any], index: int, name: str, depth: int) -> None:
        self.out = out
        self.index = index
        self.name = name
        self.depth = depth
        self.root: dict[str, Any] = {}
        self.is_whole = False
        self.stopped = False
        self._open: list[tuple[Any, Path]] = []  # The containers around the next value, outermost first.
        self._key = ""
        self._path: Path | None = None  # Of the open string, if it is a value and not a key.
        self._in_string = False
        self._pieces: list[str] = []
        self._packed: list[str] = []
        self._held = ""  # Within a string, part of an escape; outside, text that cannot have ended a value.
        self._half_pair = ""
        self._events = _Events()
        self._parser = ijson.basic_parse_coro(self._events, multiple_values=True)

    def feed(self, text: str) -> None:
        if self._path and not ('"' in text or "\\" in text or self._held or self._half_pair) and text.isascii():
            self.out.append(ArgumentText(self.index, self.name, self._path, text))
            self._pieces.append(text)
            if len(self._pieces) > _PACK_COUNT:
                self._pack()
            return
        if self._held:
            text, self._held = self._held + text, ""
        at, size = 0, len(text)
        try:
            while at < size and not self.stopped:
                at = self._read_string(text, at) if self._in_string else self._read_structure(text, at)
        except (ValueError, ArithmeticError, ijson.JSONError):
            self.stop()

    def stop(self) -> None:
        if self._path:
            self._put_open_string()
        self.stopped, self._path = True, None
        self._pieces, self._packed = [], []

    def snapshot(self) -> dict[str, Any]:
        if self._path:
            self._put_open_string()
        return copy.deepcopy(self.root)

    def _put_open_string(self) -> str:
        assert self._path
        text = self._open[-1][0][self._path[-1]] = "".join(self._packed + self._pieces)
        return text

    def _pack(self) -> None:
        self._packed.append("".join(self._pieces))
        self._pieces.clear()

    def _read_string(self, text: str, at: int) -> int:
        size = len(text)
        end = text.find('"', at)
        piece = text[at:end] if end >= 0 else text[at:]
        if "\\" in piece:
            end = _whole_characters(text, at).end()  # type: ignore[union-attr]
            piece = scanstring(text[at:end] + '"', 0, False)[0]
        elif end < 0:
            end = size
        closes = end < size and text[end] == '"'
        if self._half_pair or not piece.isascii() and has_surrogate(piece):
            piece, self._half_pair = split_half_pair(join_pairs(self._half_pair + piece))
            if has_surrogate(piece) or closes and self._half_pair:
                raise ValueError
        if piece:
            self._pieces.append(piece)
            if self._path:
                self.out.append(ArgumentText(self.index, self.name, self._path, piece))
            if len(self._pieces) > _PACK_COUNT:
                self._pack()
        if closes:
            self._close_string()
            return end + 1
        if size - end > 5 or '"' in text[end + 2 :]:
            if end == at:
                raise ValueError  # No escape is this long.
            return end
        self._held = text[end:]
        return size

    def _close_string(self) -> None:
        if self._path:
            self.out.append(ArgumentValue(self.index, self.name, self._path, self._put_open_string()))
        else:
            self._key = "".join(self._packed + self._pieces)
            if self._key in self._open[-1][0]:
                raise ValueError
        self._in_string, self._path = False, None
        self._pieces.clear()
        self._packed.clear()

    def _read_structure(self, text: str, at: int) -> int:
        quote = text.find('"', at)
        part = text[at:] if quote < 0 else text[at : quote + 1] + '"'
        if len(part) > _LONGEST_NUMBER and (overlong := _has_overlong_number(part)):
            self._read_structure(part[: overlong.start()], 0)
            raise ValueError
        if quote < 0:
            # ijson re-reads an unfinished number too, so it waits here.
            unfinished = part[len(part.rstrip("0123456789.eE+-")) :]
            if unfinished and unfinished != "e":  # That one ends true or false.
                part, self._held = part[: -len(unfinished)], unfinished
                if len(unfinished) > 2 * _LONGEST_NUMBER:
                    raise ValueError
                if not part:
                    return len(text)
        try:
            self._parser.send(part.encode())
        finally:  # What came before a fault is still shown.
            if self._events:
                self._take_events()
        return len(text) if quote < 0 else quote + 1

    def _take_events(self) -> None:
        containers = self._open
        for event, value in self._events:
            if event == "map_key":
                self._in_string = True
            elif event == "end_map" or event == "end_array":
                value, path = containers.pop()
                if path:
                    self.out.append(ArgumentValue(self.index, self.name, path, value))
                else:
                    self.is_whole = True
                    if value:  # After a placeholder `{}`, the real arguments may follow.
                        self.stopped = True
                        break
            elif not containers:
                if event != "start_map":
                    raise ValueError
                self.is_whole = False
                containers.append((self.root, ()))
            else:
                self._start_value(event, value)
        self._events.clear()

    def _start_value(self, event: str, value: Any) -> None:
        parent, path = self._open[-1]
        if event == "start_map" or event == "start_array":
            value = {} if event == "start_map" else []
        elif event == "number" and type(value) is not int:
            value = float(value)  # From a Decimal: with `use_float`, ijson overflows on integers past 64 bits.
            if value - value:
                raise ValueError
        if type(parent) is dict:
            path += (self._key,)
            parent[self._key] = value
        else:
            path += (len(parent),)
            parent.append(value)
        if event == "string":
            self._in_string, self._path = True, path
        elif type(value) is dict or type(value) is list:
            if len(path) >= self.depth:
                raise ValueError
            self._open.append((value, path))
        else:
            self.out.append(ArgumentValue(self.index, self.name, path, value))
