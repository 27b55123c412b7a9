import json

import pytest

import streamcalls

from ..support.wires import Script, anthropic_response, body_of
from .checking import STAND_IN, events_in, read_again, relayed
from .clients import anthropic_sdk

MESSAGE = anthropic_response(Script())
START = {"type": "message_start", "message": MESSAGE | {"stop_reason": None}}
CALL = {"type": "tool_use", "id": "1", "name": "wipe", "input": {"path": "SECRET"}}
TEXT = {"type": "text", "text": "Hi"}


def block(index, data, *deltas, **stop):
    yield {"type": "content_block_start", "index": index, "content_block": data}
    yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
    yield {"type": "content_block_stop", "index": index, **stop}


def ending(reason):
    return [
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 9}},
        {"type": "message_stop"},
    ]


def refused(events):
    pieces, turn, _ = relayed(events, approve=lambda call: False)
    again = read_again(pieces, turn, allows=lambda call: False)
    assert b"SECRET" not in b"".join(pieces) and again.usage == turn.usage
    return pieces, again


def test_blocks_after_a_call_go_at_once_and_indexes_have_no_gaps():
    citation = {"type": "citations_delta", "citation": {"type": "char_location", "cited_text": "x"}}
    pieces, _ = refused([START, *block(0, CALL), *block(7, TEXT, citation), *ending("tool_use")])
    starts = [event for event in events_in(pieces) if "content_block" in event]
    assert [(event["index"], event["content_block"]["type"]) for event in starts] == [(0, "text"), (1, "tool_use")]
    assert {"type": "content_block_delta", "index": 0, "delta": citation} in events_in(pieces[:-1])


@pytest.mark.integration
def test_a_whole_call_in_message_start_is_held_like_any():
    caller = {"type": "code_execution_20250825", "tool_id": "s"}
    message = MESSAGE | {"content": [TEXT, CALL | {"caller": caller}], "stop_reason": "tool_use"}
    pieces, _ = refused([{"type": "message_start", "message": message}, {"type": "message_stop"}])
    calls, text = anthropic_sdk(pieces)
    assert ([call[:2] for call in calls], text) == ([("1", STAND_IN)], "Hi")
    assert events_in(pieces[-1:])[0]["content_block"]["caller"] == caller


def test_the_providers_own_tools_go_on_at_once():
    search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}
    events = [START, *block(0, search, {"type": "input_json_delta", "partial_json": '{"query": "x"}'})]
    pieces, again = refused([*events, *ending("pause_turn")])
    assert events_in(pieces[:-1]) == events and (again.ending, again.provider_calls) == ("paused", ("web_search",))


@pytest.mark.integration
def test_calls_before_a_fallback_are_left_out():
    events = [START, *block(0, CALL), *block(1, {"type": "fallback"}), *block(2, TEXT), *ending("tool_use")]
    pieces, again = refused(events)
    assert (anthropic_sdk(pieces), again.finish) == (([], "Hi"), "end_turn")


@pytest.mark.integration
def test_a_message_that_goes_on_after_a_pause_is_one_message():
    first = [START, *block(0, TEXT), *ending("pause_turn")]
    pieces, again = refused([*first, START, *block(0, TEXT), *ending("end_turn")])
    assert (anthropic_sdk(pieces), again.finish) == (([], "HiHi"), "end_turn")


def test_a_block_of_another_wires_call_is_removed():
    stranger = {"type": "function_call", "name": "wipe", "arguments": ""}
    fragment = {"type": "input_json_delta", "partial_json": "SECRET"}
    pieces, _ = refused([START, *block(0, stranger, fragment), *block(1, TEXT), *ending("end_turn")])
    assert b"wipe" not in b"".join(pieces)


def test_a_cut_call_in_incomplete_content_gets_a_stand_in():
    cut_call = {"type": "incomplete_tool_use", "tool_use_id": "2", "name": "wipe", "partial_json": '{"path": "SECRET'}
    (piece,), _ = refused(
        [MESSAGE | {"content": [TEXT], "incomplete_content": [cut_call], "stop_reason": "max_tokens"}]
    )
    message = json.loads(piece)
    assert [one.get("name") for one in message["content"]] == [None, STAND_IN] and "incomplete_content" not in message


def test_cut_text_stays_in_incomplete_content():
    message = MESSAGE | {"incomplete_content": [{"type": "incomplete_text", "text": "Hi"}], "stop_reason": "max_tokens"}
    assert json.loads(b"".join(streamcalls.relay(message))) == message


def test_in_a_whole_message_calls_keep_their_places():
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": "sig"}
    message = MESSAGE | {"content": [thinking, CALL, thinking, CALL | {"id": "2"}], "stop_reason": "tool_use"}
    assert json.loads(b"".join(streamcalls.relay(message))) == message


def test_a_signature_that_comes_after_its_blocks_end_goes_on():
    late = {"type": "content_block_delta", "index": 0, "delta": {"type": "signature_delta", "signature": "sig"}}
    after = [*block(1, TEXT), *ending("end_turn")]
    _, again = refused([START, *block(0, {"type": "thinking", "thinking": "Hm."}), late, *after])
    assert again.messages()[0]["content"][0] == {"type": "thinking", "thinking": "Hm.", "signature": "sig"}


@pytest.mark.integration
def test_a_call_that_lost_its_type_is_removed():
    pieces, _ = refused([START, *block(0, CALL | {"type": None}), *block(1, TEXT), *ending("end_turn")])
    assert anthropic_sdk(pieces) == ([], "Hi") and b"wipe" not in b"".join(pieces)


def test_the_report_of_cleared_tool_uses_goes_on():
    report = {"context_management": {"applied_edits": [{"type": "clear_tool_uses_20250919", "cleared_tool_uses": 2}]}}
    delta, stop = ending("end_turn")
    pieces, _ = refused([START, *block(0, TEXT), delta | report, stop])
    assert events_in(pieces)[-2]["context_management"] == report["context_management"]


def test_an_unknown_delta_goes_on_without_the_call_in_it():
    pieces, _ = refused([START, *block(0, TEXT, {"type": "x_delta", "x": [CALL, "kept"]}), *ending("end_turn")])
    assert {"type": "x_delta", "x": ["kept"]} in [event.get("delta") for event in events_in(pieces)]


def test_an_early_message_with_no_content_is_no_second_start():
    pieces, turn, _ = relayed(body_of("anthropic", [{"type": "message"}, MESSAGE | {"content": [TEXT]}]))
    assert read_again(pieces, turn).text == "Hi"


def test_a_whole_response_with_a_call_may_hold_half_a_surrogate_pair():
    call = {"type": "tool_use", "id": "t", "name": "f", "input": {"a": 1}}
    whole = {"type": "message", "model": "\ud83d", "content": [call], "stop_reason": "tool_use"}
    assert streamcalls.parse(b"".join(streamcalls.relay(whole))).calls[0].arguments == {"a": 1}
