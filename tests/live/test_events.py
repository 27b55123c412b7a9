"""Live events. Every reading in the other test files checks them against the final calls as well."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from streamcalls import ArgumentText, ArgumentValue, CallStarted, LiveParser, Reasoning, Text, ToolCall, wrap

from ..support.reading import declare, pushed, watched
from ..support.wires import WIRES, Script, chunk, cut, events_of, piece


def per_feed(*fragments):
    """What each fragment of one call shows: text pieces, and (path, value) pairs."""
    parser = LiveParser()
    assert parser.feed(piece("", "f", "1")) == (CallStarted(0, "f", "1"),)
    shown = [parser.feed(piece(fragment)) for fragment in fragments]
    return [[e.text if isinstance(e, ArgumentText) else (e.path, e.value) for e in events] for events in shown]


def test_events_come_in_order():
    script = Script(
        [("f", {"rows": [{"s": "abcd"}], "n": 1.0})], "Hi", "Hm", lambda text: text.replace("b", "b|").split("|")
    )
    assert list(wrap(events_of("openai-chat", script)).events()) == [
        Reasoning("Hm"),
        Text("Hi"),
        CallStarted(0, "f", "call_0"),
        ArgumentText(0, "f", ("rows", 0, "s"), "ab"),
        ArgumentText(0, "f", ("rows", 0, "s"), "cd"),
        ArgumentValue(0, "f", ("rows", 0, "s"), "abcd"),
        ArgumentValue(0, "f", ("rows", 0), {"s": "abcd"}),
        ArgumentValue(0, "f", ("rows",), [{"s": "abcd"}]),
        ArgumentValue(0, "f", ("n",), 1.0),
        ToolCall(
            0,
            "call_0",
            "f",
            None,
            {"rows": [{"s": "abcd"}], "n": 1.0},
            '{"rows": [{"s": "abcd"}], "n": 1.0}',
            "function",
        ),
    ]


@pytest.mark.parametrize("wire", WIRES)
def test_a_calls_verdict_comes_before_the_next_call_starts(wire):
    events = wrap(events_of(wire, Script([("f", {"a": 1}), ("g", {"b": 2})]))).events()
    indexes = [event.index for event in events]
    assert indexes == sorted(indexes)


def test_text_leaves_at_once_but_only_in_whole_characters():
    shown = per_feed('{"a": "x\\', "ny\\u00", "e9\\ud83d", "\\ude00\ud83d", '\ude00"')
    assert shown == [["x"], ["\ny"], ["é"], ["😀"], ["😀", (("a",), "x\nyé😀😀")]]


def test_a_number_is_never_seen_half_written():
    shown = per_feed('{"a": 1', "2", "e", "1,", '"b": 9223372036854775808', "0,", '"c": tru', "e", "}")
    assert repr(shown) == repr(
        [[], [], [], [(("a",), 120.0)], [], [(("b",), 92233720368547758080)], [], [(("c",), True)], []]
    )


@pytest.mark.parametrize(
    "fault", ['"a": 2', '"b": NaN', '"b": 1e999', '"b": "\\q"', '"b": "\\ud83d"', '"b": "\\u1"', '"b": ' + "9" * 5000]
)
def test_arguments_that_go_wrong_stop_their_preview_and_nothing_else(fault):
    events = [piece('{"a": 1, ', "f", "1"), piece(fault), piece(', "z": "x"}'), piece('{"y": 1}', "g", "2", 1)]
    shown, turn, _ = pushed(events, parser_type=LiveParser)
    assert [event.path for event in shown if hasattr(event, "path")] == [("a",), ("y",)]
    assert [call.ok for call in turn.calls] == [False, True]


@pytest.mark.parametrize("size", [1000, 19_999, 10**6])
def test_large_fragments(size):
    arguments = {"rows": [{"n": n, "s": "\\😀\n" * (n % 7)} for n in range(2000)], "big": 10**4299, "end": "é" * 30_000}
    text = json.dumps(arguments, indent=1)
    (call,), _, _ = watched([piece("", "f", "1"), *map(piece, cut(text, size))])
    shown = pushed([piece("", "f", "1"), *map(piece, cut(text, size))], parser_type=LiveParser)[0]
    assert (call.arguments, shown.count(CallStarted(0, "f", "1"))) == (arguments, 1)


def test_a_preview_that_proves_wrong_starts_again_and_a_placeholder_does_not():
    for first, starts in (('{"a": 1}', 2), ("{}", 1)):
        shown = pushed([piece(first, "f", "1"), piece('{"a": 1, "b": 2}')], parser_type=LiveParser)[0]
        assert shown.count(CallStarted(0, "f", "1")) == starts


@pytest.mark.parametrize("tools", [None, declare("read")])
def test_a_name_in_pieces_is_announced_whole(tools):
    shown = pushed([piece("", "re"), piece("", "ad"), piece("{")], tools, LiveParser)[0]
    assert [event for event in shown if isinstance(event, CallStarted)] == [CallStarted(0, "read", shown[-1].id)]


def test_a_custom_calls_text_is_at_input():
    parser = LiveParser()
    shown = parser.feed(chunk(tool_calls=[{"id": "1", "custom": {"name": "sh", "input": 'echo "'}}]))
    assert (shown[1], parser.preview(0)) == (ArgumentText(0, "sh", ("input",), 'echo "'), {"input": 'echo "'})


@pytest.mark.parametrize("wire", [wire for wire in WIRES if wire != "ollama"])
def test_the_preview_is_a_copy_that_grows_on_every_wire(wire):
    arguments = {"rows": [1], "text": "abcdefghijklmnop"}
    stream, previews = wrap(events_of(wire, Script([("f", arguments)]))), []
    for event in stream.events():
        if isinstance(event, ArgumentText):
            previews.append(stream.preview(0))
            stream.preview(0).clear()
    assert len(previews) >= 4 and previews[-1] == stream.preview(0) == arguments
    assert all(preview["rows"] == [1] and arguments["text"].startswith(preview["text"]) for preview in previews)
    assert stream.preview(1) == {}


@pytest.mark.parametrize("raw", [False, True])
def test_previews_share_what_has_closed_and_copy_what_is_open(raw):
    parser = LiveParser(raw=raw)
    parser.feed(piece('{"rows": [{"id": 1}, {"tags": ["a', "f", "1"))
    first = parser.preview(0)
    parser.feed(piece('b", "c"]}, {"id": 3}'))
    second = parser.preview(0)
    assert first == {"rows": [{"id": 1}, {"tags": ["a"]}]}
    assert second == {"rows": [{"id": 1}, {"tags": ["ab", "c"]}, {"id": 3}]}
    assert first["rows"][0] is second["rows"][0]
    second["rows"].clear()
    assert len(parser.preview(0)["rows"]) == 3


@pytest.mark.integration
def test_a_users_code_passes_strict_type_checks(tmp_path):
    tests = Path(__file__).parents[1]
    command = [sys.executable, "-m", "mypy", "--strict", "--cache-dir", tmp_path, tests / "support" / "typed_usage.py"]
    checked = subprocess.run(command, capture_output=True, text=True, cwd=tests.parent)
    assert checked.returncode == 0, checked.stdout
