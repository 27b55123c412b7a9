"""Running calls: what runs, where, and what is left afterwards."""

import asyncio
import contextvars
import threading
import time

import pytest

import streamcalls
from streamcalls import StreamError, ToolError, awrap, wrap

from ..support.reading import declare, from_async
from ..support.wires import Script, chat_response, chunk, events_of, piece
from .ways import ERROR, NUMBER, TOOLS, WAIT, calls_to_f, contents, every_way, patient_ways, turn_of


@every_way
def test_only_valid_declared_calls_with_declared_keys_run(run):
    ran = []

    def f(n=0, admin=False):
        ran.append(n)
        return {"twice": n * 2}

    calls = [("f", {"n": 1}), ("f", {"n": "x"}), ("secret", {"n": 2}), ("f", {"n": 3, "admin": True}), ("f", {"n": 4})]
    events = events_of("openai-chat", Script(calls))[:-3]
    first, wrong, undeclared, extra, cut = contents(run(events, TOOLS, {"f": f, "secret": f}))
    assert (ran, first) == ([1], '{"twice": 2}')
    assert "integer" in wrong and "no function tool" in undeclared and '"admin"' in extra and "cut off" in cut


@pytest.mark.parametrize(
    ("schema", "runs"),
    [
        ({"type": "object"}, False),
        ({"type": "object", "additionalProperties": True}, True),
        ({"type": "object", "additionalProperties": {"type": "integer"}}, True),
        ({"type": "object", "patternProperties": {"^n$": {}}}, True),
        ({"type": "object", "patternProperties": {"^x": {}}}, False),
        ({"$ref": "#/$defs/a", "$defs": {"a": NUMBER}}, True),
        ({"anyOf": [{"required": ["x"]}, NUMBER]}, True),
        ({"type": "object", "properties": {"inner": NUMBER}}, False),
    ],
)
def test_what_declares_a_key(schema, runs):
    assert (contents(wrap(calls_to_f(1), declare(f=schema)).run({"f": lambda n: "ran"})) == ["ran"]) is runs


@every_way
def test_a_failure_is_logged_and_costs_only_its_call(run, caplog):
    def f(n):
        if n < 2:
            raise [OSError("key=secret"), ToolError("Try 3.")][n]
        return object() if n == 2 else "fine"

    unsent = "The tool ran, but its result could not be sent."
    expected = ["The tool failed with OSError.", "Try 3.", unsent, "fine"]
    assert contents(run(calls_to_f(0, 1, 2, 3), TOOLS, [f])) == expected
    assert "key=secret" in caplog.text and "not JSON" in caplog.text


@patient_ways
def test_a_retracted_call_does_not_run(run):
    ran = []
    messages = run([*calls_to_f(1, 2)[:-2], chunk("content_filter")], TOOLS, {"f": lambda n: ran.append(n)})
    assert not ran and ["withdrew" in content for content in contents(messages)] == [True, True]


@patient_ways
def test_nothing_runs_if_the_stream_fails(run):
    ran = []
    with pytest.raises(StreamError):
        run([*calls_to_f(1, 2), ERROR], TOOLS, {"f": lambda n: ran.append(n)})
    assert not ran


@patient_ways
def test_a_builtin_call_raises_before_anything_runs(run):
    ran = []
    output = [{"type": "function_call", "call_id": "1", "name": "f", "arguments": "{}"}, {"type": "apply_patch_call"}]
    with pytest.raises(ValueError, match="apply_patch_call"):
        run([{"type": "response.completed", "response": {"output": output}}], TOOLS, {"f": lambda: ran.append(1)})
    assert not ran


async def async_tool(n):
    await asyncio.sleep(0)
    return n


@pytest.mark.parametrize(
    ("tools", "functions", "options", "cause"),
    [
        (None, [], {}, "needs tools"),
        (TOOLS, [], {}, "no function for the declared tool 'f'"),
        (TOOLS, [lambda: 1, lambda: 2], {}, "two functions"),
        (TOOLS, {"f": async_tool}, {}, "async function"),
        (TOOLS, {"f": print}, {"approve": async_tool}, "'approve' is an async function"),
        (TOOLS, {"f": print}, {"approve": True}, "approve must be a function"),
        (TOOLS, {"f": 1}, {}, "not callable"),
        (TOOLS, print, {}, "in a list"),
        (TOOLS, {"f": print}, {"concurrency": 0}, "concurrency"),
    ],
)
def test_a_mistake_raises_before_anything_is_read(tools, functions, options, cause):
    stream = wrap(calls_to_f(1), tools)
    with pytest.raises((TypeError, ValueError), match=cause):
        stream.run(functions, **options)
    assert len(list(stream)) == 1


