"""Each shortcut, against the same text read without it."""

import re

import pytest

import streamcalls
from streamcalls._text import SYNTAXES as TABLE
from streamcalls._text import TextReader, cursor, gemma_calls, json_calls, literals, nested_calls, python_calls
from streamcalls._text.cursor import Cursor

from ..support import mode
from ..support.reading import declare, essence, iterated, pushed, release_points
from ..support.syntaxes import SYNTAXES, WRITERS, tools_for
from ..support.wires import cut

ROWS = [
    {"n": n - 1.5, "s": "it's" * n, "tags": ["a", "é=}]", ""][:n], "in": {"ok": [[True]], "k": "v"}} for n in range(4)
]
PLAIN_ROWS = [{"n": n, "s": "x", "tags": ["a", "b"]} for n in range(3)]
CALLS = [("f", {"rows": ROWS, "plain": PLAIN_ROWS, "s": '"}]\\' * 700}), ("g", {}), ("g", {"b": 2})]


@pytest.mark.parametrize("syntax", SYNTAXES)
@pytest.mark.parametrize("size", [1, 7])
def test_feeding_lazily_releases_each_call_with_the_same_piece(syntax, size, monkeypatch):
    pieces, tools = cut(f"{WRITERS[syntax](CALLS)}\n\n", size), tools_for(CALLS, is_deep=True)

    def reading():
        return release_points(pieces, tools, syntax=syntax), essence(iterated(pieces, tools, syntax=syntax)[1])

    lazy = reading()
    monkeypatch.setattr(TextReader, "input_for_bare_text", lambda reader: reader._driver)
    assert reading() == lazy and len(lazy[0]) == len(CALLS)


def readings(texts, syntax):
    turns = (iterated([text], declare("f"), syntax=syntax)[1] for text in texts)
    return [(essence(turn), [call.raw for call in turn.calls]) for turn in turns]


@pytest.mark.parametrize(
    ("syntax", "reader"),
    [("lfm2", literals.Keywords), ("gemma4", gemma_calls._Arguments), ("minimax-m3", nested_calls._Tree)],
)
def test_plain_members_read_as_they_would_token_by_token(syntax, reader, monkeypatch):
    whole = WRITERS[syntax]([("f", {"rows": ROWS, "plain": PLAIN_ROWS})])
    texts = [whole, *(whole[:at] + whole[at + 1 :] for at in range(0, len(whole), len(whole) // 400))]
    quick = readings(texts, syntax)
    monkeypatch.setattr(reader, "_take_plain_members", lambda *_: False)
    assert readings(texts, syntax) == quick


def with_one_slip(text):
    """The text, and copies with one character lost or a blank, a brace or a member added."""
    slips = [(0, " "), (0, "}"), (0, ', "x": 1'), (1, "")]
    return [text, *(text[:at] + new + text[at + lost :] for at in range(len(text)) for lost, new in slips)]


@pytest.mark.parametrize("syntax", [name for name, row in TABLE.items() if type(row.forms[0]) is json_calls.Envelopes])
def test_plain_envelopes_read_as_they_would_member_by_member(syntax, monkeypatch):
    schema = {"type": "object", "properties": {}}  # A definition, where a call has no opener.
    texts = mode.sample(with_one_slip(WRITERS[syntax]([("f", {"a": {"b": "}"}}), ("f", {})])), 5)
    texts.append(WRITERS[syntax]([("f", schema)]))
    texts += [WRITERS[syntax]([("f", {"a": marker})]) for marker in (*TABLE[syntax].call_closers, *TABLE[syntax].stops)]
    quick = readings(texts, syntax)
    monkeypatch.setattr(json_calls.Envelopes, "plain_head", lambda *_: None)
    assert readings(texts, syntax) == quick


@pytest.mark.parametrize("syntax", ["mistral", "harmony", "deepseek-v3.1", "hermes"])
def test_a_flat_object_reads_as_it_would_through_the_scanner(syntax, monkeypatch):
    whole = WRITERS[syntax]([("f", {"a": "}", "b": 1}), ("f", {})])
    texts = with_one_slip(whole) + [whole.replace(": 1", f": {marker}") for marker in TABLE[syntax].boundaries.texts]
    quick = readings(texts, syntax)
    monkeypatch.setattr(cursor, "flat_object", lambda *_: None)
    assert readings(texts, syntax) == quick


@pytest.mark.parametrize("syntax", ["llama4-pythonic", "lfm2"])
def test_a_python_calls_whole_head_reads_as_it_would_piece_by_piece(syntax, monkeypatch):
    texts = with_one_slip(WRITERS[syntax]([("f", {"a": 1}), ("f", {})]))
    quick = readings(texts, syntax)
    monkeypatch.setattr(python_calls, "_WHOLE_HEAD", re.compile("(?!)"))
    assert readings(texts, syntax) == quick


@pytest.mark.parametrize("syntax", SYNTAXES)
@pytest.mark.parametrize("size", [1, 5])
def test_text_that_passes_the_readers_by_gives_the_same_live_events(syntax, size, monkeypatch):
    calls = [("f", {"s": 'some "words" <and> {marks}\\ ' * 3, "n": [1, 2]}), ("g", {})]
    texts = [f"{lead}{WRITERS[syntax](calls)}" for lead in ("", "<think>Hm, `a`.</think> Well, then:\n")]

    def reading():
        events = [pushed(cut(text, size), tools_for(calls), streamcalls.LiveParser, syntax=syntax)[0] for text in texts]
        made_ids = (streamcalls.CallStarted, streamcalls.ToolCall, streamcalls.InvalidCall)
        return [[event.name if isinstance(event, made_ids) else event for event in some] for some in events]

    quick = reading()
    monkeypatch.setattr(Cursor, "passing", property(lambda _: None, lambda *_: None), raising=False)
    assert reading() == quick


def test_feeding_lazily_reads_no_character_twice():
    text = '<|python_tag|>.{"a": {}}; {"b": {}}{{; {"c": {}}}{{}'
    assert iterated(list(text), syntax="llama3-json")[1].text == text
