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


def hermes(renamed: Renamed) -> Forms:
    own = _renamer(renamed)
    lone = LoneEnvelope("", own(_CALL_END), Scope.WHOLE_ANSWER, starts=("{", "```json{", "```{"))
    return Envelopes(own(_CALL), own(_CALL_END), may_be_fenced=True), lone


def qwen_xml(renamed: Renamed, may_be_fenced: bool = True, on_own_lines: bool = True) -> Forms:
    own = _renamer(renamed)

    def tags(opener: str, may_be_fenced: bool) -> Tags:
        return Tags(
            own(opener),
            own(_CALL_END),
            may_be_fenced=may_be_fenced,
            function=own("<function="),
            function_end=own("</function>"),
            argument=own("<parameter="),
            argument_end=own("</parameter>"),
            on_own_lines=on_own_lines,
        )

    as_json = Envelopes(own(_CALL), own(_CALL_END), starts=JSON_STARTS)
    return as_json, tags(_CALL, may_be_fenced), tags("<function=", may_be_fenced=False)


def glm(renamed: Renamed, is_glm_itself: bool = True, name_end: str = "") -> Forms:
    own = _renamer(renamed)
    tags = Tags(
        own(_CALL),
        own(_CALL_END),
        may_be_fenced=is_glm_itself,
        head_end=name_end,
        argument=own("<arg_key>"),
        argument_head_end=own("</arg_key>"),
        value=own("<arg_value>"),
        argument_end=own("</arg_value>"),
        type=renamed.get("<arg_type>", ""),
        type_end=renamed.get("</arg_type>", ""),
        may_end_open=is_glm_itself,
    )
    return (tags,)


def call_tag(tag: str) -> Renamed:
    """Rename `<tool_call>`, as Seed-OSS and ZAYA do."""
    return {_CALL: f"<{tag}>", _CALL_END: f"</{tag}>"}


def glm_tags(spelling: str, *more: str) -> Renamed:
    """Give GLM's tags a prefix or a suffix, as LongCat and Hy3 do. `spelling` has `{}` where a tag's name goes."""
    tags = ("tool_call", "arg_key", "arg_value", *more)
    return {f"<{end}{tag}>": f"<{end}{spelling.format(tag)}>" for tag in tags for end in ("", "/")}


def section(tag: str) -> Section:
    return Section(f"<{tag}>", f"</{tag}>")


def invoke(prefix: str = "", scope: Scope = Scope.SECTION) -> Tags:
    argument, argument_end = f"<{prefix}parameter", f"</{prefix}parameter>"
    opener, closer = f"<{prefix}invoke", f"</{prefix}invoke>"
    return Tags(opener, closer, scope, argument=argument, argument_end=argument_end, has_attributes=True)


def dsml(own_section: str) -> Forms:
    """Each of DeepSeek's versions also writes the others' section names, and other bars."""
    marks = [f"{bar}DSML{bar}{space}" for bar in ("｜", "｜｜", "|") for space in ("", " ")]
    tags = [mark + name for mark in marks for name in ("function_calls", "tool_calls", "calls")]
    siblings = [section(tag) for tag in tags if tag != own_section]
    invokes = [invoke(mark, Scope.ANYWHERE) for mark in marks if not mark.isascii()]
    invokes += [invoke(mark, Scope.SECTION) for mark in marks if mark.isascii()]
    return section(own_section), *siblings, *invokes


def deepseek(header_end: str, header: str) -> Forms:
    calls = Section("<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>")
    return calls, Headed("<｜tool▁call▁begin｜>", "<｜tool▁call▁end｜>", header_end=header_end, header=header)


def mistral() -> Forms:
    header = r"(?P<name>[^\[{]*)(?:\[CALL_ID\](?P<id>.*))?"
    return (
        Envelopes("[TOOL_CALLS]", starts=JSON_STARTS),
        Headed("[TOOL_CALLS]", header_end="[ARGS]", header=header, may_lack_header_end=True),
    )


def k3_tag(token: str, name: str, gap: str) -> str:
    return gap.join((f"<|{token}|>", name, "<|sep|>"))


def kimi_k3(gap: str) -> Forms:
    """`gap` is what the engine puts on both sides of each special token."""
    tags = Tags(
        f"<|open|>{gap}call",
        k3_tag("close", "call", gap),
        head_end="<|sep|>",
        argument=f"<|open|>{gap}argument",
        argument_head_end="<|sep|>",
        argument_end=gap + k3_tag("close", "argument", gap),
        padding=gap,
        has_attributes=True,
        has_entities=True,
    )
    return Section(k3_tag("open", "tools", gap), k3_tag("close", "tools", gap)), tags


def envelope_list(opener: str, closer: str = "") -> Envelopes:
    return Envelopes(opener, closer, holds_many=True)


def python_list(opener: str, closer: str) -> Forms:
    """LFM2 and Llama 4 write a Python list between markers, and sometimes JSON in its place."""
    as_json = Envelopes(opener, closer, starts=("{", "[{"), holds_many=True)
    return as_json, PythonList(opener, closer)


ANSWER_AS_PYTHON = PythonList("", scope=Scope.WHOLE_ANSWER, starts=("[",))
ANSWER_AS_JSON = Envelopes("", scope=Scope.WHOLE_ANSWER, starts=("{",))
