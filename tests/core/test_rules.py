"""The stream rules that the core keeps for every wire."""

import itertools
import json

import pytest

import streamcalls
from streamcalls import Limits, StreamError

from ..support.events import block_events, json_delta, message_delta, tool_use
from ..support.reading import declare, outcomes, pushed, read
from ..support.wires import WIRES, Script, body_of, candidate, chunk, compact, events_of, piece, response_of

A, F_A = '{"a": 1}', ("f", {"a": 1})
END = chunk("tool_calls")
every_wire = pytest.mark.parametrize("wire", WIRES)


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([piece("", "f", "1"), piece(A, "f", "2")], [("f", "truncated"), F_A]),
        ([piece({}, "f", "1"), piece(A, "f", "2")], [("f", "truncated"), F_A]),
        ([piece("", "f", "1"), piece(A, "f", "1", 1)], [("f", "truncated"), F_A]),
        ([piece("{}", "f", "1"), piece(A, "f", "2")], [("f", {}), F_A]),
        ([piece("", "g", "1"), piece(A, "f", "2")], [("g", {}), F_A]),
        ([piece("", "f", "1"), piece(A, "f", "2", 1)], [("f", {}), F_A]),
        ([piece("", "f", "1", None), piece(A, "f", "2", None)], [("f", {}), F_A]),
    ],
)
def test_a_call_with_no_text_is_a_mere_head_if_the_same_call_begins_again(events, expected):
    assert outcomes(read([*events, END])) == expected


def test_a_call_with_no_text_needs_its_end_event():
    start, stop = block_events(0, tool_use("1"))
    assert outcomes(read([start, stop, message_delta()], as_wire="anthropic")) == [("f", {})]
    assert outcomes(read([start, message_delta()], as_wire="anthropic")) == [("f", "truncated")]


def test_a_placeholder_that_had_left_is_taken_back_when_the_arguments_come():
    start, placeholder, stop = block_events(0, tool_use("1"), json_delta("{}"))
    late = placeholder | {"delta": json_delta(A)}
    turn = read([start, placeholder, stop, *block_events(1, tool_use("2", a=1)), late], as_wire="anthropic")
    assert (outcomes(turn), turn.retracted) == ([("f", {}), F_A, ("f", "malformed")], {"1"})


@every_wire
@pytest.mark.parametrize(("again", "expected"), [({"b": [2], "a": 1}, "malformed"), ({"a": True, "b": [2]}, None)])
def test_one_id_runs_once(wire, again, expected):
    events = events_of(wire, Script([("f", {"a": 1, "b": [2]}), ("f", again)]))
    turn = read(json.loads(json.dumps(events).replace("call_1", "call_0")), as_wire=wire)
    assert outcomes(turn) == [("f", {"a": 1, "b": [2]}), ("f", expected or again)]


def test_done_ends_the_turn_and_the_reading():
    def source():
        yield from body_of("openai-chat", [piece(A, "f", "1"), END])
        raise AssertionError("read past [DONE]")

    assert [call.ok for call in streamcalls.wrap(source())] == [True]
    parser = streamcalls.Parser()
    body = b"".join(body_of("openai-chat", [piece(A, "f", "1"), END]))
    assert (len(parser.feed(body + b"data: junk\n\n")), parser.turn.ending) == (1, "calls")
    assert (parser.feed(body), parser.close(), len(parser.turn.calls)) == ((), (), 1)


@pytest.mark.parametrize(
    ("wire", "events"),
    [
        ("openai-chat", [chunk(content="Hi"), END, chunk("stop")]),
        ("openai-chat", [{"choices": [{"finish_reason": "stop", "native_finish_reason": "MALFORMED_FUNCTION_CALL"}]}]),
        ("anthropic", [*block_events(0, {"type": "text", "text": "Hi"}), message_delta()]),
        ("gemini", [candidate(finish="MALFORMED_FUNCTION_CALL")]),
        ("bedrock-converse", [{"messageStop": {"stopReason": "tool_use"}}]),
        ("bedrock-converse", [{"messageStop": {"stopReason": "malformed_tool_use"}}]),
        ("cohere", [{"type": "message-end", "delta": {"finish_reason": "TOOL_CALL"}}]),
    ],
)
def test_a_call_that_never_came_is_invalid_and_is_answered_as_user_text(wire, events):
    turn = read(events, as_wire=wire)
    messages = turn.messages()
    assert (outcomes(turn), turn.continues, messages[-1]["role"]) == ([("", "malformed")], True, "user")
    assert turn.calls[0].message in json.dumps(messages[-1]) and turn.calls[0].id not in json.dumps(messages)


def test_no_call_is_made_up_where_another_stands_for_it():
    assert read([chunk(executed_tools=[{"type": "search"}]), END]).calls == ()
    whole, cut = {"name": "f", "args": {"a": 1}}, {"name": "f", "willContinue": True}
    turns = [
        read([candidate({"functionCall": call}, finish="MALFORMED_FUNCTION_CALL")], None, "gemini")
        for call in (whole, cut)
    ]
    assert [outcomes(turn) for turn in turns] == [[F_A, ("", "malformed")], [("f", "truncated")]]


@every_wire
@pytest.mark.parametrize("name", [" f\n", "functions.f", "f<|channel|>commentary", "functions.f <|end|></tool_call>"])
def test_a_declared_name_is_found_in_its_wrapping(wire, name):
    turn = read(events_of(wire, Script([(name, {"a": 1})])), declare("f"), wire)
    assert (outcomes(turn), turn.quirks) == ([F_A], ("name_decorated",))


