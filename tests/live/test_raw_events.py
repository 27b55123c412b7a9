"""`events(raw=True)`, and the id in `CallStarted`."""

import json

import pytest
from hypothesis import given

import streamcalls
from streamcalls import ArgumentDelta, ArgumentText, ArgumentValue, CallStarted, ToolCall

from ..support.reading import declare
from ..support.strategies import quirky_chats, scripts
from ..support.wires import WIRES, chunk, events_of, piece


def check(events, tools=None, **options):
    """The deltas since a call's last start join to its arguments. Returns the events."""
    shown, texts = list(streamcalls.wrap(events, tools, **options).events(raw=True)), {}
    for event in shown:
        assert not isinstance(event, (ArgumentText, ArgumentValue))
        if isinstance(event, CallStarted):
            texts[event.index] = b""
        elif isinstance(event, ArgumentDelta):
            texts[event.index] += event.text.encode()
        elif isinstance(event, ToolCall):
            assert repr(json.loads(texts[event.index], strict=False)) == repr(event.arguments)
    return shown


@pytest.mark.parametrize("wire", WIRES)
@given(script=scripts)
def test_a_well_formed_call_starts_once_and_its_deltas_join_to_it(wire, script):
    started = [event.id for event in check(events_of(wire, script)) if isinstance(event, CallStarted)]
    assert started == [id for _, id, _, _ in script.numbered()]


@given(quirky_chats())
def test_a_quirky_servers_deltas_join_to_its_calls(server):
    made, events = server
    assert sum(isinstance(event, ToolCall) for event in check(events)) == len(made)


def test_deltas_leave_as_they_come_in_whole_characters():
    shown = check([piece("", "f", "1"), piece('{"a": "\ud83d'), piece('\ude00"}'), chunk("stop")])
    assert shown[:-1] == [CallStarted(0, "f", "1"), ArgumentDelta(0, "f", '{"a": "'), ArgumentDelta(0, "f", '😀"}')]


def test_custom_coerced_and_empty_calls_show_their_arguments_too():
    custom = chunk(tool_calls=[{"index": 0, "id": "1", "custom": {"name": "sh", "input": 'echo "a"'}}])
    declared = [{"type": "custom", "name": "sh"}, *declare("g", f={"properties": {"a": {"type": "integer"}}})]
    events = [custom, piece('{"a": "1"}', "f", "2", 1), piece("", "g", "3", 2), chunk("stop")]
    calls = [
        event for event in check(events, streamcalls.Toolset(declared, coerce=True)) if isinstance(event, ToolCall)
    ]
    assert [call.arguments for call in calls] == [{"input": 'echo "a"'}, {"a": 1}, {}]


def test_a_call_starts_again_when_the_servers_own_id_comes():
    made, own = (event.id for event in check([piece("{", "f"), piece('"a": 1}', id="1")]) if type(event) is CallStarted)
    assert (len(made), own) == (9, "1")


def test_a_name_that_keeps_growing_restarts_its_preview_only_a_few_times():
    shown = check([piece('{"a": 1', "f", "1"), *[piece(name="x")] * 100, piece("}")])
    started = [event for event in shown if isinstance(event, CallStarted)]
    assert len(started) < 10 and started[-1].name == shown[-1].name


def test_preview_works_beside_raw_events():
    parser = streamcalls.LiveParser(raw=True)
    parser.feed(piece('{"a": [1, "tw', "f", "1"))
    assert parser.preview(0) == {"a": [1, "tw"]}
