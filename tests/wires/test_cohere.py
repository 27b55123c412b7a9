"""What is particular to Cohere."""

from ..support.reading import read
from ..support.wires import Script, events_of

F_A = ("f", {"a": 1})


def test_a_cohere_plan_is_reasoning_and_goes_back_as_a_plan():
    start, *rest = events_of("cohere", Script([F_A], "Text"))
    turn = read(
        [start, {"type": "tool-plan-delta", "delta": {"message": {"tool_plan": "Plan"}}}, *rest], as_wire="cohere"
    )
    assert (turn.reasoning, turn.text) == ("Plan", "Text")
    assert turn.messages({"call_0": ""})[0].keys() == {"role", "tool_plan", "tool_calls"}
