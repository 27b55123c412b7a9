"""`run_events`: the live view while tools run."""

import asyncio
import threading

import pytest

from streamcalls import InvalidCall, StreamError, ToolCall, ToolResult, awrap, wrap

from ..support.reading import from_async
from .ways import ERROR, TOOLS, WAIT, calls_to_f, contents, sync_and_async, watch


def results_in(events):
    return [event for event in events if isinstance(event, ToolResult)]


@sync_and_async
@pytest.mark.parametrize("options", [{}, {"eager": True}, {"concurrency": 3}])
def test_the_live_events_come_and_each_call_is_answered_once_after_it(is_async, options):
    source, seen = calls_to_f(1, 0, "x", 3), []
    options |= {"is_async": is_async, "see": seen.append, "approve": lambda call: call.index < 3 or "No."}
    reply = watch(source, TOOLS, {"f": lambda n: [1 // n]}, **options)
    assert [event for event in seen if not isinstance(event, ToolResult)] == list(wrap(source, TOOLS).events())
    calls = [event for event in seen if isinstance(event, (ToolCall, InvalidCall))]
    results = sorted(results_in(seen), key=lambda result: result.index)
    assert all(seen.index(call) < seen.index(result) for call, result in zip(calls, results, strict=True))
    assert results[0] == ToolResult(0, "call_0", "f", [1], False)
    assert [result.is_error for result in results] == [False, True, True, True]
    assert isinstance(results[1].value, ZeroDivisionError)
    assert [str(result.value) for result in results[2:]] == contents(reply)[2:] == [calls[2].message, "No."]


@sync_and_async
def test_results_come_as_they_finish_and_the_reply_keeps_the_calls_order(is_async):
    seen, second_is_seen = [], threading.Event()

    def see(event):
        seen.append(event)
        if isinstance(event, ToolResult):
            second_is_seen.set()

    functions = {"f": lambda n: n == 2 or (second_is_seen.wait(WAIT) and "first")}
    reply = watch(calls_to_f(1, 2), TOOLS, functions, is_async=is_async, see=see, concurrency=2)
    assert ([result.index for result in results_in(seen)], contents(reply)) == ([1, 0], ["first", "true"])


@sync_and_async
@pytest.mark.parametrize("eager", [False, True])
def test_a_failure_comes_after_the_calls_that_were_held_and_the_results_of_what_ran(is_async, eager):
    seen, source = [], [*calls_to_f(1, 2)[:-2], ERROR]
    with pytest.raises(StreamError):
        watch(source, TOOLS, {"f": lambda n: n}, is_async=is_async, see=seen.append, eager=eager)
    assert [event.index for event in seen if isinstance(event, ToolCall)] == [0, 1]
    assert [result.value for result in results_in(seen)] == ([1] if eager else [])


def test_an_async_eager_result_does_not_wait_for_the_next_chunk():
    async def main():
        answered = asyncio.Event()

        async def source():
            *most, stop, usage = calls_to_f(1, 2)
            for event in most:
                yield event
            await asyncio.wait_for(answered.wait(), WAIT)
            yield stop

        stream = awrap(source(), TOOLS)
        async for event in stream.run_events({"f": lambda n: n}, eager=True):
            if isinstance(event, ToolResult):
                answered.set()
        return stream.results

    assert asyncio.run(main()) == {"call_0": 1, "call_1": 2}


@pytest.mark.parametrize("concurrency", [1, 2])
def test_leaving_the_loop_starts_nothing_more(concurrency):
    stream = wrap(calls_to_f(1, 2, 3, 4), TOOLS)
    for event in stream.run_events({"f": lambda n: n}, concurrency=concurrency):
        if isinstance(event, ToolResult):
            break
    assert {1} <= set(stream.results.values()) <= {1, concurrency}


@pytest.mark.parametrize("eager", [False, True])
def test_leaving_an_async_loop_ends_the_running_tools(eager):
    log = []

    async def f(n):
        try:
            await asyncio.sleep(0.01 if n == 1 else WAIT)
        finally:
            log.append(n)

    async def main():
        async with awrap(from_async(calls_to_f(1, 2, 3)), TOOLS) as stream:
            events = stream.run_events([f], concurrency=2, eager=eager)
            async for event in events:
                if isinstance(event, ToolResult):
                    break
        return list(log), len(asyncio.all_tasks())

    assert asyncio.run(main()) == ([1, 2], 1)


def test_a_mistake_raises_before_the_first_event_is_asked_for():
    stream = wrap(calls_to_f(1), TOOLS)
    with pytest.raises(ValueError, match="no function"):
        stream.run_events()
    assert len(list(stream)) == 1
