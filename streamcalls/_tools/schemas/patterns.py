r"""Regular expressions in a schema.

People write patterns for JavaScript or Python, and jsonschema-rs has a stricter engine. So `portable` respells them:
`[\w-.]{,3}\Z` becomes `[\w\-.]{0,3}\z`. A pattern with no such spelling stays as it is, and the engine refuses it.
"""

import re
from typing import Any

from ..._core.strings import quoted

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
    r"""A custom keyword for jsonschema-rs, which checks a function's pattern with pydantic's own engine.

    The two engines disagree: `\w` matches `é` only in pydantic's.
    """

    def __init__(self, schema: Any, pattern: str, path: Any) -> None:
        from pydantic_core import SchemaError, SchemaValidator, core_schema

        self._pattern = pattern
        try:
            validator = SchemaValidator(core_schema.str_schema(pattern=pattern))
        except SchemaError:  # pydantic's engine cannot look ahead, so the function's author has chosen Python's.
            validator = SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="python-re"))
        self._matches = validator.isinstance_python

    def validate(self, value: Any) -> None:
        if type(value) is str and not self._matches(value):
            raise ValueError(f'{quoted(value)} does not match "{self._pattern}"')


def portable(pattern: str) -> str:
    """Return a pattern of the same meaning that jsonschema-rs accepts."""
    return _TOKEN.sub(_respell_token, pattern)


def _respell_token(found: re.Match[str]) -> str:
    token = found[0]
    if found["escape"]:
        return _respell_escape(token)
    if found["opening"]:
        return found["opening"] + _respell_class(found["members"])
    if found["count"]:
        return token.replace("{,", "{0,")
    if found["brace"]:
        return "\\" + token
    if found["named"]:
        return "(?<"
    if found["group"]:
        return rf"\k<{found['group']}>"
    if found["comment"]:
        return "" if token.endswith(")") else token
    flags = re.sub("[au]", "", found["flags"])
    if not flags and found["scope"] == ")":
        return ""
    return f"(?{flags}{found['scope']}"


def _respell_escape(escape: str) -> str:
    body = escape[1:]
    is_octal = body[0] == "0" or (body[0] in "123" and len(body) == 3)
    if is_octal:
        return rf"\x{int(body, 8):02x}"
    if body[0] == "U" and len(body) > 1:
        return rf"\u{{{body[1:]}}}"
    if body in _MEAN_THEMSELVES or not body.isascii():
        return body
    return _RESPELLED.get(escape, escape)


def _respell_class(inside: str) -> str:
    r"""Respell what stands between a class's brackets. A hyphen beside a set such as `\w` makes no range."""
    members = ["", *_MEMBER.findall(inside), ""]
    respelled = []
    for before, member, after in zip(members, members[1:], members[2:], strict=False):
        is_plain_hyphen = member == "-" and (_is_set(before) or _is_set(after))
        if member == "]" or is_plain_hyphen:
            member = "\\" + member
        respelled.append(_respell_escape(member) if member[0] == "\\" else member)
    return "".join(respelled)
