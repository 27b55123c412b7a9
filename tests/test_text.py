"""Raw model text: what the conformance suite does not cover."""

import json

import pytest

import streamcalls
from streamcalls import ArgumentText, LiveParser, Text

from .support.reading import declare, outcomes, pushed, read, read_text, release_points
from .support.syntaxes import SYNTAXES, WRITERS, tools_for
from .support.wires import WIRES, Script, chunk, cut, events_of, piece

F_A, G_B = ("f", {"a": 1}), ("g", {"b": 2})
HERMES_G = WRITERS["hermes"]([G_B])


@pytest.mark.parametrize(
    ("model", "syntax"),
    [
        ("NousResearch/Hermes-3-Llama-3.1-8B", "hermes"),
        ("qwen3:8b", "hermes"),
        ("Qwen/Qwen2.5-Coder-7B-Instruct-AWQ", "hermes"),
        ("unsloth/QWEN3-CODER-30B-A3B-Instruct-GGUF:Q4_K_M", "qwen3-xml"),
        ("bartowski/Qwen_Qwen3.5-9B-GGUF", "qwen3-xml"),
        ("RedHatAI/Meta-Llama-3.1-8B-Instruct-FP8", "llama3-json"),
        ("llama4:scout", "llama4-pythonic"),
        ("mlx-community/Mistral-7B-Instruct-v0.3-4bit", "mistral-v3"),
        ("mistralai/Ministral-8B-Instruct-2410", "mistral-v3"),
        ("Devstral-Small-2507-Q8_0.gguf", "mistral"),
        ("deepseek-ai/DeepSeek-R1-0528", "deepseek-v3"),
        ("deepseek-ai/DeepSeek-V3.2-Exp", "deepseek-v3.1"),
        ("nvidia/DeepSeek-V4.1-Flash-NVFP4", "deepseek-v4.1"),
        ("/models/hermes/gpt_oss-20b.gguf", "harmony"),
        ("fireworks/deepseek-v3p1", "deepseek-v3.1"),
        ("mistral:latest", "mistral-v3"),
    ],
)
def test_syntax_for(model, syntax):
    assert streamcalls.syntax_for(model) == syntax


def test_an_unknown_model_lists_the_syntaxes():
    with pytest.raises(ValueError, match="gemma4, glm, harmony"):
        streamcalls.syntax_for("google/medgemma-4b-it")


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_it_really_streams(syntax):
    calls = [("f", {"s": "0123456789" * 4}), G_B]
    text = WRITERS[syntax](calls)
    parser, arrived = LiveParser(tools_for(calls), syntax=syntax), ""
    for at, character in enumerate(text):
        if "".join(event.text for event in parser.feed(character) if isinstance(event, ArgumentText)) == character:
            arrived += text[at]
    assert arrived == calls[0][1]["s"]
    first, second = release_points(list(text + "\n\n"), syntax=syntax)
    assert second < len(text) and (first < text.rindex("2") or syntax == "llama4-pythonic")


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_a_cut_call_is_truncated_and_stays_out_of_the_text(syntax):
    text = WRITERS[syntax]([("f", {"s": "begun|unsent"})])
    turn = read_text(text[: text.index("|unsent")], syntax)
    assert (outcomes(turn), turn.text, turn.complete) == ([("f", "truncated")], "", False)


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_calls_are_validated_and_limited(syntax):
    calls = [("f", {"a": 1}), ("x", {"a": 1}), ("g", {"s": "x" * 200}), ("g", {"a": [[[1]]]}), G_B]
    tools, limits = declare("g", f={"required": ["b"]}), streamcalls.Limits(call_size=100, depth=3)
    expected = [("f", "schema"), ("x", "unknown_tool"), ("g", "limit"), ("g", "limit"), G_B]
    assert outcomes(read_text(WRITERS[syntax](calls), syntax, tools, limits=limits)) == expected


