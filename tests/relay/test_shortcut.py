"""The shortcut for Chat Completions chunks of a repeated shape changes nothing that goes on."""

import itertools
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ..support import mode
from ..support.strategies import damaged, quirky_chats, scripts
from ..support.wires import body_of, chunk, events_of, piece
from ..wires.chat.test_shortcut import BEFORE, PARTS, with_parts
from .checking import events_in, relayed


def without_made_values(value):
    """A relay makes up the time and the ids that a server leaves out."""
    if isinstance(value, list):
        return [without_made_values(member) for member in value]
    if isinstance(value, dict):
        return {key: without_made_values(member) for key, member in value.items() if key not in ("id", "created")}
    return value


def observed(events):
    pieces, _, error = relayed(body_of("openai-chat", events))
    return without_made_values(events_in(pieces)), str(error)


def check(events):
    with mock.patch("streamcalls._relay.relayer.RepeatedShapes", lambda full, *_: full):
        in_full = observed(events)
    assert observed(events) == in_full


@pytest.mark.parametrize("before", BEFORE)
def test_any_two_things_in_a_repeated_chunk(before):
    for parts in mode.sample(itertools.combinations(PARTS, 2), 7):
        check([*BEFORE[before], *[with_parts(*parts)] * 3, piece("}"), chunk("stop")])


@given(quirky_chats().map(lambda server: server[1]) | scripts.map(lambda s: events_of("openai-chat", s)), st.data())
def test_a_quirky_or_damaged_stream(events, data):
    check(events)
    check(damaged(events, lambda options: data.draw(st.sampled_from(options))))
