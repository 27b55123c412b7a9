"""A well-formed response leaves with the same events and fields, in either form, but for the place of its calls."""

import json
import re
from random import Random
from typing import get_args

import pytest

from streamcalls import Limits, StreamError
from streamcalls._relay.manner import BrokenOff, Manner
from streamcalls._relay.relayer import Relayer

from ..support.wires import Script, body_of, chunk, compact, events_of
from .checking import WIRES, due, events_in, relayed
from .clients import SDKS
from .rich import ANTHROPIC_STOPS, CHAT_STOPS, INCOMPLETE_REASONS, MAKERS
from .sameness import VIEWS, losses
from .test_clients import CASES

SEEDS = range(60)


def in_form(form, chunks, tools=None, **options):
    relayer = Relayer(tools, False, options, Manner(form=form))
    pieces = [relayer.step(chunk) for chunk in chunks]
    relayer.conclude()
    return b"".join([*pieces, relayer.finish()])


def made(wire):
    return (MAKERS[wire](Random(seed)) for seed in SEEDS)


@pytest.mark.parametrize("wire", WIRES)
def test_a_stream_keeps_its_events_and_fields(wire):
    for events, _ in made(wire):
        pieces, turn, error = relayed(body_of(wire, events))
        assert (turn.quirks, error) == ((), None)
        assert losses(VIEWS[wire](events), VIEWS[wire](events_in(pieces))) == []


@pytest.mark.parametrize("wire", WIRES)
@pytest.mark.parametrize("form", [None, "whole"])
def test_a_whole_response_stays_as_it_is(wire, form):
    for _, whole in made(wire):
        assert json.loads(in_form(form, [compact(whole)])) == whole


@pytest.mark.parametrize("wire", WIRES)
def test_a_stream_folds_into_the_providers_whole_response(wire):
    for events, whole in made(wire):
        assert json.loads(in_form("whole", body_of(wire, events))) == whole


@pytest.mark.integration
@pytest.mark.parametrize("wire", WIRES)
def test_the_sdk_adds_up_the_stream_that_is_made_of_a_whole_response(wire):
    for _, whole in made(wire):
        stream, (_, turn, _) = in_form("stream", [compact(whole)]), relayed([compact(whole)])
        assert SDKS[wire]([stream]) == (due(turn), turn.text)
        again = json.loads(in_form("whole", [stream]))
        for key in ("output", "content"):  # A stream has its calls last.
            whole.get(key, []).sort(key=lambda entry: entry["type"] in ("function_call", "tool_use"))
        assert again == whole


def unannounced(events):
    """The deltas of Responses whose part no earlier event has announced."""
    announced = set()
    for event in events:
        place = tuple(event.get(key) for key in ("output_index", "summary_index", "content_index"))
        if event["type"].endswith("_part.added"):
            announced.add(place)
        elif event["type"].endswith(("_text.delta", "refusal.delta")) and place not in announced:
            yield event


def test_every_part_is_announced_before_its_deltas():
    wire = "openai-responses"
    for events, whole in made(wire):
        bare = [event for event in events if "_part." not in event["type"]]
        for chunks in (body_of(wire, bare), [compact(whole)]):
            assert list(unannounced(events_in([in_form("stream", chunks)]))) == []
    tagged = body_of(wire, events_of(wire, Script(text="<think>Hm.</think>Yes.")))
    sent = events_in([in_form("stream", tagged, syntax="hermes")])
    assert "response.reasoning_text.delta" in [event["type"] for event in sent] and not list(unannounced(sent))


def is_mended(events):
    """Whether a stream has a fault that is no quirk, and that the relay mends for its client."""
    first = events[0]
    if first.get("type") == "message_start":
        return bool(first["message"].get("content")) or events[-1]["type"] == "message_delta"
    return "type" in first and (first["type"] != "response.created" or any(unannounced(events)))


def well_formed(cases):
    for param in cases:
        case, body = param.values
        _, turn, error = relayed([body], case["tools"])
        is_sound = turn.finish and not (error or turn.quirks or turn.retracted) and all(c.ok for c in turn.calls)
        events = (
            [json.loads(data) for data in re.findall(rb"^(?:data: ?)?(\{.*)$", body, re.MULTILINE)] if is_sound else []
        )
        if events and (len(events) == 1 or not is_mended(events)):
            yield param.id, case, body, events


