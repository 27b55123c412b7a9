"""What holds on every wire."""

import pytest

import streamcalls
from streamcalls import StreamError

from ..support.reading import outcomes, read
from ..support.wires import WIRES, Script, chunk, compact, events_of, response_of

F_A = ("f", {"a": 1})


def replaced(value, old, new):
    if isinstance(value, dict):
        return {key: replaced(member, old, new) for key, member in value.items()}
    return (
        [replaced(member, old, new) for member in value] if isinstance(value, list) else new if value == old else value
    )


@pytest.mark.parametrize("wire", WIRES)
def test_unknown_events_and_fields_are_ignored(wire):
    events = events_of(wire, Script([F_A], "Hi"))
    novel = {"novelEvent": {}} if wire == "bedrock-converse" else {"type": "novel.event", "delta": "x"}
    mixed = [
        part for event in events for part in (novel, event if wire == "bedrock-converse" else event | {"novel": [1]})
    ]
    assert read(mixed, as_wire=wire) == read(events, as_wire=wire)


@pytest.mark.parametrize("wire", WIRES)
def test_a_named_wire_accepts_no_other(wire):
    for other in WIRES:
        events = events_of(other, Script([F_A]))
        if other == wire:
            assert outcomes(read(events, as_wire=other, wire=wire)) == [F_A]
        else:
            with pytest.raises(StreamError, match=f"no {wire} stream"):
                list(streamcalls.wrap(events, wire=wire))


@pytest.mark.parametrize("wire", WIRES)
def test_a_missing_choice_is_an_error(wire):
    with pytest.raises(StreamError, match="no choice 1"):
        streamcalls.parse(response_of(wire, Script([F_A])), choice=1)


@pytest.mark.parametrize(
    ("wire", "event", "code"),
    [
        ("openai-chat", {"error": {"message": "Busy", "type": "server_error", "code": None}}, "server_error"),
        ("openai-chat", chunk("error") | {"error": {"message": "Busy", "code": 502}}, 502),
        ("openai-chat", {"choices": [{"delta": {}, "error": {"message": "Busy"}}]}, None),
        ("openai-chat", {"object": "error", "message": "Busy", "code": 400}, 400),
        ("openai-responses", {"type": "error", "code": "rate_limit", "message": "Busy"}, "rate_limit"),
        ("openai-responses", {"type": "response.failed", "response": {"error": {"code": "x", "message": "Busy"}}}, "x"),
        ("anthropic", {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}, "overloaded_error"),
        ("gemini", {"error": {"code": 503, "message": "Busy", "status": "UNAVAILABLE"}}, 503),
        ("bedrock-converse", {"throttlingException": {"message": "Busy"}}, "throttlingException"),
        ("cohere", {"type": "message-end", "delta": {"finish_reason": "ERROR", "error": "Busy"}}, None),
        ("ollama", {"error": "Busy"}, None),
    ],
)
def test_an_error_event_names_the_cause_and_keeps_what_was_read(wire, event, code):
    before = events_of(wire, Script([F_A], "Hi"))[:-1]
    for events, calls, text in (([*before, event], [F_A], "Hi"), ([event], [], "")):
        with pytest.raises(StreamError, match="Busy") as caught:
            read(events, as_wire=wire)
        turn = caught.value.turn
        assert (caught.value.code, outcomes(turn), turn.text, turn.complete) == (code, calls, text, False)


@pytest.mark.parametrize(
    ("wire", "normal", "cut", "refused"),
    [
        ("anthropic", "tool_use", "max_tokens", "refusal"),
        ("gemini", "STOP", "MAX_TOKENS", "SAFETY"),
        ("bedrock-converse", "tool_use", "malformed_tool_use", "guardrail_intervened"),
        ("cohere", "TOOL_CALL", "MAX_TOKENS", "ERROR_TOXIC"),
    ],
)
def test_cut_and_refused_endings(wire, normal, cut, refused):
    events = events_of(wire, Script([F_A, ("g", {})]))
    ending = -2 if wire in ("anthropic", "bedrock-converse") else -1
    for reason, last, retracted in ((cut, "truncated", set()), (refused, "withdrawn", {"call_0"})):
        turn = read(events[:ending] + replaced(events[ending:], normal, reason), as_wire=wire)
        assert (outcomes(turn), turn.finish, turn.retracted, turn.complete) == (
            [F_A, ("g", last)],
            reason,
            retracted,
            False,
        )


@pytest.mark.parametrize("wire", WIRES)
def test_a_bare_message_is_an_error_unless_it_has_another_type(wire):
    events = events_of(wire, Script([F_A]))
    assert streamcalls.parse(compact([*events, {"type": "status", "message": "Searching"}])).complete
    with pytest.raises(StreamError, match="Busy"):
        streamcalls.parse(compact([*events, {"code": 500, "message": "Busy"}]))


@pytest.mark.parametrize("wire", ["openai-chat", "openai-responses", "anthropic", "bedrock-converse", "cohere"])
def test_arguments_whose_start_is_lost_are_still_a_call(wire):
    events = [event for event in events_of(wire, Script([F_A])) if b'"f"' not in compact(event)]
    assert outcomes(read(events, as_wire=wire)) == [("", "malformed")]


@pytest.mark.parametrize("wire", ["anthropic", "bedrock-converse"])
def test_the_last_call_of_a_whole_response_that_was_cut_is_not_trusted(wire):
    response = response_of(wire, Script([F_A, F_A]))
    response["stop_reason" if wire == "anthropic" else "stopReason"] = "max_tokens"
    assert outcomes(streamcalls.parse(response)) == [F_A, ("f", "truncated")]


def test_a_frameworks_own_message_is_no_wire():
    with pytest.raises(StreamError, match="no known stream"):
        streamcalls.parse({"content": "", "tool_calls": [{"name": "f"}], "usage_metadata": None})
