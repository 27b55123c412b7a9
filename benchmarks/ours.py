"""streamcalls through each interface, with validation on. Like the peers, each returns (name, arguments) pairs."""

import asyncio
import json
import subprocess
import sys

import streamcalls
from streamcalls import ToolCall

from .inputs import TOOL_LIST, TOOLS

TOOL_NAMES = [tool["name"] for tool in TOOL_LIST]
LOOP = asyncio.new_event_loop()


async def one_by_one(chunks):
    for chunk in chunks:
        yield chunk


def sync(chunks, tools=TOOLS, **options):
    return [(call.name, call.arguments) for call in streamcalls.wrap(chunks, tools, **options) if call.ok]


def push(chunks, **options):
    parser, calls = streamcalls.Parser(TOOLS, **options), []
    for chunk in chunks:
        if released := parser.feed(chunk):
            calls += released
    return [(call.name, call.arguments) for call in (*calls, *parser.close())]


def asynchronous(chunks, **options):
    async def read():
        return [(call.name, call.arguments) async for call in streamcalls.awrap(one_by_one(chunks), TOOLS, **options)]

    return LOOP.run_until_complete(read())


def live(chunks, **options):
    events = streamcalls.wrap(chunks, TOOLS, **options).events()
    return [(event.name, event.arguments) for event in events if type(event) is ToolCall]


def parse(chunks, **options):
    turn = streamcalls.parse(chunks[0][:0].join(chunks), TOOLS, **options)
    return [(call.name, call.arguments) for call in turn.calls]


def run(chunks, **options):
    calls = []
    functions = {name: lambda name=name, /, **arguments: calls.append((name, arguments)) for name in TOOL_NAMES}
    streamcalls.wrap(chunks, TOOLS, **options).run(functions)
    return calls


def command(*arguments):
    done = subprocess.run([sys.executable, "-m", "streamcalls", *arguments], capture_output=True, check=True)
    calls = (json.loads(line) for line in done.stdout.splitlines() if b'"ok": true' in line)
    return [(call["name"], call["arguments"]) for call in calls]
