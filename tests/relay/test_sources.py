"""A relay takes, and closes, what `wrap` does."""

import json

import httpx
import pytest

import streamcalls

from ..support import mode
from ..support.loopback import serve
from ..support.reading import outcomes
from ..support.sdks import URL, Mock
from ..support.wires import Script, body_of, events_of, invoke_model_body, response_of
from .checking import WIRES, read_again, relayed
from .clients import QUESTION, SDKS, sdk_errors

SCRIPT = Script([("f", {"a": "é"}), ("g", {})], "Hi", "Hm")
every_wire = pytest.mark.parametrize("wire", WIRES)


def check(wire, source, **options):
    pieces, turn, _ = relayed(source, **options)
    again = read_again(pieces, turn)
    assert (outcomes(again), again.text, again.usage) == (SCRIPT.calls, SCRIPT.text, turn.usage)
    if mode.is_full:
        calls, text = SDKS[wire](pieces)
        assert ([call[1:] for call in calls], text) == (SCRIPT.calls, SCRIPT.text)


@every_wire
def test_an_http_response(wire):
    with (
        serve(lambda request: body_of(wire, events_of(wire, SCRIPT))) as server,
        httpx.stream("POST", server.url, json={}) as response,
    ):
        check(wire, response)
        assert response.is_closed


@every_wire
def test_an_http_response_that_is_whole(wire):
    with serve(lambda request: response_of(wire, SCRIPT)) as server:
        (piece,) = streamcalls.relay(httpx.post(server.url, json={}))
    assert len(streamcalls.parse(json.loads(piece)).calls) == 2


@pytest.mark.integration
@every_wire
def test_an_error_status_is_the_wires_error(wire):
    with serve(lambda request: {"error": {"type": "rate_limit", "message": "Slow down."}}, status=429) as server:
        pieces, _, error = relayed(httpx.post(server.url, json={}), wire=wire)
    assert "429" in str(error)
    with pytest.raises(sdk_errors(), match="Slow down"):
        SDKS[wire](pieces)


@pytest.mark.integration
@every_wire
def test_bedrocks_envelope_is_taken_off(wire):
    mock = Mock(invoke_model_body(events_of(wire, SCRIPT)))
    check(wire, mock.bedrock.invoke_model_with_response_stream(modelId="m", body="{}"))
    assert mock.open_bodies == 0


def test_one_response_of_a_lasting_connection():
    connection = iter([*map(json.dumps, events_of("openai-responses", SCRIPT)), "the next response"])
    check("openai-responses", connection, keep_open=True)
    assert list(connection) == ["the next response"]


@pytest.mark.integration
def test_mistrals_sdk():
    events = [event for event in events_of("openai-chat", SCRIPT) if "tool_calls" not in json.dumps(event)]
    calls = [
        {"id": f"call_{at}", "index": at, "function": {"name": name, "arguments": arguments}}
        for at, (name, arguments) in enumerate(SCRIPT.calls)
    ]
    last = events[0] | {"choices": [{"index": 0, "delta": {"tool_calls": calls}, "finish_reason": "tool_calls"}]}
    check("openai-chat", Mock(body_of("openai-chat", [*events[:-1], last])).ask("mistral"))


@pytest.mark.integration
def test_litellms_stream():
    import litellm

    litellm.telemetry = False

    client = Mock(body_of("openai-chat", events_of("openai-chat", SCRIPT))).openai
    check(
        "openai-chat",
        litellm.completion("openai/m", QUESTION, api_key="dummy", api_base=URL, stream=True, client=client),
    )
