"""Stored turns. `format_0.pickle` was written by 0.1.0: turns of the test servers, each with the reply that it gave."""

import json
import pickle
import pickletools
from pathlib import Path

import pytest
from hypothesis import given

import streamcalls
from streamcalls import Turn

from ..support.reading import declare, iterated, outcomes, with_quirks
from ..support.strategies import scripts
from ..support.wires import WIRES, Script, chunk, events_of, piece

TOOLS = declare(f={"properties": {"a": {"type": "integer"}}})
OLD_TURNS = [
    name for name in pickle.loads((Path(__file__).parent / "format_0.pickle").read_bytes()) if name != "events"
]


def old(name):
    return pickle.loads((Path(__file__).parent / "format_0.pickle").read_bytes())[name]


def replied(turn):
    return turn.messages({call.id: "done" for call in turn.calls if call.ok})


@pytest.mark.parametrize("wire", WIRES)
@given(script=scripts)
def test_a_stored_turn_is_equal_and_replies_alike(wire, script):
    events = events_of(wire, script)
    for turn in (iterated(events)[1], iterated(events[: len(events) // 2 + 1])[1]):
        for again in (Turn.from_json(turn.to_json().encode()), pickle.loads(pickle.dumps(turn))):
            assert (with_quirks(again), replied(again)) == (with_quirks(turn), replied(turn))


def test_what_json_cannot_hold_plainly_comes_back():
    content = [{"reasoningContent": {"redactedContent": b"\xff\0"}}]
    turn = streamcalls.parse({"output": {"message": {"content": content}}, "stopReason": "end_turn"})
    assert Turn.from_json(turn.to_json()).messages()[0]["content"] == content
    turn = iterated([piece(f'{{"a": {10**30}}}', "f", "1"), piece('{"a": "\ud83d', "f", "2", 1)])[1]
    assert with_quirks(Turn.from_json(turn.to_json().encode())) == with_quirks(turn)


def test_a_stored_turn_remembers_what_has_run():
    ran, turn = [], iterated(events_of("openai-chat", Script([("f", {"a": 1}), ("f", {"a": 2})])), TOOLS)[1]
    functions = {"f": lambda a: ran.append(a) or a}
    turn.run(functions, approve=lambda call: call.arguments == {"a": 1})
    messages = Turn.from_json(turn.to_json(), TOOLS).run(functions)
    assert (ran, [message["content"] for message in messages[1:]]) == ([1, 2], ["1", "2"])


def test_a_turn_that_is_still_streaming_is_stored_as_far_as_it_had_come():
    parser = streamcalls.Parser()
    parser.feed(chunk(content="a"))
    early = parser.turn
    parser.feed(chunk(content="b"))
    again = Turn.from_json(early.to_json())
    assert (with_quirks(again), again.text, again.ending) == (with_quirks(early), "a", None)


def test_a_pickle_names_no_private_class():
    turn = iterated(events_of("anthropic", Script([("f", {"a": 1})], "Hi", "Hm")))[1]
    names = {value for _, value, _ in pickletools.genops(pickle.dumps(turn)) if str(value).startswith("streamcalls")}
    assert names == {"streamcalls"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "not JSON"), ("[]", "no stored turn"), ('{"format": 99}', "upgrade"), ('{"format": 1}', "damaged")],
)
def test_what_is_no_stored_turn_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        Turn.from_json(text)


def test_the_text_has_its_format():
    assert json.loads(iterated([chunk("stop")])[1].to_json())["format"] == 1


@pytest.mark.parametrize("name", OLD_TURNS)
def test_a_turn_of_format_0_replies_as_it_did_and_can_be_stored_again(name):
    turn, reply = old(name)
    assert replied(turn) == replied(Turn.from_json(turn.to_json())) == reply


@pytest.mark.parametrize("name", [name for name in OLD_TURNS if name in WIRES])
def test_a_turn_of_format_0_is_whole_and_runs(name):
    turn, reply = old(name)
    assert (outcomes(turn), turn.text, turn.reasoning) == ([("f", {"a": 1}), ("f", "schema")], "Hi", "Hm")
    assert (turn.ending, turn.continues, turn.usage) == ("calls", True, streamcalls.Usage(11, 7))
    assert turn.run({"f": lambda a: "done"}) == reply


def test_format_0_gets_todays_endings_and_its_events_load():
    assert [(old(name)[0].ending, old(name)[0].continues) for name in ("paused", "refused")] == [
        ("paused", True),
        ("refused", False),
    ]
    assert [type(event).__name__ for event in old("events")] == [
        "CallStarted",
        "ArgumentText",
        "ArgumentValue",
        "ToolCall",
    ]


def coerced_turn():
    events = events_of("anthropic", Script([("f", {"a": "1"}), ("f", {"a": 2})], "Hi", "Hm"))
    return iterated(events, streamcalls.Toolset(TOOLS, coerce=True))[1]


def test_edited_arguments_are_neither_stored_nor_shown_to_approve():
    turn, shown = coerced_turn(), []
    for call in turn.calls:
        call.arguments["a"] = object()
    data = json.loads(turn.to_json())
    assert [call["arguments"] for call in data["calls"]] == [{"a": 1}, {"a": 2}]
    data["calls"][1]["arguments"] = {"a": 9}
    assert outcomes(Turn.from_json(json.dumps(data))) == [("f", {"a": 1}), ("f", {"a": 2})]
    turn.run({"f": lambda a: a}, approve=lambda call: shown.append(call.arguments.pop("a")) or True)
    assert shown == list(turn.results.values()) == [1, 2]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data["calls"][0].update(raw='{"a": 1, "a": 2}'),
        lambda data: data["calls"][0].update(raw="[]"),
        lambda data: data["calls"][1].update(id=data["calls"][0]["id"]),
        lambda data: data["calls"].reverse(),
        lambda data: data["parts"].pop(),
        lambda data: data["parts"][0].update(data=None),
        lambda data: data["runs"].update(x={"state": "done", "is_error": False, "value": 1, "parts": []}),
    ],
)
def test_a_damaged_turn_is_refused_as_it_loads(damage):
    data = json.loads(coerced_turn().to_json())
    damage(data)
    with pytest.raises(ValueError, match="damaged"):
        Turn.from_json(json.dumps(data))


def test_a_pickle_holds_nothing_of_the_request_but_what_checks_calls():
    tools = [{"type": "mcp", "headers": {"key": "hush"}}, TOOLS[0] | {"_meta": {"token": "hush"}}]
    tools.append({"computerUse": {}, "mcpServers": [{"token": "hush"}]})
    _, turn, error = iterated([piece('{"a": 1}', "f", "1"), {"error": "down"}], tools)
    assert b"hush" not in pickle.dumps((turn, error))
    assert pickle.loads(pickle.dumps(error)).turn.run({"f": lambda a: a})[1]["content"] == "1"


def test_storing_again_gives_the_same_text():
    text = iterated(events_of("ollama", Script([("f", {"a": n}) for n in range(40)])))[1].to_json()
    assert Turn.from_json(text).to_json() == text
