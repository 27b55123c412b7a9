"""Which tool a call means, and whether the request lets the model call it."""

import json
import pickle

import pytest

import streamcalls
from streamcalls import Toolset

from ..support import mode
from ..support.events import function_item, terminal
from ..support.wires import Script, body_of, events_of, response_of
from .checking import checked

A, B = ({"type": "function", "name": name, "parameters": {"type": "object"}} for name in "ab")
CRM = {"type": "namespace", "name": "crm", "tools": [B]}


def update(**change):
    return {"type": "configuration_update", "tools": change}


def change(kind):
    return {"type": kind, "tool": {"type": "tool_reference", "name": "b"}}


REQUESTS = {
    "": [
        {"tool_choice": "none"},
        {"tool_choice": "NONE"},
        {"tool_choice": {"type": "none"}},
        {"function_call": "none"},
        {"session": {"tool_choice": "none"}},
        {"generation_config": {"tool_choice": "none"}},
        {"toolConfig": {"functionCallingConfig": {"mode": 3}}},
        {"additionalModelRequestFields": {"tool_choice": {"type": "none"}}},
        {"tool_choice": {"type": "allowed_tools", "mode": "auto", "tools": []}},
        {"input": [update(replace=[])]},
    ],
    "a": [
        {"tool_choice": {"type": "allowed_tools", "mode": "auto", "tools": [A]}},
        {"tool_choice": {"type": "allowed_tools", "allowed_tools": {"tools": [{"function": {"name": "a"}}]}}},
        {"generation_config": {"tool_choice": {"allowed_tools": {"mode": "any", "tools": ["a"]}}}},
        {"input": [update(remove=[B])]},
        {"input": [update(remove=[B]), {"type": "tool_search_output", "tools": [B]}]},
        {"input": [update(remove=[B]), {"type": "tool_search_output", "tools": [CRM | {"name": "functions"}]}]},
        {"input": [update(replace=[{"reference": A}])]},
        {"input": [update(replace=[{"definition": A}])]},
        {"messages": [{"content": [{"type": "compaction", "tool_changes": [change("tool_removal")]}]}]},
    ],
    "ab": [
        {"tool_choice": {"type": "tool", "name": "a"}},
        {"tool_choice": {"type": "function", "name": "a"}},
        {"tool_choice": "none", "extra_body": {"tool_choice": "auto"}},
        {"toolConfig": {"toolChoice": {"tool": {"name": "a"}}}},
        {"input": [update(remove=[B]), update(add=[{"reference": B}])]},
        {"input": [update(replace=[]), {"type": "additional_tools", "tools": [A, B]}]},
        {"messages": [{"content": [change("tool_removal"), change("tool_addition")]}]},
    ],
}
if mode.is_full:
    from google.genai import types as genai

    def calling(**config):
        return {"config": genai.GenerateContentConfig(tool_config={"function_calling_config": config})}

    REQUESTS[""].append(calling(mode="NONE"))
    REQUESTS["a"].append(calling(mode="VALIDATED", allowed_function_names=["a"]))
    REQUESTS["ab"].append(calling(mode="ANY", allowed_function_names=[]))


@pytest.mark.parametrize(("allowed", "rest"), [(names, one) for names, some in REQUESTS.items() for one in some])
def test_what_a_request_rules_out_is_unknown(allowed, rest):
    tools = Toolset({"tools": [A, B], **rest})
    for each in (tools, pickle.loads(pickle.dumps(tools))):
        calls = [checked(each, {}, name) for name in "ab"]
        assert [call.ok or call.reason for call in calls] == [name in allowed or "unknown_tool" for name in "ab"]
    assert allowed == "ab" or calls[1].message.endswith(f"Available: {allowed or 'none'}.")
    assert len(tools.definitions("anthropic")) == 2


def read(*items, **request):
    return streamcalls.parse(terminal(*items), request)


def test_a_ruled_out_tool_needs_no_function_and_a_namespace_goes_as_one():
    request = {"tools": [A, CRM], "input": [update(remove=[{"type": "namespace", "name": "crm"}])]}
    turn = read(function_item() | {"name": "b", "namespace": "crm"}, **request)
    assert "cannot be called now" in pickle.loads(pickle.dumps(turn)).run({"a": print})[-1]["output"]


@pytest.mark.parametrize(
    ("choice", "is_ok"),
    [("none", False), ("auto", True)]
    + [({"type": "allowed_tools", "tools": [{"type": kind}]}, kind == "shell") for kind in ("shell", "apply_patch")],
)
def test_a_built_in_call_can_be_ruled_out(choice, is_ok):
    call = {"type": "shell_call", "id": "s", "call_id": "c", "action": {"commands": ["ls"]}}
    assert read(call, tools=[{"type": "shell"}], tool_choice=choice).calls[0].ok is is_ok


def test_a_function_in_the_default_namespace_needs_no_prefix():
    turn = read(function_item() | {"name": "b", "arguments": "{}"}, tools=[CRM | {"name": "functions"}])
    assert (turn.calls[0].namespace, turn.run({"b": lambda: "done"})[-1]["output"]) == ("functions", "done")


@pytest.mark.parametrize("written", ["crm.b", "crm__b"])
def test_a_joined_name_goes_back_as_its_wire_can_say_it(written):
    script, functions = Script([(written, {})]), {"crm.b": lambda: "crm", "b": pytest.fail}
    turn = streamcalls.parse(response_of("openai-responses", script), [CRM, B])
    call, answer = turn.run(functions)
    assert (call["namespace"], call["name"], answer["output"]) == ("crm", "b", "crm")
    turn = streamcalls.Turn.from_json(
        streamcalls.parse(response_of("openai-chat", script), [CRM, B]).to_json(), [CRM, B]
    )
    call, answer = turn.run(functions)
    assert (call["tool_calls"][0]["function"]["name"], answer["content"]) == (written, "crm")
    relayed = b"".join(streamcalls.relay(body_of("openai-chat", events_of("openai-chat", script)), [CRM, B]))
    assert json.dumps(written).encode() in relayed
