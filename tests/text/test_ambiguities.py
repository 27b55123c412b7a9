"""Text with two readings, of which the wrong one would run prose, change an argument or lose a call."""

import pytest

from streamcalls._text import SYNTAXES as TABLE

from ..support.reading import declare, outcomes, read, read_text
from ..support.syntaxes import WRITERS, envelope
from ..support.wires import chunk
from .test_lookalikes import F_A, G_B, PLAIN_XML, TOOLS, assert_is_text

UNESCAPED = ["qwen3-xml", "glm", "deepseek-v4", "kimi-k3", "seed-oss", "hy3", "minimax-m2", "muse"]


@pytest.mark.parametrize(
    "text",
    ["[f()](#link)", "[f(a=1)](#link) does it.", "[f()][1]", "[f()]: /f", "[f(a=x) for x in xs]"],
)
def test_a_call_as_a_links_label_is_prose(text):
    assert_is_text(text, "llama4-pythonic")
    assert read([chunk(content=text), chunk("stop")], TOOLS, syntax="llama4-pythonic").calls == ()


@pytest.mark.parametrize("rest", ["(#link)", " does it."])
def test_a_label_that_has_begun_as_a_call_does_not_run(rest):
    text = f"[f(a='x')]{rest}"
    turn = read_text(text, "llama4-pythonic", TOOLS)
    assert (outcomes(turn), turn.text, turn.continues) == ([("f", "withdrawn")], text, False)


@pytest.mark.parametrize("value", [1, "x"])
def test_a_lone_python_call_runs(value):
    text = f"[f(a={value!r})]"
    for rest in ("", "<|eot|>", "\nDone."):
        assert outcomes(read_text(text + rest, "llama4-pythonic", TOOLS)) == [("f", {"a": value})]


def test_a_tools_definition_does_not_run_under_llama_3():
    schema = {"type": "object", "properties": {}}
    text = envelope("f", schema, "parameters")
    assert_is_text(text, "llama3-json")
    takes_a_schema = declare(f={"type": "object", "properties": {"properties": {"type": "object"}}})
    assert outcomes(read_text(text, "llama3-json", takes_a_schema)) == [("f", schema)]
    described = '{"name": "f", "parameters": {}, "description": "Does it."}'
    assert outcomes(read_text(described, "llama3-json", TOOLS)) == [("f", "malformed")]


@pytest.mark.parametrize("syntax", UNESCAPED)
@pytest.mark.parametrize("example", [("g", {}), ("g", {"x": "1", "y": "2"})])
def test_a_whole_call_inside_a_value_stays_in_it(syntax, example):
    calls = [("f", {"a": f"Write\n{WRITERS[syntax]([example])}\nto call it.", "b": "z"}), G_B]
    turn = read_text(WRITERS[syntax](calls), syntax, TOOLS)
    assert (outcomes(turn), turn.text) == (calls, "")


@pytest.mark.parametrize("syntax", [*UNESCAPED, "minicpm5"])
def test_a_call_that_is_broken_off_does_not_borrow_the_closers_of_the_next(syntax):
    write = WRITERS[syntax]
    text = write([("f", {"a": "one two"})]).partition("two")[0] + write([G_B]) + TABLE[syntax].stops[0]
    assert outcomes(read_text(text, syntax, TOOLS)) == [("f", "truncated")]


def test_qwens_newlines_are_layout_as_crlf_too():
    text = WRITERS["qwen3-xml"]([("f", {"a": "x\ny", "b": "", "c": 1})]).replace("\n", "\r\n")
    for written in (text, text.replace("</parameter>\r\n", "")):
        assert outcomes(read_text(written, "qwen3-xml", TOOLS)) == [("f", {"a": "x\r\ny", "b": "", "c": 1})]
    ends_in_return = [("f", {"a": "x\r"})]
    assert outcomes(read_text(WRITERS["qwen3-xml"](ends_in_return), "qwen3-xml", TOOLS)) == ends_in_return


