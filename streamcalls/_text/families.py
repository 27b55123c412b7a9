"""The forms that several rows share, each made from its markers."""

from collections.abc import Callable, Mapping

from .grammar import Form, Scope
from .headed_calls import Headed
from .json_calls import Envelopes, LoneEnvelope
from .python_calls import PythonList
from .sections import Section
from .tag_calls import Tags

Forms = tuple[Form, ...]
Renamed = Mapping[str, str]
JSON_STARTS = ("{", "[{", "[]")
_CALL, _CALL_END = "<tool_call>", "</tool_call>"


def _renamer(renamed: Renamed) -> Callable[[str], str]:
    return lambda marker: renamed.get(marker, marker)


def hermes(renamed: Renamed, scope: Scope = Scope.ANYWHERE) -> Forms:
    own = _renamer(renamed)
    lone = LoneEnvelope("", own(_CALL_END), Scope.WHOLE_ANSWER, starts=("{", "```json{", "```{"))
    return Envelopes(own(_CALL), own(_CALL_END), scope), lone


def qwen_xml(renamed: Renamed, scope: Scope = Scope.ANYWHERE, on_own_lines: bool = True) -> Forms:
    own = _renamer(renamed)

    def tags(opener: str, scope: Scope) -> Tags:
        return Tags(
            own(opener),
            own(_CALL_END),
            scope,
            may_precede_word=False,
            function=own("<function="),
            function_end=own("</function>"),
            argument=own("<parameter="),
            argument_end=own("</parameter>"),
            on_own_lines=on_own_lines,
        )

    as_json = Envelopes(own(_CALL), own(_CALL_END), Scope.OUTSIDE_CODE, JSON_STARTS)
    return as_json, tags(_CALL, scope), tags("<function=", Scope.OUTSIDE_CODE)


def glm(renamed: Renamed, scope: Scope = Scope.ANYWHERE, name_end: str = "") -> Forms:
    own = _renamer(renamed)
    tags = Tags(
        own(_CALL),
        own(_CALL_END),
        scope,
        head_end=name_end,
        argument=own("<arg_key>"),
        argument_head_end=own("</arg_key>"),
        value=own("<arg_value>"),
        argument_end=own("</arg_value>"),
        may_end_open=scope is Scope.ANYWHERE,
    )
    return (tags,)


def call_tag(tag: str) -> Renamed:
    """Rename `<tool_call>`, as Seed-OSS and ZAYA do."""
    return {_CALL: f"<{tag}>", _CALL_END: f"</{tag}>"}


def glm_tags(spelling: str) -> Renamed:
    """Give GLM's tags a prefix or a suffix, as LongCat and Hy3 do. `spelling` has `{}` where a tag's name goes."""
    tags = ("tool_call", "arg_key", "arg_value")
    return {f"<{end}{tag}>": f"<{end}{spelling.format(tag)}>" for tag in tags for end in ("", "/")}


def section(tag: str, scope: Scope = Scope.OUTSIDE_CODE) -> Section:
    return Section(f"<{tag}>", f"</{tag}>", scope)


def invoke(prefix: str = "", scope: Scope = Scope.SECTION) -> Tags:
    argument, argument_end = f"<{prefix}parameter", f"</{prefix}parameter>"
    opener, closer = f"<{prefix}invoke", f"</{prefix}invoke>"
    return Tags(opener, closer, scope, argument=argument, argument_end=argument_end, has_attributes=True)


def dsml(own_section: str) -> Forms:
    """Each of DeepSeek's versions also writes the others' section names, and other bars."""
    marks = [f"{bar}DSML{bar}{space}" for bar in ("｜", "｜｜", "|") for space in ("", " ")]
    tags = [mark + name for mark in marks for name in ("function_calls", "tool_calls", "calls")]
    siblings = [section(tag) for tag in tags if tag != own_section]
    invokes = [invoke(mark, Scope.OUTSIDE_CODE) for mark in marks if not mark.isascii()]
    invokes += [invoke(mark, Scope.SECTION) for mark in marks if mark.isascii()]
    return section(own_section, Scope.ANYWHERE), *siblings, *invokes


def deepseek(header_end: str, header: str) -> Forms:
    calls = Section("<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>", may_precede_word=True)
    return calls, Headed("<｜tool▁call▁begin｜>", "<｜tool▁call▁end｜>", header_end=header_end, header=header)


def mistral(as_array: Scope, as_header: Scope) -> Forms:
    header = r"(?P<name>[^\[{]*)(?:\[CALL_ID\](?P<id>.*))?"
    return (
        Envelopes("[TOOL_CALLS]", scope=as_array, starts=JSON_STARTS),
        Headed("[TOOL_CALLS]", scope=as_header, header_end="[ARGS]", header=header, may_lack_header_end=True),
    )


def envelope_list(opener: str, closer: str = "", scope: Scope = Scope.OUTSIDE_CODE) -> Envelopes:
    return Envelopes(opener, closer, scope, holds_many=True)


def python_list(opener: str, closer: str) -> Forms:
    """LFM2 and Llama 4 write a Python list between markers, and sometimes JSON in its place."""
    as_json = Envelopes(opener, closer, Scope.OUTSIDE_CODE, ("{", "[{"), holds_many=True)
    return as_json, PythonList(opener, closer)


ANSWER_AS_PYTHON = PythonList("", scope=Scope.WHOLE_ANSWER, starts=("[",))
ANSWER_AS_JSON = Envelopes("", scope=Scope.WHOLE_ANSWER, starts=("{",))
