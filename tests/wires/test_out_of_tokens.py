"""A call that the tokens ran out on asks for less, and no other cut call does."""

import pytest

from streamcalls import parse, wrap

from ..support.reading import read
from ..support.syntaxes import SYNTAXES, WRITERS, tools_for
from ..support.wires import Script, candidate, chunk, dumps, events_of, piece, response_of
from .test_every_wire import replaced

ARGUMENTS = {"text": "A long letter to the harbour"}
HALF = '{"text": "A lo'


def asks_for_less(call):
    assert call.reason == "truncated"
    return "token limit" in call.message and "Send less" in call.message


def cut_events(wire, reason):
    """A turn whose call stops halfway, and that ends for this reason."""
    if wire == "gemini":
        half = {"jsonPath": "$.text", "stringValue": "A lo", "willContinue": True}
        call = {"name": "f", "partialArgs": [half], "willContinue": True}
        return [candidate({"functionCall": call}), candidate(finish=reason)]
    events = replaced(events_of(wire, Script([("f", ARGUMENTS)], cut=lambda text: [text])), dumps(ARGUMENTS), HALF)
    if wire in ("openai-responses", "openai-realtime"):
        details = "incomplete_details" if wire == "openai-responses" else "status_details"
        events = replaced(replaced(events, "completed", "incomplete"), "response.completed", "response.incomplete")
        events[-1]["response"][details] = {"reason": reason}
        return events
    if wire == "anthropic":  # Its blocks have the same word as its stop reason.
        return [*events[:-2], *replaced(events[-2:], "tool_use", reason)]
    stop = {"openai-chat": "tool_calls", "cohere": "TOOL_CALL", "gemini-interactions": "requires_action"}
    return replaced(events, stop.get(wire, "tool_use"), reason)


@pytest.mark.parametrize(
    ("wire", "reason"),
    [
        ("openai-chat", "length"),
        ("openai-chat", "model_length"),
        ("openai-responses", "max_output_tokens"),
        ("openai-realtime", "max_output_tokens"),
        ("anthropic", "max_tokens"),
        ("anthropic", "model_context_window_exceeded"),
        ("bedrock-converse", "max_tokens"),
        ("cohere", "MAX_TOKENS"),
        ("gemini", "MAX_TOKENS"),
        ("gemini-interactions", "incomplete"),
    ],
)
def test_only_a_limit_on_tokens_asks_for_less(wire, reason):
    assert asks_for_less(*read(cut_events(wire, reason), as_wire=wire).calls)
    assert not asks_for_less(*read(cut_events(wire, "cancelled"), as_wire=wire).calls)


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_a_call_in_text_asks_for_less_unless_the_connection_was_lost(syntax):
    calls = [("f", ARGUMENTS)]
    text = chunk(content=WRITERS[syntax](calls).partition("harbour")[0])
    assert asks_for_less(*wrap([text, chunk("length")], tools_for(calls), syntax=syntax))
    assert not asks_for_less(*wrap([text], tools_for(calls), syntax=syntax))


def test_a_gateways_normal_stop_does_not_hide_the_limit():
    assert asks_for_less(*read([*cut_events("openai-chat", "length"), chunk("stop")]).calls)


def test_a_call_that_the_model_had_left_is_not_blamed():
    events = [piece(HALF, "f", "a"), piece(HALF, "f", "b", index=1), chunk("length")]
    assert [asks_for_less(call) for call in read(events).calls] == [False, True]


@pytest.mark.parametrize("wire", ["openai-chat", "openai-responses", "anthropic"])
def test_a_gateway_may_have_closed_the_last_object_of_a_whole_response(wire):
    response = response_of(wire, Script([("f", ARGUMENTS), ("g", ARGUMENTS)]))
    assert all(call.ok for call in parse(response).calls)
    if wire == "openai-chat":
        response["choices"][0]["finish_reason"] = "length"
    elif wire == "anthropic":
        response["stop_reason"] = "max_tokens"
    else:
        response |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    first, last = parse(response).calls
    assert first.arguments == ARGUMENTS and asks_for_less(last)
