"""Python's literals, written out as JSON token by token. Nothing is evaluated.

city='Oslo', days=(1, 2), exact=True)    becomes    {"city": "Oslo", "days": [1, 2], "exact": true}
"""

import re
import unicodedata
from functools import cache

from .._core.builder import Builder
from .._core.faults import Fault, too_deep
from .._core.json.loading import dump, quote
from .._core.pending import MARKUP, PendingCall
from .cursor import Cursor, Step
from .markers import Markers, markers

_NOT_A_LITERAL = Fault("malformed", "Each argument must be written as name=value, with a plain Python literal.")
# A token is a plain string with or without its key, a word with or without "=", or a mark. Blanks may precede it.
_TOKEN = re.compile(r"""\s*+(?:(?:([\w.+-]++)=)?+("|')([^"'\\]++)\2|([\w.+-]++)\s*+(=?)|(\S))""", re.DOTALL)
_WORD, _MARK = 4, 6  # These are groups of `_TOKEN`.
_JSON_NUMBER = r"-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?"
_is_json_number = re.compile(_JSON_NUMBER).fullmatch
# Plain values are JSON but for their quotes: scalars, lists of those, and dicts of both.
_PLAIN = rf"""(?:'[^'"\\\x00-\x1f]++'|"[^'"\\\x00-\x1f]++"|{_JSON_NUMBER})"""
_PLAIN_MEMBER = rf"(?:{_PLAIN}|\[{_PLAIN}(?:, {_PLAIN})*+\])"
_PLAIN_DICT = rf"\{{{_PLAIN}: {_PLAIN_MEMBER}(?:, {_PLAIN}: {_PLAIN_MEMBER})*+\}}"
_PLAIN_DEPTH = 2
_WORDS = {"True": "true", "False": "false", "None": "null", "true": "true", "false": "false", "null": "null"}
_ESCAPE = r"\\(?:x\w\w|u\w{4}|U\w{8}|N\{[\w -]{1,100}\}|[0-7]{3}|[0-7]{1,2}(?=[^0-7])|[^xuUN0-7])"
_escape = re.compile(_ESCAPE)
_STRING_RUN = {mark: re.compile(rf"[^{mark}\\]*(?:{_ESCAPE}[^{mark}\\]*){{0,512}}") for mark in "\"'"}
_SIMPLE_ESCAPES = dict(zip("\n\\'\"abfnrtv", ("", *"\\'\"\a\b\f\n\r\t\v"), strict=True))
_OPENERS = {"(": ("[", "("), "[": ("[", "]"), "{": ("{", "}")}  # Each has its JSON, and its entry in `opened`.
_LONGEST_ESCAPE = 104
_LONGEST_WORD = 8192


