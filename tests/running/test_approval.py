"""`approve=`: who is asked, when, and what the answer does."""

import asyncio
import pickle

import pytest

from streamcalls import StreamError, awrap

from ..support.reading import from_async
from .ways import ERROR, TOOLS, WAIT, calls_to_f, contents, every_way, turn_of

REFUSED = "The call was not approved, so it was not run."


@every_way
def test_only_true_allows_and_only_valid_calls_are_asked_about(run):
    verdicts, asked = [True, "Too risky.", False, None, 1, "", ["yes"]], []

    def approve(call):
        asked.append(call.arguments["n"])
        call.arguments["n"] = "changed"
        return verdicts[call.index]

    *answers, invalid = contents(run(calls_to_f(*range(7), "x"), TOOLS, {"f": lambda n: n}, approve=approve))
    assert (answers, asked) == (["0", "Too risky.", *[REFUSED] * 5], list(range(7)))
    assert "integer" in invalid


@every_way
def test_nothing_more_starts_once_approve_has_raised(run):
    asked, ran = [], []

    def approve(call):
        asked.append(call.index)
        return 1 / (1 - call.index) > 0

    with pytest.raises(ZeroDivisionError):
        run(calls_to_f(1, 2, 3), TOOLS, {"f": lambda n: ran.append(n)}, approve=approve)
    assert (asked, ran) == ([0, 1], [1])


def test_an_async_approve_is_asked_one_call_at_a_time_and_in_order():
    log = []

    async def approve(call):
        log.append(call.index)
        await asyncio.sleep(0.005)
        log.append(call.index)
        return call.index != 1

    reply = asyncio.run(turn_of(calls_to_f(1, 2, 3), TOOLS).arun({"f": lambda n: n}, approve=approve, concurrency=3))
    assert (log, contents(reply)) == ([0, 0, 1, 1, 2, 2], ["1", REFUSED, "3"])


def test_a_coroutine_is_no_approval_in_a_sync_run():
    turn = turn_of(calls_to_f(1), TOOLS)
    with pytest.raises(TypeError, match="coroutine"):
        turn.run({"f": lambda n: n}, approve=lambda call: asyncio.sleep(0, True))
    assert not turn.results


def test_a_refused_call_can_run_later_and_one_that_ran_is_not_asked_about():
    ran, asked, turn = [], [], turn_of(calls_to_f(1, 2), TOOLS)
    functions = {"f": lambda n: ran.append(n) or n}
    first = turn.run(functions, approve=lambda call: call.index == 0)
    later = pickle.loads(pickle.dumps(turn))
    assert (later.messages(), later.results) == (first, {"call_0": 1})
    assert contents(later.run(functions, approve=lambda call: not asked.append(call.index))) == ["1", "2"]
    assert (ran, asked) == ([1, 2], [1])


def test_a_failed_stream_does_not_wait_for_an_answer_that_no_longer_matters():
    stream = awrap(from_async([*calls_to_f(1, 2)[:-2], ERROR]), TOOLS)
    running = stream.run({"f": lambda n: n}, approve=lambda call: asyncio.Event().wait(), eager=True)
    with pytest.raises(StreamError):
        asyncio.run(asyncio.wait_for(running, WAIT))
    assert not stream.results
