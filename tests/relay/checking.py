"""What must hold of every relayed body."""

import json
import re

import streamcalls
from streamcalls import StreamError
from streamcalls._core.strings import join_prose

from ..support.reading import iterated, outcomes

WIRES = ["openai-chat", "openai-responses", "anthropic"]
STAND_IN = "invalid_tool_call"


def relayed(chunks, tools=None, **options):
    """The pieces, the turn, and the error or None."""
    relay, pieces = streamcalls.relay(chunks, tools, **options), []
    try:
        for piece in relay:
            pieces.append(piece)
    except StreamError as error:
        return pieces, relay.turn, error
    return pieces, relay.turn, None


def events_in(pieces):
    return [json.loads(data) for data in re.findall(rb"^data: (\{.*)$", b"".join(pieces), re.MULTILINE)]


def due(turn, allows=lambda call: True):
    """The calls that a client has to end up with, as (id, name, arguments). Only a stand-in's `tool` is given."""
    kept = [call for call in turn.calls if call.id not in turn.retracted and (call.ok or call.reason != "withdrawn")]
    return [
        (call.id, call.name, call.arguments) if call.ok and allows(call) else (call.id, STAND_IN, join_prose(call.name))
        for call in kept
        if turn.ending != "refused"
    ]


def brief(calls):
    return [(id, name, arguments["tool"] if name == STAND_IN else arguments) for id, name, arguments in calls]


def without_ids(calls):
    return [call[1:] for call in calls]


def read_again(pieces, turn, error=None, allows=lambda call: True, **options):
    """Our own reading of a relay's output, once it is seen to agree with the relay's turn."""
    _, again, second_error = iterated(pieces, **options)
    assert bool(second_error) == bool(error)
    if error:
        assert again.calls == ()
        return again
    assert [call for call in again.calls if not call.ok] == []
    got = brief((call.id, call.name, call.arguments) for call in again.calls)
    assert [call[1] for call in got] == [call[1] for call in due(turn, allows)]
    for call, have, want in zip(again.calls, got, due(turn, allows), strict=True):
        assert call.kind == "builtin" or have[2] == want[2]
    assert (again.text, again.reasoning, again.refusal) == (turn.text, turn.reasoning, turn.refusal)
    assert again.quirks == ()
    assert again.ending == ("calls" if got else "answer" if turn.ending == "calls" else turn.ending)
    return again


def steps(chunks, tools=None, **options):
    """What went on for each chunk but the last, and all that followed."""
    sent = []

    def source():
        for chunk in chunks:
            sent.append(b"")
            yield chunk

    for piece in streamcalls.relay(source(), tools, **options):
        sent[-1] += piece
    return sent[:-1], sent[-1]


def check_relay(chunks, allows, **options):
    """For any input: the relay's turn is `wrap`'s, and its output reads as that turn, cleaned."""
    pieces, turn, error = relayed(chunks, approve=allows, **options)
    _, wrapped, wrap_error = iterated(chunks, **options)
    if not error:
        assert (repr(outcomes(turn)), turn.ending, wrap_error) == (repr(outcomes(wrapped)), wrapped.ending, None)
    read_again(pieces, turn, error, allows)
