"""Input past a limit: a clear refusal, in bounded memory, that costs no other call."""

import itertools
import tracemalloc

import pytest

import streamcalls
from streamcalls import Limits, LiveParser, Parser, StreamError

from ..support.reading import declare, outcomes, pushed, read, release_points
from ..support.syntaxes import SYNTAXES, WRITERS
from ..support.wires import WIRES, Script, chunk, events_of, piece

G_B = ("g", {"b": 2})
MEGABYTE = "x" * 2**20
both_parsers = pytest.mark.parametrize("parser_type", [Parser, LiveParser])


def calls_and_peak(parser, chunks):
    tracemalloc.start()
    try:
        for part in chunks:
            parser.feed(part)
        parser.close()
        return outcomes(parser.turn), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_the_size_limit_is_exact():
    events = events_of("openai-chat", Script([("f", {"a": "x" * 5000})]))
    assert read(events, limits=Limits(call_size=5009)).calls[0].ok
    (call,) = read(events, limits=Limits(call_size=5008)).calls
    assert (call.reason, call.raw, "5008" in call.message) == ("limit", "", True)


def test_an_overlong_call_is_refused_at_once():
    assert release_points([piece('{"a": "', "f"), piece("x" * 99), piece("x")], limits=Limits(call_size=50)) == [1]


@both_parsers
def test_an_overlong_calls_text_is_dropped_and_its_end_still_found(parser_type):
    huge = (piece(f"{MEGABYTE}{n}") for n in range(100))
    chunks = itertools.chain([piece('{"a": "', "f")], huge, [piece('"}'), piece('{"b": 2}', "g")])
    calls, peak = calls_and_peak(parser_type(limits=Limits(call_size=2**21)), chunks)
    assert calls == [("f", "limit"), G_B] and peak < 20 * 2**20


@both_parsers
@pytest.mark.parametrize("syntax", SYNTAXES)
def test_an_overlong_call_in_raw_text_is_dropped(parser_type, syntax):
    start, end = WRITERS[syntax]([("f", {"a": "HUGE"}), G_B]).split("HUGE")
    chunks = itertools.chain([start], (f"{MEGABYTE[:50_000]}{n}" for n in range(40)), [end])
    calls, peak = calls_and_peak(parser_type(syntax=syntax, limits=Limits(call_size=10_000)), chunks)
    assert calls == [("f", "limit"), G_B] and peak < 2**20


@pytest.mark.parametrize("wire", WIRES)
def test_the_depth_limit_is_exact(wire):
    events = events_of(wire, Script([("f", {"a": [{"b": ["[[[["]}]}), ("f", {"a": [{"b": [[]]}]}), G_B]))
    assert [reason for _, reason in outcomes(read(events, None, wire, limits=Limits(depth=4)))[1:]] == ["limit", G_B[1]]
    assert read(events, None, wire, limits=Limits(depth=4)).calls[0].ok


@both_parsers
@pytest.mark.parametrize(
    ("value", "reason"),
    [
        ("[" * 200_000 + "]" * 200_000, "limit"),
        ('{"a":' * 200_000 + "1" + "}" * 200_000, "limit"),
        ("9" * 100_000, "malformed"),
    ],
    ids=["arrays", "objects", "digits"],
)
def test_extreme_values(parser_type, value, reason):
    turn = pushed([piece(f'{{"a": {value}}}', "f"), piece('{"b": 2}', "g")], parser_type=parser_type)[1]
    assert outcomes(turn) == [("f", reason), G_B]


@pytest.mark.parametrize("syntax", [None, *SYNTAXES])
def test_endless_calls_end_the_stream_and_keep_the_first(syntax):
    if syntax:
        chunks = [WRITERS[syntax]([G_B] * 2000)]
    else:
        chunks = (piece('{"b": 2}', "g", index=index) for index in itertools.count())
    _, turn, error = pushed(chunks, syntax=syntax)
    assert "limit of 1024 calls" in str(error) and len(turn.calls) == 1024


def test_one_calls_text_cannot_split_past_the_limit():
    for count in (4, 5):
        objects = "".join(f'{{"b": {n}}}' for n in range(count))
        turn = read([piece('{"b": 2}', "g", "1"), piece(objects, "f", "2", 1), chunk("stop")], limits=Limits(calls=4))
        assert outcomes(turn) == [G_B, ("f", "limit")]


@pytest.mark.parametrize(
    ("start", "more"), [(b"data: ", b"x"), (b"", b"data: x\n"), (b'{"a": [\n', b"1,\n"), (b"", b"junk\n")]
)
def test_an_event_that_never_ends(start, more):
    with pytest.raises(StreamError, match="larger than the limit|no known stream"):
        list(streamcalls.wrap(itertools.chain([start], itertools.repeat(more * 999)), limits=Limits(event_size=99_999)))


@pytest.mark.parametrize("pattern", ["^(a+)+$", "^(a+)+\\1$", "^(?=(a*)*b)"])
def test_a_pattern_that_backtracks(pattern):
    tools = declare("g", f={"type": "object", "properties": {"a": {"pattern": pattern}}})
    events = events_of("ollama", Script([("f", {"a": "a" * 5000 + "!"}), G_B]))
    assert outcomes(pushed(events, tools)[1]) == [("f", "schema"), G_B]


def test_a_huge_call_that_breaks_its_schema_everywhere_gets_one_short_message():
    tools = declare(f={"type": "object", "properties": {"a": {"items": {"type": "string"}}}})
    calls, peak = calls_and_peak(Parser(tools), [piece({"a": [1] * 100_000}, "f")])
    assert calls == [("f", "schema")] and peak < 20 * 2**20


@both_parsers
def test_memory_stays_near_the_size_of_the_text(parser_type):
    pushed([piece("{}", "f")], parser_type=parser_type)  # Imports are not the parser's memory.
    parser = parser_type()
    assert calls_and_peak(parser, [piece('{"a": "', "f")])[1] < 10_000
    chunks = itertools.chain([piece('{"a": "', "f")], (piece(f"{n:04}") for n in range(50_000)), [piece('"}')])
    calls, peak = calls_and_peak(parser_type(), chunks)
    assert peak < 6 * len(calls[0][1]["a"])
