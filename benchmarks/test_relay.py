"""The relay beside `wrap` on the same bytes, and beside LiteLLM's stream wrapper."""

import json

import pytest

import streamcalls
from tests.support.sdks import URL, Mock

from . import forms, ours
from .inputs import INPUTS, TOOLS

WIRES = ["openai-chat", "openai-responses", "anthropic"]


def calls_in(relay):
    return [(call.name, call.arguments) for call in relay.turn.calls]


def relay(body):
    pieces = streamcalls.relay(body, TOOLS)
    assert sum(map(len, pieces))
    return calls_in(pieces)


def arelay(body):
    async def read():
        pieces = streamcalls.arelay(ours.one_by_one(body), TOOLS)
        assert sum([len(piece) async for piece in pieces])
        return calls_in(pieces)

    return ours.LOOP.run_until_complete(read())


def litellm_wrapper(chunks):
    """Its call and its wrapper. The SDK's objects are made beforehand, and what it gives is not encoded again."""
    import litellm  # After `sdks` has told it to download nothing.

    def read():
        wrapper = litellm.completion("openai/m", [], api_key="dummy", api_base=URL, stream=True, client=client)
        wrapper.completion_stream = iter(chunks)
        calls = {}
        for chunk in wrapper:
            for entry in (chunk.choices and chunk.choices[0].delta.tool_calls) or ():
                calls.setdefault(entry.index, (entry.function.name, []))[1].append(entry.function.arguments)
        return [(name, json.loads("".join(fragments))) for name, fragments in calls.values()]

    litellm.telemetry, client = False, Mock([]).openai
    return read


READERS = {
    "wrap": (ours.sync, None),
    "relay": (relay, "wrap"),
    "awrap": (ours.asynchronous, None),
    "arelay": (arelay, "awrap"),
}


@pytest.mark.benchmark(max_time=0.5, min_rounds=5)
@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("wire", WIRES)
@pytest.mark.parametrize("name", INPUTS)
def test_beside_wrap(measure, name, wire, reader):
    body, (read, base) = forms.body(name, wire), READERS[reader]
    row, versus = (f"· {reader} ({wire})", (f"**{base}** ({wire})", name)) if base else (f"**{reader}** ({wire})", None)
    measure("The relay beside wrap", row, name, lambda: read(body), name=name, chunks=len(body), versus=versus)


@pytest.mark.parametrize("is_peer", [False, True], ids=["relay", "LiteLLM"])
@pytest.mark.parametrize("name", INPUTS)
def test_beside_litellm(measure, name, is_peer):
    body = forms.body(name)
    read = litellm_wrapper(forms.objects(name)) if is_peer else lambda: relay(body)
    row, versus = ("· LiteLLM's stream wrapper", ("**relay**", name)) if is_peer else ("**relay**", None)
    measure("The relay beside LiteLLM", row, name, read, name=name, chunks=len(body), versus=versus)
