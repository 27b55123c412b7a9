"""Python's literals, written out as JSON token by token. Nothing is evaluated."""

import re
import unicodedata

from .._core.faults import Fault, too_deep
from .._core.json.loading import dump, quote
from .._core.pending import PendingCall
from .cursor import Cursor, Step
from .markers import Markers, markers

_NOT_A_LITERAL = Fault("malformed", "Each argument must be written as name=value, with a plain Python literal.")
# Blanks, and then a plain string with or without its key, a word with or without "=", or a mark.
_token = re.compile(r"""(\s*+)(?:(?:([\w.+-]++)=)?+("|')([^"'\\]++)\3|([\w.+-]++)\s*+(=?)|(\S))""", re.DOTALL).match
_JSON_NUMBER = r"-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?"
_is_json_number = re.compile(_JSON_NUMBER).fullmatch
# Values that are JSON but for their quotes: scalars, lists of those, and dicts of both.
_PLAIN = rf"""(?:'[^'"\\\x00-\x1f]++'|"[^'"\\\x00-\x1f]++"|{_JSON_NUMBER})"""
_PLAIN_MEMBER = rf"(?:{_PLAIN}|\[{_PLAIN}(?:, {_PLAIN})*+\])"
_PLAIN_DICT = rf"\{{{_PLAIN}: {_PLAIN_MEMBER}(?:, {_PLAIN}: {_PLAIN_MEMBER})*+\}}"
_PLAIN_DEPTH = 2
_PLAIN_MEMBERS = rf"(?:(?:{_PLAIN_MEMBER}|{_PLAIN_DICT})[,:] ){{1,256}}"
_WORDS = {"True": "true", "False": "false", "None": "null", "true": "true", "false": "false", "null": "null"}
_ESCAPE = r"\\(?:x\w\w|u\w{4}|U\w{8}|N\{[\w -]{1,100}\}|[0-7]{3}|[0-7]{1,2}(?=[^0-7])|[^xuUN0-7])"
_escape = re.compile(_ESCAPE)
_string_run = {mark: re.compile(rf"[^{mark}\\]*(?:{_ESCAPE}[^{mark}\\]*){{0,512}}").match for mark in "\"'"}
_SIMPLE_ESCAPES = dict(zip("\n\\'\"abfnrtv", ("", *"\\'\"\a\b\f\n\r\t\v"), strict=True))
_LONGEST_ESCAPE = 104
_LONGEST_WORD = 8192
_FEW_MEMBERS = 32  # Less text than this is not worth a search for several.


class Keywords:
    """Reads a call's `key=value, ...)` into a draft, as an object.

    `json` checks the grammar of what this writes. A "!" stands for a token that can be no part of a literal.
    """

    def __init__(self, cx: Cursor, draft: PendingCall, ends: Markers) -> None:
        self.cx = cx
        self.draft = draft
        self.ends = ends
        self.opened = [")"]  # The closers to come. A tuple's is "(" until a comma shows that it is one.
        self.excess = 0  # Brackets past the depth limit are only counted.
        self.written = ["{"]
        self.comma = ""  # It is written only once a member follows it.
        self.last = "{"  # The last token: its mark, or "v" for a value.

    def read(self) -> Step[bool]:
        """False if the input ends first, or one of the `ends` comes outside a string."""
        cx, is_whole = self.cx, True
        while self.opened and is_whole:
            found = _token(cx.text, cx.at)
            # A word at the end of the text may go on.
            if not found or (found.end() == len(cx.text) and found[5] and len(found[0]) < _LONGEST_WORD):
                self._flush()
                cx.at = cx.at if found and not cx.ended else len(cx.text)
                if cx.ended:
                    return False
                yield
            elif len(self.opened) == 1 or len(cx.text) < _FEW_MEMBERS or not self._take_plain_members(found.end(1)):
                cx.at = found.end()
                _, key, _, string, word, equals, mark = found.groups()
                if key:
                    self._write_key(key)
                if string:
                    self._write(self.comma + quote(string), "v")
                elif word and equals:
                    self._write_key(word)
                elif word:
                    self._write(self.comma + _scalar(word) if self.last != "v" else "!", "v")
                elif mark in (")", "]", "}"):
                    self._close(mark)
                elif mark in ("'", '"', "<"):
                    is_whole = yield from self._read_more(mark)
                else:
                    self._write_mark(mark)
        self._flush()
        return is_whole

    def _take_plain_members(self, at: int) -> bool:
        """A shortcut: a container's members that need no more than their quotes changed, in one step."""
        cx, opened = self.cx, self.opened
        if not (len(opened) <= cx.limits.depth - _PLAIN_DEPTH and opened[-1] != "(" and self.last in "{[,:"):
            return False
        if not (run := re.compile(_PLAIN_MEMBERS).match(cx.text, at)):  # Compiled on first use, and then cached.
            return False
        cx.at, self.last = run.end(), run[0][-2]
        self.written.append(self.comma + run[0].replace("'", '"').removesuffix(", "))
        self.comma = ", " if self.last == "," else ""
        return True

    def _read_more(self, mark: str) -> Step[bool]:
        """A string with escapes, or what may be a marker."""
        cx = self.cx
        if mark == "<":
            cx.at -= 1
            if marker := (yield from cx.take(self.ends)):
                cx.give_back(marker)
                return False
            cx.at += 1
            self._write("!", mark)
            return True
        self._write(self.comma + '"', "v")
        self._flush()
        is_whole = yield from _read_string(cx, self.draft, mark)
        self.written.append('"' if is_whole else "")
        return is_whole

    def _write_key(self, key: str) -> None:
        self._write(f"{self.comma}{quote(key)}: " if len(self.opened) == 1 and self.last != "v" else "!", "=")

    def _write_mark(self, mark: str) -> None:
        if mark == ",":
            self._write(",," if self.last in "{[(" else self.comma, mark)
            self.comma = ", "
            self.opened[-1] = ")" if self.opened[-1] == "(" else self.opened[-1]
        elif mark in ("(", "[", "{"):
            self._open(mark)
        else:
            self._write(": " if mark == ":" and len(self.opened) > 1 and not self.comma else "!", mark)

    def _open(self, mark: str) -> None:
        if len(self.opened) > self.cx.limits.depth:
            self.cx.builder.fail(self.draft, too_deep(self.cx.limits.depth))
            self.excess += 1
        else:
            self.opened.append({"[": "]", "{": "}"}.get(mark, mark))
        self._write(self.comma + ("{" if mark == "{" else "["), mark)

    def _close(self, mark: str) -> None:
        if self.excess:
            self.excess -= 1
            return
        expected = self.opened.pop()
        if mark == expected or (expected, self.last, mark) == ("(", "(", ")"):
            self._write("}" if mark == "}" or not self.opened else "]", mark)
        else:
            self._write("!", mark)

    def _write(self, text: str, token: str) -> None:
        if text[-1:] == "!":
            self.cx.builder.fail(self.draft, _NOT_A_LITERAL)
        self.written.append(text)
        self.comma, self.last = "", token

    def _flush(self) -> None:
        if text := "".join(self.written):
            self.cx.builder.add(self.draft, text)
        self.written.clear()


