"""The proxy under many streams, and before a slow client."""

import http.client
import json
import re
import select
import sys
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

import streamcalls

from ...serve.servers import PATHS, SCHEMA, answer, chunked, pieces_of, question, running, streamed
from ...support.wires import Script

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads a process's memory from /proc")
STREAMS = 1000
MB = 10**6


def peak_memory(proxy):
    return int(re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{proxy.process.pid}/status").read_text())[1]) * 1024


@pytest.fixture
def many_sockets():
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 3 * STREAMS), hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


def agents_question(wire, number):
    """Twelve tools in 12 KB, and 60 KB of a conversation that no other stream shares."""
    about = "What this is for, and when to use it. "
    options = {f"option_{at}": {"type": "string", "description": about * 2} for at in range(5)}
    schema = SCHEMA | {"properties": SCHEMA["properties"] | options}
    names = ["write", *(f"tool_{at}" for at in range(11))]
    key = "input_schema" if wire == "anthropic" else "parameters"
    tools = [{"name": name, "description": about * 8, key: schema} for name in names]
    if wire != "anthropic":
        tools = [{"type": "function"} | ({"function": tool} if wire == "openai-chat" else tool) for tool in tools]
    history = [{"role": ("user", "assistant")[at % 2], "content": f"Turn {number:4}. " * 260} for at in range(21)]
    return question(wire, tools=tools, **{"input" if wire == "openai-responses" else "messages": history})


def script_of(number):
    return Script([("write", {"path": f"file {number}", "size": number})], f"Answer {number}.")


@pytest.mark.parametrize("asked", [lambda wire, _: question(wire), agents_question], ids=["one tool", "an agent"])
def test_a_thousand_open_streams_are_all_right_in_under_150_mb(upstream, many_sockets, asked):
    wires, all_are_open = [list(PATHS)[number % 3] for number in range(STREAMS)], threading.Event()
    all_have_asked = threading.Barrier(STREAMS, timeout=60)

    def reply(seen):
        all_have_asked.wait()  # As requests do in a busy server's queue.
        number = int(seen.headers["X-Number"])
        pieces = answer(wires[number], script_of(number))
        return [*pieces[:-7], lambda _: all_are_open.wait(120), *pieces[-7:]]  # It waits in the call's arguments.

    upstream.reply = reply
    with running(upstream.url) as proxy, ExitStack() as stack:
        stack.callback(all_are_open.set)
        bodies = [json.dumps(asked(wire, number)).encode() for number, wire in enumerate(wires)]
        clients = [stack.enter_context(closing(http.client.HTTPConnection("127.0.0.1", proxy.port, 60))) for _ in wires]
        for number, client in enumerate(clients):  # All ask at once.
            client.request("POST", PATHS[wires[number]], bodies[number], {"X-Number": str(number)})
        responses = [client.getresponse() for client in clients]
        assert (len(upstream.seen), proxy.log) == (STREAMS, "")  # No turn has ended.
        all_are_open.set()
        for number, response in enumerate(responses):
            turn, script = streamcalls.parse(response.read()), script_of(number)
            assert (turn.text, [(call.name, call.arguments) for call in turn.calls]) == (script.text, script.calls)
        print(f"peak memory: {peak_memory(proxy) / MB:.0f} MB")
        assert peak_memory(proxy) < 150 * MB


@pytest.mark.parametrize("target", [PATHS["openai-chat"], "/v1/completions"], ids=["relayed", "passed"])
def test_a_slow_client_slows_its_upstream_and_grows_no_buffer(upstream, target):
    first, text, *last = pieces_of("openai-chat", Script(text="word", cut=lambda text: [text] if text else []))
    batch, most = chunked(text * 100), 100 * MB  # The sockets' own buffers take some of it.
    batches, has_stopped = [], threading.Event()

    def send_until_blocked(connection):
        while len(batches) * len(batch) < most and select.select([], [connection], [], 1)[1]:
            batches.append(connection.sendall(batch))
        has_stopped.set()

    *start, end = streamed([first])
    with running(upstream.url) as proxy:
        upstream.reply = answer("openai-chat", Script(text="Hi"))
        proxy.ask(target, question())
        before = peak_memory(proxy)
        upstream.reply = [*start, send_until_blocked, *map(chunked, last), end]
        with proxy.open(target, question()) as response:
            assert has_stopped.wait(60)
            assert len(batches) * len(batch) < most
            assert streamcalls.parse(response.read()).text == "word" * 100 * len(batches)
        assert peak_memory(proxy) - before < 3 * MB
