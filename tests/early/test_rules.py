"""Calls that look lost for a while, and what is left of a turn that was stopped."""

import asyncio
import itertools

import httpx
import pytest

import streamcalls

from ..support.reading import declare, outcomes
from ..support.syntaxes import WRITERS
from ..support.wires import Script, body_of, candidate, chunk, cut, events_of, piece, step_events
from .checking import check_failing_fast

LONG = "word " * 20


def closed(**properties):
    return {"type": "object", "properties": {"rest": {"type": "string"}, **properties}, "additionalProperties": False}


def assert_valid(chunks, tools, expected, **options):
    plain, early = check_failing_fast(chunks, tools, **options)
    assert outcomes(plain) == outcomes(early) == expected


def test_a_name_that_grows_is_not_held_to_the_shorter_tools_schema():
    chunks = [piece('{"all": 1,', "get", "c1"), piece(' "rest": ""', "_all"), piece("}"), chunk("tool_calls")]
    assert_valid(chunks, declare(get=closed(), get_all=closed(all={})), [("get_all", {"all": 1, "rest": ""})])


def test_a_namespace_may_come_with_the_calls_end():
    inner = {"type": "function", "name": "add", "parameters": closed(who={})}
    tools = [inner | {"parameters": closed()}, {"type": "namespace", "name": "crm", "tools": [inner]}]
    events = events_of("openai-responses", Script([("add", {"who": 1, "rest": LONG})]))
    events[-2]["item"]["namespace"] = "crm"
    assert_valid(events, tools, [("add", {"who": 1, "rest": LONG})])


def test_a_value_in_a_tag_may_be_read_again_as_text():
    port = {"anyOf": [{"type": "string"}, {"type": "integer", "minimum": 1024}]}
    given = {"port": "80", "rest": LONG}
    chunks = cut(WRITERS["qwen3-xml"]([("f", given)]))
    assert_valid(chunks, declare(f=closed(port=port)), [("f", given)], syntax="qwen3-xml")


def test_a_python_word_in_a_tag_is_no_broken_json():
    text = WRITERS["qwen3-xml"]([("f", {"on": "True", "rest": LONG})])
    tools = declare(f=closed(on={"type": "boolean"}))
    assert_valid(list(text), tools, [("f", {"on": True, "rest": LONG})], syntax="qwen3-xml")


def test_gemini_may_come_back_to_a_value():
    def entry(path, text, goes_on=False):
        written = {"jsonPath": path, "stringValue": text, "willContinue": goes_on}
        return candidate({"functionCall": {"partialArgs": [written], "willContinue": True}})

    events = [candidate({"functionCall": {"name": "f", "willContinue": True}})]
    events += [entry("$.mode", "fa", True), entry("$.rest", "x"), entry("$.mode", "st")]
    events += [candidate({"functionCall": {}}), candidate({"text": ""}, finish="STOP")]
    assert_valid(events, declare(f=closed(mode={"const": "fast"})), [("f", {"mode": "fast", "rest": "x"})])


def test_an_agent_may_answer_its_own_call():
    deltas = [{"type": "arguments_delta", "arguments": part} for part in cut('{"query": "tides"}')]
    events = [{"event_type": "interaction.created", "interaction": {"id": "i1", "agent": "researcher"}}]
    events += step_events(0, {"type": "function_call", "id": "c1", "name": "search"}, *deltas)
    events += step_events(1, {"type": "function_result", "call_id": "c1", "result": "Six."})
    events.append({"event_type": "interaction.completed", "interaction": {"id": "i1", "status": "completed"}})
    assert check_failing_fast(events, declare("f"))[1].provider_calls == ("search",)


def test_coerce_may_drop_a_null_under_a_forbidden_key():
    tools = streamcalls.Toolset(declare(f=closed(old=False)), coerce=True)
    assert_valid(events_of("anthropic", Script([("f", {"old": None, "rest": LONG})])), tools, [("f", {"rest": LONG})])


@pytest.mark.parametrize(
    "forbidding",
    [
        {"allOf": [closed()]},
        {"$ref": "#/$defs/all", "$defs": {"all": closed()}},
        {"unevaluatedProperties": False, "anyOf": [{"properties": {"rest": {}}}]},
        {"propertyNames": {"maxLength": 4}},
    ],
)
def test_the_model_is_told_which_key_is_forbidden(forbidding):
    events = events_of("openai-chat", Script([("f", {"colour": LONG})]))
    (call,) = check_failing_fast(events, declare(f={"type": "object", **forbidding}))[1].calls
    assert (call.reason, call.raw) == ("schema", '{"colour": "') and "'colour'" in call.message


def test_a_wrong_value_is_explained_as_without_the_option():
    events = events_of("openai-chat", Script([("f", {"sizes": [1, "two"], "rest": LONG})]))
    plain, early = check_failing_fast(events, declare(f=closed(sizes={"items": {"type": "integer"}})))
    assert early.ending == "cut" and early.calls[0].message == plain.calls[0].message
    assert early.quirks == () and early.continues


def test_blanks_before_the_object_are_stopped():
    parser = streamcalls.Parser(fail_fast=True)
    calls = [call for each in [piece("", "f", "c1"), *[piece("    ")] * 250] for call in parser.feed(each)]
    assert [call.reason for call in calls] == ["limit"] and parser.is_over


def test_an_async_response_is_not_read_on():
    pieces = body_of("openai-chat", events_of("openai-chat", Script([("erase", {"rest": LONG})])))
    read = []

    async def body():
        for each in pieces:
            read.append(each)
            yield each

    async def main():
        response = httpx.Response(200, content=body())
        calls = [call.reason async for call in streamcalls.awrap(response, declare("f"), fail_fast=True)]
        return calls, response.is_closed

    assert asyncio.run(main()) == (["unknown_tool"], True) and len(read) == 3


def test_the_option_needs_a_source_that_may_be_closed_and_validation():
    with pytest.raises(ValueError, match="keep_open"):
        streamcalls.Parser(fail_fast=True, keep_open=True)
    with pytest.raises(ValueError, match="needs validation"):
        streamcalls.relay([], fail_fast=True, validate=False)


@pytest.mark.parametrize(
    ("syntax", "start", "rest"),
    [
        ("hermes", '<tool_call>{"name": "f", "arguments":', '{"a": 1}}</tool_call>'),
        ("mistral", "[TOOL_CALLS]f[ARGS]", '{"a": 1}'),
        ("qwen3-xml", "<tool_call>\n<function=f>\n<parameter=a>\n1\n</parameter>", "</function></tool_call>"),
        ("glm", "<tool_call>f<arg_key>a</arg_key><arg_value>1</arg_value>", "</tool_call>"),
    ],
)
def test_endless_blanks_between_a_calls_markup(syntax, start, rest):
    tools = declare(f=closed(a={"type": "integer"}))
    blanks = iter("\n" * 5000)
    (lost,) = streamcalls.wrap(itertools.chain([start], blanks), tools, syntax=syntax, fail_fast=True)
    assert lost.reason == "limit" and len(list(blanks)) == 4000
    assert_valid([start, *"\n" * 999, rest, *"\n" * 2000], tools, [("f", {"a": 1})], syntax=syntax)
