"""A user's code, for `mypy --strict`. Each `type: ignore` is an error that users must get."""

from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from typing import Any, assert_never, assert_type

import streamcalls
from streamcalls import (
    ArgumentDelta,
    ArgumentText,
    ArgumentValue,
    CallStarted,
    InvalidCall,
    Reasoning,
    Refusal,
    Text,
    ToolCall,
)


def calls(source: Iterator[bytes], tools: list[dict[str, Any]]) -> None:
    for call in streamcalls.wrap(source, tools, wire="anthropic"):
        print(call.arguments)  # type: ignore[union-attr]
        if call.ok:
            assert_type(call.arguments, dict[str, Any])
        else:
            assert_type(call, InvalidCall)
    streamcalls.wrap(source, wire="antropic")  # type: ignore[arg-type]
    messages: list[dict[str, str]] = []
    messages += streamcalls.wrap(source, tools).run([calls], concurrency=2)


def bedrock(response: dict[str, Any]) -> None:
    streamcalls.wrap(response)


async def events(source: AsyncIterator[object]) -> None:
    async with streamcalls.awrap(source) as stream:
        async for event in stream.events():
            match event:
                case Text(text) | Reasoning(text) | Refusal(text) | CallStarted(_, text) | ArgumentDelta(text=text):
                    assert_type(text, str)
                case ArgumentText(path=path) | ArgumentValue(path=path):
                    assert_type(path, tuple[str | int, ...])
                case ToolCall() | InvalidCall():
                    assert_type(event.index, int)
                case _:
                    assert_never(event)


async def running(sync: Iterator[bytes], source: AsyncIterator[bytes]) -> None:
    async def ask(call: ToolCall) -> bool | str:
        return call.name == "bedrock" or "No."

    tools = streamcalls.Toolset([bedrock, events])
    tools.definitions("antropic")  # type: ignore[arg-type]
    streamcalls.wrap(sync, tools).run(approve=lambda call: call.name == "bedrock")
    streamcalls.wrap(sync, tools).run(approve=ask)  # type: ignore[arg-type]
    async for event in streamcalls.awrap(source, tools).run_events(approve=ask):
        if isinstance(event, streamcalls.ToolResult):
            assert_type(event.is_error, bool)


@dataclass
class Row:
    id: int


async def output(sync: Iterator[bytes], source: AsyncIterator[bytes]) -> None:
    for row in streamcalls.wrap(sync).items(Row, "pages", 0, tool="save"):
        assert_type(row, Row)
    async for row in streamcalls.awrap(source).items(Row, "rows"):
        assert_type(row, Row)
    assert_type(streamcalls.wrap(sync).output(list[Row]), list[Row])
    assert_type(await streamcalls.awrap(source).output(Row), Row)
    assert_type(streamcalls.parse(b"").output(Row, tool="save"), Row)
    streamcalls.wrap(sync).output(Row | list[Row])
    streamcalls.wrap(sync).items(Row, ("rows",))  # type: ignore[call-overload]
