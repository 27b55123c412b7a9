"""`wrap`, `awrap` and `Parser` as a caller meets them: mistakes, closing, and the results as values."""

import asyncio
import contextlib
import gc
import inspect
import pickle
import subprocess
import sys

import pytest

import streamcalls
from streamcalls import Limits, Parser, StreamError, awrap, wrap

from ..support.reading import CHAT_FORMS, declare, from_async, outcomes
from ..support.wires import Script, chat_response, chunk, events_of, piece

CALLS = [("f", {"a": 1}), ("f", {"a": 2})]
EVENTS = events_of("openai-chat", Script(CALLS, "Hi"))
every_form = pytest.mark.parametrize("form", CHAT_FORMS.values(), ids=CHAT_FORMS)


class Source:
    def __init__(self, events=EVENTS, error=None):
        self.events, self.error, self.closed = events, error, 0

    def __iter__(self):
        yield from self.events
        if self.error:
            raise self.error

    async def __aiter__(self):
        for event in self:
            yield event

    def close(self):
        self.closed += 1


def leave_by_break(stream):
    for _ in stream:
        break


def leave_by_raising(stream):
    with contextlib.suppress(KeyError):
        for _ in stream.events():
            raise KeyError


def leave_unread(stream):
    with stream:
        pass


@pytest.mark.parametrize(("leave", "calls"), [(list, 2), (leave_by_break, 2), (leave_by_raising, 0), (leave_unread, 0)])
def test_the_source_is_closed_once_however_the_stream_is_left(leave, calls):
    stream = wrap(source := Source())
    leave(stream)
    assert source.closed == 1
    stream.close()
    assert (source.closed, len(stream.turn.calls), stream.turn.complete) == (1, calls, leave is list)
    with pytest.raises(RuntimeError, match="only once"):
        iter(stream)


def test_closing_inside_the_loop_ends_it():
    stream, seen = wrap(Source()), []
    for call in stream:
        seen.append(call.index)
        stream.close()
    assert seen == [0]


@pytest.mark.parametrize("error", [ConnectionError("gone"), StreamError("the source's own")])
def test_the_sources_exception_passes_unchanged_after_the_calls(error):
    def read_sync(stream, seen):
        for call in stream:
            seen.append(call)

    async def read_async(stream, seen):
        async for call in stream:
            seen.append(call)

    for wrapper, reader in ((wrap, read_sync), (awrap, lambda *both: asyncio.run(read_async(*both)))):
        source, seen = Source([piece('{"a": 1}', "f", "1"), piece("", "f", "2", 1), chunk("stop")], error), []
        stream = wrapper(source)
        with pytest.raises(type(error)) as caught:
            reader(stream, seen)
        assert caught.value is error and source.closed == 1
        assert (tuple(seen), outcomes(stream.turn)) == (stream.turn.calls, [CALLS[0], ("f", "truncated")])


@every_form
def test_what_arrives_after_a_close_from_elsewhere_is_not_read(form):
    def source():
        yield from form([chunk(content="a"), chunk(content="b")])
        stream.close()
        yield from form([chunk(content="c"), chunk("stop")])

    stream = wrap(source())
    assert (list(stream), stream.turn.text, stream.turn.complete) == ([], "ab", False)


@every_form
def test_an_inner_streams_error_keeps_its_own_turn(form):
    with pytest.raises(StreamError) as inner:
        list(wrap([chunk(content="inner"), {"error": "down"}]))
    stream = wrap(Source(form([chunk(content="out"), chunk(content="er")])[:2], inner.value))
    with pytest.raises(StreamError) as caught:
        list(stream)
    assert (caught.value.turn.text, stream.turn.text) == ("inner", "outer")


def test_leaving_an_async_stream_early_leaves_nothing_behind():
    async def main():
        async with awrap(source := Source()) as stream:
            async for _ in stream:
                break
        with pytest.raises(RuntimeError, match="only once"):
            aiter(stream)
        gc.collect()
        await asyncio.sleep(0)
        return source.closed, len(asyncio.all_tasks())

    assert asyncio.run(main()) == (1, 1)


