"""The state machine, and the splitting of consecutive calls that rests on it."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamcalls import Limits
from streamcalls._core.json.scanner import TRANSITIONS, Scanner
from streamcalls._core.json.splitting import parse_arguments

from ...support.docs import MANUAL
from ...support.strategies import cutters, ends_by_character, ends_by_scanner


@pytest.mark.parametrize(
    ("text", "state", "depth", "end"),
    [
        ("", "STRUCTURE", 0, -1),
        ('{"a": {', "STRUCTURE", 2, -1),
        ('{"a": "}', "STRING", 1, -1),
        ('{"a": "\\', "ESCAPE", 1, -1),
        ('{"a": "\\"}', "STRING", 1, -1),
        ('{"a": "\\\\"}{', "STRUCTURE", 0, 11),
        ('} "{" {', "STRUCTURE", 0, 5),
    ],
)
def test_where_a_text_leaves_it(text, state, depth, end):
    scanner = Scanner()
    assert (scanner.advance(text, 0, len(text)), scanner.state.name, scanner.depth) == (end, state, depth)


def test_the_docs_draw_every_transition():
    words = {'"': "quote", "\\": "backslash", "": "any character"}
    for old, row in TRANSITIONS.items():
        for character, (new, _) in row.items():
            assert new is old or f"{old.name} --> {new.name}: {words[character]}" in MANUAL


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", []),
        ("{} {}", []),
        ('{"a": "}"}{"b": "\\"{"}', [{"a": "}"}, {"b": '"{'}]),
        ('{"a": 1}\n{"b": {}} {"c', [{"a": 1}, {"b": {}}, "truncated"]),
        ('{"a": 1}{"a": 1}', [{"a": 1}]),
        ('{"a": 1}{"b": }{"c": 3}', [{"a": 1}, "malformed", {"c": 3}]),
        ('{"a": 1}, "b": 2}', ["malformed"]),
    ],
)
def test_splitting(text, expected):
    assert [getattr(value, "reason", value) for _, value in parse_arguments(text, Limits())] == expected


@given(st.lists(st.sampled_from([*'{}"\\a\n', "\\n" * 600, '"",' * 600]), max_size=30).map("".join), cutters)
def test_the_scanner_agrees_with_a_loop_over_characters(text, cut):
    assert list(ends_by_scanner([text])) == list(ends_by_scanner(cut(text))) == list(ends_by_character(text))


def test_the_scanner_agrees_on_every_short_text_and_cut():
    for text in map("".join, itertools.product('{}"\\a', repeat=6)):
        for pieces in (text, [text[:3], text[3:]]):
            assert list(ends_by_scanner(pieces)) == list(ends_by_character(text))
