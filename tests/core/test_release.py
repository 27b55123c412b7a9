"""When a call is released, and what each ending makes of it."""

import pytest

import streamcalls

from ..support.reading import outcomes, read, release_points
from ..support.wires import USAGE_CHUNK, WIRES, Script, chunk, events_of, piece

A = '{"a": 1}'
COUNTED = {"usage": USAGE_CHUNK["usage"]}


def stopped(**choice):
    return {"choices": [chunk("tool_calls")["choices"][0] | choice]}


def whole(text):
    return [text] if text else []


def two_calls(wire, first):
    return events_of(wire, Script([("f", first), ("g", {"b": 2})], cut=whole))


@pytest.mark.parametrize(
    ("wire", "with_arguments", "without"),
    [
        ("openai-chat", [3, "close"], ["close", "close"]),
        ("openai-responses", [4, 8], [5, 8]),
        ("anthropic", [4, 7], [4, 7]),
        ("gemini", [2, 5], ["close", "close"]),
        ("bedrock-converse", [3, 6], [4, 6]),
        ("cohere", [3, 6], [4, 6]),
        ("ollama", [0, 1], [2, 2]),
    ],
)
def test_the_event_that_releases_a_call(wire, with_arguments, without):
    assert release_points(two_calls(wire, {"a": 1})) == with_arguments
    assert release_points(two_calls(wire, {})) == without


@pytest.mark.parametrize("wire", WIRES)
def test_empty_arguments_need_an_orderly_end_or_a_later_call(wire):
    events = events_of(wire, Script([("f", {})]))
    assert outcomes(read(events, as_wire=wire)) == [("f", {})]
    ending = 2 if wire in ("openai-chat", "anthropic", "bedrock-converse") else 1
    turn = read(events[:-ending], as_wire=wire)
    assert (outcomes(turn), turn.complete) == ([("f", "truncated")], False)
    first = "truncated" if wire in ("gemini", "ollama") else {}  # Those send an empty object, and the others its text.
    assert outcomes(read(two_calls(wire, {})[:-ending], as_wire=wire)) == [("f", first), ("g", {"b": 2})]


@pytest.mark.parametrize(
    ("ending", "closed", "empty", "complete"),
    [
        ([chunk("tool_calls")], {"a": 1}, {}, True),
        ([chunk("stop"), USAGE_CHUNK], {"a": 1}, {}, True),
        ([USAGE_CHUNK], {"a": 1}, {}, True),
        ([chunk() | {"usage": {}}], {"a": 1}, "truncated", False),
        ([chunk() | {"usage": {"prompt_tokens": 0, "completion_tokens": 0}}], {"a": 1}, "truncated", False),
        ([], {"a": 1}, "truncated", False),
        ([chunk("length"), USAGE_CHUNK], {"a": 1}, "truncated", False),
        ([chunk("length"), chunk("stop")], {"a": 1}, "truncated", False),
        ([chunk("a reason from the future")], {"a": 1}, "truncated", False),
        ([chunk("null"), chunk("stop")], {"a": 1}, {}, True),
        ([chunk("null")], {"a": 1}, "truncated", False),
        ([stopped(native_finish_reason="completed")], {"a": 1}, {}, True),
        ([stopped(native_finish_reason="length")], {"a": 1}, "truncated", False),
        ([stopped(native_finish_reason="MALFORMED_RESPONSE")], {"a": 1}, "truncated", False),
        ([stopped(native_finish_reason="network_error")], {"a": 1}, "truncated", False),
        ([stopped(native_finish_reason="content_filter: SPII")], "withdrawn", "withdrawn", False),
        ([stopped(error={"message": "", "code": None})], {"a": 1}, {}, True),
        ([stopped(provider_specific_fields={"native_finish_reason": "MAX_TOKENS"})], {"a": 1}, "truncated", False),
        ([stopped(native_finish_reason="SAFETY")], "withdrawn", "withdrawn", False),
        ([chunk("content_filter: SPII")], "withdrawn", "withdrawn", False),
        ([chunk("guardrail_intervened")], "withdrawn", "withdrawn", False),
        ([USAGE_CHUNK | {"usage": {"prompt_tokens_details": {"cached_tokens": 0}}}], {"a": 1}, "truncated", False),
        ([USAGE_CHUNK | {"usage": {"prompt_tokens_details": {}}}], {"a": 1}, "truncated", False),
        ([chunk() | COUNTED, chunk() | COUNTED], {"a": 1}, {}, True),
        ([chunk(content="x") | COUNTED, USAGE_CHUNK], {"a": 1}, {}, True),
        ([chunk(content="x") | COUNTED, chunk(content="") | COUNTED], {"a": 1}, "truncated", False),
        ([{"choices": [{"index": 1, "delta": {"content": "x"}}]} | COUNTED], {"a": 1}, "truncated", False),
        ([chunk(content="x") | COUNTED], {"a": 1}, "truncated", False),
        ([chunk(content="x"), USAGE_CHUNK, chunk(content="x")], {"a": 1}, "truncated", False),
        ([chunk("content_filter")], "withdrawn", "withdrawn", False),
        ([chunk(refusal="No."), chunk("stop")], "withdrawn", "withdrawn", True),
    ],
)
def test_chat_endings(ending, closed, empty, complete):
    for text, expected in ((A, closed), ("", empty), ('{"a": 1', "truncated")):
        turn = read([piece(text, "f", "1"), *ending])
        assert (outcomes(turn), turn.complete) == ([("f", expected)], complete)


