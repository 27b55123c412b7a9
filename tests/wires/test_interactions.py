"""Gemini Interactions, as dicts, as bodies and as the SDK's objects."""

import json
import re

import pytest

import streamcalls
from streamcalls import StreamError, Usage

from ..support import mode
from ..support.reading import agreed, essence, iterated, outcomes, read, release_points
from ..support.sdks import Mock
from ..support.wires import SIGNATURE, Script, body_of, events_of, response_of, step_events

WIRE = "gemini-interactions"
F_A, G_B = ("f", {"a": 1}), ("g", {"b": 2})
CREATED = {"event_type": "interaction.created", "interaction": {"id": "v1_a", "status": "in_progress"}}


def call(name="f", arguments=None, id="k1"):
    return {"type": "function_call", "id": id, "name": name, "arguments": arguments or {}}


def text_of(arguments):
    return {"type": "arguments_delta", "arguments": arguments}


def completed(status="requires_action", **more):
    return {"event_type": "interaction.completed", "interaction": {"id": "v1_a", "status": status, **more}}


def steps_of(turn):
    """The reply, apart from the ids that we make."""
    return re.sub(r'id": "\w{9,}"', "", json.dumps(turn.messages({call.id: "" for call in turn.calls}), sort_keys=True))


def read_all(events):
    """The turn, which the SDK's objects must give too, with the same reply."""
    turn = read(events, as_wire=WIRE)
    if mode.is_full:
        typed = iterated(Mock(body_of(WIRE, events)).chunks(WIRE))[1]
        assert (essence(typed), steps_of(typed)) == (essence(turn), steps_of(turn))
    return turn


def test_a_call_leaves_at_its_stop():
    assert release_points([CREATED, *step_events(0, call(), text_of('{"a": 1}')), completed()]) == [3]


def test_the_starts_object_counts_only_if_no_text_follows():
    start = call(arguments={"a": 1})
    assert outcomes(read_all([CREATED, *step_events(0, start, {"type": "arguments_delta"}), completed()])) == [F_A]
    events = [CREATED, *step_events(0, start, text_of('{"a": 2}')), completed()]
    assert outcomes(read_all(events)) == [("f", {"a": 2})]
    assert outcomes(read_all(events[:2])) == [("f", "truncated")]


@pytest.mark.parametrize(
    ("status", "outcome"),
    [("requires_action", {}), ("completed", {})]
    + [(status, "truncated") for status in ("incomplete", "budget_exceeded", "cancelled", "requires_continuation")],
)
def test_no_arguments_need_an_orderly_status(status, outcome):
    turn = read_all([CREATED, *step_events(0, call()), completed(status)])
    assert (outcomes(turn), turn.finish, turn.complete) == ([("f", outcome)], status, outcome == {})


def test_a_status_that_more_steps_follow_says_nothing_of_them():
    update = {"event_type": "interaction.status_update", "interaction_id": "v1_a", "status": "completed"}
    assert read_all([CREATED, update]).complete
    assert not read_all([CREATED, update, *step_events(0, {"type": "model_output"})]).complete


def test_the_last_call_of_a_cut_interaction_is_not_trusted():
    turn = streamcalls.parse(response_of(WIRE, Script([F_A, G_B])) | {"status": "incomplete"})
    assert outcomes(turn) == [F_A, ("g", "truncated")]


def test_a_call_that_never_came_is_told_as_user_input():
    turn = read_all([CREATED, completed()])
    assert (outcomes(turn), [step["type"] for step in turn.messages()]) == ([("", "malformed")], ["user_input"])


def test_every_step_goes_back_whole_and_only_function_calls_are_calls():
    citation, image = {"type": "url_citation", "url": "u"}, {"type": "image", "mime_type": "image/png", "data": "AAAA"}
    search = {"type": "google_search_call", "arguments": {"queries": ["tide"]}, "signature": SIGNATURE}
    mcp = {"type": "mcp_server_tool_call", "id": "m", "name": "look", "server_name": "s", "arguments": {"q": 1}}
    novel = {"type": "novel_step", "more": [1]}
    said = [{"type": "text", "text": "Hi"}, {"type": "text_annotation_delta", "annotations": [citation]}, image]
    events = [
        CREATED,
        *step_events(0, {"type": "google_search_call", "id": "s", "signature": ""}, search),
        *step_events(1, mcp | {"arguments": {}}, text_of('{"q":'), text_of("1}")),
        *step_events(2, {"type": "novel_step"}, novel),
        *step_events(3, {"type": "model_output"}, *said),
        *step_events(4, call() | {"novel": True}, text_of('{"a": 1}')),
        completed(),
    ]
    turn = read_all(events)
    assert (outcomes(turn), turn.provider_calls, turn.text) == ([F_A], ("google_search", "look"), "Hi")
    steps = turn.messages({"k1": ""})[:-1]
    output = {"type": "model_output", "content": [said[0] | {"annotations": [citation]}, image]}
    assert steps == [search | {"id": "s"}, mcp, novel, output, call(*F_A) | {"novel": True}]
    whole = streamcalls.parse({"object": "interaction", "status": "requires_action", "steps": steps})
    assert whole.messages({"k1": ""})[:-1] == steps


