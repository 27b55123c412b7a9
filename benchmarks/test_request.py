"""What a user feels: the time from the request to the calls, through the openai client on a mock transport."""

import pytest

from tests.support.sdks import Mock

from . import forms, ours, peers
from .inputs import ONE, SMALL, script

BASE = "**the response as the source**"
BARE = "the request and its bytes alone"
READERS = {
    BASE: lambda stream: ours.sync(stream.response),
    "the plain line": ours.sync,
    "eager-tools": peers.eager_tools,
}


def ask(client):
    return client.chat.completions.create(model="m", messages=[], stream=True)


@pytest.mark.benchmark(max_time=2, min_rounds=20)
@pytest.mark.parametrize("row", [*READERS, "openai's `.stream()`", BARE])
@pytest.mark.parametrize("name", [ONE, SMALL, "source code, 7 KB"])
def test_from_the_request_to_the_calls(measure, name, row):
    client, calls = Mock(body := forms.body(name)).openai, script(name).calls

    def read():
        if row == BARE:
            return list(ask(client).response.iter_bytes()) == body and calls
        return READERS[row](ask(client)) if row in READERS else peers.openai_helper(client)

    measure("From the request to the calls", row, name, read, name=name, versus=row != BASE and (BASE, name))
