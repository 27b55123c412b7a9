"""Round trips against a real server that speaks Chat Completions, Responses and Messages, such as llama.cpp.

Set STREAMCALLS_TEST_SERVER to its address, without `/v1`; and, if it needs them, STREAMCALLS_TEST_MODEL and
STREAMCALLS_TEST_KEY.
"""

import enum
import os
from functools import partial

import anthropic
import openai
import pytest

import streamcalls

from ..support.wires import Script, response_of

SERVER = os.environ.get("STREAMCALLS_TEST_SERVER")
MODEL = os.environ.get("STREAMCALLS_TEST_MODEL", "default")
KEY = os.environ.get("STREAMCALLS_TEST_KEY", "dummy")
pytestmark = [
    pytest.mark.skipif(not SERVER, reason="STREAMCALLS_TEST_SERVER is not set"),
    pytest.mark.parametrize("wire", ["openai-chat", "openai-responses", "anthropic"]),
]


class City(enum.Enum):
    lima = "Lima"
    cairo = "Cairo"
    paris = "Paris"


def get_weather(asked: list[City], city: City) -> str:
    """Get the weather in a city."""
    asked.append(city)
    return "Sunny"


def ask(wire, messages, asked, tokens=80):
    tools = streamcalls.Toolset([partial(get_weather, asked)])
    request = {"model": MODEL, "tools": tools.definitions(wire), "stream": True, "extra_body": {"temperature": 0}}
    if wire == "anthropic":
        client = anthropic.Anthropic(base_url=SERVER, api_key=KEY)
        response = client.messages.create(messages=messages, max_tokens=tokens, tool_choice={"type": "any"}, **request)
    else:
        client = openai.OpenAI(base_url=f"{SERVER}/v1", api_key=KEY)
        request |= {"tool_choice": "required", "parallel_tool_calls": False}
        if wire == "openai-chat":
            response = client.chat.completions.create(messages=messages, max_tokens=tokens, **request)
        else:
            response = client.responses.create(input=messages, max_output_tokens=tokens, **request)
    return streamcalls.wrap(response, tools)


def history(wire):
    """A tiny model calls a tool only after it has seen examples."""
    messages = []
    for city in ("Lima", "Cairo"):
        example = streamcalls.parse(response_of(wire, Script([("get_weather", {"city": city})])))
        messages += [
            {"role": "user", "content": f"What is the weather in {city}?"},
            example.messages({"call_0": ""})[0],
        ]
    return [*messages, {"role": "user", "content": "What is the weather in Paris?"}]


def is_accepted(wire, messages):
    with ask(wire, messages, [], tokens=16) as stream:
        list(stream)
    return stream.turn.finish is not None


def test_a_round_trip(wire):
    messages, asked = history(wire), []
    messages += ask(wire, messages, asked).run()
    assert asked[0] is City.paris
    assert is_accepted(wire, messages)


def test_a_call_that_the_token_limit_cuts_off(wire):
    messages, asked = history(wire), []
    for tokens in range(16, 60):
        stream = ask(wire, messages, asked, tokens)
        reply = stream.run()
        if stream.turn.calls:
            break
    assert ([call.reason for call in stream.turn.calls], asked) == (["truncated"], [])
    assert is_accepted(wire, messages + reply)
