"""One call's argument text into live events, in linear time.

ijson does the structure. It would re-read an open string on every push and show none of it, so strings are decoded
here, and ijson is given `""` in their place.
"""

import copy
import re
from collections.abc import Callable
from json import decoder
from typing import Any

import ijson

from ._events import ArgumentText, ArgumentValue, Path
from ._strings import has_surrogate, join_pairs, split_half_pair

_scan_string: Callable[[str, int, bool], tuple[str, int]] = decoder.scanstring  # type: ignore[attr-defined]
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
        self._parent: Any = None  # The innermost open container, and its path.
        self._parent_path: Path = ()
        self._ancestors: list[Any] = []
        self._key = ""
        self._path: Path | None = None  # Of the open string; empty if that is a key.
        self._pieces: list[str] = []
        self._packed: list[str] = []
        self._held = ""  # Within a string, part of a character; outside, text that cannot have ended a value.
        self._events = _Events()
        self._push = ijson.basic_parse_coro(self._events, multiple_values=True).send

    def feed(self, text: str) -> None:
        if self._held:
            text, self._held = self._held + text, ""
        path = self._path
        if path is not None and '"' not in text and "\\" not in text and text.isascii():
            if path:
                self.out.append(ArgumentText(self.index, self.name, path, text))
            self._pieces.append(text)
            if len(self._pieces) > _PACK_COUNT:
                self._pack()
            return
        if "\\" in text:
            text, self._held = _split_half_escape(text)
        at, size = 0, 0 if self.stopped else len(text)
        closed = text + '"'  # So that an open string can be decoded as far as it has come.
        try:
            while at < size:
                at = self._read_structure(text, at) if self._path is None else self._read_string(closed, at, size)
        except (ValueError, ArithmeticError, ijson.JSONError):
            self.stop()

    def stop(self) -> None:
        self._put_open_string()
        self.stopped, self._path, self._pieces, self._packed = True, None, [], []

    def snapshot(self) -> dict[str, Any]:
        self._put_open_string()
        return copy.deepcopy(self.root)

    def _put_open_string(self) -> None:
        if self._path:
            self._parent[self._path[-1]] = "".join(self._packed + self._pieces)

    def _pack(self) -> None:
        self._packed.append("".join(self._pieces))
        self._pieces.clear()

    def _read_string(self, closed: str, at: int, size: int) -> int:
        path, pieces = self._path, self._pieces
        piece, end = _scan_string(closed, at, False)
        if not piece.isascii() and has_surrogate(piece):
            piece, half = split_half_pair(join_pairs(piece))
            if has_surrogate(piece) or half and end <= size:
                raise ValueError
            self._held = half + self._held
        if piece and path:
            self.out.append(ArgumentText(self.index, self.name, path, piece))
        if end > size:
            pieces.append(piece)
            if len(pieces) > _PACK_COUNT:
                self._pack()
            return size
        if pieces or self._packed:
            piece = "".join([*self._packed, *pieces, piece])
            self._pieces, self._packed = [], []
        if path:
            self._parent[path[-1]] = piece
            self.out.append(ArgumentValue(self.index, self.name, path, piece))
        elif piece in self._parent:
            raise ValueError
        self._key, self._path = piece, None
        return end

    def _read_structure(self, text: str, at: int) -> int:
        """Push the text up to and including the next string's opening quote, and return where that ends."""
        end = text.find('"', at)
        if end >= 0:
            part = text[at:end] + '""'
        else:
            # What cannot end a value waits here: a push has its cost, and ijson would re-read an unfinished number.
            end = len(text)
            part = text[at:].rstrip("0123456789.+-: \n")
            part = part if part.strip(", \n[{:") else ""
            self._held = text[at + len(part) :] + self._held
            if len(self._held) > _LONGEST_NUMBER + 16:
                self._held = re.sub(r"\s+", " ", self._held)
                if len(self._held) > _LONGEST_NUMBER + 16:
                    raise ValueError
            if not part:
                return end
        if len(part) > _LONGEST_NUMBER and (overlong := _has_overlong_number(part)):
            self._read_structure(part[: overlong.start()], 0)
            raise ValueError
        try:
            self._push(part.encode())
        finally:  # What came before a fault is still shown.
            if self._events:
                self._take_events()
        return len(text) if self.stopped else end + 1

    def _take_events(self) -> None:
        for event, value in self._events:
            parent = self._parent
            if event == "map_key":
                self._path = ()
                continue
            if event == "end_map" or event == "end_array":
                self._parent, path = self._ancestors.pop(), self._parent_path
                if path:
                    self._parent_path = path[:-1]
                    self.out.append(ArgumentValue(self.index, self.name, path, parent))
                    continue
                # After a placeholder `{}`, the real arguments may follow.
                self.is_whole, self.stopped = True, bool(parent)
                if parent:
                    break
                continue
            if parent is None:
                if event != "start_map":
                    raise ValueError
                self.is_whole, self._parent, self._ancestors = False, self.root, [None]
                continue
            if event == "start_map" or event == "start_array":
                value = {} if event == "start_map" else []
            elif event == "number" and type(value) is not int:
                value = float(value)  # From a Decimal: with `use_float`, ijson overflows on integers past 64 bits.
                if value - value:
                    raise ValueError
            if type(parent) is dict:
                path = self._parent_path + (self._key,)
                parent[self._key] = value
            else:
                path = self._parent_path + (len(parent),)
                parent.append(value)
            if event == "string":
                self._path = path
            elif type(value) is dict or type(value) is list:
                if len(path) >= self.depth:
                    raise ValueError
                self._ancestors.append(parent)
                self._parent, self._parent_path = value, path
            else:
                self.out.append(ArgumentValue(self.index, self.name, path, value))
        self._events.clear()


def _split_half_escape(text: str) -> tuple[str, str]:
    """Split off an escape that the end of the text cuts short. The text itself starts between two characters."""
    before, _, after = text.rpartition("\\")
    if after and (after[0] != "u" or len(after) > 4 or '"' in after) or (len(before) - len(before.rstrip("\\"))) % 2:
        return text, ""
    return before, "\\" + after
