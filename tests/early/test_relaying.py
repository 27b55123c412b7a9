"""Behind the relay, `guard` and the proxy, the upstream is closed and the client gets a well-formed ending."""

import asyncio
import json
import subprocess
import sys
import threading

import httpx
import pytest

import streamcalls

from ..relay.checking import STAND_IN, WIRES, events_in, read_again, relayed
from ..serve.servers import PATHS, ROOT, TOOLS, Upstream, pieces_of, question, running, streamed
from ..support.wires import Script, body_of, events_of

GOOD = ("write", {"path": "a"})
SCRIPT = Script([GOOD, ("write", {"size": "big", "path": "word " * 200}), GOOD], "Hi")


def assert_ends_well(body):
    turn = streamcalls.parse(body)
    good, stand_in = turn.calls
    assert (good.name, good.arguments) == GOOD and (turn.text, turn.ending) == ("Hi", "calls")
    assert stand_in.name == STAND_IN and 'size: "big" is not of type' in stand_in.arguments["error"]


class Body(httpx.SyncByteStream, httpx.AsyncByteStream):
    """It counts what is read of it, and knows whether it was closed."""

    def __init__(self, pieces):
        self.pieces, self.count, self.is_closed = pieces, 0, False

    def __iter__(self):
        for self.count, piece in enumerate(self.pieces, 1):  # noqa: B020
            yield piece

    async def __aiter__(self):
        for piece in self:
            yield piece

    def close(self):
        self.is_closed = True

    async def aclose(self):
        self.close()

    def response(self, request=None):
        return httpx.Response(200, stream=self, headers={"content-type": "text/event-stream"})


def dooming_count(wire):
    parser = streamcalls.Parser(TOOLS[wire], fail_fast=True)
    for count, piece in enumerate(pieces_of(wire, SCRIPT), 1):
        parser.feed(piece)
        if parser.is_over:
            return count
    pytest.fail("the turn was read to its end")


def by_relay(body, wire, approve):
    return b"".join(streamcalls.relay(body.response(), TOOLS[wire], approve=approve, fail_fast=True))


async def by_arelay(body, wire, approve):
    pieces = streamcalls.arelay(body.response(), TOOLS[wire], approve=approve, fail_fast=True)
    return b"".join([piece async for piece in pieces])


def by_guard(body, wire, approve, **more):
    client = httpx.Client(transport=httpx.MockTransport(body.response))
    with streamcalls.guard(client, approve=approve, fail_fast=True) as guarded:
        return guarded.post(f"http://127.0.0.1{PATHS[wire]}", json=question(wire, **more)).content


async def by_async_guard(body, wire, approve):
    client = httpx.AsyncClient(transport=httpx.MockTransport(body.response))
    async with streamcalls.guard(client, approve=approve, fail_fast=True) as guarded:
        return (await guarded.post(f"http://127.0.0.1{PATHS[wire]}", json=question(wire))).content


@pytest.mark.parametrize("way", [by_relay, by_arelay, by_guard, by_async_guard])
@pytest.mark.parametrize("wire", WIRES)
def test_the_upstream_is_closed_before_the_policy_is_asked(wire, way):
    body = Body(pieces_of(wire, SCRIPT))
    sent = way(body, wire, lambda call: body.is_closed)
    assert_ends_well(asyncio.run(sent) if asyncio.iscoroutine(sent) else sent)
    assert body.count == dooming_count(wire) < 30


@pytest.mark.parametrize("wire", WIRES)
def test_the_relays_output_is_clean(wire):
    pieces, turn, _ = relayed(events_of(wire, SCRIPT), TOOLS[wire], fail_fast=True)
    assert len(read_again(pieces, turn).calls) == 2


def as_choice(index, script):
    events = events_of("openai-chat", script)[:-1]
    return [event | {"choices": [event["choices"][0] | {"index": index}]} for event in events]


def names_by_choice(body):
    return [[call.name for call in streamcalls.parse(body, choice=index).calls] for index in (0, 1)]


@pytest.mark.parametrize("lost", [0, 1])
def test_a_lost_call_does_not_cut_another_choice(lost):
    first, second = as_choice(lost, SCRIPT), as_choice(1 - lost, Script([GOOD]))
    pieces, _, _ = relayed([second[0], *first, *second[1:]], TOOLS["openai-chat"], fail_fast=True)
    names = names_by_choice(b"".join(pieces))
    assert (names[lost], names[1 - lost]) == (["write", STAND_IN, "write"], ["write"])


def test_a_request_for_several_choices_is_read_to_its_end():
    body = Body(body_of("openai-chat", as_choice(0, SCRIPT) + as_choice(1, Script([GOOD]))))
    assert names_by_choice(by_guard(body, "openai-chat", None, n=2)) == [["write", STAND_IN, "write"], ["write"]]


def test_a_loop_ends_with_the_true_reason_and_not_at_the_length_limit():
    function = {"name": STAND_IN, "arguments": json.dumps({"tool": "erase", "error": "No."})}
    messages = [{"role": "user", "content": "Hi"}]
    for at in range(10):
        messages.append({"role": "assistant", "tool_calls": [{"id": f"c{at}", "function": function}]})
        messages.append({"role": "tool", "tool_call_id": f"c{at}", "content": "Unknown tool."})
    body = Body(pieces_of("openai-chat", Script([("erase", {"path": "word " * 200})])))
    last = events_in([by_guard(body, "openai-chat", None, messages=messages)])[-1]
    assert "keeps making calls" in last["error"]["message"] and "erase" in last["error"]["message"]


def test_guard_needs_validation():
    with httpx.Client() as client, pytest.raises(ValueError, match="needs validation"):
        streamcalls.guard(client, fail_fast=True, validate=False)


def test_the_proxy_hangs_up_on_the_upstream():
    has_hung_up = threading.Event()

    def wait_for_the_proxy(connection):
        connection.settimeout(20)
        if not connection.recv(1):
            has_hung_up.set()

    with Upstream() as upstream, running(upstream.url, "--fail-fast") as proxy:
        for wire in WIRES:
            has_hung_up.clear()
            upstream.reply = [*streamed(pieces_of(wire, SCRIPT)[: dooming_count(wire)])[:-1], wait_for_the_proxy]
            assert_ends_well(proxy.ask(PATHS[wire], question(wire)).body)
            assert has_hung_up.wait(20)
        assert "write ok, write schema; stopped early" in proxy.log


def test_the_command_stops_at_a_lost_call():
    text = '<tool_call>{"name": "f", "arguments": {"a": oops, "b": "'
    command = [sys.executable, "-m", "streamcalls", "--syntax", "hermes", "--fail-fast"]
    done = subprocess.run(command, input=text, capture_output=True, text=True, cwd=ROOT)
    assert (done.returncode, json.loads(done.stdout)["reason"]) == (1, "malformed")