def test_a_thought_that_was_cut_before_its_signature_does_not_go_back():
    turn = read_all(events_of(WIRE, Script(reasoning="Hm"))[:3])
    assert (turn.reasoning, turn.messages()) == ("Hm", [])


@pytest.mark.parametrize(
    ("streamed", "listed", "expected", "retracted"),
    [
        ('{"a": 1}', [call(*F_A)], [F_A], set()),
        ('{"a": 1}', [call(*F_A, id="other")], [F_A], set()),
        ('{"a": 1}', [call()], [F_A], set()),
        ('{"a": 1}', [call("f", {"a": 2})], [F_A, ("f", "malformed")], {"k1"}),
        ("", [call(*F_A)], [F_A], set()),
        ('{"a": 1}', [call(*G_B, id="k0"), call(*F_A)], [F_A, G_B], set()),
    ],
    ids=["alike", "another id", "empty", "contradicted", "late arguments", "one more"],
)
def test_steps_in_the_closing_event(streamed, listed, expected, retracted):
    turn = read_all([CREATED, *step_events(0, call(), text_of(streamed)), completed(steps=listed)])
    assert (outcomes(turn), turn.retracted) == (expected, retracted)


def test_a_call_that_the_server_has_answered_is_not_ours():
    answered = [call(*F_A), {"type": "function_result", "call_id": "k1", "result": "x"}]
    history = [call(*G_B, id="old"), {"type": "user_input", "content": []}]
    turn = streamcalls.parse({"object": "interaction", "status": "completed", "steps": history + answered})
    assert (turn.calls, turn.provider_calls, turn.messages()) == ((), ("f",), answered)
    streamed = read_all([CREATED, *step_events(0, answered[0]), *step_events(1, answered[1]), completed("completed")])
    assert (streamed.retracted, streamed.ending, streamed.continues) == ({"k1"}, "answer", False)
    assert (streamed.messages(), streamed.messages(stored=True)) == (answered, [])


def test_calls_that_the_server_has_answered_go_back_in_their_order_beside_ours():
    results = [{"type": "function_result", "call_id": id, "result": "x"} for id in ("k1", "k2")]
    steps = [call(*F_A), call(*F_A, id="k2"), *results, call(*G_B, id="ours")]
    events = [CREATED, *(event for at, step in enumerate(steps) for event in step_events(at, step)), completed()]

    def g(b: int):
        return {"b": b}

    stream = streamcalls.wrap(events, streamcalls.Toolset([g]))
    *sent_back, answer = stream.run()
    assert (sent_back, answer["call_id"], answer["result"]) == (steps, "ours", {"b": 2})
    answer["result"].clear()
    assert stream.turn.messages()[-1]["result"] == {"b": 2}


@pytest.mark.parametrize(("text", "quirks"), [("", ()), ("Hi", ("text_unstreamed",))])
def test_only_text_can_be_unstreamed(text, quirks):
    events = events_of(WIRE, Script())
    events[1:1] = step_events(0, {"type": "model_output"})
    events[-1]["interaction"]["steps"] = [{"type": "model_output", "content": [{"type": "text", "text": text}]}]
    turn = read_all(events)
    assert (turn.text, turn.quirks) == (text, quirks)


@pytest.mark.integration
def test_the_sdks_continuation_makes_one_turn():
    class Continuing(Mock):
        reply = property(lambda self: bodies[len(self.requests) - 1], lambda self, _: None)

    first = events_of(WIRE, Script(text="One, "))
    first[-1]["interaction"] |= {"status": "requires_continuation", "continuation_token": "t"}
    second = json.loads(json.dumps(events_of(WIRE, Script([F_A], "two."))).replace("v1_a", "v1_b"))
    bodies = [body_of(WIRE, first), body_of(WIRE, second)]
    turn = agreed([iterated(Continuing().ask(WIRE)), iterated(first + second)])
    assert (outcomes(turn), turn.text, turn.id, turn.complete, turn.quirks) == ([F_A], "One, two.", "v1_b", True, ())
    assert turn.usage == Usage(22, 14, reasoning_tokens=4)


