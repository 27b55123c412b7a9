"""The line framer by itself: its hooks, and that its shortcuts change nothing."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamcalls import StreamError
from streamcalls._core.framing.lines import LineReader


class WithoutOneEventPiece(LineReader):
    is_idle = property(lambda self: False, lambda self, value: None)


class WithoutShortcuts(LineReader):
    is_routine = property(lambda self: False, lambda self, value: None)


def framed(kind, pieces, limit=40):
    """All that the framer tells, in order."""
    told = []

    def skim(data):
        try:
            event = json.loads(bytes(data).decode())
        except ValueError:
            return False
        if type(event) is dict:
            told.append(event)
        return type(event) is dict

    framer = kind(told.append, limit)
    framer.skim, framer.on_done, framer.note = skim, lambda: told.append("done"), told.append
    try:
        for piece in pieces:
            framer.feed(piece)
        framer.close()
    except StreamError as error:
        told.append(str(error))
    return told


LINES = [
    *[b'data: {"a": 1}', b'data:{"b": 2}', b'{"c": 3}'] * 4,
    *[b"", b": hi", b"id: 1", b"data: {", b"data: }", b"{", b"}", b"data: oops", b"data: [DONE]", b"<p>"],
    *[b"event: error", b"event: ping", b"event: message", b"event:", b'data: {"long": "%s"}' % (b"x" * 40)],
]
ENDS = [b"\n\n", b"\n\n", b"\n", b"\r\n\r\n", b"\r\n", b"\r", b"\r\r", b""]


@given(st.lists(st.builds(bytes.__add__, st.sampled_from(LINES), st.sampled_from(ENDS)), max_size=10))
def test_neither_the_shortcuts_nor_the_cuts_change_anything(pieces):
    body = b"".join(pieces)
    expected = framed(WithoutShortcuts, pieces)
    assert framed(LineReader, pieces) == framed(WithoutOneEventPiece, pieces) == expected
    assert framed(LineReader, [body]) == framed(LineReader, [bytes([byte]) for byte in body]) == expected


@pytest.mark.parametrize("form", [b"data: %s\n\n", b"event: message_start\r\ndata: %s\r\n\r\n", b"%s\n"])
def test_skim_sees_each_events_own_bytes_from_the_first(form):
    events, seen = [b'{"a":  1}', b'{"b": 2}', b'{"c": 3}'], []
    framer = LineReader(pytest.fail, 100)
    framer.skim = lambda data: data.endswith(b"}") and not seen.append(data.strip())
    for piece in [b"HTTP/1.1 200 OK\r\n\r\n", *(form % event for event in events)]:
        framer.feed(piece)
    framer.close()
    assert seen == events


@pytest.mark.parametrize("done", [b"data: [DONE]\n", b"event: done\ndata:[DONE]\r\n\r\n"])
def test_done_is_told_once_and_ends_the_body(done):
    assert framed(LineReader, [b"data: {}\n\n", done + b"x" * 99, b"data: {}\n\n", done]) == [{}, "done"]