@pytest.mark.parametrize(
    ("syntax", "text", "expected"),
    [
        ("hermes", '<tool_call>{"name": "f", "arguments": {"a": 1}</tool_call>' + HERMES_G, [("f", "malformed"), G_B]),
        (
            "hermes",
            '<tool_call>{"name": "f", "arguments": {"a": {"b": 1</tool_call>' + HERMES_G,
            [("f", "malformed"), G_B],
        ),
        ("qwen3-xml", WRITERS["qwen3-xml"]([F_A, G_B]).replace("</function>", "", 1), [F_A, G_B]),
        (
            "qwen3-xml",
            "<function=f>\n<parameter=a>\n<parameter=b>\n</function>\n</tool_call>",
            [("f", {"a": "", "b": ""})],
        ),
        ("glm", WRITERS["glm"]([F_A, G_B]).replace("</tool_call>", "", 1), [("f", "malformed"), G_B]),
        ("glm", WRITERS["glm"]([F_A, G_B]).replace("</arg_value>", "", 1), [("f", "malformed"), G_B]),
        (
            "deepseek-v4",
            WRITERS["deepseek-v4"]([F_A, G_B]).replace("</｜DSML｜invoke>", "", 1),
            [("f", "malformed"), G_B],
        ),
        ("deepseek-v3.1", '<｜tool▁calls▁begin｜>f<｜tool▁sep｜>{"a": 1}<｜tool▁calls▁end｜>', [("", "malformed")]),
        ("mistral-v3", WRITERS["mistral-v3"]([F_A, G_B]).replace("}}", "},}", 1), [("f", "malformed"), G_B]),
        ("mistral-v3", "[TOOL_CALLS] []", []),
        ("harmony", "<|channel|>analysis<|message|>Hm<|end|>" + WRITERS["harmony"]([F_A]), [F_A]),
        ("llama4-pythonic", "[f(a=1<2), f(a=[1)), f(a={'x',: 1}), g(b=2)]", [*[("f", "malformed")] * 3, G_B]),
        ("llama4-pythonic", "[f(a=1)][g(b=2)]", [F_A, G_B]),
        ("hermes", "<tool_call>oops</tool_call>" + HERMES_G, [("", "malformed"), G_B]),
        ("hermes", '<tool_call>{"name": "f", "arguments": {"a": 1}}' + HERMES_G, [F_A, G_B]),
        ("hermes", '<tool_call>{"name": "f", "arguments": {"a": 1}}', [("f", "truncated")]),
        ("hermes", '<tool_call>{"name": "f", "arguments": {"a": 1}}, "b": 2}}</tool_call>', [("f", "malformed")]),
        (
            "hermes",
            '<tool_call>{"id": [1, {"x": "]"}], "arguments": "{\\"a\\": 1}", "name": "\\u0066"}</tool_call>',
            [F_A],
        ),
        ("hermes", '<tool_call>{"name": "f"}</tool_call>', [("f", {})]),
        ("hermes", '<tool_call>{"name": "f", "a": 1}</tool_call>', [("f", "malformed")]),
        ("hermes", '<tool_call>{"name": "f", "arguments": {"a": 1}, "name": "g"}</tool_call>', [("g", "malformed")]),
        ("mistral", '[TOOL_CALLS]f[ARGS]{"a": 1[TOOL_CALLS]g[ARGS]{"b": 2}', [("f", "malformed"), G_B]),
        ("deepseek-v4", '<｜DSML｜invoke name="f">\n{"a": 1}\n</｜DSML｜invoke>', [F_A]),
        (
            "deepseek-v4",
            WRITERS["deepseek-v4"]([F_A]).replace(">1<", '>1, "b": 2<'),
            [("f", "malformed")],
        ),
        (
            "qwen3-xml",
            "<function=f><parameter=a>1</parameter><parameter=a>2</parameter></function>",
            [("f", "malformed")],
        ),
        ("glm", '<tool_call>{"name": "f"}</tool_call>', [("", "malformed")]),
        (
            "gemma4",
            '<|tool_call>call:f{a:oops}<tool_call|><|tool_call>call:g{<|"|>b<|"|>:2}<tool_call|>',
            [("f", "malformed"), G_B],
        ),
        ("llama4-pythonic", "[f(a=__import__('os').getpid()), g(b=2)]", [("f", "malformed"), G_B]),
        ("llama4-pythonic", "[f(a=1+1), f(1), f(a=(1)), f(a=1 2), f(a='x' 'y'), f(a=[,])]", [("f", "malformed")] * 6),
        ("llama4-pythonic", "[f(a=(0x10, .5, -1_000,), b=(),),]", [("f", {"a": [16, 0.5, -1000], "b": []})]),
        ("llama4-pythonic", "[f(a='''it's\n\\x41\\101\\N{BULLET}\\d''')]", [("f", {"a": "it's\nAA•\\d"})]),
    ],
)
def test_unusual_and_broken_markup(syntax, text, expected):
    turn = read_text(text, syntax)
    assert (outcomes(turn), turn.text) == (expected, "")


