"""`keep_open=True`: one response at a time from a lasting connection."""

import asyncio
import json

import httpx
import pytest

import streamcalls
from streamcalls import Limits, StreamError

from ..support.docs import example
from ..support.loopback import serve_websocket
from ..support.reading import agreed, awaited, declare, iterated, outcomes
from ..support.wires import Script, compact, events_of, realtime_events

ASKS, ANSWERS = Script([("f", {"a": 1}), ("g", {})], "Wait."), Script(text="Done.")
TOOLS = declare("g", f={"properties": {"a": {}}})
FUNCTIONS = {"f": lambda a: "one", "g": lambda: "two"}
OUTPUTS = [
    {"type": "function_call_output", "call_id": "call_0", "output": "one"},
    {"type": "function_call_output", "call_id": "call_1", "output": "two"},
]
CREATE = {"type": "response.create"}
both_wires = pytest.mark.parametrize("wire", ["openai-realtime", "openai-responses"])


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def response(wire, script, id):
    return json.loads(json.dumps(events_of(wire, script)).replace("resp_1", id))


def model(wire):
    """Calls the tools, and then answers."""
    responses = [response(wire, ANSWERS, "resp_b"), response(wire, ASKS, "resp_a")]
    return lambda event: responses.pop() if event["type"] == "response.create" else []


def follow_up(turn, messages):
    return (
        messages if turn.wire == "openai-realtime" else [CREATE | {"previous_response_id": turn.id, "input": messages}]
    )


def converse(connection, send):
    turns, events = [], [CREATE]
    while not turns or turns[-1].continues:
        for event in events:
            send(event)
        stream = streamcalls.wrap(connection, TOOLS, keep_open=True)
        messages = stream.run(FUNCTIONS, stored=True)
        turns.append(stream.turn)
        events = follow_up(stream.turn, messages)
    return turns


def client_for(kind, url):
    return kind(api_key="dummy", base_url=url.replace("ws", "http", 1), websocket_base_url=url)


def connect(kind, url, wire):
    client = client_for(kind, url)
    return client.realtime.connect(model="m") if wire == "openai-realtime" else client.responses.connect()


def with_the_sdk(url, wire):
    import openai

    with connect(openai.OpenAI, url, wire) as connection:
        return converse(connection, connection.send)


def with_a_bare_websocket(url, wire):
    import websockets.sync.client

    with websockets.sync.client.connect(url) as connection:
        return converse(connection, lambda event: connection.send(json.dumps(event)))


def with_the_async_sdk(url, wire):
    import openai

    async def main():
        turns, events = [], [CREATE]
        async with connect(openai.AsyncOpenAI, url, wire) as connection:
            while not turns or turns[-1].continues:
                for event in events:
                    await connection.send(event)
                stream = streamcalls.awrap(connection, TOOLS, keep_open=True)
                messages = await stream.run(FUNCTIONS, stored=True)
                turns.append(stream.turn)
                events = follow_up(stream.turn, messages)
        return turns

    return asyncio.run(asyncio.wait_for(main(), 20))


@pytest.mark.integration
@both_wires
@pytest.mark.parametrize("talk", [with_the_sdk, with_the_async_sdk, with_a_bare_websocket])
def test_two_responses_on_one_connection(wire, talk):
    with serve_websocket(model(wire)) as server:
        first, second = talk(server.url, wire)
    assert (outcomes(first), first.wire, second.text, second.id) == (ASKS.calls, wire, "Done.", "resp_b")
    if wire == "openai-realtime":
        sent = [*({"type": "conversation.item.create", "item": output} for output in OUTPUTS), CREATE]
    else:
        sent = [CREATE | {"previous_response_id": "resp_a", "input": OUTPUTS}]
    assert (server.received, server.clients) == ([CREATE, *sent], 1)


