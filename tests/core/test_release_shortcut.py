"""The shortcut for a call that is one whole object changes no result, and no moment of release."""

from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamcalls._core.builder import Builder

from ..support.reading import essence, iterated, release_points
from ..support.strategies import damaged, quirky_chats, scripts
from ..support.wires import WIRES, events_of


def observed(events):
    _, turn, error = iterated(events)
    raws = [call.raw for call in turn.calls]
    return essence(turn), raws, turn.quirks, str(error), error is None and release_points(events)


def check(events):
    with mock.patch.object(Builder, "_release_if_whole", return_value=False):
        general = observed(events)
    assert observed(events) == general


@pytest.mark.parametrize("wire", WIRES)
@given(script=scripts, data=st.data())
def test_on_whole_and_damaged_streams(wire, script, data):
    events = events_of(wire, script)
    check(events)
    check(damaged(events, lambda options: data.draw(st.sampled_from(options))))


@given(server=quirky_chats(), data=st.data())
def test_on_chat_servers_with_quirks(server, data):
    _, events = server
    check(events)
    check(damaged(events, lambda options: data.draw(st.sampled_from(options))))
