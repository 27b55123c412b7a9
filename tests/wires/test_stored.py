"""`stored=True`: only the answers, for a server that keeps the conversation."""

import pytest

from ..support.reading import read
from ..support.wires import WIRES, Script, events_of

STORING = ["openai-responses", "gemini-interactions", "openai-realtime"]


def kinds(messages):
    return [message.get("item", message)["type"] for message in messages if message["type"] != "response.create"]


@pytest.mark.parametrize("wire", STORING)
def test_only_the_answers_go_back(wire):
    turn = read(events_of(wire, Script([("f", {"a": 1}), ("g", {})], "Hi", "Hm")), as_wire=wire)
    results = {"call_0": "one", "call_1": OSError()}
    answers = turn.messages(results, stored=True)
    assert len(kinds(answers)) == 2 and answers == turn.messages(results)[-len(answers) :]
    assert read(events_of(wire, Script(text="Hi")), as_wire=wire).messages(stored=True) == []


@pytest.mark.parametrize("wire", STORING)
def test_a_call_that_the_server_does_not_know_goes_with_its_answer(wire):
    events = events_of(wire, Script(text='<tool_call>{"name": "f", "arguments": {}}</tool_call>'))
    turn = read(events, as_wire=wire, syntax="hermes")
    call, answer = kinds(turn.messages({turn.calls[0].id: ""}, stored=True))
    assert call == "function_call" and answer in ("function_call_output", "function_result")


@pytest.mark.parametrize("wire", [wire for wire in WIRES if wire not in STORING])
def test_other_wires_refuse_it(wire):
    with pytest.raises(ValueError, match=f"stored=True.*{wire}"):
        read(events_of(wire, Script(text="Hi")), as_wire=wire).messages(stored=True)
