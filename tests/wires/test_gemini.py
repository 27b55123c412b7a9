"""What is particular to Gemini."""

import pytest

from ..support.reading import outcomes, read
from ..support.wires import Script, candidate, events_of

F_A = ("f", {"a": 1})


def streamed(*entries, end=True):
    parts = [{"name": "f", "willContinue": True}]
    for path, value, *more in entries:
        kind = {str: "stringValue", bool: "boolValue"}.get(type(value), "numberValue")
        entry = {"jsonPath": path, "willContinue": bool(more)} | ({} if value is None else {kind: value})
        parts.append({"partialArgs": [entry], "willContinue": True})
    events = [candidate({"functionCall": part}) for part in parts + [{}] * end]
    return outcomes(read([*events, candidate(finish="STOP")], as_wire="gemini"))[0][1]


def test_paths():
    found = streamed(("$.a[0].b", 3.0), ("$.a[1]", None), ("$['x.\\'y']", False), ("$.s", "x", ...), ("$.s", None))
    assert repr(found) == repr({"a": [{"b": 3}, None], "x.'y": False, "s": "x"})


def test_values_out_of_order():
    found = streamed(("$.a.b", "x", ...), ("$.c[0]", 1), ("$.a.b", "y"), ("$.a.d", 2), ("$.c[1]", 3))
    assert found == {"a": {"b": "xy", "d": 2}, "c": [1, 3]}


@pytest.mark.parametrize(
    "paths", [("$.a", "$.a"), ("$.a", "$.a.b"), ("$.a[1]",), ("$.a[0]", "$.a.b"), ("a",), ("$[0]",)]
)
def test_paths_that_add_up_to_no_object(paths):
    assert streamed(*((path, 1) for path in paths)) == "malformed"


def test_a_call_or_string_that_never_ends():
    assert streamed(end=False) == streamed(("$.a", 1), end=False) == "truncated"
    assert streamed(("$.a", "x", ...)) == "truncated"


@pytest.mark.parametrize(("finish", "expected"), [("STOP", {"a": 1}), ("MAX_TOKENS", "truncated")])
def test_a_streamed_call_that_ends_with_the_turn(finish, expected):
    start = {"name": "f", "partialArgs": [{"jsonPath": "$.a", "numberValue": 1}], "willContinue": True}
    events = [candidate({"functionCall": start}), candidate({"functionCall": {}}, finish=finish)]
    assert outcomes(read(events, as_wire="gemini")) == [("f", expected)]
    whole = candidate({"functionCall": {"name": "f", "args": {"a": 1}}}, finish=finish)
    assert outcomes(read([whole], as_wire="gemini")) == [F_A]


def test_an_unspecified_block_reason_is_none():
    feedback = {"promptFeedback": {"blockReason": "BLOCKED_REASON_UNSPECIFIED"}}
    assert outcomes(read([feedback, *events_of("gemini", Script([F_A]))], as_wire="gemini")) == [F_A]


def test_a_filter_in_the_same_event_comes_before_the_release():
    event = candidate({"functionCall": {"name": "f", "args": {"a": 1}}}, finish="SAFETY")
    assert outcomes(read([event], as_wire="gemini")) == [("f", "withdrawn")]


def test_a_blocked_prompt():
    turn = read([{"promptFeedback": {"blockReason": "SAFETY"}}], as_wire="gemini")
    assert (turn.finish, turn.complete) == ("SAFETY", False)


def test_a_continuation_is_not_the_end():
    assert read([candidate(finish="CONTINUATION"), candidate(finish="STOP")], as_wire="gemini").complete


def test_provider_parts_and_signed_text_go_back_as_they_came():
    parts = [
        {"executableCode": {"code": "1"}},
        {"toolCall": {"toolType": "GOOGLE_SEARCH_WEB"}, "thoughtSignature": "AAAA"},
        {"text": "a"},
        {"text": "", "thoughtSignature": "BBBB"},
        {"text": "b"},
    ]
    turn = read([*map(candidate, parts), candidate(finish="STOP")], as_wire="gemini")
    assert turn.provider_calls == ("code_execution", "GOOGLE_SEARCH_WEB")
    assert turn.messages() == [{"role": "model", "parts": parts}]
