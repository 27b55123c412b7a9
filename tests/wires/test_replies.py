"""`Turn.messages`: the assistant's turn and the answers, in each wire's own form."""

import dataclasses
import datetime
import json

import pydantic
import pytest

import streamcalls
from streamcalls import ToolError

from ..support.reading import declare, iterated, read
from ..support.wires import SIGNATURE, WIRES, Script, chunk, events_of, piece, response_of

A = '{"a": 1}'
SCRIPT = Script([("f", {"a": 1})], "Hi", "Hm")
FUNCTION = {"id": "call_0", "type": "function", "function": {"name": "f", "arguments": A}}
FAILED = "The tool failed with OSError."
# For each wire, the messages after the call failed.
REPLIES = {
    "openai-chat": [
        {"role": "assistant", "content": "Hi", "reasoning_content": "Hm", "tool_calls": [FUNCTION]},
        {"role": "tool", "tool_call_id": "call_0", "content": FAILED},
    ],
    "openai-responses": [
        *response_of("openai-responses", SCRIPT)["output"],
        {"type": "function_call_output", "call_id": "call_0", "output": FAILED},
    ],
    "anthropic": [
        {"role": "assistant", "content": response_of("anthropic", SCRIPT)["content"]},
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "call_0", "content": FAILED, "is_error": True}],
        },
    ],
    "gemini": [
        response_of("gemini", SCRIPT)["candidates"][0]["content"],
        {"role": "user", "parts": [{"functionResponse": {"name": "f", "id": "call_0", "response": {"error": FAILED}}}]},
    ],
    "bedrock-converse": [
        response_of("bedrock-converse", SCRIPT)["output"]["message"],
        {
            "role": "user",
            "content": [{"toolResult": {"toolUseId": "call_0", "content": [{"text": FAILED}], "status": "error"}}],
        },
    ],
    "cohere": [
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm"}], "tool_calls": [FUNCTION]},
        {"role": "tool", "tool_call_id": "call_0", "content": FAILED},
    ],
    "ollama": [
        response_of("ollama", SCRIPT)["message"],
        {"role": "tool", "tool_name": "f", "tool_call_id": "call_0", "content": FAILED},
    ],
    "gemini-interactions": [
        *response_of("gemini-interactions", SCRIPT)["steps"],
        {"type": "function_result", "call_id": "call_0", "name": "f", "result": FAILED, "is_error": True},
    ],
    "openai-realtime": [
        {
            "type": "conversation.item.create",
            "item": {"type": "function_call_output", "call_id": "call_0", "output": FAILED},
        },
        {"type": "response.create"},
    ],
}


def replied(events, **options):
    turn = read(events, **options)
    return turn.messages({call.id: "done" for call in turn.calls if call.ok})


@pytest.mark.parametrize("wire", WIRES)
def test_the_reply_has_the_wires_form_and_only_the_exceptions_type(wire):
    turn = read(events_of(wire, SCRIPT), as_wire=wire)
    assert turn.messages({"call_0": OSError("key=secret")}) == REPLIES[wire]


@pytest.mark.parametrize("wire", [wire for wire in WIRES if wire != "ollama"])
def test_a_cut_call_is_replayed_as_valid_json_and_told_so(wire):
    events = events_of(wire, Script([("f", {"a": "begun|unsent"})], cut=lambda text: text.split("|")))
    last = next(at for at, event in enumerate(events) if "begun" in json.dumps(event))
    sent = json.dumps(iterated(events[: last + 1])[1].messages())
    assert "cut off" in sent and "begun" not in sent
    assert "{}" in sent or wire == "openai-realtime"  # That server keeps the call itself.


@dataclasses.dataclass
class Reading:
    on: datetime.date


class Model(pydantic.BaseModel):
    on: datetime.date


@pytest.mark.parametrize(
    ("result", "content"),
    [
        ('"as it is"', '"as it is"'),
        ({"é": [1, None]}, '{"é": [1, null]}'),
        (None, "null"),
        (Reading(datetime.date(2027, 1, 2)), '{"on": "2027-01-02"}'),
        ([Model(on=datetime.date(2027, 1, 2))], '[{"on": "2027-01-02"}]'),
        (ToolError("No such city."), "No such city."),
    ],
)
def test_results(result, content):
    assert read([piece(A, "f", "1")]).messages({"1": result})[1]["content"] == content


@pytest.mark.parametrize(("results", "error"), [({}, ValueError), ({"1": object()}, TypeError)])
def test_a_missing_or_unsendable_result_names_its_call(results, error):
    with pytest.raises(error, match="'1' to 'f'"):
        read([piece(A, "f", "1")]).messages(results)


