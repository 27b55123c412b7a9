"""OpenAI Realtime."""

import json

import pydantic
import pytest

import streamcalls
from streamcalls import Media, StreamError, Usage

from ..support import mode
from ..support.reading import agreed, iterated, outcomes, read
from ..support.sdks import Mock
from ..support.wires import Script, body_of, events_of

WIRE = "openai-realtime"
F_A = ("f", {"a": 1})


def read_all(events):
    """The turn, which the SDK's objects must give too."""
    if mode.is_full:
        agreed([iterated(Mock(body_of(WIRE, events)).chunks(WIRE)), iterated(events)])
    return read(events, as_wire=WIRE)


def ended(events, status, **details):
    *before, done = events
    return [*before, done | {"response": done["response"] | {"status": status, "status_details": details}}]


def interrupted(arguments):
    """Even the `done` events come for a call that is cut short."""
    text = json.dumps(events_of(WIRE, Script([F_A, ("g", {"b": 2})], cut=lambda text: [text])))
    events = json.loads(text.replace(json.dumps('{"b": 2}'), json.dumps(arguments)))
    events[-2]["item"]["status"] = events[-1]["response"]["output"][-1]["status"] = "incomplete"
    return events


@pytest.mark.parametrize("arguments", ["", "{}", '{"b": '])
@pytest.mark.parametrize(("status", "reason"), [("cancelled", "turn_detected"), ("incomplete", "max_output_tokens")])
def test_an_interrupted_call_does_not_run(arguments, status, reason):
    turn = read_all(ended(interrupted(arguments), status, reason=reason))
    assert (outcomes(turn), turn.finish, turn.ending) == ([F_A, ("g", "truncated")], reason, "cut")


def test_a_filter_retracts():
    turn = read_all(ended(events_of(WIRE, Script([F_A])), "incomplete", reason="content_filter"))
    assert (turn.retracted, turn.ending) == ({"call_0"}, "refused")


def test_a_failed_response_is_an_error():
    with pytest.raises(StreamError, match="Busy") as caught:
        read_all(ended(events_of(WIRE, Script([F_A])), "failed", error={"code": "busy", "message": "Busy"}))
    assert (caught.value.code, outcomes(caught.value.turn)) == ("busy", [F_A])


@pytest.mark.parametrize("kind", ["output_audio_transcript", "audio_transcript", "output_text", "text"])
def test_the_models_words_are_text_and_the_users_are_not(kind):
    events = json.loads(
        json.dumps(events_of(WIRE, Script(text="Hello there"))).replace("output_audio_transcript", kind)
    )
    heard = [
        {"type": "conversation.item.input_audio_transcription.failed", "error": {"message": "Noise"}},
        {"type": "conversation.item.input_audio_transcription.delta", "delta": "Hi"},
        {"type": "conversation.item.added", "item": {"type": "function_call", "name": "f", "arguments": "{}"}},
    ]
    assert read(events[:3], as_wire=WIRE).text == "Hell"
    turn = read([*heard, *events], as_wire=WIRE)
    assert (turn.text, turn.calls, turn.complete, turn.messages()) == ("Hello there", (), True, [])


def test_a_session_with_no_response_is_no_answer():
    with pytest.raises(StreamError, match="no response began"):
        read([{"type": "conversation.item.added", "item": {}}], as_wire=WIRE)


def test_xai_gives_every_item_one_index_and_counts_beside_the_response():
    events = events_of(WIRE, Script([F_A, ("f", {"a": 2})], "Hi"))
    events = [event | {"output_index": 0} if "output_index" in event else event for event in events]
    events[-1]["response"] |= {"usage": {}, "status_details": "unimplemented"}
    events[-1]["usage"] = {"input_tokens": 9, "output_tokens": 4, "input_token_details": {"cached_tokens": 3}}
    turn = read_all(events)
    assert (outcomes(turn), turn.text, turn.usage) == ([F_A, ("f", {"a": 2})], "Hi", Usage(9, 4, 3))


def test_the_servers_own_tools_are_no_calls_and_an_approval_is_the_callers():
    mcp = {"name": "search", "server_label": "s", "arguments": "{}"}
    output = [{"type": "mcp_call", "id": "i1", **mcp}, {"type": "mcp_approval_request", "id": "i2", **mcp}]
    turn = streamcalls.parse({"object": "realtime.response", "status": "completed", "output": output})
    assert ([call.kind for call in turn.calls], turn.provider_calls) == (["builtin"], ("search",))
    approval = {"type": "mcp_approval_response", "id": "a", "approval_request_id": "i2", "approve": True}
    assert turn.messages({"i2": approval})[0]["item"] == approval


@pytest.mark.integration
def test_images_follow_the_answers_in_the_form_of_the_sdks_types():
    from openai.types.realtime import RealtimeClientEventParam

    turn = read(events_of(WIRE, Script([F_A, F_A])), as_wire=WIRE)
    image = Media(b"\x89PNG", "image/png")
    events = turn.messages({"call_0": ["See:", image], "call_1": Media(b"%PDF", "application/pdf")})
    first, second, files = (event["item"] for event in events[:-1])
    assert "See:" in first["output"] and "cannot be sent" in second["output"]
    assert files["content"][1] == {"type": "input_image", "image_url": image.url}
    adapter = pydantic.TypeAdapter(list[RealtimeClientEventParam])
    assert json.loads(json.dumps(adapter.validate_python(events), default=list)) == events


@pytest.mark.parametrize(("tools", "arguments"), [(None, '{"input": "ls"}'), ([{"name": "f"}], "{}")])
def test_a_custom_call_that_the_server_does_not_know_goes_back_as_a_functions(tools, arguments):
    call = {"type": "custom_tool_call", "name": "shell", "input": "ls"}
    turn = streamcalls.parse({"object": "realtime.response", "status": "completed", "output": [call]}, tools)
    assert turn.messages({turn.calls[0].id: "Done."})[0]["item"]["arguments"] == arguments
