"""A name that a wire forbids goes under an alias. The program sees the declared name, and the model the alias."""

import json
import pickle

import pytest

import streamcalls
from streamcalls import CallStarted, Toolset, Turn

from ..running.test_definitions import WIRES
from ..support.wires import Script, body_of, chat_response, chunk, events_of, piece, response_of
from .checking import checked, shape, tool

NAME, ALIAS = "files/read", "files_read_e64da4c9"
TOOLS = Toolset([tool(shape(line={"type": "integer"}), NAME)])


def sent_names(*names):
    return [one["name"] for one in Toolset([tool(shape(), name) for name in names]).definitions("anthropic")]


def test_an_alias_does_not_depend_on_the_other_tools():
    assert sent_names(NAME) == [ALIAS]
    assert sent_names("files_read", "files.read", NAME)[::2] == ["files_read", ALIAS]


def test_a_tool_that_is_named_like_an_alias_keeps_its_name():
    moved, kept = sent_names(NAME, ALIAS)
    assert (kept, sent_names(ALIAS, NAME)) == (ALIAS, [ALIAS, moved]) and moved != ALIAS
    tools = [tool(shape(), NAME), tool(shape(), ALIAS)]
    assert [checked(tools, {}, name).name for name in (moved, kept)] == [NAME, ALIAS]


def test_a_guess_at_an_alias_is_no_tool():
    assert checked(TOOLS, {}, "files_read").reason == "unknown_tool"


@pytest.mark.parametrize("wire", WIRES)
def test_events_have_the_declared_name_and_every_reply_the_alias(wire):
    stream = streamcalls.wrap(events_of(wire, Script([(ALIAS, {"line": 1}), (ALIAS, {"line": "x"})])), TOOLS)
    assert {event.name for event in stream.events() if hasattr(event, "name")} == {NAME}
    turn = stream.turn
    assert "name" not in str(turn.quirks)
    for copy in (Turn.from_json(turn.to_json(), TOOLS), pickle.loads(pickle.dumps(turn)), turn):
        reply = json.dumps(copy.run({NAME: lambda line: "The first line."}))
        assert NAME not in reply and "The first line." in reply
        assert reply.count(ALIAS) >= 2 or wire == "openai-realtime"  # That server keeps the calls.


def test_a_broken_call_goes_back_under_its_alias():
    turn = streamcalls.parse(chat_response(Script([(ALIAS, "{]")])), TOOLS)
    assert turn.messages({})[0]["tool_calls"][0]["function"]["name"] == ALIAS


def test_an_alias_may_come_in_pieces():
    pieces = [piece(name=ALIAS[:7], id="a"), piece(name=ALIAS[7:]), piece('{"line": 1}'), chunk("tool_calls")]
    started, *_, call = streamcalls.wrap(pieces, TOOLS).events()
    assert (type(started), started.name, call.name, call.ok) == (CallStarted, NAME, NAME, True)


@pytest.mark.parametrize(
    ("syntax", "text"),
    [
        ("hermes", f'<tool_call>{{"name": "functions.{ALIAS}", "arguments": {{"line": 1}}}}</tool_call>'),
        (
            "qwen3-xml",
            f"<tool_call>\n<function={ALIAS}>\n<parameter=line>\n1\n</parameter>\n</function>\n</tool_call>",
        ),
        ("pythonic", f"[{ALIAS}(line=1)]"),
    ],
)
def test_an_alias_in_raw_text(syntax, text):
    turn = streamcalls.parse(text, TOOLS, syntax=syntax)
    assert [(call.name, call.arguments) for call in turn.calls] == [(NAME, {"line": 1})]
    assert turn.run({NAME: lambda line: ""})[0]["tool_calls"][0]["function"]["name"] == ALIAS


@pytest.mark.parametrize("namespace", [ALIAS, "functions"])
def test_an_alias_in_a_namespace_that_openai_gives_it(namespace):
    response = response_of("openai-responses", Script([(ALIAS, {"line": 1})]))
    response["output"][-1]["namespace"] = namespace
    *_, call, result = streamcalls.parse(response, TOOLS).run({NAME: lambda line: "Read."})
    assert (call["namespace"], call["name"], result["output"]) == (namespace, ALIAS, "Read.")


def test_a_loaded_tool_cannot_take_an_alias():
    response = response_of("openai-responses", Script([(ALIAS, {"line": 1})]))
    response["output"].insert(0, {"type": "tool_search_output", "tools": [{"type": "function", "name": ALIAS}]})
    assert streamcalls.parse(response, TOOLS).calls[0].name == NAME


@pytest.mark.parametrize("wire", ["openai-chat", "openai-responses", "anthropic"])
@pytest.mark.parametrize("declared", [NAME, ALIAS])
def test_a_relay_sends_the_name_that_its_client_declared(wire, declared):
    body = body_of(wire, events_of(wire, Script([(ALIAS, {"line": 1})])))
    relayed = b"".join(streamcalls.relay(body, [tool(shape(), declared)]))
    assert [(call.ok, call.name) for call in streamcalls.wrap([relayed])] == [(True, declared)]