def test_by_default_calls_run_in_order_on_the_callers_thread():
    ran = []
    wrap(calls_to_f(1, 2, 3), TOOLS).run({"f": lambda n: ran.append((n, threading.current_thread()))})
    assert ran == [(n, threading.current_thread()) for n in (1, 2, 3)]


@pytest.mark.parametrize("is_async", [False, True])
def test_concurrency_is_reached_and_not_passed_and_keeps_the_context(is_async):
    barrier, running, most, user = threading.Barrier(2, timeout=WAIT), [], [], contextvars.ContextVar("user")

    def f(n):
        running.append(n)
        barrier.wait()
        most.append(len(running))
        barrier.wait()
        running.remove(n)
        return f"{user.get()}{n}"

    user.set("u")
    turn = turn_of(calls_to_f(1, 2, 3, 4), TOOLS)
    messages = asyncio.run(turn.arun([f], concurrency=2)) if is_async else turn.run([f], concurrency=2)
    assert (contents(messages), max(most)) == (["u1", "u2", "u3", "u4"], 2)


def test_namespaced_and_custom_tools():
    tools = [
        {"type": "namespace", "name": "crm", "tools": [{"name": "f", "parameters": NUMBER}]},
        {"type": "custom", "name": "sh"},
    ]
    output = [
        {"type": "function_call", "call_id": "1", "namespace": "crm", "name": "f", "arguments": '{"n": 1}'},
        {"type": "custom_tool_call", "call_id": "2", "name": "sh", "input": "ls"},
    ]
    turn = streamcalls.parse({"object": "response", "status": "completed", "output": output}, tools)
    assert turn.run({"crm.f": lambda n: n + 1, "sh": lambda input: input.upper()})[2:] == [
        {"type": "function_call_output", "call_id": "1", "output": "2"},
        {"type": "custom_tool_call_output", "call_id": "2", "output": "LS"},
    ]


def test_a_tool_that_changes_its_arguments_changes_nothing_else():
    turn = streamcalls.parse(chat_response(Script([("f", {"n": [1]})])), declare(f={"properties": {"n": {}}}))
    messages = turn.run({"f": lambda n: n.clear()})
    assert (turn.calls[0].arguments, messages[0]["tool_calls"][0]["function"]["arguments"]) == (
        {"n": [1]},
        '{"n": [1]}',
    )


@every_way
def test_a_result_is_sent_as_it_was_when_the_tool_returned(run):
    cart = []
    assert contents(run(calls_to_f(1, 2), TOOLS, {"f": lambda n: cart.append(n) or cart})) == ["[1]", "[1, 2]"]


@pytest.mark.parametrize("is_async", [False, True])
def test_nothing_starts_while_a_failed_source_is_being_closed(is_async):
    closing, ran = threading.Event(), []

    class Source:
        def __iter__(self):
            return iter([*calls_to_f(1, 2, 3), ERROR])

        def __aiter__(self):
            return from_async(self)

        def close(self):
            closing.set()
            time.sleep(0.1)

        async def aclose(self):
            await asyncio.to_thread(self.close)

    functions = {"f": lambda n: closing.wait(WAIT) and ran.append(n)}
    stream = (awrap if is_async else wrap)(Source(), TOOLS)
    with pytest.raises(StreamError) as caught:
        asyncio.run(stream.run(functions, eager=True)) if is_async else stream.run(functions, eager=True)
    assert (ran, [call.index for call in caught.value.calls]) == ([1], [2])


@pytest.mark.parametrize("is_async", [False, True])
def test_a_stream_that_is_closed_while_it_is_read_runs_nothing(is_async):
    log = []

    class Source:
        def __iter__(self):
            yield from calls_to_f(1, 2)
            stream.close()
            yield chunk("stop")

        async def __aiter__(self):
            for event in calls_to_f(1, 2):
                yield event
            await asyncio.create_task(stream.aclose())
            yield chunk("stop")

        def close(self):
            log.append("closed")

    stream, functions = (awrap if is_async else wrap)(Source(), TOOLS), {"f": lambda n: log.append(n)}
    with pytest.raises(RuntimeError, match="closed before its end"):
        asyncio.run(stream.run(functions)) if is_async else stream.run(functions)
    assert log == ["closed"]


def test_awaitables_are_awaited_by_the_async_run_only():
    for function in (async_tool, lambda n: async_tool(n)):
        turn = turn_of(calls_to_f(1), TOOLS)
        assert contents(asyncio.run(turn.arun({"f": function}))) == ["1"]
    turn = turn_of(calls_to_f(1), TOOLS)
    assert contents(turn.run({"f": lambda n: async_tool(n)})) == ["The tool failed with TypeError."]


