"""Whatever one event a gateway drops or doubles, and wherever it starts again, no call runs twice or wrongly."""

import json
import re
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streamcalls

from ..support.reading import declare
from ..support.strategies import NAMES, objects
from ..support.wires import WIRES, Script, body_of, compact, cut, events_of

TOOLS = streamcalls.Toolset(declare(**dict.fromkeys(NAMES, {"additionalProperties": True})))
is_fragment = re.compile(
    rb'partial_json|arguments[._]delta|partialArgs|"toolUse":\{"input"|tool-call-delta|"index":\d+,"function"'
).search


def in_thirds(text):
    return cut(text, len(text) // 3 + 1)


def with_no_text_for_no_arguments(text):
    return [] if text == "{}" else in_thirds(text)


calls = st.lists(st.tuples(st.sampled_from(NAMES[:2]), objects(st.sampled_from("abc"))), min_size=1, max_size=3)
cuts = st.sampled_from([in_thirds, with_no_text_for_no_arguments])
scripts = st.builds(Script, calls, st.sampled_from(["", "Hi"]), st.sampled_from(["", "Hm"]), cuts)


def check(wire, script, events):
    made = Counter(json.dumps(call, sort_keys=True) for call in script.calls)
    for source in (events, body_of(wire, events)):
        ran = Counter()

        def note(name, ran=ran):
            return lambda **arguments: ran.update([json.dumps([name, arguments], sort_keys=True)])

        with suppress(streamcalls.StreamError):
            streamcalls.wrap(source, TOOLS).run({name: note(name) for name in NAMES})
        assert ran <= made
    return ran == made


def attempt(wire, script, number):
    """The events of one attempt at a response, which has ids of its own."""
    text = json.dumps(events_of(wire, script))
    events = json.loads(re.sub(r'"(call_|fc_|resp_|msg_|rs_|c_|chatcmpl-)', rf'"\g<1>{number}', text))
    return [event | {"responseId": f"r{number}"} for event in events] if wire == "gemini" else events


@pytest.mark.parametrize("wire", WIRES)
@settings(max_examples=settings().max_examples // 2)
@given(script=scripts)
def test_one_event_dropped_or_doubled(wire, script):
    events = events_of(wire, script)
    assert check(wire, script, events)
    # On Chat, text at a new index after a call with none looks just like an index that drifts.
    may_drift = wire == "openai-chat" and script.cut is with_no_text_for_no_arguments
    for at, event in enumerate(events):
        if not is_fragment(compact(event)):
            check(wire, script, [*events[: at + 1], *events[at:]])
            if not (may_drift and at and b'"name"' in compact(event) and b'"name"' in compact(events[at - 1])):
                check(wire, script, [*events[:at], *events[at + 1 :]])


@pytest.mark.parametrize("wire", WIRES)
@settings(max_examples=settings().max_examples // 2)
@given(script=scripts)
def test_a_restart_at_any_point(wire, script):
    first, second = attempt(wire, script, 1), attempt(wire, script, 2)
    for at in range(1, len(first) + 1):
        check(wire, script, [*first[:at], *first])
        if wire != "ollama":  # It has neither an opening event nor a response id.
            check(wire, script, [*first[:at], *second])


@pytest.mark.parametrize("wire", [wire for wire in WIRES if wire != "ollama"])
def test_a_restart_is_an_error_that_takes_back_what_had_left(wire):
    script = Script([("get_time", {"a": 1}), ("get_weather", {"b": 2})])
    with pytest.raises(streamcalls.StreamError, match="started again") as caught:
        list(streamcalls.wrap([*attempt(wire, script, 1)[:-1], *attempt(wire, script, 2)]))
    turn = caught.value.turn
    assert turn.retracted == {call.id for call in turn.calls if call.ok} != set()
    assert (turn.ending, "response_restarted" in turn.quirks) == ("cut", True)
