"""The framers of a text body by themselves, and that the shortcut for whole events changes nothing."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamcalls import StreamError
from streamcalls._core.framing.lines import LineSplitter
from streamcalls._core.framing.shortcut import WholeEvents


class Sink:
    """Keeps all that a framer tells, in order."""

    def __init__(self):
        self.direct, self.told, self.offered = self, [], []
        self.read = self.note = self.told.append

    def read_done(self):
        self.told.append("done")

    def read_json(self, data):
        try:
            event = json.loads(bytes(data).decode())
        except ValueError:
            return False
        if type(event) is dict:
            self.told.append(event)
            self.offered.append(data.strip())
        return type(event) is dict


def with_shortcut(sink, limit):
    return WholeEvents(LineSplitter(sink, limit), sink, limit)


def fed(make_framer, pieces, limit=40):
    sink = Sink()
    framer = make_framer(sink, limit)
    try:
        for piece in pieces:
            framer.read(piece)
        framer.close()
    except StreamError as error:
        sink.told.append(str(error))
    return sink


LINES = [
    *[b'data: {"a": 1}', b'data:{"b": 2}', b'{"c": 3}'] * 4,
    *[b"", b": hi", b"id: 1", b"data: {", b"data: }", b"{", b"}", b"data: oops", b"data: [DONE]", b"<p>"],
    *[b"event: error", b"event: ping", b"event: message", b"event:", b'data: {"long": "%s"}' % (b"x" * 40)],
]
ENDS = [b"\n\n", b"\n\n", b"\n", b"\r\n\r\n", b"\r\n", b"\r", b"\r\r", b""]


@given(st.lists(st.builds(bytes.__add__, st.sampled_from(LINES), st.sampled_from(ENDS)), max_size=10))
def test_neither_the_shortcuts_nor_the_cuts_change_anything(pieces):
    body = b"".join(pieces)
    expected = fed(LineSplitter, pieces).told
    for cut in (pieces, [body], [bytes([byte]) for byte in body]):
        assert fed(with_shortcut, cut).told == fed(LineSplitter, cut).told == expected


@pytest.mark.parametrize("form", [b"data: %s\n\n", b"event: message_start\r\ndata: %s\r\n\r\n", b"%s\n"])
def test_each_events_own_bytes_are_offered(form):
    events = [b'{"a":  1}', b'{"b": 2}', b'{"c": 3}']
    assert fed(with_shortcut, [b"HTTP/1.1 200 OK\r\n\r\n", *(form % event for event in events)], 100).offered == events


@pytest.mark.parametrize("done", [b"data: [DONE]\n", b"event: done\ndata:[DONE]\r\n\r\n"])
def test_done_is_told_once_and_ends_the_body(done):
    assert fed(with_shortcut, [b"data: {}\n\n", done + b"x" * 99, b"data: {}\n\n", done]).told == [{}, "done"]
