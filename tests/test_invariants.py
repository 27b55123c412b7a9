"""A property for each invariant in docs/guarantees.md, on every wire."""

import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamcalls

from .support import strategies
from .support.reading import agreed, declare, iterated, outcomes, pushed, read, watched, with_quirks
from .support.strategies import NAMES, cutters, damaged, quirky_chats, scripts
from .support.wires import WIRES, Script, body_of, compact, events_of, reasoning_shown, response_of

every_wire = pytest.mark.parametrize("wire", WIRES)


@every_wire
@given(script=scripts, cut_bytes=cutters)
def test_any_cut_form_and_interface_give_the_turn_that_was_sent(wire, script, cut_bytes):
    events = events_of(wire, script)
    turn = read(events, as_wire=wire)
    assert repr(outcomes(turn)) == repr(script.calls)
    assert (turn.text, turn.reasoning, turn.complete, turn.wire) == (
        script.text,
        reasoning_shown(wire, script),
        True,
        wire,
    )
    assert (turn.usage.input_tokens, turn.usage.output_tokens, turn.quirks) == (11, 7, ())
    uncut = events_of(wire, Script(script.calls, script.text, script.reasoning))
    for chunks in (cut_bytes(b"".join(body_of(wire, events))), uncut):
        assert with_quirks(iterated(chunks)[1]) == with_quirks(turn)


@every_wire
@given(script=scripts)
def test_a_whole_response_gives_the_turn_and_reply_of_its_streamed_twin(wire, script):
    streamed, response = iterated(events_of(wire, script))[1], response_of(wire, script)
    results = {call.id: "done" for call in streamed.calls}
    for whole in (response, compact(response), json.dumps(response, indent=2)):
        turn = streamcalls.parse(whole)
        assert with_quirks(turn) == with_quirks(streamed)
        assert turn.messages(results) == streamed.messages(results)


@given(quirky_chats(), st.booleans())
def test_a_quirky_server_gives_the_calls_that_the_model_made(server, has_tools):
    made, events = server
    assert repr(outcomes(read(events, declare(*NAMES) if has_tools else None))) == repr(made)


@every_wire
@given(script=scripts, data=st.data())
def test_a_cut_stream_yields_no_call_that_the_whole_would_not(wire, script, data):
    events = events_of(wire, script)
    body = b"".join(body_of(wire, events))
    for chunks in (events[: data.draw(st.integers(0, len(events)))], [body[: data.draw(st.integers(0, len(body)))]]):
        turn = iterated(chunks)[1]
        assert len(turn.calls) <= len(script.calls)
        for call in turn.calls:
            assert (call.name, call.arguments) == script.calls[call.index] if call.ok else call.reason == "truncated"


@every_wire
@given(script=scripts.filter(lambda script: script.calls), data=st.data())
def test_one_bad_call_costs_no_other(wire, script, data):
    at = data.draw(st.integers(0, len(script.calls) - 1))
    name, arguments, reason = data.draw(
        st.sampled_from(
            [
                ("other", {"a": 1}, "unknown_tool"),
                ("strict", {"a": 1}, "schema"),
                ("save", {"a": "\ud83d"}, "malformed"),
                ("save", {"a": "x" * 3000}, "limit"),
            ]
        )
    )
    expected = [*script.calls[:at], (name, reason), *script.calls[at:]]
    script.calls.insert(at, (name, arguments))
    tools = declare(*NAMES, strict={"required": ["b"]})
    assert outcomes(read(events_of(wire, script), tools, wire, limits=streamcalls.Limits(call_size=2500))) == expected


@every_wire
@given(script=scripts, data=st.data())
def test_whatever_the_server_sends_only_stream_error_escapes(wire, script, data):
    events = damaged(events_of(wire, script), lambda options: data.draw(st.sampled_from(options)))
    readings = [pushed(events), watched(events)]
    try:
        turn = agreed(readings)
    except streamcalls.StreamError as error:
        turn = error.turn
    assert isinstance(turn.messages({call.id: {} for call in turn.calls}), list)


@given(st.binary(max_size=60) | st.text(max_size=60) | strategies.objects(st.sampled_from("abc")).map(json.dumps))
def test_what_is_no_stream_never_reads_as_no_calls(junk):
    with pytest.raises(streamcalls.StreamError):
        streamcalls.parse(junk)


@every_wire
@given(script=scripts)
def test_chunks_are_never_changed_and_arguments_are_the_calls_own(wire, script):
    events = events_of(wire, script)
    before = copy.deepcopy(events)
    turn = iterated(events)[1]
    results = {call.id: "" for call in turn.calls}
    messages = turn.messages(results)
    for call in turn.calls:
        for value in (*call.arguments.values(), call.arguments):
            if isinstance(value, (dict, list)):
                value.clear()
    assert events == before
    assert turn.messages(results) == messages
