"""Values that can be read as JSON or as text."""

import json

import pytest

import streamcalls

from ..support.reading import read_text
from ..support.syntaxes import WRITERS

UNTYPED = ["qwen3-xml", "glm", "minimax-m2", "minimax-m3", "minicpm5", "functiongemma", "solar2"]
TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
SMALL_OR_TEXT = {"anyOf": [{"type": "integer", "maximum": 9}, TEXT]}
MANY = [f"k{at}" for at in range(40)]


def having(**properties):
    return {"type": "object", "properties": properties}


def call_of(syntax, schema, arguments):
    text = WRITERS[syntax]([("f", arguments)])
    (call,) = read_text(text, syntax, [{"name": "f", "parameters": schema}]).calls
    return call


@pytest.mark.parametrize("syntax", UNTYPED)
@pytest.mark.parametrize(
    ("schema", "arguments"),
    [
        (having(a=SMALL_OR_TEXT, b=SMALL_OR_TEXT), {"a": "1.50", "b": 3}),
        (having(a=SMALL_OR_TEXT, b=SMALL_OR_TEXT), {"a": "12", "b": 3}),
        (having(a={"type": ["boolean", "string"], "enum": ["True", False]}), {"a": "True"}),
        ({"patternProperties": {"^a": TEXT}, "additionalProperties": WHOLE}, {"a": "7", "b": 7}),
        ({"patternProperties": {"^a": WHOLE}, "additionalProperties": TEXT}, {"a": 7, "b": "7"}),
        ({"if": having(b={"const": "x"}), "then": having(a=TEXT), "else": having(a=WHOLE)}, {"a": "7", "b": "x"}),
        (
            {"oneOf": [having(b={"const": b}, **dict.fromkeys(MANY, a)) for b, a in [("x", WHOLE), ("y", TEXT)]]},
            {**dict.fromkeys(MANY, "1"), "b": "y"},
        ),
    ],
)
def test_the_whole_schema_picks_the_reading(syntax, schema, arguments):
    call = call_of(syntax, schema, arguments)
    assert call.ok
    assert call.arguments == json.loads(call.raw) == arguments


def test_elements_are_read_again_at_any_depth():
    arguments = {"rows": [{"a": 3}, {"a": "30"}]}
    schema = having(rows={"type": "array", "items": having(a=SMALL_OR_TEXT)})
    assert call_of("minimax-m3", schema, arguments).arguments == arguments


@pytest.mark.parametrize("syntax", ["hermes", "gemma4", "functiongemma", "kimi-k3", "deepseek-v4"])
def test_a_type_that_the_markup_shows_stands(syntax):
    assert not call_of(syntax, having(a=SMALL_OR_TEXT), {"a": 30}).ok


def test_a_call_that_no_reading_mends_keeps_its_first():
    call = call_of("glm", having(a=SMALL_OR_TEXT) | {"required": ["b"]}, {"a": 30})
    assert (call.ok, call.raw) == (False, '{"a": 30}')


def test_reading_again_does_not_hide_a_repeated_key():
    text = (
        "<tool_call>f" + "".join(f"<arg_key>a</arg_key><arg_value>{a}</arg_value>" for a in (30, "x")) + "</tool_call>"
    )
    (call,) = streamcalls.parse(text, [{"name": "f", "parameters": having(a=SMALL_OR_TEXT)}], syntax="glm").calls
    assert not call.ok
    (call,) = streamcalls.parse(
        text.replace(">x<", ">40<"), [{"name": "f", "parameters": having(a=SMALL_OR_TEXT)}], syntax="glm"
    ).calls
    assert not call.ok


def test_the_relay_sends_the_final_reading():
    text = WRITERS["glm"]([("f", {"a": "30"})])
    events = [{"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": "stop"}]}]
    tools = [{"name": "f", "parameters": having(a=SMALL_OR_TEXT)}]
    body = b"".join(streamcalls.relay(events, tools, syntax="glm"))
    assert [call.arguments for call in streamcalls.wrap([body], tools)] == [{"a": "30"}]


def test_reading_one_value_as_text_keeps_the_digits_of_another():
    properties = {"code": {"type": ["string", "integer"], "minimum": 1000}, "sum": {"type": "number"}}
    tools = [{"name": "f", "parameters": {"type": "object", "properties": properties}}]
    text = "<tool_call>f<arg_key>code</arg_key><arg_value>7</arg_value><arg_key>sum</arg_key>"
    turn = read_text(f"{text}<arg_value>0.100000000000000000010</arg_value></tool_call>", "glm", tools)
    assert turn.calls[0].raw == '{"code": "7", "sum": 0.100000000000000000010}'
