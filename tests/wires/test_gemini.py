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


@pytest.mark.parametrize(
    "entry",
    [
        {"jsonPath": "$.a", "stringValue": "x", "will_continue": True},
        {"json_path": "$.a", "stringValue": "x", "willContinue": True},
    ],
)
def test_either_spelling_shows_that_a_string_is_unfinished(entry):
    call = {"name": "f", "partialArgs": None, "partial_args": [entry]}
    assert outcomes(read([candidate({"functionCall": call}, finish="STOP")], as_wire="gemini")) == [("f", "truncated")]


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


CALL = {"functionCall": {"name": "f", "args": {"a": 1}}}


@pytest.mark.parametrize("reason", ["ESCALATION", "PUP_LIMITED_DISABLED", "LANGUAGE", 3, 4, 6, 7, 8, 9, 10, 11, 99])
def test_whatever_may_be_a_filter_withdraws(reason):
    assert outcomes(read([candidate(CALL, finish=reason)], as_wire="gemini")) == [("f", "withdrawn")]


@pytest.mark.parametrize(
    ("number", "more", "finish"),
    [(1, {}, "STOP"), (2, {}, "MAX_TOKENS"), (9, {}, "SPII"), (9, {"createTime": "t"}, "MALFORMED_FUNCTION_CALL")],
)
def test_numbered_reasons_get_their_names(number, more, finish):
    assert read([candidate(finish=number) | more], as_wire="gemini").finish == finish


def test_a_continuation_may_have_another_response_id():
    events = [candidate({"text": "a"}, finish="CONTINUATION"), candidate(CALL, finish="STOP")]
    turn = read([event | {"responseId": id} for event, id in zip(events, "12", strict=True)], as_wire="gemini")
    assert (outcomes(turn), turn.ending, turn.quirks) == ([F_A], "calls", ())


def test_a_name_and_its_arguments_in_two_parts_are_one_call():
    head, stop = candidate({"functionCall": {"name": "f", "args": {}}}), candidate(finish="STOP")
    assert outcomes(read([head, candidate({"functionCall": {"args": {"a": 1}}}), stop], as_wire="gemini")) == [F_A]
    for stranger in ({"id": "other", "args": {"a": 1}}, {"partialArgs": [{"jsonPath": "$.a", "numberValue": 1}]}):
        turn = read([head, candidate({"functionCall": stranger}), stop], as_wire="gemini")
        assert outcomes(turn) == [("f", "truncated"), ("", "malformed")]


def test_the_reply_keeps_dotted_names_and_adds_no_text_to_a_thought_image():
    image = {"inlineData": {"mimeType": "image/png", "data": "AAAA"}, "thought": True}
    turn = read([candidate(image, {"functionCall": {"name": "crm.get:v2"}}, finish="STOP")], [], "gemini")
    assert turn.messages()[0]["parts"] == [image, {"functionCall": {"name": "crm.get:v2", "args": {}}}]


def test_a_result_with_a_ref_key_goes_as_text():
    turn = read([candidate(CALL, finish="STOP")], as_wire="gemini")
    (part,) = turn.messages({turn.calls[0].id: [{"$ref": "#/x"}]})[1]["parts"]
    assert part["functionResponse"]["response"] == {"output": '[{"$ref": "#/x"}]'}


def test_a_call_that_comes_again_after_the_stop_runs_once():
    first, second = ({"functionCall": {"name": "f", "args": {"a": number}}} for number in (1, 2))
    last = candidate(first, second, finish="STOP")
    assert outcomes(read([last, last], as_wire="gemini")) == [F_A, ("f", {"a": 2}), *[("f", "malformed")] * 2]
    events = [candidate(first, first, finish="STOP"), candidate(second, finish="STOP")]
    assert outcomes(read(events, as_wire="gemini")) == [F_A, F_A, ("f", {"a": 2})]


def test_a_stop_beside_code_is_void_once_its_result_comes():
    code = candidate({"executableCode": {"code": "print(1)"}}, finish="STOP")
    events = [code, candidate({"codeExecutionResult": {"output": "1"}}), candidate({"text": "It is"})]
    assert read(events, as_wire="gemini").ending == "cut"
    assert read([*events, candidate({"text": " 1."}, finish="STOP")], as_wire="gemini").ending == "answer"


def test_the_tail_of_a_call_whose_labels_come_again_does_not_run_alone():
    head = {"id": "x", "name": "f", "partialArgs": [{"jsonPath": "$.dir", "stringValue": "tmp"}], "willContinue": True}
    tail = {"id": "x", "name": "f", "partialArgs": [{"jsonPath": "$.glob", "stringValue": "*"}]}
    events = [candidate({"functionCall": head}), candidate({"functionCall": tail}, finish="STOP")]
    assert outcomes(read(events, as_wire="gemini")) == [("f", "truncated")] * 2