@pytest.mark.integration
def test_the_manuals_realtime_loop():
    import openai

    code = example("realtime")

    def f(a: int):
        return "one"

    def g():
        return "two"

    with serve_websocket(model("openai-realtime")) as server:
        names = {"streamcalls": streamcalls, "model": "m", "tools": streamcalls.Toolset([f, g])}
        exec(code, names := names | {"client": client_for(openai.OpenAI, server.url)})
    assert [event["item"] for event in server.received if "item" in event] == OUTPUTS
    assert names["stream"].turn.text == "Done."


def read(events, **options):
    forms = [events, [*map(compact, events)], [json.dumps(event, indent=1) for event in events]]
    return agreed([way(form, keep_open=True, **options) for form in forms for way in (iterated, awaited)])


@both_wires
def test_nothing_of_the_next_response_is_taken(wire):
    second = response(wire, ANSWERS, "resp_b")
    connection = (event for event in response(wire, ASKS, "resp_a") + second)
    assert iterated(connection, keep_open=True)[1].complete
    assert list(connection) == second


@both_wires
def test_the_rest_of_an_abandoned_response_is_skipped(wire):
    first = response(wire, ASKS, "resp_a")
    for taken in range(1, len(first)):
        turn = read(first[taken:] + response(wire, ANSWERS, "resp_b"))
        assert (turn.calls, turn.text, turn.complete, turn.quirks) == ((), "Done.", True, ())


@both_wires
@pytest.mark.parametrize("at", [0, 3])
def test_an_error_is_raised_before_and_during_a_response(wire, at):
    events = response(wire, ASKS, "resp_a")
    events.insert(at, {"type": "error", "error": {"code": "busy", "message": "Busy"}, "status": 400})
    with pytest.raises(StreamError, match="Busy"):
        read(events)


@both_wires
def test_what_is_no_error_of_the_response_leaves_it_be(wire):
    kinds = ("response.steer.failed", "conversation.item.input_audio_transcription.failed")
    noise = [{"type": kind, "error": {"message": "No"}, "stream_id": "b"} for kind in kinds]
    events = response(wire, ASKS, "resp_a")
    assert read([part for event in events for part in (*noise, event)]) == read(events)


@both_wires
@pytest.mark.parametrize("foreign", [0, -1])
def test_another_responses_event_in_between_is_an_error(wire, foreign):
    events = response(wire, ASKS, "resp_a")
    events.insert(3, response(wire, ASKS, "resp_b")[foreign])
    with pytest.raises(StreamError, match="another response"):
        read(events)


def test_another_lanes_event_in_between_is_an_error():
    events = [event | {"stream_id": "a"} for event in response("openai-responses", ASKS, "resp_a")]
    assert read(events).complete
    with pytest.raises(StreamError, match="another response"):
        read([*events[:4], events[3] | {"stream_id": "b"}, *events[4:]])


def test_a_parser_does_not_swallow_the_next_response():
    parser, events = streamcalls.Parser(keep_open=True), list(realtime_events(ASKS))
    assert [call.name for event in events for call in parser.feed(event)] == ["f", "g"]
    with pytest.raises(RuntimeError, match="each response needs a new one"):
        parser.feed(events[0])


@pytest.mark.parametrize(
    ("source", "options", "error", "cause"),
    [
        ([], {"wire": "anthropic"}, ValueError, "keep_open= is for"),
        (events_of("anthropic", ASKS), {}, StreamError, "keep_open= is for.*anthropic"),
        (httpx.Response(200), {}, TypeError, "WebSocket"),
        ([{"type": "session.created"}], {}, StreamError, "before a response began"),
        ([{"setupComplete": {}}], {}, StreamError, "Gemini Live"),
        (['{"type": "response.cre'], {}, StreamError, "corrupt"),
        ([" " * 99 + "{}"], {"limits": Limits(event_size=99)}, StreamError, "limit"),
    ],
)
def test_what_keep_open_refuses(source, options, error, cause):
    with pytest.raises(error, match=cause):
        list(streamcalls.wrap(source, keep_open=True, **options))


def test_forgetting_keep_open_says_so():
    events = [*realtime_events(ASKS, "resp_a"), *realtime_events(ANSWERS, "resp_b")]
    for source in (events, map(json.dumps, events)):
        assert "keep_open=True" in str(iterated(source)[2])