def literal_as_json(text: str, cx: Cursor, scratch: PendingCall) -> str:
    """What a whole literal is written out as, which `json` has yet to check. `""` if it is none."""
    whole = Cursor(cx.builder)
    whole.text, whole.ended = f"v={text})", True
    next(Keywords(whole, scratch, markers()).read(), None)
    written = scratch.buffer.text()
    is_literal = whole.is_at_end() and not scratch.fault and scratch.is_closed()
    return written.removeprefix('{"v": ')[:-1] if is_literal else ""


def _scalar(word: str) -> str:
    if word in _WORDS or _is_json_number(word):
        return _WORDS.get(word, word)
    try:
        return dump(float(word) if re.fullmatch(r"[-+]?[\d_]*(\.[\d_]*([eE].+)?|[eE].+)", word) else int(word, 0))
    except ValueError:
        return "!"


def _read_string(cx: Cursor, draft: PendingCall, mark: str) -> Step[bool]:
    """From after the first quote."""

    def unescape(found: re.Match[str]) -> str:
        try:
            return _unescape(found[0])
        except (ValueError, KeyError, OverflowError):
            cx.builder.fail(draft, _NOT_A_LITERAL)
            return found[0]

    end = mark
    while cx.text[cx.at : cx.at + 2] in ("", mark) and not cx.ended:
        yield
    if cx.text.startswith(mark * 2, cx.at):
        cx.at, end = cx.at + 2, mark * 3
    while True:
        text, at = cx.text, cx.at
        cx.at = _string_run[mark](text, at).end()  # type: ignore[union-attr]
        rest = text[cx.at : cx.at + _LONGEST_ESCAPE]
        if cx.at > at:
            cx.builder.add(draft, quote(_escape.sub(unescape, text[at : cx.at] + " ")[:-1])[1:-1])
        elif rest.startswith(end):
            cx.at += len(end)
            return True
        elif rest and not end.startswith(rest) and rest[0] == mark:
            cx.builder.add(draft, quote(mark)[1:-1])
            cx.at += 1
        elif len(rest) == _LONGEST_ESCAPE or (rest[:1] == "\\" and mark in rest):
            cx.builder.fail(draft, _NOT_A_LITERAL)
            cx.at += 1
        elif cx.ended:
            cx.at = len(cx.text)
            return False
        else:
            yield


def _unescape(escape: str) -> str:
    kind, digits = escape[1], escape[2:]
    if kind == "N":
        return unicodedata.lookup(digits[1:-1])
    if kind in "xuU":
        return chr(int(digits, 16))
    return chr(int(kind + digits, 8)) if kind in "01234567" else _SIMPLE_ESCAPES.get(kind, escape)
