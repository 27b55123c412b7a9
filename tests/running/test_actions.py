"""A provider's computer and browser: a failure stops the sequence, and results take the provider's own form."""

import time
from functools import partial

import pytest

import streamcalls
from streamcalls import Media, ToolError, Turn

from ..support.events import block_events, json_delta, message_delta
from ..support.wires import Script, events_of, response_of
from .ways import every_way, turn_of

ANTHROPICS = [{"type": "computer_toolset_20260801"}, {"type": "browser_toolset_20260801"}, {"name": "note"}]
GEMINIS = [{"computerUse": {}}, {"name": "note"}]
PICTURE = Media(b"\x89PNG\r\n\x1a\n", "image/png")


def actions(*names):
    events = []
    for at, name in enumerate(names):
        toolset, _, member = name.rpartition(".")
        start = {"type": "tool_use", "id": f"t{at}", "name": member, "input": {}, "toolset_name": toolset or None}
        events += block_events(at, start, json_delta('{"a": 1}' if toolset else "{}"))
    return [*events, message_delta("tool_use")]


@every_way
@pytest.mark.parametrize("concurrency", [1, 4])
def test_a_failed_action_stops_only_its_own_toolset(run, concurrency):
    names, started, asked = ["computer.left_click", "computer.type", "browser.find", "note", "computer.key"], [], []

    def act(name, a=None):
        started.append(name)
        if name == names[0]:
            time.sleep(0.01)  # A runner that did not wait would start the next action meanwhile.
            raise ToolError("Missed.")

    functions = {name: partial(act, name) for name in names}
    options = {"concurrency": concurrency, "approve": lambda call: asked.append(call.name) or True}
    results = run(actions(*names), ANTHROPICS, functions, **options)[1]["content"]
    assert (sorted(started), asked) == (["browser.find", "computer.left_click", "note"], ["left_click", "find", "note"])
    assert [result["content"].startswith("Not executed") for result in results] == [False, True, False, False, True]


def test_a_refused_or_unknown_action_stops_the_rest_until_it_has_run():
    typed = []
    functions = {"computer.left_click": lambda a: None, "computer.type": lambda a: typed.append(a), "note": print}
    turn_of(actions("computer.levitate", "computer.type"), ANTHROPICS).run(functions)
    turn = turn_of(actions("computer.left_click", "computer.type"), ANTHROPICS)
    turn.run(functions, approve=lambda call: call.name == "type")
    assert typed == []
    turn.run(functions)
    assert typed == [1]


@pytest.mark.parametrize("wire", ["gemini", "gemini-interactions"])
def test_geminis_actions_are_a_sequence_too(wire):
    ran, script = [], Script([("click_at", {"x": 1}), ("type_text_at", {"x": 2})])
    functions = {"click_at": lambda x: 1 / 0, "type_text_at": lambda x: ran.append(x), "note": print}
    turn = turn_of(events_of(wire, script), GEMINIS)
    turn.run(functions)
    assert (ran, len(turn.results)) == ([], 1)


OWN_CLICK = {"name": "click_at", "parameters": {"properties": {"x": {"type": "integer"}}}}


@pytest.mark.parametrize(
    ("tools", "first"),
    [
        ([{"computerUse": {}}, OWN_CLICK], "click_at"),
        ([OWN_CLICK, {"computerUse": {}}, OWN_CLICK], "click_at"),
        ([{"computerUse": {"excludedPredefinedFunctions": ["click_at"]}}], "click_at"),
        ([{"computerUse": {}}], "levitate"),
    ],
    ids=["replaced", "replaced twice", "excluded", "unknown"],
)
def test_a_gemini_action_that_is_not_the_predefined_one_stops_the_rest_too(tools, first):
    turn = streamcalls.parse(response_of("gemini", Script([(first, {"x": 1}), ("type_text_at", {"x": 2})])), tools)
    reply = turn.run({"click_at": lambda x: 1 / 0, "type_text_at": lambda x: "Typed."})
    assert reply[1]["parts"][1]["functionResponse"]["response"]["error"].startswith("Not executed")


def test_anthropics_blocks_stay_blocks_beside_a_picture_and_in_a_stored_turn():
    state = {"type": "browser_state", "tabs": []}
    turn = turn_of(actions("browser.screenshot", "note"), ANTHROPICS)
    reply = turn.run({"browser.screenshot": lambda a: ["Here.", PICTURE, state], "note": lambda: [state]})
    picture, note = (result["content"] for result in reply[1]["content"])
    assert ([block["type"] for block in picture], picture[2]) == (["text", "image", "browser_state"], state)
    assert isinstance(note, str) and Turn.from_json(turn.to_json()).messages() == reply


@pytest.mark.parametrize(
    ("result", "response"),
    [
        ({"url": "u"}, {"url": "u"}),
        (["Done.", {"url": "u"}, PICTURE], {"url": "u", "output": "Done."}),
        ([{"n": 1}, {"n": 2}], {"output": [{"n": 1}, {"n": 2}]}),
        (None, {"output": None}),
        (ToolError("No."), {"error": "No.", "safety_acknowledgement": False}),
    ],
)
def test_a_gemini_actions_response(result, response):
    flagged = {"safety_decision": {"decision": "require_confirmation"}}
    turn = streamcalls.parse(response_of("gemini", Script([("click_at", flagged)])), GEMINIS)
    reply = turn.run({"click_at": lambda safety_decision: result, "note": print})
    assert reply[1]["parts"][0]["functionResponse"]["response"] == response
    assert Turn.from_json(turn.to_json()).messages() == reply
