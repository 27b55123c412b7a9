"""Turns one call's argument text into live events, in linear time.

    fragment        events
    {"port": "Ob    ArgumentText(("port",), "Ob")
    an", "days": 1  ArgumentText(("port",), "an"), ArgumentValue(("port",), "Oban")
    2}              ArgumentValue(("days",), 12)

The text is read as strings, and the structure between them. ijson reads the structure, and `ArgumentTree` builds the
values from its tokens. ijson would read an open string again on every push and show none of it, so we decode strings
here, and give ijson `""` in the place of each.
"""

import re
from typing import Any

import ijson

from .._core.events import ArgumentText, Path
from .._core.strings import has_surrogate, join_pairs, split_half_pair
from .escapes import decode_middle, decode_to_quote, split_half_escape
from .tree import ArgumentsEnded, ArgumentTree, Token

# Python converts no integer with more digits, and ijson's C backend crashes when the conversion fails.
_LONGEST_NUMBER = 4300
_find_overlong_number = re.compile(rf"(?<!\d)\d{{{_LONGEST_NUMBER + 1}}}").search
_MOST_HELD = _LONGEST_NUMBER + 16  # This leaves room for the punctuation before a number.
_MOST_PIECES = 512  # We join an open string's pieces this often, because tiny strings take many times their text.
_SLICE_SIZE = 1024
_LONG_TEXT = 2 * (_SLICE_SIZE + _LONGEST_NUMBER)  # A slice and the held text are shorter, so no slice is sliced again.
_ENDS_PREVIEW = (ArgumentsEnded, ValueError, ArithmeticError, ijson.JSONError)


class _Tokens(list[Token]):
    send = list.append  # ijson hands over each token by calling `send`.


