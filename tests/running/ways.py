"""Every way to run a turn's calls, each as `run(events, tools, functions=None, **options)`."""

import asyncio
from functools import partial

import pytest

from streamcalls import awrap, wrap

from ..support.reading import declare, from_async
from ..support.wires import Script, events_of

NUMBER = {"type": "object", "properties": {"n": {"type": "integer"}}}
TOOLS = declare(f=NUMBER)
ERROR = {"error": {"message": "down"}}
WAIT = 10


def calls_to_f(*numbers):
    return events_of("openai-chat", Script([("f", {"n": n}) for n in numbers]))


def contents(messages):
    return [message["content"] for message in messages[1:]]


def turn_of(events, tools):
    with wrap(events, tools) as stream:
        list(stream)
    return stream.turn


def stream_run(events, tools, functions=None, **options):
    return wrap(events, tools).run(functions, **options)


def async_stream_run(events, tools, functions=None, **options):
    return asyncio.run(awrap(from_async(events), tools).run(functions, **options))


def turn_run(events, tools, functions=None, **options):
    return turn_of(events, tools).run(functions, **options)


def turn_arun(events, tools, functions=None, **options):
    return asyncio.run(turn_of(events, tools).arun(functions, **options))


def watch(events, tools, functions=None, *, is_async=False, see=id, **options):
    """Shows each of `run_events`' events to `see`, and returns the messages."""
    stream = awrap(from_async(events), tools) if is_async else wrap(events, tools)

    async def main():
        async for event in stream.run_events(functions, **options):
            see(event)

    if is_async:
        asyncio.run(main())
    else:
        for event in stream.run_events(functions, **options):
            see(event)
    return stream.turn.messages()


WAYS = {
    "Stream.run": stream_run,
    "side by side": partial(stream_run, concurrency=3),
    "eager": partial(stream_run, eager=True),
    "Turn.run": turn_run,
    "AsyncStream.run": async_stream_run,
    "async eager": partial(async_stream_run, eager=True),
    "Turn.arun": turn_arun,
    "run_events": watch,
    "eager run_events": partial(watch, eager=True),
    "async run_events": partial(watch, is_async=True),
    "async eager run_events": partial(watch, is_async=True, eager=True),
}
every_way = pytest.mark.parametrize("run", WAYS.values(), ids=WAYS)
patient_ways = pytest.mark.parametrize("run", [run for name, run in WAYS.items() if "eager" not in name])
sync_and_async = pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
