"""The proxy's CPU time a chunk beside a bare forwarder's, on chunks that arrive one at a time."""

import sys
import time
from pathlib import Path

import pytest

import streamcalls
from tests.serve.servers import PATHS, Upstream, answer, running

from .inputs import SHAPES, TOOLS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads a process's CPU time from /proc")
STREAMS = 20  # Through each of the two at the same time, so that the machine's noise is the same for both.
SECONDS_APART = 0.005
ROUNDS = 2
SCRIPTS = {"text, 1.5 KB": SHAPES["text only"](1500), "a call, 1.5 KB": SHAPES["source code"](1500)}


@pytest.fixture(scope="module")
def servers():
    bare = [sys.executable, "-m", "benchmarks.forwarder"]
    with Upstream() as upstream, running(upstream.url) as proxy, running(upstream.url, command=bare) as forwarder:
        yield upstream, proxy, forwarder


def cpu_seconds(server):
    return int(Path(f"/proc/{server.process.pid}/schedstat").read_text().split()[0]) / 1e9


def pause(_):
    time.sleep(SECONDS_APART)


def ask(server, wire):
    return server.open(PATHS[wire], {"model": "m", "stream": True, "tools": TOOLS.definitions(wire)})


def said_in(response):
    with response:
        turn = streamcalls.parse(response.read())
    return turn.text, [(call.name, call.arguments) for call in turn.calls]


def costs_of_a_round(pair, wire, said):
    """The CPU time that each server takes for a stream, with its request."""
    before = [cpu_seconds(server) for server in pair]
    for response in [ask(server, wire) for _ in range(STREAMS) for server in pair]:
        assert said_in(response) == said
    return [(cpu_seconds(server) - start) / STREAMS for server, start in zip(pair, before, strict=True)]


@pytest.mark.benchmark(max_time=0.001, min_rounds=1)
@pytest.mark.parametrize("wire", PATHS)
@pytest.mark.parametrize("name", SCRIPTS)
def test_beside_a_bare_forwarder(measure, servers, name, wire):
    (upstream, *pair), script = servers, SCRIPTS[name]
    pieces, said = answer(wire, script), (script.text, script.calls)
    upstream.reply = [step for piece in pieces for step in (piece, pause)]
    rounds = [costs_of_a_round(pair, wire, said) for _ in range(ROUNDS)]
    ours, bare = (min(costs) / len(pieces) * 1e6 for costs in zip(*rounds, strict=True))
    figure = f"{ours / bare:.2f}x"
    upstream.reply = pieces
    measure("The proxy", wire, name, lambda: said_in(ask(pair[0], wire)), expected=said, figure=figure)
