"""Token counts add up to what was billed, on each wire."""

import pytest

import streamcalls
from streamcalls import Usage

from ..support.events import message_delta, terminal
from ..support.reading import read
from ..support.wires import candidate, chunk


def chat(total, cached=None, reasoning=None):
    details = {
        "prompt_tokens_details": {"cached_tokens": cached},
        "completion_tokens_details": {"reasoning_tokens": reasoning},
    }
    return chunk("stop") | {"usage": {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": total, **details}}


RESPONSES = {
    "input_tokens": 100,
    "output_tokens": 20,
    "total_tokens": 120,
    "input_tokens_details": {"cached_tokens": 30, "cache_write_tokens": 4},
    "output_tokens_details": {"reasoning_tokens": 5},
}
COMPACTION = {"type": "compaction", "input_tokens": 1000, "cache_read_input_tokens": 7, "output_tokens": 50}
ANTHROPIC = {
    "input_tokens": 100,
    "cache_read_input_tokens": 30,
    "cache_creation_input_tokens": 4,
    "output_tokens": 20,
    "output_tokens_details": {"thinking_tokens": 5},
    "iterations": [COMPACTION, COMPACTION | {"type": "message"}],
}
GEMINI = {
    "promptTokenCount": 100,
    "toolUsePromptTokenCount": 9,
    "cachedContentTokenCount": 30,
    "candidatesTokenCount": 20,
    "thoughtsTokenCount": 5,
}
BEDROCK = {"inputTokens": 100, "cacheReadInputTokens": 30, "cacheWriteInputTokens": 4, "outputTokens": 20}


@pytest.mark.parametrize(
    ("wire", "events", "usage"),
    [
        ("openai-chat", [chat(120, 30, 5)], Usage(100, 20, 30, None, 5)),
        ("openai-chat", [chat(125, 30, 5)], Usage(100, 25, 30, None, 5)),
        ("openai-chat", [chat(150, 30)], Usage(130, 20, 30)),
        ("openai-responses", [terminal(usage=RESPONSES)], Usage(100, 20, 30, 4, 5)),
        ("openai-responses", [terminal(usage=RESPONSES | {"total_tokens": 125})], Usage(100, 25, 30, 4, 5)),
        ("anthropic", [message_delta("end_turn", usage=ANTHROPIC)], Usage(1141, 70, 37, 4, 5)),
        ("gemini", [candidate() | {"usageMetadata": GEMINI}], Usage(109, 25, 30, None, 5)),
        ("bedrock-converse", [{"messageStart": {}}, {"metadata": {"usage": BEDROCK}}], Usage(134, 20, 30, 4)),
    ],
)
def test_usage(wire, events, usage):
    assert read(events, as_wire=wire).usage == usage


@pytest.mark.parametrize(
    ("response", "usage"),
    [
        (
            {"choices": []}
            | {"usage": {"prompt_tokens": 2, "completion_tokens": 3, "total_tokens": 55, "prompt_audio_seconds": 4}},
            Usage(52, 3),
        ),
        ({"candidates": [], "usageMetadata": {"candidatesTokenCount": 3, "totalTokenCount": 55}}, Usage(52, 3)),
        (
            {"stopReason": "end_turn", "usage": {"inputTokens": 2, "outputTokens": 3, "cacheWriteInputTokenCount": 50}},
            Usage(52, 3, None, 50),
        ),
    ],
    ids=["Voxtral's audio", "Gemini's video", "Nova's cache"],
)
def test_input_that_is_counted_apart_is_input(response, usage):
    assert streamcalls.parse(response).usage == usage