def test_the_cases_without_quirks_keep_their_events_and_fields():
    found = {}
    for name, case, body, events in well_formed(CASES):
        view, sent = VIEWS[case["wire"]], in_form(None, [body], case["tools"])
        if sent.startswith(b"{"):
            found[name] = losses(events[0], json.loads(sent))
        elif len(events) > 1:
            found[name] = losses(view(events), view(events_in([sent])))
    assert found and {name: lost for name, lost in found.items() if lost} == {}


@pytest.mark.parametrize(("case", "body"), CASES)
def test_any_stream_folds_into_a_response_that_reads_the_same(case, body):
    pieces, turn, error = relayed([body], case["tools"])
    if error:
        with pytest.raises(StreamError):
            in_form("whole", [body], case["tools"])
        return
    streamed, folded = relayed(pieces)[1], relayed([in_form("whole", [body], case["tools"])])[1]
    assert [call[1:] for call in due(folded)] == [call[1:] for call in due(streamed)]
    assert (folded.text, folded.refusal, folded.usage) == (turn.text, turn.refusal, turn.usage)
    assert (folded.ending, sorted(folded.provider_calls)) == (streamed.ending, sorted(streamed.provider_calls))


@pytest.mark.parametrize("is_ours", [False, True])
def test_a_failure_on_responses_is_the_failed_response_and_then_the_error(is_ours):
    *events, last = events_of("openai-responses", Script([("wipe", {"path": "SECRET"})], "Hi"))
    error = {"code": "rate_limit_exceeded", "message": "Slow down."}
    failed = {"type": "response.failed", "response": last["response"] | {"status": "failed", "error": error}}
    ending = [b"data: {]\n\n"] * 2 if is_ours else body_of("openai-responses", [failed])
    pieces, _, raised = relayed([*body_of("openai-responses", events), *ending])
    *_, sent, told = sent_events = events_in(pieces)
    assert raised and b"SECRET" not in b"".join(pieces) and b"wipe" not in b"".join(pieces)
    assert (sent["type"], sent["response"]["status"], told["type"]) == ("response.failed", "failed", "error")
    assert [event["sequence_number"] for event in sent_events] == list(range(len(sent_events)))
    assert is_ours or losses(error, sent["response"]["error"]) == []


def test_a_connection_that_broke_gets_no_event():
    relayer = Relayer(None, False, {}, Manner(form="stream"))
    assert relayer.step(body_of("openai-responses", events_of("openai-responses", Script()))[0])
    assert relayer.failure(BrokenOff()) == b""


def test_the_events_kept_for_a_whole_answer_count_against_the_limit():
    events = [chunk(content="a") | {"padding": "x" * 500} for _ in range(20)] + [chunk("stop")]
    assert b"[DONE]" in in_form("stream", events, limits=Limits(turn_size=5000))
    assert b"a" * 20 in in_form("whole", events, limits=Limits(turn_size=50000))
    with pytest.raises(StreamError, match="limit of 5000"):
        in_form("whole", events, limits=Limits(turn_size=5000))


def test_a_chunk_that_comes_again_does_not_lower_the_count():
    first, last = chunk(content="Hi") | {"usage": {"completion_tokens": 1}}, chunk("stop")
    pieces, turn, _ = relayed([first, last | {"usage": {"completion_tokens": 8}}, first])
    assert turn.usage.output_tokens == events_in(pieces)[-1]["usage"]["completion_tokens"] == 8


def test_a_transcript_that_may_be_a_call_waits_like_any_text():
    spoken = ["Hi", " ", "<tool_call>", '{"name": "f", "arguments": {"a": "SECRET"}}', "</tool_call>"]
    chunks = [*(chunk(audio={"transcript": text}) for text in spoken), chunk("stop")]
    pieces, turn, _ = relayed(chunks, syntax="hermes", approve=lambda call: False)
    assert b"SECRET" not in b"".join(pieces) and relayed(pieces)[1].text == turn.text


@pytest.mark.integration
def test_the_responses_end_for_every_reason_that_the_sdks_know():
    from anthropic.types.beta import BetaStopReason
    from openai.types.chat.chat_completion import Choice
    from openai.types.responses.response import IncompleteDetails

    finishes = get_args(Choice.model_fields["finish_reason"].annotation)
    reasons = get_args(get_args(IncompleteDetails.model_fields["reason"].annotation)[0])
    assert {word for word in finishes if "call" not in word} <= set(CHAT_STOPS)
    assert set(get_args(BetaStopReason)) - {"tool_use"} <= set(ANTHROPIC_STOPS)
    assert set(reasons) <= set(INCOMPLETE_REASONS)
