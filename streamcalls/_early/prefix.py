"""Whether the start of a call's text can still become a JSON object that `load` accepts.

    fragment        outcome
    {"port": "Ob    the key "port"
    an", "days      the value of "port", which stands at 9:15
    ": three        the key "days", and then `Lost`, since no value starts with "th"

It builds no values, and takes linear time. Where it is in doubt, it stops and finds no fault.
"""

import re
from enum import Enum, auto
from typing import NoReturn, Protocol

from .._core.faults import Fault, too_deep
from .._core.json.loading import load
from .._core.strings import join_pairs, quoted

MOST_BLANKS = 1000
ENDLESS_BLANKS = Fault("limit", f"The arguments have {MOST_BLANKS} blanks in a row, so the call was not run.")
_BLANKS = " \t\r\n"
_LONGEST_WORD = 400  # An unfinished number is read again with each fragment, so we stop at a longer one.

_match_blanks = re.compile(r"[ \t\r\n]*").match
_match_word = re.compile(r"[\w.+-]*").match
_is_plain_scalar = re.compile(r"true|false|null|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?").fullmatch
_NUMBER_SO_FAR = r"-|-?(?:0|[1-9][0-9]*)(?:\.|(?:\.[0-9]+)?(?:[eE][+-]?[0-9]*)?)"
_begins_a_scalar = re.compile(rf"{_NUMBER_SO_FAR}|t|tr|true?|f|fa|fal|false?|n|nu|null?").fullmatch
# A surrogate may be escaped only as one of a pair.
_HEX = "[0-9a-fA-F]"
_FIRST_HALF = rf"u[dD][89abAB]{_HEX}{{2}}"
_ESCAPE = rf'\\(?:["\\/bfnrt]|u(?![dD][89a-fA-F]){_HEX}{{4}}|{_FIRST_HALF}\\u[dD][c-fC-F]{_HEX}{{2}})'
_match_string = re.compile(rf'[^"\\]*+(?:{_ESCAPE}[^"\\]*+)*+').match
_begins_an_escape = re.compile(rf"(?:\\{_FIRST_HALF})?(?:\\(?:u{_HEX}{{0,3}})?)?").fullmatch


class Lost(Exception):
    """The call is certain to be invalid."""

    def __init__(self, fault: Fault) -> None:
        self.fault = fault


class Members(Protocol):
    """Hears of the object's own members, and may raise `Lost`."""

    def key_closed(self, key: str) -> None: ...

    def value_closed(self, key: str, start: int, end: int) -> None:
        """`start` and `end` are positions in all the text that has been fed."""


class Next(Enum):
    """What may come next, outside a string."""

    OBJECT = auto()
    FIRST_KEY = auto()  # The object may close instead.
    KEY = auto()
    COLON = auto()
    FIRST_ITEM = auto()  # The array may close instead.
    VALUE = auto()
    COMMA = auto()  # The container may close instead.


OBJECT, FIRST_KEY, KEY, COLON, FIRST_ITEM, VALUE, COMMA = Next  # Python 3.11 reads a plain name more quickly.
_EXPECTED = {
    FIRST_KEY: "a key in double quotes",
    KEY: "a key in double quotes",
    COLON: "a colon",
    FIRST_ITEM: "a value",
    VALUE: "a value",
    COMMA: "a comma or a closing bracket",
}