@pytest.mark.parametrize("syntax", PLAIN_XML)
def test_marks_that_open_no_fence_hide_no_call(syntax):
    call = WRITERS[syntax]([F_A])
    for prose in ("Sure~~~", "Use ``` for code.", '```py\nprint("```")\n```', "So: ```py\nx = 1```", "```x``` it is"):
        assert outcomes(read_text(f"{prose}\n{call}", syntax, TOOLS)) == [F_A], prose
    for quoted in (f"So: ```xml\n{call}\n```", f'```\nprint("```")\n{call}\n```', f"1. So:\n   ~~~\n{call}\n   ~~~"):
        assert_is_text(quoted, syntax)


@pytest.mark.parametrize(
    ("syntax", "text"),
    [
        ("hermes", "The <think> tag holds thought."),
        ("hermes", 'It writes "<think>" first.'),
        ("hermes", "So:\n```\n<think>\nHm\n</think>\n```"),
        ("glm", "Use <tool_call> tags for it."),
        ("mistral", "Use [TOOL_CALLS] to call."),
        ("gemma4", "The <|tool_call> token opens one."),
    ],
)
def test_a_marker_that_a_sentence_names_is_text(syntax, text):
    assert_is_text(text, syntax)


def test_reasoning_may_follow_text():
    turn = read_text(f"Well.\n<think> maybe {WRITERS['hermes']([F_A])} no</think>Hi", "hermes", TOOLS)
    assert (turn.calls, turn.text) == ((), "Well.\nHi")


@pytest.mark.parametrize("syntax", ["mistral", "harmony"])
def test_a_call_that_a_stray_brace_closed_early_is_taken_back(syntax):
    text = WRITERS[syntax]([("f", {"a": 1, "b": 2})]).replace("1,", "1},") + TABLE[syntax].stops[0]
    turn = read_text(text, syntax, TOOLS)
    assert (outcomes(turn), turn.text) == ([("f", "withdrawn"), ("f", "malformed")], "")


def test_a_call_in_reasoning_that_closed_early_does_not_run():
    turn = read_text('[THINK][TOOL_CALLS]f[ARGS]{"a": 1}, "b": 2}</s>', "mistral", TOOLS)
    assert not any(call.ok for call in turn.calls)


ANALYSIS = "<|channel|>analysis<|message|>Hm"


@pytest.mark.parametrize(
    ("syntax", "text", "expected"),
    [
        ("hermes", f"<tool_call>```json\n{envelope(*F_A)}\n```</tool_call>", ("", "malformed")),
        ("hermes", '<tool_call>"name": "f"}</tool_call>', ("", "malformed")),
        ("hermes", "<tool_call> f(a=1)</tool_call>", ("", "malformed")),
        ("hermes", f"{envelope(*F_A)}\n</tool_call>", F_A),
        ("olmo3", "<function_calls> f(a=1)</function_calls>", F_A),
        ("mistral", 'So: [TOOL_CALLS] f {"a": 1}', F_A),
        ("muse", f" to=user<|message|>```py\nx<|eom|><|start|>assistant{WRITERS['muse']([F_A])}", F_A),
        ("deepseek-v3.2", WRITERS["deepseek-v3.1"]([F_A]), F_A),
        ("harmony", f"{ANALYSIS}<|end|>assistant{WRITERS['harmony']([F_A])}", F_A),
        ("harmony", f"{ANALYSIS}<|start|>assistant{WRITERS['harmony']([F_A])}", ("", "malformed")),
    ],
)
def test_a_slip_is_not_lost_in_silence(syntax, text, expected):
    assert outcomes(read_text(text, syntax, TOOLS)) == [expected]


def test_llama_3_reads_its_function_tag_outside_code():
    markup = '<function=f>{"a": 1}</function>'
    assert outcomes(read_text(f"So: {markup}", "llama3-json", TOOLS)) == [F_A]
    assert outcomes(read_text(markup[:-1], "llama3-json", TOOLS)) == [("f", "truncated")]
    assert_is_text(f"```\n{markup}\n```", "llama3-json")
