"""Text that looks like a call and is none, beside the nearest thing that is one."""

import pytest

from streamcalls._text import SYNTAXES as TABLE

from ..support.reading import declare, iterated, outcomes, read, read_text
from ..support.syntaxes import SYNTAXES, WRITERS, dsml, envelope, tools_for
from ..support.wires import chunk, piece

F_A, G_B = ("f", {"a": 1}), ("g", {"b": 2})
TOOLS = declare("f", "g")
JSON_F = envelope(*F_A)
WHOLE_ANSWERS = [
    ("hermes", JSON_F),
    ("hermes", f"```json\n{JSON_F}\n```"),
    ("hermes", f"```\n{JSON_F}\n```"),
    ("llama4-pythonic", JSON_F),
    ("llama3-json", "[f(a=1)]"),
    ("pythonic", "[f(a=1)]"),
    ("xlam", f"[{JSON_F}]"),
]


def assert_is_text(text, syntax, tools=TOOLS):
    turn = read_text(text, syntax, tools)
    assert (turn.calls, turn.text, turn.complete) == ((), text, True)


@pytest.mark.parametrize(("syntax", "text"), WHOLE_ANSWERS)
def test_a_form_with_no_opener_counts_only_as_the_whole_answer(syntax, text):
    for ending in ("", "\n", f"\n{TABLE[syntax].stops[0]}"):
        turn = read_text(text + ending, syntax, TOOLS)
        assert (outcomes(turn), turn.text, turn.complete) == ([F_A], "", True)
    for prose in (f"Like so: {text}", f"{text} is how.", f"{text}(#link)", f"{text}\n\nShall I?", f"`{text}`"):
        assert_is_text(prose, syntax)
    assert_is_text(text, syntax, declare("g"))


@pytest.mark.parametrize(("syntax", "text"), WHOLE_ANSWERS)
def test_a_whole_answer_needs_an_orderly_end_and_no_other_call(syntax, text):
    assert outcomes(read([chunk(content=text), chunk("stop")], TOOLS, syntax=syntax)) == [F_A]
    assert outcomes(read([chunk(content=text), chunk("length")], TOOLS, syntax=syntax)) == [("f", "truncated")]
    turn = read([chunk(content=text), piece('{"b": 2}', "g", "1"), chunk("stop")], TOOLS, syntax=syntax)
    assert (outcomes(turn), turn.text) == ([G_B], text)


@pytest.mark.parametrize(("syntax", "text"), WHOLE_ANSWERS)
def test_a_whole_answer_that_is_cut_is_truncated_once_it_has_a_declared_name(syntax, text):
    for end in range(1, len(text)):
        turn = iterated([text[:end]], TOOLS, syntax=syntax)[1]
        if '"f"' in text[:end] or "f(" in text[:end]:
            assert (outcomes(turn), turn.text) == ([("f", "truncated")], ""), text[:end]
        else:
            assert (turn.calls, turn.text.strip()) == ((), text[:end].strip())


def test_a_whole_answer_may_follow_reasoning():
    assert outcomes(read_text(f"<think>Hm</think>\n\n{JSON_F}", "hermes", TOOLS)) == [F_A]


def test_without_tools_only_a_models_own_form_is_a_call():
    assert outcomes(read_text(f"[{JSON_F}]", "xlam")) == [F_A]
    assert_is_text(JSON_F, "hermes", None)
    assert_is_text("[f(a=1)]", "llama3-json", None)


@pytest.mark.parametrize(
    "data",
    [
        '{"name": "f"}',
        '{"name": "f", "arguments": null}',
        '{"name": "f", "arguments": "none"}',
        '{"name": "f", "parameters": ["a"]}',
        '{"arguments": {"a": 1}}',
        '{"name": "f", "arguments": {"a": 1}, "result": 2}',
        '{"name": "f", "description": "Does it.", "parameters": {}}',
        '{"name": "f", "parameters": {"type": "object", "properties": {}}}',
        '{"call": {"name": "f", "arguments": {}}}',
        "{name: f}",
        "{}",
    ],
)
def test_data_is_no_call(data):
    for syntax, text in [("hermes", data), ("llama4-pythonic", data), ("xlam", f"[{JSON_F}, {data}]")]:
        assert_is_text(text, syntax)