def test_an_opening_token_count_ends_no_turn():
    assert not read([chunk(role="assistant") | COUNTED]).complete
    assert not read([USAGE_CHUNK, chunk(role="assistant")]).complete
    assert read([chunk(role="assistant") | COUNTED, chunk(content="Hi"), chunk() | COUNTED]).complete


def test_the_finish_is_the_gateways_own_whatever_it_hides():
    assert read([piece(A, "f", "1"), stopped(native_finish_reason="length")]).finish == "tool_calls"


def test_a_finish_reason_releases_nothing_on_chat():
    assert release_points([piece(A, "f", "1"), chunk("tool_calls"), USAGE_CHUNK]) == ["close"]


def test_a_stop_reason_does_not_vouch_for_a_later_call():
    turn = read([piece(A, "f", "1"), chunk("tool_calls"), piece("", "g", "2", 1)])
    assert (outcomes(turn), turn.complete) == ([("f", {"a": 1}), ("g", "truncated")], False)


def test_no_text_at_all_is_not_vouched_for_by_a_later_chat_call():
    assert outcomes(read([piece("", "f", "1"), piece(A, "g", "2", 1)])) == [("f", "truncated"), ("g", {"a": 1})]


def test_a_call_never_leaves_before_an_earlier_one():
    events = [
        piece("{", "f", "1"),
        piece(A, "g", "2", 1),
        piece("", "h", "3", 2),
        piece('"a": 1}'),
        piece("", "i", "4", 3),
    ]
    assert release_points(events) == [4, 4, "close", "close"]


def test_a_closed_call_that_is_malformed_does_not_hold_up_the_others():
    assert release_points([piece('{"a": ', "f", "1"), piece("NaN}"), piece(A, "g", "2", 1)]) == [2, "close"]


def test_an_end_event_that_comes_before_the_last_fragment():
    *start, last, end, stop, usage = events_of("bedrock-converse", Script([("f", {"a": 1})]))
    assert outcomes(read([*start, end, last, stop, usage], as_wire="bedrock-converse")) == [("f", {"a": 1})]


def test_a_nameless_call_waits_for_its_name():
    events = [piece(A, id="1"), piece(A, "g", "2", 1), piece(name="f"), chunk("stop")]
    assert outcomes(read(events)) == [("f", {"a": 1}), ("g", {"a": 1})]


def test_a_filter_marks_the_calls_that_had_already_left():
    turn = read([piece(A, "f", "1"), piece(A, "g", "2", 1), chunk("content_filter")])
    assert (outcomes(turn), turn.retracted) == ([("f", {"a": 1}), ("g", "withdrawn")], {"1"})


@pytest.mark.parametrize(("text", "expected"), [(A, {"a": 1}), ("{}", "truncated")])
def test_an_error_after_the_stop_reason_is_no_orderly_end(text, expected):
    with pytest.raises(streamcalls.StreamError) as caught:
        read([piece(text, "f", "1"), chunk("stop"), {"error": {"message": "down"}}])
    assert (outcomes(caught.value.turn), caught.value.turn.complete) == ([("f", expected)], False)


@pytest.mark.parametrize(("finish", "expected"), [("tool_calls", {"input": f"{A} ls"}), ("length", "truncated")])
def test_a_custom_call_needs_an_orderly_end(finish, expected):
    def custom(index, **entry):
        return chunk(tool_calls=[{"index": index, **entry}])

    start = custom(0, id="1", type="custom", custom={"name": "sh", "input": A})
    events = [start, piece(A, "f", "2", 1), custom(0, custom={"input": " ls"}), chunk(finish)]
    turn = read(events)
    assert outcomes(turn) == [("sh", expected), ("f", {"a": 1})]
    assert not turn.calls[0].ok or turn.calls[0].kind == "custom"


def test_a_stop_reason_does_not_vouch_for_later_custom_text():
    start = chunk("tool_calls", tool_calls=[{"id": "1", "custom": {"name": "sh", "input": "rm -r /tmp"}}])
    assert outcomes(read([start, chunk(tool_calls=[{"custom": {"input": "/bu"}}])])) == [("sh", "truncated")]