def test_an_error_closes_the_parser_and_holds_the_undelivered_calls():
    parser = Parser()
    parser.feed(piece('{"a": 1}', "f", "1"))
    with pytest.raises(StreamError) as caught:
        parser.feed({"error": {"message": "down", "code": 7}})
    assert caught.value.calls == parser.turn.calls != ()
    assert parser.close() == ()
    with pytest.raises(RuntimeError, match="closed"):
        parser.feed(EVENTS[0])
    copied = pickle.loads(pickle.dumps(caught.value))
    assert (str(copied), copied.code, copied.turn) == (str(caught.value), 7, parser.turn)


@pytest.mark.parametrize(
    ("mistake", "error", "advice"),
    [
        (lambda: wrap(chat_response(Script())), TypeError, r"parse\(\)"),
        (lambda: wrap(b"data: {}"), TypeError, r"parse\(\)"),
        (lambda: wrap("text", syntax="hermes"), TypeError, r"parse\(\)"),
        (lambda: wrap(from_async([])), TypeError, r"awrap\(\)"),
        (lambda: awrap([]), TypeError, r" wrap\(\)"),
        (lambda: wrap(contextlib.nullcontext()), TypeError, "with"),
        (lambda: wrap(None), TypeError, "stream=True"),
        (lambda: streamcalls.parse(iter(EVENTS)), TypeError, r"wrap\(\)"),
        (lambda: wrap([], wire="openai"), ValueError, "openai-chat"),
        (lambda: wrap([], syntax="qwen"), ValueError, "hermes"),
        (lambda: wrap([], prompt="<think>"), ValueError, "syntax="),
        (lambda: wrap([], choice=-1), ValueError, "choice"),
        (lambda: wrap([], choise=1), TypeError, "choise"),
        (lambda: wrap([]).preview(0), RuntimeError, r"events\(\)"),
        (lambda: Parser().turn.messages(), RuntimeError, "still streaming"),
        (lambda: wrap([], limits={"calls": 1}), TypeError, "Limits"),
        (lambda: Limits(calls=0), ValueError, "calls"),
    ],
)
def test_a_callers_mistake_says_what_to_do(mistake, error, advice):
    with pytest.raises(error, match=advice):
        mistake()


def test_results_are_frozen_comparable_picklable_and_short():
    script = Script([("f", {"a": "x" * 10_000}), ("g", {})], "y" * 10_000)
    turn, again = (streamcalls.parse(chat_response(script), declare(f={"properties": {"a": {}}})) for _ in range(2))
    messages = turn.run({"f": lambda a: "done"})
    for value, twin in zip((turn, *turn.calls), (again, *again.calls), strict=True):
        assert value == twin == pickle.loads(pickle.dumps(value))
        assert len(repr(value)) < 300
        with pytest.raises(AttributeError):
            setattr(value, "text" if value is turn else "name", "")
    assert pickle.loads(pickle.dumps(turn)).run({"f": lambda a: "done"}) == messages
    assert not hasattr(turn.calls[1], "arguments")


def test_every_public_name_has_a_docstring():
    for name in streamcalls.__all__:
        value = getattr(streamcalls, name)
        if not getattr(value, "__module__", "").startswith("streamcalls"):  # A type alias.
            continue
        members = [member for key, member in inspect.getmembers(value, inspect.isfunction) if key[0] != "_"]
        assert all(part.__doc__ for part in (value, *members)), name


def test_the_plain_path_imports_nothing_that_it_does_not_use():
    code = f"import streamcalls, sys; list(streamcalls.wrap({EVENTS})); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"streamcalls", "jsonschema_rs", "ijson", "asyncio", "openai", "pydantic"} & set(loaded) == {"streamcalls"}
