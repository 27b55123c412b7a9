"""Raw model text: what the conformance suite does not cover."""

import itertools
import json
from functools import partialmethod

import pytest

import streamcalls
from streamcalls import ArgumentText, LiveParser, Text
from streamcalls._reading.pipeline import Pipeline
from streamcalls._text import SYNTAXES as TABLE

from ..support.reading import declare, outcomes, pushed, read, read_text, release_points
from ..support.syntaxes import M3, SYNTAXES, WHOLE_ANSWERS, WRITERS, dsml, glm, tools_for
from ..support.wires import WIRES, Script, chunk, cut, events_of, piece

F_A, G_B = ("f", {"a": 1}), ("g", {"b": 2})
STREAMING = [syntax for syntax in SYNTAXES if syntax not in WHOLE_ANSWERS]
HERMES_G = WRITERS["hermes"]([G_B])


def gemma_f(members):
    return f"<|tool_call>call:f{{{members}}}<tool_call|>"


@pytest.mark.parametrize("syntax", STREAMING)
def test_it_really_streams(syntax):
    calls = [("f", {"s": "0123456789" * 4}), G_B]
    text = WRITERS[syntax](calls)
    parser, arrived = LiveParser(tools_for(calls), syntax=syntax), ""
    for at, character in enumerate(text):
        if "".join(event.text for event in parser.feed(character) if isinstance(event, ArgumentText)) == character:
            arrived += text[at]
    assert arrived == calls[0][1]["s"]
    first, second = release_points(list(text + "\n\n"), syntax=syntax)
    is_one_list = syntax in ("llama4-pythonic", "lfm2", "olmo3")
    assert second == "close" and (first == "close" if is_one_list else first < text.rindex("2"))


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_a_cut_call_is_truncated_and_stays_out_of_the_text(syntax):
    text = WRITERS[syntax]([("f", {"s": "begun|unsent"})])
    turn = read_text(text[: text.index("|unsent")], syntax, declare("f"))
    assert (outcomes(turn), turn.text, turn.complete) == ([("f", "truncated")], "", False)


@pytest.mark.parametrize("syntax", STREAMING)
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
        ("qwen3-xml", HERMES_G, [G_B]),
        ("qwen3-xml", "<function=f>\n<parameter=a\n1\n</parameter>\n</function>", [("f", "malformed")]),
        ("mistral", WRITERS["mistral-v3"]([F_A]) + '[TOOL_CALLS]g{"b": 2}', [F_A, G_B]),
        ("mistral-v3", WRITERS["mistral"]([F_A]), [F_A]),
        ("mistral", '[TOOL_CALLS]Comes before {"a": 1}</s>', [("Comes before", "malformed")]),
        ("llama3-json", "<|python_tag|>[f(a=1)]", [F_A]),
        ("lfm2", WRITERS["xlam"]([F_A, G_B]).join(["<|tool_call_start|>", "<|tool_call_end|>"]), [F_A, G_B]),
        ("lfm2", "<|tool_call_start|>[f(a='x\ny', b=null)]<|tool_call_end|>", [("f", {"a": "x\ny", "b": None})]),
        ("olmo3", "<function_calls>f(a=1)\nand so on</function_calls>", [("f", "malformed"), ("and", "malformed")]),
        ("longcat", glm("longcat_{}")([F_A]), [F_A]),
        ("hy3", glm("{}", "<tool_sep>", "tool_calls")([F_A]), [F_A]),
        ("deepseek-v4", dsml("function_calls", "|DSML|")([F_A]) + dsml("calls", "｜｜DSML｜｜ ")([G_B]), [F_A, G_B]),
        ("kimi-k2", WRITERS["kimi-k2"]([F_A]).replace("calls_section", "call_section"), [F_A]),
        ("minimax-m2", "<minimax:tool_call>\nf(a=1)\n</minimax:tool_call>", [("", "malformed")]),
        ("minimax-m2", "<minimax:tool_call>\n", [("", "truncated")]),
        ("minimax-m3", WRITERS["minimax-m3"]([F_A, G_B]).replace(f"{M3}</a>", ""), [("f", "malformed"), G_B]),
        ("minimax-m3", WRITERS["minimax-m3"]([F_A, G_B]).replace(f"{M3}</invoke>", "", 1), [("f", "malformed"), G_B]),
        ("minimax-m3", WRITERS["minimax-m3"]([("f", {"a": {"item": 1, "b": 2}})]), [("f", "malformed")]),
        ("apertus", '<|tools_prefix|>[{"f": {"a": 1}, "g": {"b": 2}}]<|tools_suffix|>', [("f", "malformed")]),
        ("muse", ' to=f<|message|>{"a": 1}<|eot|>', [("f", "malformed")]),
        ("muse", " to=s<|message|>{}<|eot|>", [("s", "malformed")]),
        ("muse", " to=se", []),
        ("harmony", '<|channel|>analysis code to=functions.f {"a": 1}<|call|>', [("f", "malformed")]),
        ("minicpm5", WRITERS["minicpm5"]([("f", {"a": "<]]]]><![CDATA[>"})]), [("f", {"a": "<]]>"})]),
        ("glm", "<tool_call>f<arg_key>a</arg_key> x </arg_value></tool_call>", [("f", {"a": " x "})]),
        ("inkling", WRITERS["inkling"]([F_A]).removeprefix("<|message_model|>"), [F_A]),
        ("glm", "<tool_call>f<arg_key>a</arg_key>\n1</arg_value></tool_call>", [F_A]),
        ("glm", "<tool_call>f<arg_key>a</arg_key></arg_value></tool_call>", [("f", "malformed")]),
        ("glm", "<tool_call>f<arg_key>a</arg_key>1<2</arg_value></tool_call>", [("f", "malformed")]),
        ("glm", "<tool_call>f<arg_key>a</arg_key>1</tool_call>", [("f", "malformed")]),
        ("glm", "<tool_call>f<arg_key>a</arg_key>arg_value>1</arg_value></tool_call>", [("f", "malformed")]),
        ("glm", "<tool_call>f<arg_key><arg_key>a</arg_key><arg_value>1</arg_value></tool_call>", [("f", "malformed")]),
        ("gemma4", "<|tool_call>:f{a=1}<tool_call|><tool_call|>", [F_A]),
        (
            "gemma4",
            gemma_f(r"""'a':'it\'s: 1',b:"\"\n\\",it's:None"""),
            [("f", {"a": "it's: 1", "b": '"\n\\', "it's": None})],
        ),
        ("gemma4", gemma_f(r"a:'C:\new'"), [("f", "malformed")]),
        ("gemma4", gemma_f("a=12:30"), [("f", "malformed")]),
        ("gemma4", gemma_f("a:'x<|\"|>,b:<|\"|>y'"), [("f", "malformed")]),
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
        ({"type": "object"}, "{'a': (1, None), 'b': \"it's\"}", {"a": [1, None], "b": "it's"}),
        ({"type": ["array", "string"]}, "['a']", "['a']"),
        ({}, "['a']", "['a']"),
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
    turn = read_text(f"a{HERMES_G}b", "hermes", prompt=prompt)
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
    turn = read_text(f"<think>A <tool_call> tag.</think>Hi{WRITERS['qwen3-xml']([G_B])}", "qwen3-xml")
    assert (turn.reasoning, turn.text, outcomes(turn)) == ("A <tool_call> tag.", "Hi", [G_B])


