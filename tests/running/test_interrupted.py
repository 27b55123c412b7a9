"""However a run is stopped, its turn can be answered."""

import asyncio
import threading

import anyio
import pytest

import streamcalls
from streamcalls import StreamError, ToolResult, Turn

from ..support.reading import from_async
from .ways import ERROR, TOOLS, WAIT, calls_to_f, contents, turn_of


def states(turn):
    words = {"not run": "unstarted", "interrupted": "interrupted"}
    return [next((words[word] for word in words if word in told), told) for told in contents(turn.messages())]


@pytest.mark.parametrize("options", [{}, {"eager": True}], ids=str)
def test_after_ctrl_c_also_in_a_stored_turn(options):
    def f(n):
        if n == 1:
            raise KeyboardInterrupt
        return "done"

    stream = streamcalls.wrap(calls_to_f(0, 1, 2), TOOLS)
    with pytest.raises(KeyboardInterrupt):
        stream.run([f], **options)
    stored = Turn.from_json(stream.turn.to_json(), TOOLS)
    assert states(stream.turn) == states(stored) and states(stored)[:2] == ["done", "interrupted"]
    assert len(stored.run([f])) == len(stored.calls) + 1


def test_after_a_failure_of_the_stream():
    with pytest.raises(StreamError) as raised:
        streamcalls.wrap([*calls_to_f(0, 1), ERROR], TOOLS).run({"f": pytest.fail})
    assert states(raised.value.turn) == ["unstarted", "unstarted"]


def test_after_closing_a_stream_whose_events_are_still_held():
    with streamcalls.wrap(calls_to_f(0, 1), TOOLS) as stream:
        events = stream.run_events({"f": lambda n: "done"})
        next(event for event in events if isinstance(event, ToolResult))
    assert states(stream.turn) == ["done", "unstarted"]


@pytest.mark.parametrize("concurrency", [1, 2])
def test_after_a_timeout(concurrency):
    async def main():
        async def f(n):
            deadline.reschedule(0)
            await asyncio.Event().wait()

        stream = streamcalls.awrap(from_async(calls_to_f(0, 1, 2)), TOOLS)
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(None) as deadline:
                await stream.run([f], concurrency=concurrency)
        return stream.turn

    assert states(asyncio.run(main())) == ["interrupted"] * concurrency + ["unstarted"] * (3 - concurrency)


def test_waiting_for_a_thread_takes_no_more_cancellations_from_anyio():
    async def main():
        loop, may_end = asyncio.get_running_loop(), threading.Event()

        async def release():
            scope.cancel()
            for _ in range(200):
                await asyncio.sleep(0)
            seen.append(task.cancelling())
            may_end.set()

        def f(n):
            asyncio.run_coroutine_threadsafe(release(), loop)
            return may_end.wait(WAIT)

        task, seen, turn = asyncio.current_task(), [], turn_of(calls_to_f(0), TOOLS)
        with anyio.CancelScope() as scope:
            await turn.arun([f])
        return seen, states(turn)

    (cancellations,), told = asyncio.run(main())
    assert cancellations < 5 and told == ["true"]


def test_a_run_outside_asyncio_says_what_it_needs():
    runs = turn_of(calls_to_f(0), TOOLS).arun({"f": print}), streamcalls.awrap(from_async([]), TOOLS).run({"f": print})
    for run in runs:
        with pytest.raises(RuntimeError, match="needs asyncio"):
            run.send(None)
