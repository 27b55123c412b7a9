"""From the request to the calls on real recorded streams, beside each SDK's own accumulator. It needs `--bodies`."""

import json
from functools import cache

import pytest

from tests.support.sdks import Mock

from . import ours, peers
from .test_peers import recordings

BASE, ACCUMULATOR, FLOOR = "**the response as the source**", "the SDK's accumulator", "the request and its bytes alone"


def responses_helper(client):
    with client.responses.stream(model="m", input="Hi") as stream:
        output = stream.get_final_response().output
    return [(item.name, json.loads(item.arguments)) for item in output if item.type == "function_call"]


# Each wire has its SDK, a streamed request, and the same request through that SDK's accumulator.
WAYS = {
    "openai-chat": (
        "openai",
        lambda client: client.chat.completions.create(model="m", messages=[], stream=True),
        peers.openai_helper,
    ),
    "openai-responses": (
        "openai",
        lambda client: client.responses.create(model="m", input="Hi", stream=True),
        responses_helper,
    ),
    "anthropic": (
        "anthropic",
        lambda client: client.messages.create(model="m", messages=[], max_tokens=1, stream=True),
        peers.anthropic_helper,
    ),
}


@cache
def read_right_by_the_sdk(folder, wire):
    """The streams of this wire in which the SDK's accumulator finds the same calls as we do, with those calls."""
    (sdk, _, accumulate), mock, found = WAYS[wire], Mock(), []
    for turn, pieces, calls in recordings(folder):
        if turn.wire == wire and len(pieces) > 1:
            mock.reply = pieces
            try:
                if accumulate(getattr(mock, sdk)) == calls:
                    found.append((pieces, calls))
            except Exception:  # The accumulators fail on real servers' quirks in many ways.
                continue
    return found


@pytest.mark.benchmark(max_time=2, min_rounds=5)
@pytest.mark.parametrize("row", [BASE, ACCUMULATOR, FLOOR])
@pytest.mark.parametrize("wire", WAYS)
def test_recorded_streams(measure, pytestconfig, wire, row):
    if not (folder := pytestconfig.getoption("bodies")):
        pytest.skip("--bodies is not given")
    if not (streams := read_right_by_the_sdk(folder, wire)):
        pytest.skip(f"{folder} has no such stream")
    (sdk, ask, accumulate), mock = WAYS[wire], Mock()
    client = getattr(mock, sdk)

    def read_one(pieces, calls):
        mock.reply = pieces
        if row == FLOOR:
            return list(ask(client).response.iter_bytes()) == pieces and calls
        return accumulate(client) if row == ACCUMULATOR else ours.sync(ask(client).response, None)

    column = f"{wire}, {len(streams)} streams"
    measure(
        "Recorded streams",
        row,
        column,
        lambda: [read_one(*stream) for stream in streams],
        expected=[calls for _, calls in streams],
        versus=row != BASE and (BASE, column),
    )