@pytest.mark.parametrize(
    ("schema", "text", "value"),
    [
        ({"type": "string"}, "007", "007"),
        ({"type": ["string", "null"]}, "None", None),
        ({"type": ["string", "null"]}, "3", "3"),
        ({"type": ["string", "null"]}, '"quoted"', '"quoted"'),
        ({"anyOf": [{"type": "string"}, {"type": "number"}]}, "3", 3),
        ({"$ref": "#/$defs/list"}, '[True, "None"]', [True, "None"]),
        ({"type": ["string", "integer"]}, "12e3", "12e3"),
        ({"enum": ["1", "2"]}, "1", "1"),
        ({}, '{"a": 1}', {"a": 1}),
        ({}, "{not json", "{not json"),
    ],
)
def test_tag_values_take_their_types_from_the_schema(schema, text, value):
    tools = declare(f={"type": "object", "properties": {"v": schema}, "$defs": {"list": {"type": "array"}}})
    for syntax in ("qwen3-xml", "glm"):
        assert repr(outcomes(read_text(WRITERS[syntax]([("f", {"v": text})]), syntax, tools))) == repr(
            [("f", {"v": value})]
        )


def test_only_a_possible_marker_is_held_back():
    parser = LiveParser(syntax="mistral")
    shown = [parser.feed(text) for text in ("a [b] [TOOL", "S] </s> c", "</s>")]
    assert [[event.text for event in events] for events in shown] == [["a [b] "], ["[TOOLS] ", "</s> ", "c"], []]
    assert parser.close() == ()


@pytest.mark.parametrize(
    ("prompt", "is_open"),
    [
        ("<think>\n", True),
        ("<|im_start|>assistant\n<think>\nWell, ", True),
        ("<think>\n\n</think>\n\n", False),
        ("<|im_start|>user\nWhat is <think>?<|im_end|>\n<|im_start|>assistant\n", False),
    ],
)
def test_the_prompt_says_whether_reasoning_is_open(prompt, is_open):
    turn = read_text(f"a{HERMES_G}", "hermes", prompt=prompt)
    assert (bool(turn.reasoning), bool(turn.calls)) == (is_open, not is_open)


def test_reasoning_that_a_server_took_out_is_not_open_in_the_text():
    turn = read([chunk(reasoning_content="Hm"), chunk(content=HERMES_G)], syntax="hermes", prompt="<think>")
    assert (outcomes(turn), turn.reasoning) == ([G_B], "Hm")


def test_a_tool_result_does_not_open_reasoning():
    assert read_text("Hi", "mistral", prompt="[/INST][TOOL_RESULTS]<think>[/TOOL_RESULTS]").text == "Hi"