class Preview:
    """Appends events to `out`. It stops for good at the end of the object, or at the first fault in the text."""

    def __init__(self, out: list[Any], index: int, name: str, depth: int) -> None:
        self._out = out
        self._index = index
        self._name = name
        self._is_stopped = False
        self._tree = ArgumentTree(out, index, name, depth)
        self._tokens = _Tokens()
        self._push = ijson.basic_parse_coro(self._tokens, multiple_values=True).send
        # This text waits for the next fragment. It is part of a character, or structure that has ended no value.
        self._held = ""
        self._string_path: Path | None = None  # This is None between strings, and empty (`KEY`) inside a key.
        # The open string so far is `_packed` and then `_pieces`.
        self._packed: list[str] = []
        self._pieces: list[str] = []

    def feed(self, text: str) -> None:
        if self._held:
            text = self._held + text
            self._held = ""
        if "\\" in text:
            if text[-1] == "\\" or "\\u" in text:
                text, self._held = split_half_escape(text)
            piece = decode_middle(text) if self._string_path else ""
        elif '"' in text:
            piece = ""
        else:
            piece = text
        # Most fragments only add ASCII to an open value. `_read` would do the same for them, but more slowly.
        if piece and self._string_path and piece.isascii():
            self._out.append(ArgumentText(self._index, self._name, self._string_path, piece))
            self._pieces.append(piece)
            if len(self._pieces) > _MOST_PIECES:
                self._pack()
        else:
            self._read(text)

    def stop(self) -> None:
        """Show no more. What was shown stays in `snapshot`."""
        self.snapshot()  # This puts the open string into the tree.
        self._is_stopped = True
        self._string_path = None
        self._packed.clear()
        self._pieces.clear()

    def has_shown(self, raw: str, value: dict[str, Any], text: str) -> bool:
        """Whether we have shown the released call's arguments, which are `value` and have the JSON text `raw`.

        `text` is all that we were fed. It may hold several objects, and we show the first that is not empty.
        """
        if not value:
            return not self._tree.root
        if not self._tree.is_whole:
            return False
        if len(raw) == len(text):
            return True
        return text.lstrip("{} \t\r\n").startswith(raw.lstrip("{ \t\r\n"))

    def snapshot(self) -> dict[str, Any]:
        """The arguments so far, with the open string as far as it has come. Later text does not change them."""
        if self._string_path:
            if self._packed:
                self._pieces[:0] = self._packed
                self._packed.clear()
            text = "".join(self._pieces)
            self._pieces = [text]  # The next snapshot then copies one string, and does not join every piece again.
            self._tree.put_open_string(self._string_path, text)
        return self._tree.snapshot()

    def is_in_list_at(self, path: Path) -> bool:
        """Whether the `[` that we were just fed has opened the list at `path`."""
        if self._is_stopped or self._string_path is not None:
            return False
        held, self._held = self._held, ""
        try:
            self._push_structure(held)
        except _ENDS_PREVIEW:
            self.stop()
            return False
        return self._tree.is_in_list_at(path)

    def _read(self, text: str) -> None:
        if self._is_stopped:
            return
        if len(text) > _LONG_TEXT:
            self._feed_in_slices(text)
            return
        try:
            while text:
                if self._string_path is None:
                    text = self._read_structure(text)
                else:
                    text = self._read_string(text, self._string_path)
        except _ENDS_PREVIEW:
            self.stop()

    def _feed_in_slices(self, text: str) -> None:
        """Each step of `_read` copies the rest of its text, which would take quadratic time on a long one."""
        half_escape = self._held
        self._held = ""
        for at in range(0, len(text), _SLICE_SIZE):
            self.feed(text[at : at + _SLICE_SIZE])
        self._held += half_escape

    # Strings

    def _read_string(self, text: str, path: Path) -> str:
        """Read more of the open string, and return the text after its closing quote."""
        piece, closing_quote, rest = text.partition('"')
        if "\\" in piece:
            piece, closing_quote, rest = decode_to_quote(text)
        if not piece.isascii() and has_surrogate(piece):
            piece = self._whole_characters(piece, is_last=bool(closing_quote))
        if piece and path:
            self._out.append(ArgumentText(self._index, self._name, path, piece))
        if not closing_quote:
            self._pieces.append(piece)
            if len(self._pieces) > _MOST_PIECES:
                self._pack()
            return ""
        if self._pieces:
            piece = "".join(self._pieces) + piece
            self._pieces.clear()
        if self._packed:
            piece = "".join(self._packed) + piece
            self._packed.clear()
        self._tree.close_string(path, piece)
        self._string_path = None
        return rest

    def _whole_characters(self, piece: str, is_last: bool) -> str:
        """JSON escapes an emoji as two surrogates. We join each pair, and hold a first half until the second comes."""
        piece, half = split_half_pair(join_pairs(piece))
        if has_surrogate(piece) or (half and is_last):
            raise ValueError("a string has half a surrogate pair")
        self._held = half + self._held
        return piece

    def _pack(self) -> None:
        self._packed.append("".join(self._pieces))
        self._pieces.clear()

    # Structure

    def _read_structure(self, text: str) -> str:
        """Give ijson the text up to the next string, and return the text after that string's opening quote."""
        structure, opening_quote, rest = text.partition('"')
        if len(structure) > _LONGEST_NUMBER:
            structure = self._safe_to_push(structure)
        if opening_quote:
            ready = structure + '""'
        else:
            # ijson would read an unfinished number again on every push, so we hold that back.
            ready = structure.rstrip("0123456789.+-: \n")
            if not ready.strip(", \n[{:"):  # None of these can end a value, so we save the cost of a push.
                if len(structure) > _MOST_HELD:
                    raise ValueError("a number is too long")
                self._held = structure
                return ""
            self._held = structure.removeprefix(ready)
        self._push_structure(ready)
        return rest

    def _push_structure(self, structure: str) -> None:
        if not structure:  # ijson takes empty input for the end of the text.
            return
        try:
            self._push(structure.encode())
        finally:  # If ijson finds a fault, we still show the values before it.
            if self._tokens:
                self._string_path = self._tree.take(self._tokens)
                self._tokens.clear()

    def _safe_to_push(self, structure: str) -> str:
        """Shrink the blanks in a long stretch of structure. At an overlong number, read up to it and then raise."""
        structure = re.sub(r"\s+", " ", structure)
        if overlong := _find_overlong_number(structure):
            self._read_structure(structure[: overlong.start()])
            raise ValueError("a number is too long")
        return structure
