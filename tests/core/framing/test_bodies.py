"""Bodies as servers, proxies and editors really write them, and bodies that are no stream."""

import gzip
import json

import pytest

import streamcalls
from streamcalls import Limits, StreamError

from ...support.reading import agreed, iterated, outcomes, pushed
from ...support.wires import WIRES, Script, body_of, compact, cut, events_of, frame, piece

CALLS = [("f", {"a": "x\u2028é\x85"}), ("g", {"b": 2})]
EVENTS = events_of("openai-chat", Script(CALLS, "Hi"))
PIECES = body_of("openai-chat", EVENTS)
SSE = b"".join(PIECES)
LINES = b"".join(body_of("ollama", EVENTS))


def read_body(body, **options):
    lines = (body.encode() if isinstance(body, str) else bytes(body)).splitlines(keepends=True)
    forms = [body], cut(body, 1), lines
    return agreed([interface(form, **options) for form in forms for interface in (pushed, iterated)])


def indented(value):
    return json.dumps(value, indent=2).encode()


SAME = {
    "a BOM": b"\xef\xbb\xbf" + SSE,
    "a BOM before JSON Lines": b"\xef\xbb\xbf" + LINES,
    "CRLF": SSE.replace(b"\n", b"\r\n"),
    "lone CR": SSE.replace(b"\n", b"\r"),
    "leading blank lines": b"\n \r\n\t\n" + SSE,
    "comments and other fields": b": hi\n# saved\n"
    + SSE.replace(b"\n\n", b"\nid: 1\nretry: 5\nx-new: {\n\n: ping\n\n"),
    "comments as data": b"data: : warming up\n\ndata:\n\nevent: ping\ndata: pong\n\n" + SSE,
    "no space": SSE.replace(b"data: ", b"data:"),
    "no blank lines": SSE.replace(b"\n\n", b"\n"),
    "no last newline": b"".join(PIECES[:-1]).rstrip(),
    "no last newline in JSON Lines": LINES.rstrip(),
    "data on several lines": b"".join(b"data: %s\r\n\r\n" % indented(e).replace(b"\n", b"\r\ndata: ") for e in EVENTS),
    "HTTP headers": b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n" + SSE,
    "a JSON array": indented(EVENTS),
    "a JSON array on one line": compact(EVENTS),
    "a JSON array as Gemini writes it": b"[" + b"\n,\r\n".join(map(indented, EVENTS)) + b"\n]",
    "anything after [DONE]": SSE + PIECES[3] + b"data: {oops\n\n<html>\xff",
    "str pieces": SSE.decode(),
    "other buffers": memoryview(bytearray(SSE)),
}


QUIRKS = {"comments as data": ("data_not_json",), "no blank lines": ("blank_line_missing",)}


@pytest.mark.parametrize("name", SAME)
def test_the_same_result_as_a_clean_body(name):
    turn = read_body(SAME[name])
    assert turn == iterated(EVENTS)[1]
    assert (outcomes(turn), turn.quirks) == (CALLS, QUIRKS.get(name, ()))


LEGAL_NOISE = [
    b"event: keepalive\ndata: still here\n\n",
    b"data: still here\nevent: keepalive\n\n",
    b"event: notice\ndata: [info] two\ndata: lines\n\n",
    b"data: two\nevent: notice\ndata: lines\n\n",
    b"event: ping\ndata: {'at': 1}\n\n",
    b'event: ping\ndata: {"message": "still here"}\n\n',
    b"event: ping\ndata: 1790000000\n\n",
    b"event: ping\ndata: pong\n",
    b"event: error\nevent: ping\ndata: pong\n\n",
    b"event: error\n\n",
    b"data: keep-alive\n\n",
    b"data\ndata\n\nevent\nid\nerror\n\n",
    b"x.y: 1\ntrace id: {\ncaf\xc3\xa9\nretry: soon\nid: \0\n:\xff\n\n",
]


@pytest.mark.parametrize("noise", LEGAL_NOISE)
def test_legal_sse_between_the_events_changes_nothing(noise):
    turn = read_body(noise + noise.join(PIECES))
    assert turn == iterated(EVENTS)[1]
    assert turn.quirks == (("data_not_json",) if noise == b"data: keep-alive\n\n" else ())


NO_STREAM = {
    "events only after [DONE]": (b"data: [DONE]\n\n" + SSE, "empty"),
    "empty": (b"", "empty"),
    "only comments": (b": ping\n\ndata: [DONE]\n\n", "empty"),
    "an HTTP error": (indented({"error": {"message": "Bad key", "code": 401}}), "Bad key"),
    "an HTTP error in an array": (indented([{"error": {"message": "Bad key"}}]), "Bad key"),
    "a bare message": (b'{"message": "Forbidden"}', "Forbidden"),
    "a validation error": (b'{"detail": [{"msg": "Field required"}]}', "Field required"),
    "HTML": (b"<!DOCTYPE html>\n<html>\n<style>\n{a}\n</style><title>502 Bad Gateway</title>", "HTML.*502 Bad Gateway"),
    "plain text": (b"upstream connect error", "no known stream.*upstream connect error"),
    "one word": (b"Unauthorized\n", "no known stream.*Unauthorized"),
    "other JSON": (b'{"models": []}\n', "no known stream.*models"),
    "half a response": (b'{"choices": [{"mess', "corrupt"),
    "UTF-16": (SSE.decode().encode("utf-16"), "not UTF-8"),
    "UTF-16 with no BOM": (SSE.decode().encode("utf-16-le"), "not UTF-8"),
    "gzip": (gzip.compress(SSE), "compressed"),
    "lines without their ends": (SSE.replace(b"\n", b""), "iter_lines"),
    "named lines without their ends": (
        b"".join(body_of("anthropic", events_of("anthropic", Script()))).replace(b"\n", b""),
        "iter_lines",
    ),
    "JSON Lines without their ends": (LINES.replace(b"\n", b""), "iter_lines"),
}