def test_starting_again_is_a_restart_unless_it_is_from_a_checkpoint():
    checkpoint = {"event_type": "interaction.status_update", "status": "in_progress", "continuation_token": "t"}
    before, after = events_of(WIRE, Script(text="One, "))[:-1], events_of(WIRE, Script(text="two."))
    turn = read([*before, checkpoint, *after], as_wire=WIRE)
    assert (turn.text, turn.complete) == ("One, two.", True)
    with pytest.raises(StreamError, match="started again"):
        read([before[0], checkpoint, *before[1:], *after], as_wire=WIRE)


def test_usage_counts_thoughts_and_the_prompts_of_the_providers_tools():
    usage = {"total_input_tokens": 40, "total_tool_use_tokens": 5, "total_cached_tokens": 8}
    usage |= {"total_output_tokens": 9, "total_thought_tokens": 30}
    start, delta, stop = step_events(0, {"type": "model_output"}, {"type": "text", "text": "Hi"})
    for last in (delta | {"metadata": {"total_usage": usage}}, stop | {"usage": usage}, completed(usage=usage)):
        assert read_all([CREATED, start, last]).usage == Usage(45, 39, 8, None, 30)


@pytest.mark.integration
@pytest.mark.parametrize(
    "event",
    [
        {"event_type": "error", "error": {"code": "busy", "message": "Busy"}},
        {"event_type": "step.start", "index": 1, "step": {"type": "model_output", "error": {"message": "Busy"}}},
        completed("failed", errors=[{"message": "Busy"}]),
    ],
)
def test_errors(event):
    events = [CREATED, *step_events(0, call(*F_A)), event]
    for chunks in (events, Mock(body_of(WIRE, events)).chunks(WIRE)):
        _, turn, error = iterated(chunks)
        assert ("Busy" in str(error), outcomes(turn)) == (True, [F_A])


@pytest.mark.integration
@pytest.mark.parametrize(
    ("result", "sent"),
    [("x", "x"), ({"a": [1]}, {"a": [1]}), (3, "3"), (None, "null"), ([1], "[1]"), ({"$ref": "a"}, '{"$ref": "a"}')],
)
def test_a_result_goes_in_a_form_that_the_sdk_takes(result, sent):
    mock = Mock(response_of(WIRE, Script([F_A])))
    mock.ask(WIRE, streamcalls.parse(mock.reply).messages({"call_0": result}, stored=True), stream=False)
    assert mock.requests[0]["input"][1:] == [
        {"type": "function_result", "call_id": "call_0", "name": "f", "result": sent}
    ]


def test_a_cut_call_is_not_mended_by_the_closing_events_object():
    start, fragment, _ = step_events(0, call(), text_of('{"a": "hal'))
    turn = read_all([CREATED, start, fragment, completed("incomplete", steps=[call(arguments={"a": "hal"})])])
    assert outcomes(turn) == [("f", "truncated")]


SAID = {"type": "model_output", "content": [{"type": "text", "text": "Hi"}]}


@pytest.mark.parametrize("times", [1, 2])
@pytest.mark.parametrize("blank", [[], [*step_events(1, {"type": "model_output"})]], ids=["no output", "a blank one"])
def test_what_only_the_closing_event_has_is_read_once(times, blank):
    closing = completed(steps=[{"type": "thought", "signature": SIGNATURE}, SAID, call(*F_A)])
    turn = read_all([CREATED, *step_events(0, {"type": "thought"}), *blank, *[closing] * times])
    assert (outcomes(turn), turn.text) == ([F_A], "Hi")
    assert turn.messages({"k1": ""})[:3] == closing["interaction"]["steps"]


def test_a_continuation_may_list_the_earlier_steps_again():
    first = [CREATED, *step_events(0, SAID), *step_events(1, call(*F_A)), completed("requires_continuation")]
    second = call(*G_B, id="k2")
    turn = read_all([*first, CREATED, *step_events(0, second), completed(steps=[SAID, call(*F_A), second])])
    assert (outcomes(turn), turn.text) == ([F_A, G_B], "Hi")
