"""What providers sign, and what they send again."""

import pytest

import streamcalls

from ..support.events import terminal
from ..support.reading import declare, outcomes, read
from ..support.wires import candidate, chunk, piece


def call(name, **more):
    return {"functionCall": {"name": name, "args": {"a": 1}}, **more}


def test_thinking_that_comes_again_with_its_signature_goes_back_once():
    blocks = [{"type": "thinking", "thinking": text} for text in ("One, ", "two.", "One, two.")]
    blocks[-1]["signature"] = "s"
    turn = read([*(chunk(thinking_blocks=[block]) for block in blocks), chunk("stop", content="Hi")])
    assert (turn.reasoning, turn.messages()[0]["thinking_blocks"]) == ("One, two.", blocks[-1:])


@pytest.mark.parametrize("key", ["thoughtSignature", "thought_signature"])
def test_a_signature_on_a_later_chat_entry_goes_back(key):
    turn = read([piece("{", "f", "1"), piece('"a"'), piece(": 1}", **{key: "s"}), chunk("stop")])
    assert turn.messages({"1": ""})[0]["tool_calls"][0][key] == "s"


def test_gemini_calls_that_come_again_signed_run_once_and_keep_the_signature():
    events = [candidate(call("f"), call("g")), candidate(call("f", thoughtSignature="s"), call("g"), call("h"))]
    turn = read([*events, candidate(finish="STOP")], as_wire="gemini")
    assert [(one.name, one.ok) for one in turn.calls] == [*zip("fgfgh", [True, True, False, False, True], strict=True)]
    parts = turn.messages({one.id: "" for one in turn.calls})[0]["parts"]
    assert [part.get("thoughtSignature") for part in parts] == ["s", None, "s", None, None]


def test_geminis_unexpected_call_is_whole_only_where_a_call_is_undeclared():
    events = [candidate({"functionCall": {"name": "g"}}, finish="UNEXPECTED_TOOL_CALL")]
    assert outcomes(read(events, declare("f"), "gemini")) == [("g", "unknown_tool")]
    assert outcomes(read(events, declare("g"), "gemini")) == [("g", "truncated")]


def test_reasoning_items_that_share_an_id_go_back_unless_they_are_copies():
    thoughts = [{"type": "reasoning", "id": "r", "encrypted_content": sealed} for sealed in "aab"]
    said = {"type": "message", "id": "m", "content": [{"type": "output_text", "text": "Hi"}]}
    assert streamcalls.parse(terminal(*thoughts, said)).messages() == [*thoughts[1:], said]
