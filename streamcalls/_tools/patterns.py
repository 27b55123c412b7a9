"""Patterns that JavaScript or Python accept, respelled for the validator's stricter engine.

What has no such spelling stays as it is, and the engine refuses it.
"""

import re
from typing import Any

from .._core.strings import quoted

_ESCAPE = r"\\(?:[pPux]\{[\w=^ -]*\}|k<\w+>|U[0-9a-fA-F]{8}|0[0-7]{0,2}|[1-3][0-7]{2}|.)"
# To Python, a `]` that opens a class is a member. JavaScript's `[]` and `[^]` have no second `]` to close them.
_CLASS = r"(?P<opening>\[\^?)(?P<members>(?:\](?=(?:\\.|[^\[\]\\])*+\]))?(?:\\.|[^\]\\])*+)"
_TOKEN = re.compile(
    rf"(?P<escape>{_ESCAPE})|{_CLASS}|(?P<count>\{{(?:\d+,?|\d*,\d+)\}})|(?P<brace>[{{}}])"
    r"|(?P<named>\(\?P<)|\(\?P=(?P<group>\w+)\)"
    r"|(?P<comment>\(\?#[^)]*+\)?)|\(\?(?P<flags>[aimsux]+)(?P<scope>[:)])",
    re.DOTALL,
)
_MEMBER = re.compile(f"{_ESCAPE}|.", re.DOTALL)
_is_set = re.compile(r"\\[dDsSwWpP]").match
_RESPELLED = {r"\Z": r"\z", r"\a": r"\x07"}
# JavaScript reads any unknown escape as the character itself. Letters that mean something to Perl are not guessed at.
_MEAN_THEMSELVES = "<>`'ijmqyFIJMOTY"


class PydanticPattern:
    """The validator's keyword for a function's pattern. To pydantic, and not to JSON Schema, `\\w` matches `é`."""

    def __init__(self, schema: Any, pattern: str, path: Any) -> None:
        from pydantic_core import SchemaError, SchemaValidator, core_schema

        self._pattern = pattern
        try:
            validator = SchemaValidator(core_schema.str_schema(pattern=pattern))
        except SchemaError:  # Its own engine cannot look ahead, so the function's author has chosen Python's.
            validator = SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="python-re"))
        self._matches = validator.isinstance_python

    def validate(self, value: Any) -> None:
        if type(value) is str and not self._matches(value):
            raise ValueError(f'{quoted(value)} does not match "{self._pattern}"')


def portable(pattern: str) -> str:
    return _TOKEN.sub(_token, pattern)


def _token(found: re.Match[str]) -> str:
    if found["escape"]:
        return _escape(found[0])
    if found["opening"]:
        return found["opening"] + _members(found["members"])
    if found["count"]:
        return found[0].replace("{,", "{0,")
    if found["brace"]:
        return "\\" + found[0]
    if found["named"]:
        return "(?<"
    if found["group"]:
        return rf"\k<{found['group']}>"
    if found["comment"]:
        return "" if found[0].endswith(")") else found[0]
    flags = re.sub("[au]", "", found["flags"])
    return "" if not flags and found["scope"] == ")" else f"(?{flags}{found['scope']}"


def _escape(text: str) -> str:
    body = text[1:]
    if body[0] == "0" or (body[0] in "123" and len(body) == 3):
        return rf"\x{int(body, 8):02x}"
    if body[0] == "U" and len(body) > 1:
        return rf"\u{{{body[1:]}}}"
    return body if body in _MEAN_THEMSELVES or not body.isascii() else _RESPELLED.get(text, text)


def _members(text: str) -> str:
    """The inside of a class. A hyphen beside a set such as `\\w` makes no range."""
    members = ["", *_MEMBER.findall(text), ""]
    respelled = []
    for before, member, after in zip(members, members[1:], members[2:], strict=False):
        if member == "]" or (member == "-" and (_is_set(before) or _is_set(after))):
            member = "\\" + member
        respelled.append(_escape(member) if member[0] == "\\" else member)
    return "".join(respelled)