def test_wires_that_take_json_results_get_them_as_json():
    gemini, bedrock = (streamcalls.parse(response_of(wire, SCRIPT)) for wire in ("gemini", "bedrock-converse"))
    assert gemini.messages({"call_0": [1]})[1]["parts"][0]["functionResponse"]["response"] == {"output": [1]}
    for result, content in (({"a": 1}, {"json": {"a": 1}}), ([1], {"text": "[1]"}), ("", {"text": "(no output)"})):
        assert bedrock.messages({"call_0": result})[1]["content"][0]["toolResult"]["content"] == [content]


def test_what_a_server_would_refuse_is_not_replayed():
    events = [
        piece('{"a": "\n"}', "f", "1"),
        piece(A, "no such<tool>", "2", 1),
        piece(A, id="3", index=2),
        chunk("stop"),
    ]
    functions = [call["function"] for call in replied(events, tools=declare("f"))[0]["tool_calls"]]
    expected = [("f", '{"a": "\\n"}'), ("no_such_tool_", A), ("unnamed", "{}")]
    assert [(function["name"], function["arguments"]) for function in functions] == expected


def test_a_made_id_is_paired_by_name_too():
    assistant, result = replied([piece(A, "f")])
    assert result == {"role": "tool", "tool_call_id": assistant["tool_calls"][0]["id"], "name": "f", "content": "done"}


def test_legacy_and_custom_calls_keep_their_form():
    assert replied([chunk(function_call=FUNCTION["function"])]) == [
        {"role": "assistant", "content": None, "function_call": FUNCTION["function"]},
        {"role": "function", "name": "f", "content": "done"},
    ]
    custom = {"id": "1", "type": "custom", "custom": {"name": "sh", "input": "ls"}}
    assert replied([chunk("stop", tool_calls=[custom])])[0]["tool_calls"] == [custom]


@pytest.mark.parametrize("padding", [{}, {"name": "", "arguments": ""}, {"name": None}, {"arguments": " "}])
def test_a_stray_function_call_makes_no_call_a_legacy_one(padding):
    custom = {"id": "1", "type": "custom", "custom": {"name": "sh", "input": "ls"}}
    for entry in (FUNCTION, custom):
        message = replied([chunk(tool_calls=[entry]), chunk("stop", function_call=padding)])[0]
        assert [(call["id"], call["type"]) for call in message["tool_calls"]] == [(entry["id"], entry["type"])]


def test_chat_extensions_go_back_merged_and_under_their_own_keys():
    def detail(kind="text", **fields):
        return {"type": f"reasoning.{kind}", "index": 0, **fields}

    signed = {"extra_content": {"google": {"thought_signature": SIGNATURE}}}
    details = [
        detail(text="a"),
        detail(text="b"),
        detail(signature="s"),
        detail("encrypted", data="1"),
        detail("encrypted", data="2"),
    ]
    events = [chunk(reasoning="ab"), *(chunk(reasoning_details=[entry]) for entry in details), piece(A, "f", "call_0")]
    assert replied([*events, piece(A, "f", "x", 1), piece(**signed)])[0] == {
        "role": "assistant",
        "content": None,
        "reasoning": "ab",
        "reasoning_details": [detail(text="ab", signature="s"), *details[3:]],
        "tool_calls": [FUNCTION | signed, FUNCTION | {"id": "x"}],
    }


def test_mistrals_thinking_goes_back_as_a_list():
    def thinking(text, **more):
        return {"type": "thinking", "thinking": [{"type": "text", "text": text}], **more}

    events = [chunk(content=[thinking("a")]), chunk(content=[thinking("b", signature="s")]), chunk(content="Hi")]
    assert replied(events)[0]["content"] == [thinking("ab", signature="s"), {"type": "text", "text": "Hi"}]


def test_a_builtin_calls_result_is_passed_through():
    item = {"type": "apply_patch_call", "call_id": "1", "operation": {}}
    turn = streamcalls.parse({"object": "response", "status": "completed", "output": [item]})
    answer = {"type": "apply_patch_call_output", "call_id": "1", "status": "completed"}
    assert turn.messages({"1": answer}) == [item, answer]
    with pytest.raises(TypeError, match="reply item"):
        turn.messages({"1": "done"})


@pytest.mark.parametrize("wire", ["openai-responses", "anthropic"])
def test_reasoning_that_led_nowhere_is_not_replayed(wire):
    events = events_of(wire, Script(reasoning="Hm"))
    assert replied(events if wire == "openai-responses" else events[:3], as_wire=wire) == []
