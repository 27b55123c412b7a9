"""Bedrock's InvokeModel around any wire, and Mistral's SDK around Responses."""

import asyncio
import io
import json

import pytest

import streamcalls
from streamcalls import Limits, StreamError

from ..support.reading import agreed, essence, iterated, outcomes, pushed, watched
from ..support.sdks import Mock
from ..support.wires import WIRES, Script, body_of, compact, cut, events_of, frame, invoke_model_body, response_of

SCRIPT = Script([("f", {"a": "é"}), ("g", {})], "Hi", "Hm")
RESULTS = {"call_0": "one", "call_1": "two"}
EVENTS = events_of("anthropic", SCRIPT)


def invoked(mock):
    return mock.bedrock.invoke_model_with_response_stream(modelId="m", body="{}")


@pytest.mark.integration
@pytest.mark.parametrize("wire", WIRES)
def test_invoke_model_gives_the_turn_of_the_wire_inside(wire):
    events = events_of(wire, SCRIPT)
    mock = Mock(body := invoke_model_body(events))
    turn = agreed([iterated(invoked(mock)), pushed(body), watched(cut(b"".join(body), 7))])
    assert (turn, mock.open_bodies) == (iterated(events)[1], 0)
    assert turn.messages(RESULTS) == iterated(events)[1].messages(RESULTS)


@pytest.mark.integration
def test_leaving_invoke_model_early_closes_it():
    mock = Mock(invoke_model_body(EVENTS))
    for _ in streamcalls.wrap(invoked(mock)):
        break
    assert mock.open_bodies == 0


@pytest.mark.integration
def test_parse_takes_invoke_models_whole_response_and_not_its_stream():
    from botocore.response import StreamingBody

    data = compact(response_of("anthropic", SCRIPT))
    response = {"ResponseMetadata": {}, "body": StreamingBody(io.BytesIO(data), len(data))}
    assert outcomes(streamcalls.parse(response)) == SCRIPT.calls
    with pytest.raises(TypeError, match=r"wrap\(\)"):
        streamcalls.parse(invoked(Mock([])))


def test_done_inside_an_envelope_ends_the_turn():
    chunks = [{"chunk": {"bytes": compact(event)}} for event in events_of("openai-chat", SCRIPT)]
    _, turn, error = iterated([*chunks, {"chunk": {"bytes": b"[DONE]"}}, *chunks])
    assert (outcomes(turn), error) == (SCRIPT.calls, None)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (frame(b'{"message": "Slow"}', {":exception-type": "modelTimeoutException"}), "Slow"),
        (frame(b'{"bytes": "e3 0="}', {":event-type": "chunk"}), "base64"),
        (frame(b'{"bytes": "eyJh"}', {":event-type": "chunk"}), "corrupt"),
        (*invoke_model_body([{"type": "error", "error": {"message": "Busy"}}]), "Busy"),
    ],
)
def test_a_break_in_invoke_models_stream(damage, cause):
    _, turn, error = iterated([*invoke_model_body(EVENTS[:-1]), damage])
    assert cause in str(error) and outcomes(turn) == [SCRIPT.calls[0], ("g", "truncated")]


def test_an_event_inside_an_envelope_has_the_size_limit():
    chunks = [{"chunk": {"bytes": compact(event)}} for event in (EVENTS[0], {"type": "ping", "pad": "x" * 900})]
    with pytest.raises(StreamError, match="limit of 800"):
        list(streamcalls.wrap(chunks, limits=Limits(event_size=800)))


def as_mistral_sends(event):
    """With the fields that its SDK requires."""
    event = {"sequence_number": 1, "name": "f"} | event
    if "response" in event:
        required = {"created_at": 1, "model": "m", "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
        details = {
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        }
        usage = event["response"]["usage"]
        event["response"] = event["response"] | required | {"usage": usage and usage | details}
    return event if event.get("item_id") != "fc_1" else event | {"name": "g"}


@pytest.mark.integration
@pytest.mark.parametrize("is_async", [False, True])
def test_mistrals_responses_stream(is_async):
    async def main():
        stream = streamcalls.awrap(await mock.ask("mistral-responses"))
        return stream.turn if [call async for call in stream] else None

    events = [as_mistral_sends(event) for event in events_of("openai-responses", Script(SCRIPT.calls, "Hi"))]
    mock = Mock(body_of("openai-responses", events), is_async)
    turn, expected = (
        asyncio.run(main()) if is_async else iterated(mock.ask("mistral-responses"))[1],
        iterated(events)[1],
    )
    assert (essence(turn), outcomes(turn), turn.quirks, mock.open_bodies) == (essence(expected), SCRIPT.calls, (), 0)
    assert json.loads(json.dumps(turn.messages(RESULTS))) == expected.messages(RESULTS)


@pytest.mark.integration
def test_an_error_from_mistrals_responses_stream():
    error = {"type": "error", "code": "busy", "message": "Busy", "param": None, "sequence_number": 0}
    assert "Busy" in str(iterated(Mock(body_of("openai-responses", [error])).ask("mistral-responses"))[2])
