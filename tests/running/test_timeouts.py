"""`timeout=`. A tool that must time out cannot end until the test lets it, and no other has to beat a clock."""

import asyncio
import contextvars
import math
import subprocess
import sys
import threading

import pytest

from streamcalls import ToolError, Toolset, Turn, parse

from ..support.events import tool_use
from .ways import TOOLS, WAIT, async_stream_run, calls_to_f, contents, every_way, turn_arun, turn_of

SHORT = 0.01
LEFT = "The tool timed out after 0.01 s. It may still be running."
CANCELLED = "The tool timed out after 0.01 s. It was cancelled, but some of its work may be done or going on."
async_ways = pytest.mark.parametrize("run", [turn_arun, async_stream_run])


class Blocker:
    def __init__(self):
        self.numbers, self.gate = [], threading.Event()

    def f(self, n=0):
        self.numbers.append(n)
        self.gate.wait()
        return "late"

    def release(self):
        self.gate.set()
        for thread in threading.enumerate():
            if thread.name == "streamcalls":
                thread.join()


@pytest.fixture
def blocker():
    blocker = Blocker()
    yield blocker
    blocker.release()


@every_way
def test_tools_that_never_return_hold_up_neither_the_run_nor_later_calls(run, blocker):
    reply = run(calls_to_f(0, 1, 2, 3, 4), TOOLS, [blocker.f], timeout=SHORT)
    blocker.release()
    assert (contents(reply), sorted(blocker.numbers)) == ([LEFT] * 5, [0, 1, 2, 3, 4])


def test_the_error_is_for_good_and_the_call_has_run(blocker):
    turn = turn_of(calls_to_f(7), TOOLS)
    reply = turn.run([blocker.f], timeout=SHORT)
    stored_early = turn.to_json()
    blocker.release()
    assert turn.to_json() == stored_early
    assert turn.run([blocker.f]) == Turn.from_json(stored_early, TOOLS).run([blocker.f]) == reply
    assert (contents(reply), blocker.numbers, type(turn.results["call_0"])) == ([LEFT], [7], ToolError)


def test_an_action_that_timed_out_stops_the_later_ones(blocker):
    tools = [{"type": "computer_20250124", "name": "computer"}]
    turn = parse(
        {"type": "message", "content": [tool_use(id, "computer") for id in "ab"], "stop_reason": "tool_use"}, tools
    )
    results = turn.run({"computer": blocker.f}, timeout=SHORT, concurrency=2)[-1]["content"]
    blocker.release()
    assert (results[0]["content"], blocker.numbers) == (LEFT, [0])
    assert results[1]["content"].startswith("Not executed")


def test_a_tool_that_was_left_lets_the_program_exit():
    program = """if True:
        import asyncio, threading, streamcalls
        def f():
            threading.Event().wait()
        def turn():
            text = '<tool_call>{"name": "f", "arguments": {}}</tool_call>'
            return streamcalls.parse(text, streamcalls.Toolset([f]), syntax="hermes")
        print(turn().run(timeout=0.01, concurrency=2)[-1]["content"])
        print(asyncio.run(turn().arun(timeout=0.01))[-1]["content"])
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60, check=True)
    assert (done.stdout.splitlines(), done.stderr) == ([LEFT, LEFT], "")


@async_ways
def test_an_async_tool_cleans_up_before_the_next_starts(run):
    log = []

    async def f(n):
        log.append(n)
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0)
            log.append("clean")

    assert contents(run(calls_to_f(0, 1), TOOLS, [f], timeout=SHORT)) == [CANCELLED] * 2
    assert log == [0, "clean", 1, "clean"]


@async_ways
@pytest.mark.parametrize(("goes_on", "told"), [(True, LEFT), (False, CANCELLED)])
def test_an_async_tool_gains_nothing_by_catching_its_cancellation(run, goes_on, told):
    async def f(n):
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            if goes_on:
                await asyncio.Event().wait()
        return "late"

    assert contents(run(calls_to_f(0), TOOLS, [f], timeout=SHORT)) == [told]


def test_cancelling_the_run_cancels_a_tool_that_has_time_left():
    turn, log = turn_of(calls_to_f(0), TOOLS), []

    async def main():
        async def f(n):
            running.cancel()
            try:
                await asyncio.Event().wait()
            finally:
                log.append("clean")

        running = asyncio.create_task(turn.arun([f], timeout=WAIT))
        with pytest.raises(asyncio.CancelledError):
            await running
        assert log == ["clean"]

    asyncio.run(main())
    assert contents(turn.messages()) == ["The tool was interrupted."]


@every_way
@pytest.mark.parametrize("timeout", [WAIT, math.inf])
def test_a_tool_that_is_in_time_is_answered_as_ever(run, timeout):
    user = contextvars.ContextVar("user")
    user.set("Ada")

    def f(n):
        if n:
            raise TimeoutError("key=secret")
        return user.get()

    reply = run(calls_to_f(0, 1), Toolset([f]), timeout=timeout)
    assert contents(reply) == ["Ada", "The tool failed with TimeoutError."]


@async_ways
def test_an_async_tool_that_is_in_time_is_answered_as_ever(run):
    async def f(n):
        if n == 2:
            sys.exit(3)
        return 1 / n

    for function in (f, lambda n: f(n)):
        reply = run(calls_to_f(1, 0), TOOLS, {"f": function}, timeout=WAIT)
        assert contents(reply) == ["1.0", "The tool failed with ZeroDivisionError."]
    with pytest.raises(SystemExit):
        run(calls_to_f(2), TOOLS, [f], timeout=WAIT)


@every_way
def test_an_exit_in_a_tool_reaches_the_caller(run):
    with pytest.raises(SystemExit):
        run(calls_to_f(0), TOOLS, {"f": lambda n: sys.exit(3)}, timeout=WAIT)


@every_way
@pytest.mark.parametrize("timeout", [0, -1, math.nan, True, "5"])
def test_a_timeout_is_a_positive_number(run, timeout):
    with pytest.raises(ValueError, match="positive number of seconds"):
        run(calls_to_f(0), TOOLS, {"f": print}, timeout=timeout)
