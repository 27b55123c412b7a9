"""The shortcuts for the commonest Chat Completions chunks change no result, in any input form."""

import copy
import itertools
import json
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamcalls._core.reader import ReaderInput
from streamcalls._wires import WIRES

from ...support import mode
from ...support.reading import CHAT_FORMS, essence, iterated, release_points
from ...support.strategies import damaged, quirky_chats, scripts, slots
from ...support.wires import CHAT_USAGE, USAGE_CHUNK, chunk, events_of, piece


def observed(chunks):
    _, turn, error = iterated(chunks)
    messages = json.dumps(turn.messages({call.id: "" for call in turn.calls}))
    for call in turn.calls:
        messages = messages.replace(call.id, "ID") if len(call.id) == 9 else messages
    return essence(turn), turn.quirks, turn.id, str(error), messages, error is None and release_points(chunks)


def check(chunks):
    with mock.patch.dict(WIRES, {"openai-chat": WIRES["openai-chat"]._replace(input=ReaderInput)}):
        in_full = observed(chunks)
    assert observed(chunks) == in_full


def call(**entry):
    return {"delta": {"tool_calls": [{"index": 0, "function": {"arguments": "1"}, **entry}]}}


# Everything that a chunk can say, by the level at which it says it.
PARTS = [
    {},
    *({"delta": {key: text}} for key in ("content", "reasoning_content", "reasoning", "refusal") for text in ("", "x")),
    {"delta": {"role": "assistant", "content": None, "reasoning": None, "tool_calls": None}},
    {"delta": {"tool_calls": [], "reasoning_details": [], "reasoning_opaque": ""}},
    {"delta": {"reasoning_details": [{"type": "reasoning.text", "text": "x"}]}},
    {"delta": {"content": [{"type": "text", "text": "x"}]}},
    {"delta": {"function_call": {"arguments": "1"}}},
    call(),
    call(index=None),
    call(id="b"),
    call(id="a"),
    call(id="", function={"name": "", "arguments": "1"}),
    {"delta": {"tool_calls": [{"id": "b", "function": {"arguments": "1"}}]}},
    call(function={"name": "g", "arguments": "1"}),
    call(function={"name": "f", "arguments": "1"}),
    call(id="a", function={"name": "f", "arguments": "{}"}),
    {"event": {"id": "another"}},
    call(index=1, id="b", function={"name": "g", "arguments": ""}),
    call(extra_content={"signature": "x"}),
    call(custom={"input": "x"}),
    call(custom={"input": ""}),
    {"delta": {"function_call": {}}},
    {"choice": {"index": 1}},
    {"choice": {"finish_reason": ""}},
    {"choice": {"finish_reason": "stop"}},
    {"choice": {"finish_reason": "content_filter"}},
    {"choice": {"error": "down"}},
    {"choice": {"message": {"content": "x"}}},
    {"event": {"usage": CHAT_USAGE}},
    {"event": {"usage": {}}},
    {"event": {"x_groq": {"usage": CHAT_USAGE}}},
    {"event": {"choices": []}},
]


def with_parts(*parts):
    event = chunk()
    for level, holder in {"delta": event["choices"][0]["delta"], "choice": event["choices"][0], "event": event}.items():
        for part in parts:
            holder.update(part.get(level, {}))
    return event


BEFORE = {
    "nothing": [],
    "text": [chunk(content="a")],
    "reasoning": [chunk(reasoning_content="a")],
    "an open call": [piece('{"a": 1', "f", "a")],
    "a call whose labels come again": [piece('{"a"', "f", "a"), piece(": 1", "f", "a")],
    "a closed call whose labels come again": [piece('{"a"', "f", "a"), piece(": 1}", "f", "a")],
    "a closed call": [piece('{"a": 1}', "f", "a")],
    "a call after empty reasoning": [chunk(reasoning_content=""), piece('{"a": 1', "f", "a")],
    "two calls that interleave": [piece('{"a"', "f", "a"), piece('{"b"', "g", "b", index=1), piece(": 1")],
    "a stop reason amid a call": [piece('{"a"', "f", "a"), piece(": 1"), chunk("stop")],
    "usage": [piece('{"a": 1', "f", "a"), chunk(content="a"), USAGE_CHUNK],
}


@pytest.mark.parametrize("form", CHAT_FORMS)
@pytest.mark.parametrize("before", BEFORE)
def test_any_two_things_in_one_chunk_are_both_read(form, before):
    for parts in mode.sample(itertools.combinations(PARTS, 2), 7):
        for after in ([], [piece("}")]):
            check(CHAT_FORMS[form]([*BEFORE[before], with_parts(*parts), *after]))


@given(quirky_chats().map(lambda server: server[1]) | scripts.map(lambda s: events_of("openai-chat", s)), st.data())
def test_a_damaged_stream_reads_the_same_without_the_shortcut(events, data):
    def choose(options):
        return data.draw(st.sampled_from(options))

    events = copy.deepcopy(events)
    for _ in range(3):
        holder = choose([value[key] for value, key in slots(events) if isinstance(value[key], dict)])
        key = choose(["content", "reasoning", "refusal", "error", "usage", "custom", "extra_content", "name", "id"])
        holder[key] = choose(["x", "", {"input": "x", "prompt_tokens": 1}])
    events = damaged(events, choose)
    for form in CHAT_FORMS.values():
        check(form(events))
