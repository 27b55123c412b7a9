"""A call runs once, and only while its stream is open."""

import asyncio
import copy
import json
import pickle
import threading
import time
from functools import partial

import pytest

from streamcalls import Media, ToolError, awrap, wrap
from streamcalls._running.ledger import Ledger
from streamcalls._running.results import outcome_of

from ..support.reading import from_async
from .ways import TOOLS, WAIT, calls_to_f, contents, every_way, sync_and_async, turn_of

CARRIES = {
    "same": lambda turn: turn,
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "pickle": lambda turn: pickle.loads(pickle.dumps(turn)),
}
every_carry = pytest.mark.parametrize("carry", CARRIES.values(), ids=CARRIES)


@every_carry
def test_a_call_runs_once_whatever_function_is_offered(carry):
    ran, turn = [], turn_of(calls_to_f(1, 2), TOOLS)

    def f(user, n):
        ran.append(n)
        return {"n": n} if n == 1 else 1 / 0

    first = turn.run({"f": partial(f, "ann")})
    again = carry(turn)
    assert again.run({"f": partial(f, "bob")}) == asyncio.run(again.arun({"f": lambda n: f("", n)})) == first
    assert (ran, again.messages(), again.results["call_0"]) == ([1, 2], first, {"n": 1})


@every_carry
def test_an_interrupted_call_does_not_run_again(carry):
    ran, turn = [], turn_of(calls_to_f(1, 2), TOOLS)

    def f(n):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        turn.run([f])
    assert (contents(carry(turn).run({"f": lambda n: ran.append(n)})), ran) == (
        ["The tool was interrupted.", "null"],
        [2],
    )


def test_a_copy_made_during_a_run_does_not_run_that_call():
    copies, turn = [], turn_of(calls_to_f(1), TOOLS)
    turn.run({"f": lambda n: copies.append(pickle.dumps(turn))})
    assert contents(pickle.loads(copies[0]).run({"f": lambda n: "again"})) == ["The tool was interrupted."]


@sync_and_async
def test_many_threads_share_each_run_and_all_get_its_result(is_async):
    ran, replies, turn, barrier = [], [], turn_of(calls_to_f(1, 2, 3), TOOLS), threading.Barrier(4, timeout=WAIT)

    def f(n):
        ran.append(n)
        time.sleep(0.02)
        return n

    def work(concurrency):
        barrier.wait()
        run = partial(turn.arun if is_async else turn.run, [f], concurrency=concurrency)
        replies.append(contents(asyncio.run(run()) if is_async else run()))

    threads = [threading.Thread(target=work, args=[concurrency]) for concurrency in (1, 1, 2, 3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (sorted(ran), replies) == ([1, 2, 3], [["1", "2", "3"]] * 4)


def test_two_tasks_share_each_run():
    ran, turn = [], turn_of(calls_to_f(1, 2), TOOLS)

    async def f(n):
        ran.append(n)
        await asyncio.sleep(0.01)
        return n

    async def main():
        return await asyncio.gather(turn.arun([f]), turn.arun([f]))

    assert ([contents(reply) for reply in asyncio.run(main())], ran) == ([["1", "2"]] * 2, [1, 2])


def test_a_tool_that_runs_its_own_turn_fails_and_does_not_hang():
    turn = turn_of(calls_to_f(1), TOOLS)
    assert contents(turn.run({"f": lambda n: turn.run({"f": print})})) == ["The tool failed with RuntimeError."]


@sync_and_async
@pytest.mark.parametrize("eager", [False, True])
def test_closing_stops_the_calls_that_have_not_started(is_async, eager):
    ran = []
    stream = awrap(from_async(calls_to_f(1, 2, 3)), TOOLS) if is_async else wrap(iter(calls_to_f(1, 2, 3)), TOOLS)

    def f(n):
        ran.append(n)
        return stream.aclose() if is_async else stream.close()

    with pytest.raises(RuntimeError, match="closed"):
        asyncio.run(stream.run([f], eager=eager)) if is_async else stream.run([f], eager=eager)
    assert (ran, stream.results) == ([1], {"call_0": None})


@every_way
def test_stored_is_refused_before_any_tool_runs(run):
    ran = []
    with pytest.raises(ValueError, match="stored=True"):
        run(calls_to_f(1), TOOLS, {"f": lambda n: ran.append(n)}, stored=True)
    assert not ran


def test_the_ledger_is_plain_json():
    ledger, picture = Ledger(), Media(b"\x89PNG\xff", "image/png")
    results = {"value": {"a": [1]}, "picture": picture, "both": ["See:", picture], "error": ToolError("No.")}
    for id, result in results.items():
        ledger.start(id)
        ledger.end(id, outcome_of(result))
    ledger.start("running")
    ledger.decline("refused", outcome_of(ToolError("Later.")))
    loaded = Ledger.from_data(json.loads(json.dumps(ledger.to_data())))
    assert (loaded.to_data(), repr(loaded.results)) == (ledger.to_data(), repr(results))
    assert [loaded.start(id) for id in ("value", "running", "refused")] == [False, False, True]