def test_a_marker_that_prose_only_names_is_text():
    prose = "Use the <tool_call> tag, not `<think>` or `<tool_call>`."
    turn = read_text(prose + HERMES_G, "hermes")
    assert (turn.text, outcomes(turn)) == (prose, [G_B])
    turn = read_text(f"<think>A <tool_call> tag.{WRITERS['qwen3-xml']([G_B])}</think>Hi", "qwen3-xml")
    assert (turn.reasoning, turn.text, outcomes(turn)) == ("A <tool_call> tag.", "Hi", [G_B])


def test_an_argument_outside_the_envelopes_arguments_is_not_dropped():
    text = '<tool_call>{"name": "f", "arguments": {"a": 1}, "%s": 2}</tool_call>'
    tools = tools_for([("f", {"a": 1, "b": 2})])
    assert [outcomes(read_text(text % key, "hermes", tools)) for key in "bc"] == [[("f", "malformed")], [F_A]]


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_a_table_fills_row_by_row(syntax):
    calls = [("f", {"rows": [{"n": 1}, {"n": 7}]})]
    text = WRITERS[syntax](calls)
    shown = LiveParser(tools_for(calls), syntax=syntax).feed(text[: text.rindex("7")])
    assert streamcalls.ArgumentValue(0, "f", ("rows", 0), {"n": 1}) in shown


def test_a_snapshot_has_all_the_text_so_far():
    parser = streamcalls.Parser(syntax="hermes")
    parser.feed("Hello")
    assert parser.turn.text == "Hello"


@pytest.mark.parametrize("wire", WIRES)
def test_a_call_that_leaked_into_the_text_is_rescued_only_with_a_syntax(wire):
    events = events_of(wire, Script([F_A], f"Wait. {HERMES_G}"))
    assert outcomes(read(events, as_wire=wire)) == [F_A]
    turn = read(events, as_wire=wire, syntax="hermes")
    assert (outcomes(turn), turn.text, turn.complete) == ([G_B, F_A], "Wait.", True)
    sent = json.dumps(turn.messages({call.id: f"result {call.index}" for call in turn.calls}))
    assert "<tool_call>" not in sent and sent.count("result 0") == sent.count("result 1") == 1


def test_a_call_that_is_both_leaked_and_sent_runs_once():
    events = [chunk(content=HERMES_G), piece('{"b":2}', "g", "1"), chunk("stop")]
    assert outcomes(read(events, syntax="hermes")) == [G_B, ("g", "malformed")]


def test_an_open_glm_value_needs_an_orderly_end():
    text = chunk(content="<tool_call>f<arg_key>a</arg_key><arg_value>1</tool_call>")
    assert outcomes(read([text, chunk("stop")], syntax="glm")) == [F_A]
    assert outcomes(read([text, chunk("length")], syntax="glm")) == [("f", "truncated")]


def test_the_plain_completions_endpoint_carries_text_too():
    events = [{"choices": [{"text": text}]} for text in cut(HERMES_G)]
    assert outcomes(read(events, syntax="hermes")) == [G_B]


def test_bare_text_replies_in_the_chat_form_and_keeps_the_models_ids():
    turn = streamcalls.parse("Wait." + WRITERS["kimi-k2"]([F_A]), syntax="kimi-k2")
    call = {"id": "functions.f:0", "type": "function", "function": {"name": "f", "arguments": '{"a": 1}'}}
    assert turn.messages({"functions.f:0": "done"}) == [
        {"role": "assistant", "content": "Wait.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "functions.f:0", "content": "done"},
    ]


@pytest.mark.parametrize(
    ("syntax", "text"),
    [
        ("harmony", "Plain."),
        ("llama4-pythonic", "[1] and [a](b)"),
        ("llama4-pythonic", "[Update(it is 2027)] Hi"),
        ("llama3-json", '{"name": "Bo"}'),
    ],
)
def test_what_only_looks_like_markup_is_text(syntax, text):
    shown, turn, _ = pushed(list(text), parser_type=LiveParser, syntax=syntax)
    assert turn.text == text and all(isinstance(event, Text) for event in shown)
