"""Servers that say a call's arguments in more than one place, in the wrong place, or after the end."""

import json

import pytest

import streamcalls
from streamcalls import Limits

from ..support.events import block_events, function_item, item_events, json_delta, message_delta, terminal, tool_use
from ..support.reading import declare, outcomes, pushed, read
from ..support.wires import WIRES, Script, candidate, chunk, compact, events_of, ollama_line, piece

A, B, F_A = '{"a": 1}', '{"a": 2}', ("f", {"a": 1})
TOOLS = declare(f={"additionalProperties": True}, g={"additionalProperties": True})


def ran(events):
    calls = []
    functions = {name: lambda name=name, /, **arguments: calls.append((name, arguments)) for name in "fg"}
    streamcalls.wrap(events, TOOLS).run(functions)
    return calls


def closing(*calls):
    entries = [{"id": id, "function": {"name": name, "arguments": text}} for id, name, text in calls]
    return {"choices": [{"message": {"tool_calls": entries}, "finish_reason": "tool_calls"}]}


@pytest.mark.parametrize(
    ("streamed", "listed", "expected"),
    [
        ("", [("1", "f", A)], [F_A]),
        ("", [("other", "f", A)], [F_A]),
        (A, [("1", "f", "{}")], [F_A]),
        (A, [("1", "f", B)], []),
        (A, [("1", "f", '{"a":1}'), ("2", "g", A)], [F_A, ("g", {"a": 1})]),
    ],
)
def test_a_closing_message_on_chat_is_a_final_response(streamed, listed, expected):
    assert ran([piece(streamed, "f", "1"), closing(*listed)]) == expected


def test_a_restart_on_chat_that_keeps_its_call_ids():
    def attempt(id, *texts):
        return [event | {"id": id} for event in (chunk(role="assistant"), piece("", "f", "1"), *map(piece, texts))]

    with pytest.raises(streamcalls.StreamError, match="started again"):
        ran([*attempt("a", A), *attempt("b", B)])
    assert ran([*attempt("a", A), piece(A, "f", "1") | {"id": "b"}]) == [F_A]


def test_two_declared_names_under_one_id_are_two_calls():
    assert ran([piece("", "g", "1"), piece(A, "f", "1"), chunk("stop")]) == [("g", {}), F_A]


@pytest.mark.parametrize("wire", WIRES)
def test_a_head_that_comes_again_after_its_call_does_not_run(wire):
    script = Script([F_A, ("f", {})], cut=lambda text: [] if text in ("", "{}") else [text])
    text = json.dumps(events_of(wire, script)).replace("call_1", "call_0").replace('"{}"', '""')
    assert ran(json.loads(text)) == [F_A]


@pytest.mark.parametrize("placeholder", ["{}", "{ }\n", "null", " "])
def test_a_placeholder_replaces_no_arguments(placeholder):
    item = function_item()
    added = item_events(item, done=False)
    assert ran([*added, item_events(item | {"arguments": placeholder})[1], terminal()]) == [F_A]
    assert ran([*block_events(0, tool_use("1", a=1), json_delta(placeholder)), message_delta()]) == [F_A]


def test_a_cut_after_a_start_with_arguments_is_still_a_cut():
    assert ran([*block_events(0, tool_use("1", a=1), json_delta("{")), message_delta("max_tokens")]) == []


def test_bedrocks_start_may_hold_the_arguments():
    start, head, *rest = events_of("bedrock-converse", Script([F_A], cut=lambda text: []))
    head["contentBlockStart"]["start"]["toolUse"]["input"] = {"a": 1}
    assert ran([start, head, *rest]) == [F_A]


@pytest.mark.parametrize("wire", ["anthropic", "bedrock-converse", "cohere", "gemini-interactions"])
def test_text_that_comes_before_its_head_leaves_no_call_with_its_defaults(wire):
    events = events_of(wire, Script([F_A], cut=lambda text: [text] if text else []))
    at = next(at for at, event in enumerate(events) if b'"f"' in compact(event))
    events[at : at + 2] = events[at + 1], events[at]
    assert ("f", {}) not in ran(events)


def test_text_at_a_thinking_blocks_index_leaves_no_call_with_its_defaults():
    start, stop = block_events(1, tool_use("1"))
    stray = {"type": "content_block_delta", "index": 0, "delta": json_delta(A)}
    assert ran([*block_events(0, {"type": "thinking"}), start, stray, stop, message_delta()]) == []