@pytest.mark.parametrize("is_async", [False, True])
def test_eager_runs_while_reading_and_starts_nothing_after_an_error(is_async):
    started, ran = threading.Event(), []

    def f(n):
        started.set()
        while not stream.turn.calls[3:]:
            time.sleep(0.001)
        time.sleep(0.05)
        ran.append(n)
        return n

    def source():
        yield from calls_to_f(1, 2, 3, 4)
        assert started.wait(WAIT)
        yield ERROR

    stream = awrap(from_async(source()), TOOLS) if is_async else wrap(source(), TOOLS)
    with pytest.raises(StreamError) as caught:
        asyncio.run(stream.run([f], eager=True)) if is_async else stream.run([f], eager=True)
    assert (ran, stream.results) == ([1], {"call_0": 1})
    # Running the failed turn is the caller's choice, and repeats nothing.
    assert (contents(caught.value.turn.run([f])), ran) == (["1", "2", "3", "4"], [1, 2, 3, 4])


def test_an_eager_call_that_is_retracted_while_it_waits_does_not_run():
    read, ran = threading.Event(), []

    def source():
        yield from calls_to_f(1, 2, 3)[:-2]
        yield chunk("content_filter")
        read.set()

    messages = wrap(source(), TOOLS).run({"f": lambda n: read.wait(WAIT) and ran.append(n)}, eager=True)
    assert (ran, ["withdrew" in content for content in contents(messages)]) == ([1], [False, True, True])


@pytest.mark.parametrize("options", [{}, {"eager": True}])
def test_ctrl_c_in_a_tool_stops_the_run(options):
    ran = []

    def f(n):
        ran.append(n)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        wrap(calls_to_f(1, 2), TOOLS).run([f], **options)
    assert ran == [1]


def test_cancellation_closes_the_source_cancels_tasks_and_awaits_threads():
    log = []

    async def main():
        idle = asyncio.Event()

        async def source():
            try:
                for index, name in enumerate(["slow", "endless", "slow", "slow"]):
                    yield piece(f'{{"n": {index}}}', name, str(index), index)
                idle.set()
                await asyncio.Event().wait()
            finally:
                log.append("closed")

        def slow(n):
            time.sleep(0.1)
            return n

        async def endless(n):
            try:
                await asyncio.Event().wait()
            finally:
                log.append("cancelled")

        stream = awrap(source(), declare(slow=NUMBER, endless=NUMBER))
        task = asyncio.create_task(stream.run([slow, endless], concurrency=2, eager=True))
        await idle.wait()
        for _ in range(2):
            await asyncio.sleep(0.01)
            task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return stream.results, len(asyncio.all_tasks())

    assert (asyncio.run(main()), log) == (({"0": 0}, 1), ["closed", "cancelled"])


@pytest.mark.parametrize("concurrency", [1, 2])
@pytest.mark.parametrize("fails", [False, True], ids=["swallowed", "a clean-up fails"])
def test_a_tool_cannot_undo_a_cancellation(concurrency, fails):
    ran = []

    async def main():
        async def f(n):
            ran.append(n)
            if n == concurrency:
                task.cancel()
            try:
                await asyncio.sleep(WAIT if n <= concurrency else 0)
            except asyncio.CancelledError:
                if fails:
                    raise OSError from None

        task = asyncio.create_task(turn_of(calls_to_f(1, 2, 3), TOOLS).arun([f], concurrency=concurrency))
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(main())
    assert ran == [1, 2][:concurrency]


def test_async_runs_keep_no_thread_and_never_wait_for_a_busy_one():
    threads, barrier = [], threading.Barrier(40, timeout=WAIT)

    def run(function):
        return turn_of(calls_to_f(1), TOOLS).arun({"f": function})

    async def main():
        await run(lambda n: threads.append(threading.current_thread()))
        assert not threads[0].is_alive()
        return await asyncio.gather(*(run(lambda n: barrier.wait()) for _ in range(40)))

    assert sorted(int(contents(reply)[0]) for reply in asyncio.run(main())) == list(range(40))


@pytest.mark.parametrize("concurrency", [1, 2])
@pytest.mark.parametrize("is_async", [False, True])
def test_a_tool_that_exits_raises_in_the_task_that_awaits_the_run(is_async, concurrency):
    def leave(n):
        raise SystemExit(n)

    async def leave_later(n):
        leave(n)

    async def main():
        with pytest.raises(SystemExit):
            await turn.arun({"f": leave_later if is_async else leave}, concurrency=concurrency)

    turn = turn_of(calls_to_f(1), TOOLS)
    asyncio.run(main())
    assert contents(turn.messages()) == ["The tool was interrupted."]