class Keywords:
    """This reads a call's `key=value, ...)`, and adds it to the call as a JSON object.

    The JSON parser later checks the grammar of what this writes. A "!" stands for a token that no literal can have.
    """

    def __init__(self, cursor: Cursor, builder: Builder, call: PendingCall, ends: Markers) -> None:
        self.cursor = cursor
        self.builder = builder
        self.call = call
        self.ends = ends
        self.depth_limit = builder.limits.depth
        self.opened = [")"]  # These closers are to come. A tuple has "(" here until a comma shows that it is one.
        self.excess = 0  # We only count the brackets past the depth limit.
        self.written = ["{"]
        self.comma = ""  # We write a comma only once a member follows it.
        self.last = "{"  # This is the last token's mark, or "v" if that token was a value.

    def read(self) -> Step[bool]:
        """This returns False if the input ends first, or if one of the `ends` comes outside a string."""
        cursor, opened, is_whole = self.cursor, self.opened, True
        while opened and is_whole:
            if len(opened) > 1 and self.last in "{[,:" and self._take_plain_members():
                continue
            token = cursor.take_match(_TOKEN)
            if not token or (token[_WORD] and _may_go_on(token)):
                is_whole = yield from self._wait_for_more(token)
            elif token[_MARK] in ("'", '"'):
                is_whole = yield from self._read_string(token[_MARK])
            elif token[_MARK] == "<":
                is_whole = yield from self._read_angle_bracket()
            else:
                self._write_token(token)
        self._flush()
        return is_whole

    def _take_plain_members(self) -> bool:
        """This is a shortcut for a run of members that need no more than their quotes changed."""
        if self.opened[-1] == "(" or len(self.opened) > self.depth_limit - _PLAIN_DEPTH:
            return False
        if not (run := self.cursor.take_match(_plain_members())):
            return False
        self._write(self.comma + run[1].replace("'", '"').removesuffix(", "), run[1][-2])
        if self.last == ",":
            self.comma = ", "
        return True

    def _wait_for_more(self, unfinished: re.Match[str] | None) -> Step[bool]:
        """Only blanks are left, or a word that may go on. This returns False if the input has ended."""
        cursor = self.cursor
        self._flush()
        cursor.skip_rest()
        if cursor.has_ended:
            return False
        if unfinished:
            cursor.give_back(unfinished[0])
        yield
        return True

    def _read_string(self, mark: str) -> Step[bool]:
        self._write(self.comma + '"', "v")
        self._flush()
        is_whole = yield from _String(self.cursor, self.builder, self.call, mark).read()
        if is_whole:
            self.written.append('"')
        return is_whole

    def _read_angle_bracket(self) -> Step[bool]:
        """This returns False if the bracket starts a marker that ends the call, and leaves that marker unread."""
        cursor = self.cursor
        cursor.give_back("<")
        if marker := (yield from cursor.take(self.ends)):
            cursor.give_back(marker)
            return False
        cursor.skip(1)
        self._reject("<")
        return True

    def _write_token(self, token: re.Match[str]) -> None:
        key, _, string, word, equals, mark = token.groups()
        if key:
            self._write_key(key)
        if string:
            self._write(self.comma + quote(string), "v")
        elif equals:
            self._write_key(word)
        elif word and self.last == "v":
            self._reject("v")
        elif word:
            self._write(self.comma + _scalar(word), "v")
        elif mark in (")", "]", "}"):
            self._close(mark)
        elif mark == ",":
            self._write_comma()
        else:
            self._write_mark(mark)

    def _write_key(self, key: str) -> None:
        if len(self.opened) == 1 and self.last != "v":
            self._write(f"{self.comma}{quote(key)}: ", "=")
        else:
            self._reject("=")

    def _write_comma(self) -> None:
        if self.last in "{[(":
            self._write(",,", ",")  # No member came before this comma, so we write what JSON will refuse.
        else:
            self._write(self.comma, ",")
        self.comma = ", "
        if self.opened[-1] == "(":
            self.opened[-1] = ")"

    def _write_mark(self, mark: str) -> None:
        if mark in _OPENERS:
            self._open(mark)
        elif mark == ":" and len(self.opened) > 1 and not self.comma:
            self._write(": ", mark)
        else:
            self._reject(mark)

    def _open(self, mark: str) -> None:
        as_json, closer = _OPENERS[mark]
        if len(self.opened) > self.depth_limit:
            self.builder.fail(self.call, too_deep(self.depth_limit))
            self.excess += 1
        else:
            self.opened.append(closer)
        self._write(self.comma + as_json, mark)

    def _close(self, mark: str) -> None:
        if self.excess:
            self.excess -= 1
            return
        expected = self.opened.pop()
        if mark != expected and (expected, self.last, mark) != ("(", "(", ")"):  # An empty tuple needs no comma.
            self._reject(mark)
        elif mark == "}" or not self.opened:
            self._write("}", mark)
        else:
            self._write("]", mark)

    def _reject(self, token: str) -> None:
        self._write("!", token)

    def _write(self, text: str, token: str) -> None:
        if text[-1:] == "!":
            self.builder.fail(self.call, _NOT_A_LITERAL)
        self.written.append(text)
        self.comma, self.last = "", token

    def _flush(self) -> None:
        if text := "".join(self.written):
            self.builder.add(self.call, text)
        self.written.clear()


