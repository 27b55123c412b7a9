"""One call's argument text into live events, in linear time.

ijson does the structure. It would re-read an open string on every push and show none of it, so strings are decoded
here, and ijson is given `""` in their place.
"""

import copy
import re
from collections.abc import Callable
from decimal import Decimal
from json import decoder
from typing import Any

import ijson
import msgspec

from .._core.events import ArgumentText, ArgumentValue, Path
from .._core.strings import has_surrogate, join_pairs, split_half_pair

_scan_string: Callable[[str, int, bool], tuple[str, int]] = decoder.scanstring  # type: ignore[attr-defined]
_decode_string = msgspec.json.Decoder(str).decode
# Python reads no longer integer, and ijson's C backend does not survive the attempt.
_LONGEST_NUMBER = 4300
_has_overlong_number = re.compile(rf"(?<!\d)\d{{{_LONGEST_NUMBER + 1}}}").search
_PACK_COUNT = 512
_SLICE_SIZE = 1024
_LONG_TEXT = 2 * (_SLICE_SIZE + _LONGEST_NUMBER)  # More than a slice and all that can be held.


class _Finished(Exception):
    """The object has closed, and whatever follows is no part of the preview."""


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
        if "\\" not in text:
            piece = "" if '"' in text else text
        else:
            if text[-1] == "\\" or "\\u" in text:
                text, self._held = _split_half_escape(text)
            try:
                piece = "" if self._path is None else _decode_string(f'"{text}"')
            except (msgspec.DecodeError, ValueError):
                piece = ""
        if piece and self._path is not None and piece.isascii():  # Just more of the open string.
            if self._path:
                self.out.append(ArgumentText(self.index, self.name, self._path, piece))
            self._pieces.append(piece)
            if len(self._pieces) > _PACK_COUNT:
                self._pack()
            return
        if len(text) > _LONG_TEXT:  # Each step below copies the rest of the text.
            held, self._held = self._held, ""
            for at in range(0, len(text), _SLICE_SIZE):
                self.feed(text[at : at + _SLICE_SIZE])
            self._held += held
            return
        try:
            while text and not self.stopped:
                text = self._read_structure(text) if self._path is None else self._read_string(text)
        except (_Finished, ValueError, ArithmeticError, ijson.JSONError):
            self.stop()

    def stop(self) -> None:
        self._put_open_string()
        self.stopped, self._path, self._pieces, self._packed = True, None, [], []

    def shows(self, raw: str, value: dict[str, Any], text: str) -> bool:
        """Whether this is the call's value. It shows the first object in `text` that is not empty."""
        if not value:
            return not self.root
        if not self.is_whole or len(raw) == len(text):
            return self.is_whole
        return text.lstrip("{} \t\r\n").startswith(raw.lstrip("{ \t\r\n"))

    def snapshot(self) -> dict[str, Any]:
        self._put_open_string()
        return copy.deepcopy(self.root)

    def _put_open_string(self) -> None:
        if self._path:
            self._parent[self._path[-1]] = "".join(self._packed + self._pieces)

    def _pack(self) -> None:
        self._packed.append("".join(self._pieces))
        self._pieces.clear()

    def _read_string(self, text: str) -> str:
        """Returns the text after the string's end."""
        path, pieces = self._path, self._pieces
        piece, closes, rest = text.partition('"')
        if "\\" in piece:
            piece, end = _scan_string(text + '"', 0, False)
            closes, rest = text[end - 1 : end], text[end:]
        if not piece.isascii() and has_surrogate(piece):
            piece, half = split_half_pair(join_pairs(piece))
            if has_surrogate(piece) or (half and closes):
                raise ValueError
            self._held = half + self._held
        if piece and path:
            self.out.append(ArgumentText(self.index, self.name, path, piece))
        if not closes:
            pieces.append(piece)
            if len(pieces) > _PACK_COUNT:
                self._pack()
            return ""
        if self._packed:
            pieces[:0], self._packed = self._packed, []
        if pieces:
            piece = "".join(pieces) + piece
            pieces.clear()
        if path:
            self._parent[path[-1]] = piece
            self.out.append(ArgumentValue(self.index, self.name, path, piece))
        elif piece in self._parent:
            raise ValueError
        self._key, self._path = piece, None
        return rest

    def _read_structure(self, text: str) -> str:
        """Push the text up to the next string, and return what follows that string's opening quote."""
        part, opens, rest = text.partition('"')
        if len(part) > _LONGEST_NUMBER:
            part = re.sub(r"\s+", " ", part)
            if overlong := _has_overlong_number(part):
                self._read_structure(part[: overlong.start()])
                raise ValueError
        if opens:
            part += '""'
        else:
            # What cannot end a value waits here: a push has its cost, and ijson would re-read an unfinished number.
            whole, part = part, part.rstrip("0123456789.+-: \n")
            if not part.strip(", \n[{:"):
                self._held = whole
                if len(whole) > _LONGEST_NUMBER + 16:
                    raise ValueError
                return ""
            self._held = whole.removeprefix(part)
        try:
            self._push(part.encode())
        finally:  # What came before a fault is still shown.
            if self._events:
                self._take_events()
        return rest

    def _take_events(self) -> None:
        for event, value in self._events:
            if event == "map_key":
                self._path = ()
                continue
            parent = self._parent
            if parent is None or (value is None and event in ("end_map", "end_array")):
                self._cross_edge(event)
                continue
            step = self._key if type(parent) is dict else len(parent)
            path = self._parent_path + (step,)
            if event == "string":
                self._path = path
            elif event == "start_map" or event == "start_array":
                if len(path) >= self.depth:
                    raise ValueError
                self._ancestors.append(parent)
                self._parent = value = {} if event == "start_map" else []
                self._parent_path = path
            else:
                if type(value) is Decimal:  # With `use_float`, ijson would overflow on integers past 64 bits.
                    value = float(value)
                    if value - value:
                        raise ValueError
                self.out.append(ArgumentValue(self.index, self.name, path, value))
            if type(step) is str:
                parent[step] = value
            else:
                parent.append(value)
        self._events.clear()

    def _cross_edge(self, event: str) -> None:
        """A container ends, or the arguments begin."""
        container, path = self._parent, self._parent_path
        if path:
            self._parent, self._parent_path = self._ancestors.pop(), path[:-1]
            self.out.append(ArgumentValue(self.index, self.name, path, container))
        elif container is not None:
            self._parent, self.is_whole = None, True
            if container:  # After a placeholder `{}`, the real arguments may follow.
                raise _Finished
        elif event == "start_map":
            self._parent, self.is_whole = self.root, False
        else:
            raise ValueError


def _split_half_escape(text: str) -> tuple[str, str]:
    """Split off an escape that the end of the text cuts short. The text itself starts between two characters."""
    before, _, after = text.rpartition("\\")
    if (after and (after[0] != "u" or len(after) > 4 or '"' in after)) or (len(before) - len(before.rstrip("\\"))) % 2:
        return text, ""
    return before, "\\" + after