def test_an_argument_outside_the_envelopes_arguments_is_not_dropped():
    text = '<tool_call>{"name": "f", "arguments": {"a": 1}, "%s": 2}</tool_call>'
    tools = tools_for([("f", {"a": 1, "b": 2})])
    assert [outcomes(read_text(text % key, "hermes", tools)) for key in "bc"] == [[("f", "malformed")], [F_A]]


@pytest.mark.parametrize("syntax", STREAMING)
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


@pytest.mark.parametrize("text", ["['a'], w=2", "['a'])", "['a'", "[a]", "{'a': 1, 'a': 2}", "['a' + 'b']"])
def test_a_container_that_is_no_python_literal_is_left_to_the_schema(text):
    tools = declare(f={"properties": {"v": {"type": ["array", "object"]}}})
    assert outcomes(read_text(WRITERS["seed-oss"]([("f", {"v": text})]), "seed-oss", tools)) == [("f", "schema")]


@pytest.mark.parametrize("syntax", ["glm", "seed-oss", "minimax-m2", "deepseek-v4", "kimi-k3", "minicpm5"])
def test_a_value_that_took_in_the_next_argument_is_malformed(syntax):
    calls = [("f", {"a": "VALUE", "b": "x"})]
    (closer,) = {
        form.argument_end
        for form in TABLE[syntax].forms
        if getattr(form, "argument_end", "?") in WRITERS[syntax](calls)
    }
    text = WRITERS[syntax](calls).replace(closer, "", 1)
    assert outcomes(read_text(text, syntax, tools_for(calls))) == [("f", "malformed")]


def test_a_value_may_quote_the_opener_of_an_argument_that_is_given_or_not_declared():
    calls = [("f", {"a": "<arg_key>b</arg_key> and <arg_key>c</arg_key>", "b": "x"})]
    assert outcomes(read_text(WRITERS["glm"](calls), "glm", tools_for(calls))) == calls


def test_functiongemmas_quoted_values_take_their_types_from_the_schema():
    text = WRITERS["functiongemma"]([("f", {"n": "2", "s": "2", "rows": "['a']"})])
    calls = [("f", {"n": 2, "s": "2", "rows": ["a"]})]
    assert outcomes(read_text(text, "functiongemma", tools_for(calls))) == calls
    assert outcomes(read_text(WRITERS["gemma4"]([("f", {"n": "2"})]), "gemma4", tools_for(calls))) == [("f", "schema")]