def test_a_final_response_that_comes_twice_under_new_ids_runs_nothing_again():
    final = terminal(function_item(9))
    assert ran([*item_events(function_item()), final, final]) == [F_A]


def test_a_final_response_pairs_no_calls_to_different_tools():
    assert ran([*item_events(function_item()), terminal(function_item(2, "g"))]) == [F_A, ("g", {"a": 1})]
    assert ran([*item_events(function_item(name="functions.f")), terminal(function_item())]) == [F_A]


def test_text_for_an_unannounced_item_does_not_fill_a_call_that_is_over():
    delta = {"type": "response.function_call_arguments.delta", "output_index": 0, "item_id": "fc_2", "delta": A}
    events = [*item_events(function_item(1, "g", "")), delta, item_events(function_item(2))[1], terminal()]
    assert ran(events) == [("g", {}), F_A]


def test_a_call_that_comes_again_after_the_last_event_is_a_restart():
    attempt = [
        ollama_line(tool_calls=[{"function": {"name": "f", "arguments": {"a": 1}}}]),
        ollama_line() | {"done": True},
    ]
    with pytest.raises(streamcalls.StreamError, match="started again"):
        ran(attempt * 2)


def test_a_late_opening_event_and_a_closing_whole_response_are_no_restart():
    added, done = item_events(function_item())
    created = {"type": "response.created", "response": {"id": "r"}}
    whole = {"object": "response", "id": "r", "status": "completed", "output": [function_item()]}
    assert ran([added, created, done, whole]) == [F_A]


def test_a_final_response_may_contradict_a_built_in_call():
    item = {"type": "local_shell_call", "call_id": "c", "action": {"command": ["ls"]}}
    finals = (item | {"status": "completed"}, item | {"action": {"command": ["rm"]}})
    assert [read([*item_events(item), terminal(final)], None, "openai-responses").retracted for final in finals] == [
        set(),
        {"c"},
    ]


def test_a_block_whose_stop_event_is_lost_still_goes_back():
    thinking = {"type": "thinking", "thinking": "Hm", "signature": "s"}
    turn = read(
        [block_events(0, thinking)[0], *block_events(1, tool_use("1", a=1)), message_delta()], None, "anthropic"
    )
    assert (turn.messages({"1": ""})[0]["content"][0], turn.quirks) == (thinking, ("end_missing",))


def test_an_item_that_came_twice_has_its_id_once_in_the_reply():
    turn = read([*item_events(function_item(), function_item()), terminal()], None, "openai-responses")
    assert outcomes(turn) == [F_A, ("f", "malformed")]
    assert [item.get("id") for item in turn.messages({"c1": ""})] == ["fc_1", None, None, None]


def test_a_deeply_nested_block_goes_back():
    block = {"type": "novel", "value": json.loads("[" * 600 + "]" * 600)}
    assert pushed([*block_events(0, block), message_delta("end_turn")])[1].messages()[0]["content"] == [block]


@pytest.mark.parametrize(
    ("first", "make"),
    [
        (piece("{", "f", "1"), lambda n: piece(" ", index=f"{n:0100}")),
        (piece("{", "f"), lambda n: piece("{", "f", index=n + 1) if n % 2 else piece(id=f"{n:0100}", index=n)),
        (
            candidate({"functionCall": {"name": "f", "willContinue": True}}),
            lambda n: candidate(
                {
                    "functionCall": {
                        "willContinue": True,
                        "partialArgs": [{"jsonPath": f"$.a[{n + 2}]", "numberValue": 1}],
                    }
                }
            ),
        ),
    ],
)
def test_labels_and_paths_count_against_the_turns_limit(first, make):
    error = pushed([first, *map(make, range(300))], limits=Limits(turn_size=5000))[2]
    assert "limit of 5000 characters" in str(error)


def test_a_head_from_an_attempt_whose_retry_only_speaks_does_not_run():
    first = [chunk(role="assistant"), piece("", "f", "1")]
    assert ran([*first, *(event | {"id": "b"} for event in (chunk(content="No."), chunk("stop")))]) == []
    assert ran([*first, chunk("tool_calls") | {"id": "b"}]) == [("f", {})]