@pytest.mark.parametrize(("body", "cause"), NO_STREAM.values(), ids=NO_STREAM)
def test_no_stream(body, cause):
    with pytest.raises(StreamError, match=cause):
        read_body(body)


BREAKS = {
    "broken JSON": (b'data: {"choices": [\n\n', "corrupt"),
    "text as data": (b"data: oops\n\n", "corrupt"),
    "a broken JSON line": (b'{"choices": [\n', "corrupt"),
    "the rest of a line": (b'ces": []}\n\n', "corrupt"),
    "a proxy's page": (b"<html>\n", "corrupt"),
    "Latin-1": (b'data: {"choices": [{"delta": {"content": "\xe9"}}]}\n\n', "not UTF-8"),
    "a named error": (b'event: error\ndata: {"reason": "Busy"}\n\n', "Busy"),
    "a named error in words": (b"event: error\ndata: Busy\n\n", "Busy"),
    "an error named after its data": (b'data: {"reason": "Busy"}\nevent: error\n\n', "Busy"),
    "an error named after its words": (b"data: Busy\r\nevent: error\r\n\r\n", "reported an error: Busy"),
    "text under a wire's event name": (b"event: content_block_delta\ndata: oops\n\n", "corrupt"),
    "text under the default name": (b"data: oops\nevent: message\n\n", "corrupt"),
    "broken JSON under another name": (b'event: update\ndata: {"choices": [\n\n', "corrupt"),
    "broken JSON that runs into a ping": (b'data: {"choi\nevent: ping\ndata: pong\n\n', "corrupt"),
    "an error field": (b'error: {"code": 500, "message": "Busy"}\n\n', "Busy"),
    "a bare error": (indented({"error": {"message": "Busy"}}) + b"\n", "Busy"),
    "endless nesting": (b"data: " + b"[" * 200_000 + b"\n\n", "nested"),
}


@pytest.mark.parametrize(("damage", "cause"), BREAKS.values(), ids=BREAKS)
def test_a_break_in_the_stream_keeps_what_was_read(damage, cause):
    with pytest.raises(StreamError, match=cause) as caught:
        read_body(b"".join(PIECES[:-3]) + damage + b"".join(PIECES[-3:]))
    assert (outcomes(caught.value.turn), caught.value.turn.text) == (CALLS, "Hi")


@pytest.mark.parametrize("wire", WIRES)
def test_a_connection_dropped_at_any_byte_loses_nothing_already_read(wire):
    events = events_of(wire, Script(CALLS, "Hi", cut=lambda text: cut(text, 9)))
    pieces = body_of(wire, events)
    for count in range(1, len(events)):
        expected = iterated(events[:count])[1], iterated(events[: count + 1])[1]
        for size in range(len(pieces[count])):
            _, turn, error = iterated([*pieces[:count], pieces[count][:size]])
            assert error is None and turn in expected


def test_a_damaged_frame_is_an_error_wherever_the_damage_is():
    *before, last = body_of("bedrock-converse", events_of("bedrock-converse", Script(CALLS)))
    for at in range(len(last)):
        _, turn, error = iterated([*before, last[:at] + bytes([last[at] ^ 1]) + last[at + 1 :]])
        assert "damaged frame" in str(error) and outcomes(turn) == CALLS


@pytest.mark.parametrize(
    "damage",
    [
        frame(b'{"message": "Busy"}', {":message-type": "exception", ":exception-type": "Throttled"}),
        frame(b"", {":message-type": "error", ":error-code": "Throttled", ":error-message": "Busy"}),
    ],
)
def test_an_error_frame(damage):
    with pytest.raises(StreamError, match="Busy") as caught:
        read_body(damage)
    assert caught.value.code == "Throttled"


@pytest.mark.parametrize("wire", ["openai-chat", "ollama", "bedrock-converse"])
def test_too_large_an_event_is_refused_after_those_before_it(wire):
    script = Script([("f", {"a": 1}), ("g", {"a": "x" * 900})], cut=lambda text: cut(text, 2000))
    with pytest.raises(StreamError, match="limit of 700 bytes") as caught:
        read_body(b"".join(body_of(wire, events_of(wire, script))), limits=Limits(event_size=700))
    assert outcomes(caught.value.turn)[0] == ("f", {"a": 1})


def test_an_overlong_number_in_an_event_costs_only_its_call():
    body = b"".join(body_of("openai-chat", [piece({"a": 0}, "f", "1"), piece({"a": 1}, "g", "2", 1)]))
    turn = streamcalls.parse(body.replace(b'"a":0', b'"a":' + b"9" * 100_000))
    assert outcomes(turn) == [("f", "malformed"), ("g", {"a": 1})]


def test_a_servers_words_stay_text_in_the_error():
    with pytest.raises(StreamError) as caught:
        streamcalls.parse({"error": "\x1b[2J\r\u202e" + "x" * 10**6})
    assert str(caught.value).isprintable() and len(str(caught.value)) < 5000
