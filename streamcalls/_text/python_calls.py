"""Calls written as Python, written out as JSON token by token. Nothing is evaluated."""

import re
import unicodedata

from .._core.draft import Draft
from .._faults import CUT_OFF, Fault, too_deep
from .._json.loading import dump, quote
from .cursor import Step, markers
from .grammar import BAD_MARKUP, Context

_NOT_A_LITERAL = Fault("malformed", "Each argument must be written as name=value, with a plain Python literal.")
_NAME = re.compile(r"[\w.-]*")
# A name and a parenthesis, and then what shows whether a keyword argument follows.
_LIST_START = re.compile(r"\[\s*([^\W\d][\w.-]*)\(\s*+(?:(\)|\w++\s*+=)|\w*+\s*+\S)")
_LIST_START_SO_FAR = re.compile(r"\[\s*(?:[^\W\d][\w.-]*(?:\(\s*\w*\s*)?)?")
_token = re.compile(r"""(\s*+)(?:([\w.+-]++)\s*+(=?)|("|')([^"'\\]++)\4|(\S))""", re.DOTALL).match
_JSON_NUMBER = r"-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?"
_plain_members = re.compile(rf"""(?:(?:'[^'"\\\x00-\x1f]++'|{_JSON_NUMBER})[,:] ){{1,256}}""").match
_is_json_number = re.compile(_JSON_NUMBER).fullmatch
_WORDS = {"True": "true", "False": "false", "None": "null", "true": "true", "false": "false", "null": "null"}
_ESCAPE = r"\\(?:x\w\w|u\w{4}|U\w{8}|N\{[\w -]{1,100}\}|[0-7]{3}|[0-7]{1,2}(?=[^0-7])|[^xuUN0-7])"
_escape = re.compile(_ESCAPE)
_string_run = {mark: re.compile(rf"[^{mark}\\]*(?:{_ESCAPE}[^{mark}\\]*){{0,512}}").match for mark in "\"'"}
_SIMPLE_ESCAPES = dict(zip("\n\\'\"abfnrtv", ("", *"\\'\"\a\b\f\n\r\t\v"), strict=True))
_LONGEST_ESCAPE = 104
_LONGEST_WORD = 8192


def read_pythonic(cx: Context, opener: str) -> Step[None]:
    """`[f(a=1), g()]`. No call is finished before the list is. With no opener it may be prose."""
    drafts: list[Draft] = []
    if not opener:
        start = yield from cx.ahead(_LIST_START, _LIST_START_SO_FAR)
        is_cut = not start and cx.ended and "(" in cx.text and _LIST_START_SO_FAR.fullmatch(cx.text, cx.at)
        if not (is_cut or start and (start[2] or cx.builder.tools and start[1] in cx.builder.tools.names)):
            return
    following = yield from cx.take(markers("["))
    while following in ("[", ","):
        if (yield from cx.peek()) == "]" and drafts:
            following = yield from cx.take(markers("]"))
            break
        drafts.append(cx.begin((yield from cx.run(_NAME))))
        is_whole = (yield from cx.take(markers("("))) and (yield from _read_keywords(cx, drafts[-1]))
        following = (yield from cx.take(markers(",", "]"))) if is_whole else ""
    if following == "]":
        for draft in drafts:
            cx.finish(draft)
        return
    drafts = drafts or [cx.begin()]
    fault = CUT_OFF if cx.is_at_end(cx.syntax.call_ends) and not drafts[-1].fault else BAD_MARKUP
    yield from cx.skip_call()
    for draft in drafts:
        cx.finish(draft, fault)