@pytest.mark.parametrize(
    ("syntax", "text"),
    [
        ("hermes", f"{JSON_F}\n{JSON_F}"),
        ("hermes", f"[{JSON_F}]"),
        ("hermes", f"```python\n{JSON_F}\n```"),
        ("hermes", f"```json\n{JSON_F}\n// and so on\n```"),
        ("llama3-json", '{"name": "f", "description": "Does it.", "parameters": {}}'),
        ("llama3-json", "[f(a=x) for x in xs]"),
        ("llama3-json", "[f(a=1), 2]"),
        ("llama3-json", "[f, g]"),
        ("pythonic", "[]"),
        ("xlam", "[]"),
        ("functools", "import functools\nfunctools.cache, functools[0]"),
        ("functools", f"my_functools[{JSON_F}]"),
        ("minimax-m2", 'BPEL has <invoke name="f"></invoke>.'),
        ("minimax-m2", "The <minimax:tool_call> tag."),
        ("deepseek-v4", '<|DSML|invoke name="f">\n</|DSML|invoke>'),
        ("minicpm5", "Python prints <function f at 0x7f>."),
        ("olmo3", "Calls go in <function_calls> tags."),
        ("muse", "to=f is a header."),
        ("inkling", "f<|content"),
        ("qwen3-xml", "It starts with `<function=f>`, as you see."),
    ],
)
def test_prose_is_no_call(syntax, text):
    assert_is_text(text, syntax)


PLAIN_XML = [
    "minimax-m1",
    "minimax-m2",
    "ernie",
    "dots",
    "minicpm5",
    "olmo3",
    "nemotron-json",
    "hunyuan-a13b",
    "apriel",
    "granite-20b",
    "functools",
    "longcat",
    "function-tag",
    "seed-oss",
    "zaya",
    "hy3",
    "k2-horizon",
]
QUOTABLE = [
    *((syntax, WRITERS[syntax]([F_A])) for syntax in PLAIN_XML),
    ("qwen3-xml", WRITERS["hermes"]([F_A])),
    ("qwen3-xml", "<function=f>\n<parameter=a>\n1\n</parameter>\n</function>"),
    ("mistral", WRITERS["mistral-v3"]([F_A])),
    ("mistral-v3", WRITERS["mistral"]([F_A])),
    ("deepseek-v4", dsml("function_calls")([F_A])),
    ("deepseek-v4", dsml("tool_calls", "|DSML|")([F_A])),
    ("kimi-k2", WRITERS["kimi-k2"]([F_A]).replace("calls_section", "call_section")),
]


@pytest.mark.parametrize(("syntax", "call"), QUOTABLE)
def test_plain_xml_and_a_siblings_form_are_text_in_a_code_fence(syntax, call):
    for quoted in (f"So:\n```xml\n{call}\n```", f"So:\n~~~\n{call}\n~~~", f"````md\n```\n{call}\n```\n````"):
        assert_is_text(quoted, syntax)
        turn = read_text(f"{quoted}\nA stray ` and `code`.\n{call}", syntax, TOOLS)
        assert outcomes(turn) == [F_A] and turn.text.startswith(quoted)


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_every_prefix_gives_only_whole_calls(syntax):
    calls = [("f", {"a": "x y", "b": [12, {"c": True}]}), ("g", {}), ("f", {"a": ""})]
    text, tools = WRITERS[syntax](calls), tools_for(calls, is_deep=True)
    for end in range(len(text)):
        for call in iterated([text[:end]], tools, syntax=syntax)[0]:
            assert (call.name, call.arguments) == calls[call.index] if call.ok else call.reason == "truncated", text[
                :end
            ]
