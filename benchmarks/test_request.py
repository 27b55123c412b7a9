"""What a user feels: the time from the request to the calls, through the openai client on a mock transport."""

import pytest

from tests.support.sdks import Mock

from . import forms, ours, peers
from .inputs import ONE, SMALL

BASE = "**the response as the source**"
READERS = {
    BASE: lambda stream: ours.sync(stream.response),
    "the plain line": ours.sync,
    "eager-tools": peers.eager_tools,
    "the SDK's objects, unread": None,
}


def ask(client):
    return client.chat.completions.create(model="m", messages=[], stream=True)


@pytest.mark.benchmark(max_time=2, min_rounds=20)
@pytest.mark.parametrize("row", [*READERS, "openai's `.stream()`"])
@pytest.mark.parametrize("name", [ONE, SMALL, "source code, 7 KB"])
def test_from_the_request_to_the_calls(measure, name, row):
    client, count = Mock(forms.body(name)).openai, len(forms.dicts(name))
    calls = ours.sync(forms.dicts(name))

    def read():
        if row not in READERS:
            return peers.openai_helper(client)
        return READERS[row](ask(client)) if READERS[row] else len(list(ask(client))) == count and calls

    measure("From the request to the calls", row, name, read, name=name, versus=row != BASE and (BASE, name))