def _read_keywords(cx: Context, draft: Draft) -> Step[bool]:
    """From after the opening parenthesis to the closing one.

    `json` checks the grammar of what this writes. A "!" stands for a token that can be no part of a literal.
    """
    opened = [")"]  # The closers to come. A tuple's is "(" until a comma shows that it is one.
    written = ["{"]
    comma, last = "", "{"
    excess = 0  # Brackets past the depth limit are only counted.
    while opened:
        found = _token(cx.text, cx.at)
        # A word may go on, or prove to be a key.
        if not found or found[2] and found.end() == len(cx.text) and len(found[0]) < _LONGEST_WORD:
            draft.add_value("".join(written))
            written.clear()
            if cx.ended:
                cx.at = len(cx.text)
                return False
            cx.at = cx.at if found else len(cx.text)
            yield
            continue
        if len(opened) > 1 and opened[-1] != "(" and last in "{[,:" and (run := _plain_members(cx.text, found.end(1))):
            # Members that are JSON but for their quotes, taken in one step.
            cx.at, last = run.end(), run[0][-2]
            written.append(comma + run[0].replace("'", '"').removesuffix(", "))
            comma = ", " if last == "," else ""
            continue
        cx.at = found.end()
        _, word, is_key, _, plain, mark = found.groups()
        if mark == ",":
            written.append(comma if last not in "{[(" else ",,")
            comma, last = ", ", ","
            opened[-1] = ")" if opened[-1] == "(" else opened[-1]
            continue
        if excess and mark in (")", "]", "}"):
            excess -= 1
            continue
        if mark in (")", "]", "}"):
            expected = opened.pop()
            is_right = mark == expected or (expected, last, mark) == ("(", "(", ")")
            text = "!" if not is_right else "}" if mark == "}" or not opened else "]"
        elif mark in ("(", "[", "{"):
            if len(opened) > cx.builder.limits.depth:
                draft.fail(too_deep(cx.builder.limits.depth))
                excess += 1
            else:
                opened.append({"[": "]", "{": "}"}.get(mark, mark))
            text = comma + ("{" if mark == "{" else "[")
        elif mark in ("'", '"'):
            draft.add("".join(written) + comma + '"')
            written.clear()
            if not (yield from _read_string(cx, draft, mark)):
                return False
            text, mark = '"', ""
        elif mark == "<":
            cx.at -= 1
            if marker := (yield from cx.take(cx.syntax.call_ends)):
                cx.give_back(marker)
                draft.add_value("".join(written))
                return False
            cx.at, text = cx.at + 1, "!"
        elif plain:
            text = comma + quote(plain)
        elif word and last != "v":
            text = comma + (f"{quote(word)}: " if is_key and len(opened) == 1 else "!" if is_key else _scalar(word))
        else:
            text = ": " if mark == ":" and len(opened) > 1 and not comma else "!"
        if text.endswith("!"):
            draft.fail(_NOT_A_LITERAL)
        written.append(text)
        comma, last = "", mark or is_key or "v"
    draft.add("".join(written))
    return True


def _scalar(word: str) -> str:
    if word in _WORDS or _is_json_number(word):
        return _WORDS.get(word, word)
    try:
        return dump(float(word) if re.fullmatch(r"[-+]?[\d_]*(\.[\d_]*([eE].+)?|[eE].+)", word) else int(word, 0))
    except ValueError:
        return "!"


def _read_string(cx: Context, draft: Draft, mark: str) -> Step[bool]:
    """From after the first quote."""

    def unescape(found: re.Match[str]) -> str:
        try:
            return _unescape(found[0])
        except (ValueError, KeyError, OverflowError):
            draft.fail(_NOT_A_LITERAL)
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
            draft.add_value(quote(_escape.sub(unescape, text[at : cx.at] + " ")[:-1])[1:-1])
        elif rest.startswith(end):
            cx.at += len(end)
            return True
        elif rest and not end.startswith(rest) and rest[0] == mark:
            draft.add(quote(mark)[1:-1])
            cx.at += 1
        elif len(rest) == _LONGEST_ESCAPE or rest[:1] == "\\" and mark in rest:
            draft.fail(_NOT_A_LITERAL)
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