class PrefixChecker:
    """`feed` raises `Lost` at the first fault, and must not be called after that."""

    def __init__(self, members: Members, depth: int) -> None:
        self._members = members
        self._most_depth = depth
        self.is_over = False  # The object has closed, or the text is none that we can judge.
        self._next = OBJECT
        self._open: list[set[str] | None] = []  # An open object is here as its keys, and an open array as None.
        self._is_in_string = False
        self._key_pieces: list[str] | None = None  # This is None unless the open string is a key.
        self._member_key = ""
        self._member_start = 0
        self._blanks = 0  # This many blanks in a row have come since the last token.
        self._held = ""  # This start of an escape, a number or a word waits for the next fragment.
        self._offset = 0  # The current fragment, or `_held`, starts at this position in all the text.

    def feed(self, text: str) -> None:
        if self._held:
            text, self._held = self._held + text, ""
        elif self._is_in_string and self._key_pieces is None and '"' not in text and "\\" not in text:
            self._offset += len(text)  # Most fragments only add to a value, and the loop would be slower.
            return
        at, size = 0, len(text)
        while at < size and not self.is_over:
            if self._is_in_string:
                at = self._read_string(text, at)
            elif text[at] in _BLANKS:
                at = self._read_blanks(text, at)
            else:
                self._blanks = 0
                at = self._read_token(text, at)
        self._offset += size - len(self._held)

    def _read_blanks(self, text: str, at: int) -> int:
        end = _match_blanks(text, at).end()  # type: ignore[union-attr]  # The pattern matches the empty string.
        self._blanks += end - at
        if self._blanks >= MOST_BLANKS:
            raise Lost(ENDLESS_BLANKS)
        return end

    def _read_token(self, text: str, at: int) -> int:
        """Like the other methods that read, this returns the position after what it has read."""
        character, expected = text[at], self._next
        if expected is COMMA:
            self._read_comma_or_closer(character, at)
        elif expected is COLON and character == ":":
            self._next = VALUE
        elif expected is VALUE or (expected is FIRST_ITEM and character != "]"):
            return self._read_value(text, at)
        elif character == '"' and (expected is KEY or expected is FIRST_KEY):
            self._is_in_string, self._key_pieces = True, []
        elif expected is FIRST_ITEM or (expected is FIRST_KEY and character == "}"):
            self._close_container(at)
        elif expected is OBJECT:
            self._open_root(character)
        else:
            self._fail_to_find(at)
        return at + 1

    def _read_comma_or_closer(self, character: str, at: int) -> None:
        is_in_array = self._open[-1] is None
        if character == ",":
            self._next = VALUE if is_in_array else KEY
        elif character == ("]" if is_in_array else "}"):
            self._close_container(at)
        else:
            self._fail_to_find(at)

    # Values

    def _read_value(self, text: str, at: int) -> int:
        if len(self._open) == 1:
            self._member_start = self._offset + at
        character = text[at]
        if character == '"':
            self._is_in_string = True
        elif character in "{[":
            self._open_container(character)
        else:
            return self._read_scalar(text, at)
        return at + 1

    def _read_scalar(self, text: str, at: int) -> int:
        end = _match_word(text, at).end()  # type: ignore[union-attr]  # The pattern matches the empty string.
        word = text[at:end]
        if len(word) > _LONGEST_WORD:
            self.is_over = True
        elif end == len(text) and _begins_a_scalar(word):
            self._held = word
        elif _is_plain_scalar(word) or _loads(word):
            self._close_value(end)
        else:
            self._fail_to_find(at)
        return end

    def _open_root(self, character: str) -> None:
        if character == "{":
            self._open_container(character)
        else:  # It may be `null`, or arguments that are encoded twice.
            self.is_over = True

    def _open_container(self, opener: str) -> None:
        if len(self._open) >= self._most_depth:
            raise Lost(too_deep(self._most_depth))
        self._open.append(set() if opener == "{" else None)
        self._next = FIRST_KEY if opener == "{" else FIRST_ITEM

    def _close_container(self, at: int) -> None:
        keys = self._open.pop()
        if self._open:
            self._close_value(at + 1)
        elif keys:
            self.is_over = True
        else:  # Some servers send `{}` before the real arguments.
            self._next = OBJECT

    def _close_value(self, end: int) -> None:
        self._next = COMMA
        if len(self._open) == 1:
            self._members.value_closed(self._member_key, self._member_start, self._offset + end)

    # Strings

    def _read_string(self, text: str, at: int) -> int:
        end = _match_string(text, at).end()  # type: ignore[union-attr]  # The pattern matches the empty string.
        pieces = self._key_pieces
        if pieces is not None:
            pieces.append(text[at:end])
        if end == len(text):
            return end
        if text[end] == "\\":
            if not _begins_an_escape(text, end):
                self._fail("a string has an invalid escape", end)
            self._held = text[end:]
            return len(text)
        self._is_in_string, self._key_pieces = False, None
        if pieces is None:
            self._close_value(end + 1)
        else:
            self._close_key("".join(pieces), end)
        return end + 1

    def _close_key(self, key: str, at: int) -> None:
        if "\\" in key or not key.isascii():
            try:
                key = load(join_pairs(f'"{key}"'), 1)
            except ValueError as error:
                self._fail(str(error), at)
        keys = self._open[-1]
        assert keys is not None
        if key in keys:
            self._fail(f"the key {quoted(key)} appears twice", at)
        keys.add(key)
        self._next = COLON
        if len(self._open) == 1:
            self._member_key = key
            self._members.key_closed(key)

    # Faults

    def _fail_to_find(self, at: int) -> NoReturn:
        self._fail(f"expected {_EXPECTED[self._next]}", at)

    def _fail(self, cause: str, at: int) -> NoReturn:
        raise Lost(Fault("malformed", f"The arguments are not valid JSON: {cause} (character {self._offset + at})."))


def _loads(word: str) -> bool:
    try:
        load(word, 1)
    except ValueError:
        return False
    return True