@pytest.mark.parametrize(
    "name",
    ["f<arg_key>a</arg_key>", "f<|channel|>tmp", "f<|message|>{}", "f<a=1>", "<|x|>f", "tools.f", "F", "f()", "f g"],
)
def test_any_other_name_stays_unknown(name):
    assert outcomes(read([piece("{}", name, "1"), END], declare("f"))) == [(name, "unknown_tool")]


def test_a_declared_name_that_looks_wrapped_is_itself():
    assert outcomes(read([piece(A, "functions.f", "1"), END], declare("f", "functions.f")))[0][0] == "functions.f"


@pytest.mark.parametrize(
    ("event", "named"),
    [
        ({"serverContent": {}, "usageMetadata": {"promptTokenCount": 1}}, "Gemini Live"),
        ({"toolCall": {"functionCalls": []}}, "Gemini Live"),
        ({"type": "response.event", "event": {}}, "OpenAI Live"),
    ],
)
def test_a_neighbouring_api_is_named(event, named):
    with pytest.raises(StreamError, match=named):
        streamcalls.parse(event)


@pytest.mark.parametrize("start", ["", ": hello\n\n", "event: chunk\r\n"])
def test_a_body_given_as_str_under_a_syntax(start):
    body = start + b"".join(body_of("openai-chat", [piece(A, "f", "1"), END])).decode()
    for form in ([body], list(body)):
        assert outcomes(pushed(form, syntax="hermes", wire="openai-chat")[1]) == [F_A]
        assert "wire=" in str(pushed(form, syntax="hermes")[2])


@pytest.mark.parametrize("text", ["data: is plural", "event: the party\nis at eight", 'Here:\ndata: {"a": 1}', ":)"])
def test_prose_that_only_resembles_a_body_is_text(text):
    assert pushed(list(text), syntax="hermes")[1].text == text


def test_an_error_that_a_look_at_the_turn_meets_is_raised_by_the_next_step():
    for step in (lambda parser: parser.feed("x"), lambda parser: parser.close()):
        parser = streamcalls.Parser(syntax="hermes", limits=Limits(calls=1))
        parser.feed('<tool_call>{"name": "f", "arguments": {}}')
        parser.feed('<tool_call>{"name": "g",')  # It piles up unread, since no closer has come before it.
        assert parser.turn.ending is None
        with pytest.raises(StreamError, match="limit of 1 calls"):
            step(parser)


@pytest.mark.parametrize(
    "make",
    [
        lambda n: chunk(content="text"),
        lambda n: chunk(reasoning_content="text"),
        lambda n: chunk(refusal="text"),
        lambda n: chunk(reasoning_details=[{"type": "reasoning.encrypted", "data": "x"}]),
        lambda n: piece(A, "f", str(n), n),
        lambda n: piece("text", "f", "1"),
        lambda n: candidate({"inlineData": {"data": "AAAA"}}),
        lambda n: {"type": "content_block_start", "index": n, "content_block": {}},
        lambda n: {"type": "response.output_item.added", "output_index": n, "item": {"type": "web_search_call"}},
        lambda n: {"contentBlockDelta": {"delta": {"reasoningContent": {"signature": "x"}}}},
    ],
)
def test_all_that_a_turn_holds_is_bounded(make):
    _, turn, error = pushed(map(make, itertools.islice(itertools.count(), 1000)), limits=Limits(turn_size=2000))
    assert "limit of 2000 characters" in str(error) and turn.ending == "cut"


def test_a_snapshot_does_not_grow_with_the_stream():
    parser = streamcalls.Parser()
    parser.feed(chunk(content="a"))
    early = parser.turn
    for later in (chunk(content="b" * 5000), chunk(reasoning="c"), piece(A, "f", "1"), END):
        parser.feed(later)
    parser.close()
    assert (early.text, early.reasoning, early.calls, early.ending, early.continues) == ("a", "", (), None, False)


@pytest.mark.parametrize(
    ("events", "ending", "complete", "continues"),
    [
        ([chunk("stop", content="Hi")], "answer", True, False),
        ([piece(A, "f", "1"), chunk("stop")], "calls", True, True),
        ([chunk("length", content="Hi")], "cut", False, False),
        ([piece("{", "f", "1"), chunk("length")], "cut", False, True),
        ([piece(A, "f", "1"), chunk("content_filter")], "refused", False, False),
        ([chunk("stop", refusal="No.")], "refused", True, False),
        ([chunk("pause_turn", content="Hi")], "paused", False, True),
        ([piece("", "f", "1"), chunk("pause_turn")], "calls", True, True),
    ],
)
def test_endings(events, ending, complete, continues):
    turn = read(events)
    assert (turn.ending, turn.complete, turn.continues) == (ending, complete, continues)


@pytest.mark.parametrize(
    ("wire", "id", "model"),
    [
        ("openai-chat", chunk()["id"], chunk()["model"]),
        ("openai-responses", "resp_1", None),
        ("anthropic", "msg_1", "m"),
        ("gemini", None, "gemini-3"),
        ("bedrock-converse", None, None),
        ("cohere", "c_1", None),
        ("ollama", None, "qwen3"),
    ],
)
def test_a_turn_has_its_responses_id_and_model(wire, id, model):
    for turn in (
        read(events_of(wire, Script([F_A])), as_wire=wire),
        streamcalls.parse(response_of(wire, Script([F_A]))),
    ):
        assert (turn.id, turn.model) == (id, model)


def test_an_error_has_the_servers_whole_object():
    body = {"message": "Slow down", "type": "rate_limit", "retry_after": 3}
    assert pushed([compact({"error": body})])[2].body == body
    assert pushed([b"<html>"])[2].body is None