def test_minimax_m3_follows_references_for_its_types():
    row = {"type": "object", "properties": {"item": {"type": "string"}, "tags": {"type": "array"}}}
    schema = {"properties": {"rows": {"type": "array", "items": {"$ref": "#/$defs/row"}}}, "$defs": {"row": row}}
    calls = [("f", {"rows": [{"item": "007", "tags": []}, {}]})]
    assert outcomes(read_text(WRITERS["minimax-m3"](calls), "minimax-m3", declare(f=schema))) == calls


@pytest.mark.parametrize("syntax", ["mistral-v3", "cohere", "nemotron-json", "granite3"])
@pytest.mark.parametrize("has_stop", [False, True])
def test_an_array_that_never_closes_leaves_the_turn_cut(syntax, has_stop):
    text = WRITERS[syntax]([F_A])
    turn = read_text(text[: text.rindex("]")] + TABLE[syntax].stops[0] * has_stop, syntax)
    assert (outcomes(turn), turn.text, turn.complete) == ([F_A], "", False)


@pytest.mark.parametrize(
    ("syntax", "text"),
    [
        ("gemma4", "<|channel>Hm<channel|>Hi<channel|>"),
        ("gemma4", "<|channel>thoughtHm<channel|>Hi"),
        ("harmony", "<|channel|>analysis Hm<|end|><|start|>assistant<|channel|>final Hi<|return|>"),
        ("harmony", "<|channel|>analysis<|message|>Hm<|end|><|start|>assistant<|channel|>commentary Hi<|end|>"),
        ("cohere", "<|START_THINKING|>Hm<|END_THINKING|><|START_TEXT|>Hi<|END_TEXT|><|END_OF_TURN_TOKEN|>"),
        ("muse", " to=self<|message|>Hm<|eom|><|start|>assistant to=user<|message|>Hi<|eot|>"),
        ("inkling", "<|content_thinking|>Hm<|end_message|><|message_model|><|content_text|>Hi<|end_message|>"),
        ("solar", "<|think|>Hm<|end|><|begin|>assistant<|content|>Hi<|end|>"),
        ("apriel", "Here are my reasoning steps:\nHm\n[BEGIN FINAL RESPONSE]\nHi\n[END FINAL RESPONSE]\n<|end|>"),
        ("minimax-m3", "<mm:think>Hm</mm:think>Hi[e~["),
    ],
)
def test_the_markup_around_reasoning_and_answers_is_dropped(syntax, text):
    turn = read_text(text, syntax)
    assert (turn.reasoning, turn.text, turn.calls, turn.complete) == ("Hm", "Hi", (), True)


@pytest.fixture
def keeps_blanks(monkeypatch):
    monkeypatch.setattr(Pipeline, "__init__", partialmethod(Pipeline.__init__, keeps_blanks=True))


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_an_answer_without_markup_can_keep_every_blank(syntax, keeps_blanks):
    for text in (" \n", "\n  Hi  there \n\n", ' {"a": 1} ', "\n[a] \n", " ```json\n{}\n```\n", " to=x "):
        assert read_text(text, syntax, declare("f")).text == text


def test_blanks_beside_markup_are_still_layout(keeps_blanks):
    assert read_text(f"\n<think>Hm</think>\n\nHi\n{HERMES_G}\n", "hermes").text == "Hi"


@pytest.mark.parametrize("start", ["", "Hi", "<tool_call>", '{"name": "f", "arguments": {}}', "<think>" + HERMES_G])
def test_held_text_is_bounded(start):
    chunks = itertools.chain([start], itertools.repeat(" " * 1000, 1000))
    _, _, error = pushed(chunks, declare("f"), syntax="hermes", limits=streamcalls.Limits(turn_size=50_000))
    assert "limit of 50000 characters" in str(error) and next(chunks)


@pytest.mark.parametrize("size", [1, 1000])
def test_what_follows_an_overlong_whole_answer_does_not_depend_on_the_cuts(size):
    text = '[{"name": "f", "arguments": {"s": "%s"}}, {"note":  "rest"}]' % ("x" * 200)
    parser = LiveParser(declare("f"), syntax="xlam", limits=streamcalls.Limits(call_size=100))
    for part in cut(text, size):
        parser.feed(part)
    parser.close()
    assert (outcomes(parser.turn)[0], parser.turn.text) == (("f", "limit"), '"rest"}]')


@pytest.mark.parametrize("size", [1, 3, 200])
def test_nothing_is_left_of_an_overlong_value_in_a_call_that_had_failed(size):
    text = f"<tool_call>f<arg_key><a</arg_key><arg_value>[{'1, ' * 15}]</arg_value></tool_call>"
    parser = LiveParser(syntax="glm", limits=streamcalls.Limits(call_size=40))
    for part in cut(text, size):
        parser.feed(part)
    parser.close()
    assert [(call.reason, call.raw) for call in parser.turn.calls] == [("malformed", '{"<a": ""}')]
