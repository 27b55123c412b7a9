"""The public canitoolcall suite, run offline. Its units here are markers and characters, not real tokens."""

import re

import pytest
from canitoolcall.adapters.base import ReplayInput
from canitoolcall.chunking import DEFAULT_STRATEGIES, parse_strategies, split, split_text
from canitoolcall.pytest_plugin import assert_conforms, assert_equivalent
from canitoolcall.results import ParsedToolCall, ParseResult

import streamcalls

# Its twin in the suite keeps the space before a call and this one drops it, so no parser can pass both strictly.
SOFT_PASS = "gemma4/vllm-text-before-call"


def result_of(turn):
    calls = tuple(ParsedToolCall(call.name, call.raw) for call in turn.calls if call.ok)
    return ParseResult(turn.text or None, turn.reasoning or None, calls)


def chunkings(text, markers):
    units = re.findall("|".join(map(re.escape, sorted(markers, key=len, reverse=True))) + "|.", text, re.DOTALL)
    yield list(text)
    yield split_text(text, parse_strategies(["char:0"])[0])
    for strategy in DEFAULT_STRATEGIES:
        yield ["".join(group) for group in split(units, strategy, special=set(markers))]


@pytest.mark.parametrize("parser_type", [streamcalls.Parser, streamcalls.LiveParser])
def test_conforms_whole_and_under_every_chunking(canitoolcall_fixture, canitoolcall_family, parser_type):
    fixture = canitoolcall_fixture
    replay = ReplayInput.from_fixture(fixture, canitoolcall_family)
    tools = list(fixture.tools)
    options = {"syntax": streamcalls.syntax_for(replay.model), "prompt": replay.generation_prompt}
    whole = result_of(streamcalls.parse(replay.text, tools, **options))
    assert_conforms(fixture, whole, soft=fixture.id == SOFT_PASS)
    for pieces in chunkings(replay.text, canitoolcall_family.markers):
        parser = parser_type(tools, **options)
        for piece in pieces or [""]:
            parser.feed(piece)
        parser.close()
        assert_equivalent(whole, result_of(parser.turn))
        assert result_of(parser.turn) == whole


def test_every_model_of_a_fixture_has_its_syntax(canitoolcall_fixture):
    assert len({streamcalls.syntax_for(model) for model in canitoolcall_fixture.models}) == 1