class _String:
    """This reads a string that has escapes or has not all come, and adds its text to the call."""

    def __init__(self, cursor: Cursor, builder: Builder, call: PendingCall, mark: str) -> None:
        self.cursor = cursor
        self.builder = builder
        self.call = call
        self.mark = mark
        self.end = mark

    def read(self) -> Step[bool]:
        """Read from just after the first quote. This returns False if the input ends first."""
        cursor, mark = self.cursor, self.mark
        while cursor.look(2) in ("", mark) and not cursor.has_ended:
            yield
        if cursor.take_text(mark * 2):
            self.end = mark * 3
        while True:
            run = cursor.take_match(_STRING_RUN[mark])
            if run and run[0]:
                self._add(_escape.sub(self._unescape, run[0] + " ")[:-1])  # The blank ends a short octal escape.
            elif cursor.take_text(self.end):
                return True
            elif not self._take_odd_character():
                if cursor.has_ended:
                    cursor.skip_rest()
                    return False
                yield

    def _take_odd_character(self) -> bool:
        """Read a quote that ends nothing, or the backslash of a bad escape, once the text shows that it is one."""
        rest = self.cursor.look(_LONGEST_ESCAPE)
        if rest.startswith(self.mark) and not self.end.startswith(rest):
            self._add(self.mark)
        elif len(rest) == _LONGEST_ESCAPE or (rest.startswith("\\") and self.mark in rest):
            self.builder.fail(self.call, _NOT_A_LITERAL)
        else:
            return False
        self.cursor.skip(1)
        return True

    def _add(self, text: str) -> None:
        self.builder.add(self.call, quote(text)[1:-1])

    def _unescape(self, found: re.Match[str]) -> str:
        try:
            return _unescape(found[0])
        except (ValueError, KeyError, OverflowError):
            self.builder.fail(self.call, _NOT_A_LITERAL)
            return found[0]


def literal_as_json(text: str, builder: Builder) -> str:
    """Write a whole literal out as JSON, which has yet to be checked. This returns `""` if the text is no literal."""
    cursor = Cursor(builder.limits.turn_size)
    cursor.add(f"v={text})")
    cursor.end()
    scratch = builder.new_call(boundary=MARKUP)
    next(Keywords(cursor, builder, scratch, markers()).read(), None)
    if not cursor.is_at_end() or scratch.fault or not scratch.is_closed():
        return ""
    return scratch.buffer.text().removeprefix('{"v": ')[:-1]


@cache
def _plain_members() -> re.Pattern[str]:
    """This pattern is slow to compile, so only those who read Python's containers pay for it."""
    return re.compile(rf"\s*+((?:(?:{_PLAIN_MEMBER}|{_PLAIN_DICT})[,:] ){{1,256}})")


def _may_go_on(word: re.Match[str]) -> bool:
    return word.end() == len(word.string) and len(word[0]) < _LONGEST_WORD


def _scalar(word: str) -> str:
    if word in _WORDS or _is_json_number(word):
        return _WORDS.get(word, word)
    try:
        if re.fullmatch(r"[-+]?[\d_]*(\.[\d_]*([eE].+)?|[eE].+)", word):
            return dump(float(word))
        return dump(int(word, 0))
    except ValueError:
        return "!"


def _unescape(escape: str) -> str:
    kind, digits = escape[1], escape[2:]
    if kind == "N":
        return unicodedata.lookup(digits[1:-1])
    if kind in "xuU":
        return chr(int(digits, 16))
    if kind in "01234567":
        return chr(int(kind + digits, 8))
    return _SIMPLE_ESCAPES.get(kind, escape)
